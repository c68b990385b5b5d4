"""Loading, reloading and unloading all of an agent's extensions."""

import asyncio
import os
from collections.abc import Sequence
from time import perf_counter
from typing import Literal

from tenon.core.callbacks import resolved
from tenon.core.errors import TenonError
from tenon.core.failures import describe
from tenon.events.lifecycle import ProjectTrustEvent, SessionShutdownEvent, SessionStartEvent
from tenon.extensions import discovery
from tenon.extensions.context import ExtensionContext
from tenon.extensions.discovery import ExtensionSource, Setup
from tenon.extensions.extension import Extension
from tenon.extensions.host import Host
from tenon.extensions.importing import forget, import_setup
from tenon.extensions.resources import Resources
from tenon.extensions.trust import Project
from tenon.intents.conversation import Conversation


class ExtensionManager:
    def __init__(
        self,
        host: Host,
        conversation: Conversation,
        project: Project,
        bundled: Sequence[ExtensionSource],
        named: Sequence[str | os.PathLike[str] | Setup],
        discover: bool,
    ) -> None:
        self._host = host
        self._conversation = conversation
        self._project = project
        self._discover = discover
        self.bundled = list(bundled)
        self._named = [discovery.named_source(each) for each in named]
        self.loaded: dict[ExtensionSource, Extension] = {}
        self.failures: dict[ExtensionSource, str] = {}
        self.resources = Resources(host, conversation, project)
        self._state: Literal["new", "loaded", "started"] = "new"
        self._tasks_at_start: set[asyncio.Task[object]] = set()

    async def load(self) -> None:
        if self._state != "new":
            return
        self._state = "loaded"
        # A protocol's client may not be ready for a question yet; its user can ask for one with /reload.
        ask = self._host.ui.mode not in ("rpc", "acp")

        async def consult(event: ProjectTrustEvent) -> ProjectTrustEvent:
            """The user's own extensions have a say, so they load before the question is settled."""
            await self._load_all()
            return await self._conversation.events.emit(event)

        await self._project.settle_trust(self._host.ui, ask, consult)
        if self.loaded and not self._project.skipped():
            await self._unload_all()  # they were set up without the project's settings
        if not self.loaded:
            await self._load_all()

    async def _load_all(self) -> None:
        if self._project.trusted:
            self._apply_settings()
        for source in self._sources():
            if extension := await self._load(source, again=False):
                self.loaded[source] = extension
                extension.activate()

    async def start(self, reason: Literal["startup", "reload"]) -> None:
        self._state = "started"
        self._host.registry.findings.clear()
        await self._conversation.events.emit(SessionStartEvent(reason))
        await self.resources.discover(reason)
        self._tasks_at_start = set(self.unfinished_tasks())

    def unfinished_tasks(self, *, since_start: bool = False) -> dict[asyncio.Task[object], str]:
        """The extensions' tasks, but for daemons, each with its extension's name."""
        return {
            task: extension.name
            for extension in self.loaded.values()
            for task, daemon in extension.tasks.items()
            if not (daemon or task.done() or task.cancelling())
            and not (since_start and task in self._tasks_at_start)
        }

    async def reload(self) -> bool:
        """Returns whether every new copy loaded. Where one did not, the old copy stays."""
        await self._project.settle_trust(self._host.ui, ask=True, consult=self._conversation.events.emit)
        self._apply_settings()
        self.failures.clear()
        old = self.loaded
        fresh = {}
        for source in self._sources():
            # What is bundled cannot have changed, and it holds things like running servers.
            extension = None if source.bundled else await self._load(source, again=True)
            if extension := extension or old.get(source):
                fresh[source] = extension
        await self._conversation.events.emit(SessionShutdownEvent("reload"))
        for source, extension in reversed(old.items()):
            if fresh.get(source) is not extension:
                await self._unload(extension)
            elif not source.bundled:
                extension.deactivate()  # to take its old place in the order
        self.loaded = fresh
        for extension in fresh.values():
            if not extension.active:
                extension.activate()
        await self.start("reload")
        return not self.failures

    async def close(self) -> None:
        if self._state == "started":
            await self._conversation.events.emit(SessionShutdownEvent("exit"))
            self._report_dropped_tasks()
        self._state = "loaded"
        await self._unload_all()

    async def _unload_all(self) -> None:
        while self.loaded:
            await self._unload(self.loaded.popitem()[1])

    def _report_dropped_tasks(self) -> None:
        if self._host.ui.mode != "terminal":  # where it is the user who ends the work
            for name in sorted(set(self.unfinished_tasks().values())):
                message = (
                    f"Dropped unfinished background work of {name}. The background_wait setting gives work "
                    "more time, and create_task(..., daemon=True) marks what need not finish."
                )
                self._host.ui.notify(message, "warning")

    def _apply_settings(self) -> None:
        conversation = self._conversation
        settings = self._project.settings
        intent = settings.intent
        thinking = settings.thinking
        self._project.reread_settings()
        if settings.intent != intent:
            conversation.choose_intent(settings.intent)
        if settings.thinking != thinking:
            conversation.choose_thinking(settings.thinking)

    def _sources(self) -> list[ExtensionSource]:
        """In load order. One that is reached twice loads once."""
        discovery.add_installed_libraries()
        trusted_folder = self._project.resources if self._project.trusted else None
        found = discovery.discover(trusted_folder) if self._discover else []
        unique: dict[object, ExtensionSource] = {}
        for source in (*self.bundled, *self._named, *found):
            unique.setdefault(source.path or source.module or source, source)
        return list(unique.values())

    async def _load(self, source: ExtensionSource, again: bool) -> Extension | None:
        extension = Extension(source.name, source.path, source.bundled)
        began = perf_counter()
        try:
            setup, extension.module = import_setup(source, again)
            await resolved(setup(ExtensionContext(self._host, self._conversation, extension, self.resources)))
        except (Exception, SystemExit) as error:
            await self._unload(extension)
            message = f"The extension {source.name} failed to load: {describe(error)}"
            if isinstance(error, ModuleNotFoundError) and source.path:
                message += f". `tenon install {source.path}` installs the dependencies that it declares."
            self.failures[source] = message
            if source.bundled or (source.explicit and not again and self._host.ui.mode != "terminal"):
                raise TenonError(message) from None
            kept = " Its earlier copy stays." if source in self.loaded else ""
            self._host.ui.notify(message + kept, "error")
            return None
        extension.load_seconds = perf_counter() - began
        return extension

    async def _unload(self, extension: Extension) -> None:
        await extension.cancel_tasks()
        extension.deactivate()
        if extension.module:
            forget(extension.module)
