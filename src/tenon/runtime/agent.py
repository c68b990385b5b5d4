"""`Agent`: the object that front ends and library users hold. It wires the parts together."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from contextvars import Context
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from tenon.core import debug
from tenon.core.added_folders import check_added_folders
from tenon.core.entries import Moved
from tenon.core.errors import UsageError
from tenon.core.messages import Image, Message
from tenon.core.outcome import Outcome
from tenon.core.paths import project_root
from tenon.core.provider import ThinkingLevel
from tenon.core.settings import Settings
from tenon.core.spelling import did_you_mean
from tenon.events.base import Event
from tenon.events.dispatcher import Dispatcher
from tenon.events.lifecycle import SessionInfoChangedEvent
from tenon.events.requests import ThinkingLevelSelectEvent
from tenon.extensions.dialog_events import DialogEvents
from tenon.extensions.discovery import ExtensionSource, Setup
from tenon.extensions.host import ContextReport, ContextUsage, Delivery
from tenon.extensions.manager import ExtensionManager
from tenon.extensions.registry import Command, Registry
from tenon.extensions.trust import Project
from tenon.extensions.ui import UI, HeadlessUI
from tenon.intents.agent_intent import AgentIntent
from tenon.intents.ask import AskIntent
from tenon.intents.conversation import Conversation
from tenon.intents.edit import EditIntent
from tenon.intents.output_schema import OutputSchema
from tenon.intents.queues import Input
from tenon.llm.model import Model
from tenon.llm.models import Models
from tenon.runtime import inspection
from tenon.runtime.background import BackgroundWork
from tenon.runtime.child import run_child
from tenon.runtime.features import bundled_sources
from tenon.runtime.intent_choice import IntentChoice
from tenon.runtime.model_choice import ModelChoice
from tenon.runtime.runner import Runner
from tenon.runtime.session_control import SessionControl
from tenon.runtime.slash_commands import Commands
from tenon.session.finding import open_starting_session
from tenon.session.session import Session
from tenon.tools.builtin import builtin_tools
from tenon.tools.tool import Tool
from tenon.workspace.working_set import WorkingSet
from tenon.workspace.workspace import Workspace
from tenon.workspace.worktree import open_worktree

if TYPE_CHECKING:
    from tenon.workspace.shell.shell import ShellResult


class Agent:
    """Use it as `async with Agent(...) as agent`. Keywords not named here are settings, like `model=`."""

    def __init__(
        self,
        cwd: str | os.PathLike[str] = ".",
        *,
        api_key: str | None = None,
        allow: Sequence[str] = (),
        trust: bool = False,
        extensions: Sequence[str | os.PathLike[str] | Setup] = (),
        discover_extensions: bool = True,
        flags: Mapping[str, Any] | None = None,
        session: str | os.PathLike[str] | None = None,
        continue_session: bool = False,
        keep_session: bool = True,
        worktree: str | None = None,
        ui: UI | None = None,
        **settings: Any,
    ) -> None:
        folder = Path(cwd).expanduser().resolve()
        if not folder.is_dir():
            raise UsageError(f"{cwd} is not a folder")
        self.worktree = None if worktree is None else open_worktree(folder, worktree)
        """With `worktree=NAME`, where it works: its `path` and `branch`, and `advice()` on merging it."""
        folder = self.worktree.cwd if self.worktree else folder
        self.ui = ui or HeadlessUI()
        self.events = Dispatcher()
        self.registry = Registry()
        self.registry.flag_values.update(flags or {})
        self.project = Project(project_root(folder), trust, settings, allow)
        models = Models(self.project.settings, api_key)
        opened = open_starting_session(self.project.root, session, continue_session, keep_session)
        debug.redact_with(models.redact)
        self._conversation = Conversation(
            folder,
            self.project.settings,
            self.events,
            models,
            opened,
            DialogEvents(self.ui, self.events).approve,
            partial(self.ui.notify, level="info"),
        )
        self._runner = Runner(self._conversation, self.registry.intents)
        # An editor starts all its sessions with the same options, so there they are only defaults.
        pins_intent = settings.get("intent") is not None and self.ui.mode != "acp"
        self._intent = IntentChoice(self._conversation, self.registry.intents, pins_intent)
        self._commands = Commands(self._conversation, self.registry, self._runner, self._intent.choose)
        self._sessions = SessionControl(self._conversation)
        self._model = ModelChoice(self._conversation, pinned=settings.get("model") is not None)
        self.extensions = ExtensionManager(
            self, self._conversation, self.project, bundled_sources(), extensions, discover_extensions
        )
        self._background = BackgroundWork(self._conversation, self.extensions, self._runner.wait_for_idle)
        self._started = False
        self.events.on("notice", lambda event: self.ui.notify(event.message, event.level))
        self.events.on("notice", lambda event: debug.log(event.level, event.message))
        self.events.on("retry", lambda event: debug.log("retry", event.error))
        self.events.on("session_switch", self._model.restore)
        for name in ("session_start", "session_switch", "session_fork"):
            self.events.on(name, lambda _: self._announce_renames())
        for tool in builtin_tools():
            self._conversation.tools.add(tool.name, tool)
            self.registry.builtin_tools.add(tool.name, tool)
        for intent in (AgentIntent(), EditIntent(), AskIntent()):
            self.registry.intents.add(intent.name, intent)

    # Life cycle

    def add_extension(self, setup: Setup, name: str = "") -> None:
        """Before the start: add a front end's own commands, which users' extensions may replace."""
        self.extensions.bundled.append(ExtensionSource(name or setup.__name__, setup=setup, bundled=True))

    async def load(self) -> None:
        """Settle trust and load the extensions, if that has not been done. No model is needed."""
        if self.settings.debug and not debug.is_logging():
            self.ui.notify(f"The debug log is {debug.start_log()}", "info")
        await self.extensions.load()

    async def start(self) -> None:
        """Load the extensions, open the model and send `session_start`. `async with` and `prompt` do this."""
        await self.load()
        if not self._started:
            check_added_folders(self.workspace.root, self.settings)
            self._intent.restore()
            self._started = True
            self._runner.loop = asyncio.get_running_loop()
            await self._conversation.report_repairs()
            await self._model.restore()
            await self.extensions.start("startup")
            self._check_tool_names()

    def _check_tool_names(self) -> None:
        for name in self.settings.tools or ():
            comes_later = "*" in name or name.startswith("mcp_")
            if name not in self.tools and not comes_later:
                hint = did_you_mean(name, self.tools) or f" There are: {', '.join(self.tools)}."
                raise UsageError(f"There is no tool {name!r} to offer.{hint}")

    async def aclose(self) -> None:
        """Interrupt what is running, unload the extensions and release the session."""
        async with AsyncExitStack() as closing:
            closing.push_async_callback(self._conversation.models.aclose)
            closing.push_async_callback(self._conversation.aclose)
            closing.push_async_callback(self.extensions.close)
            self.abort()
            self._runner.loop = None
            await self.wait_for_idle()

    async def __aenter__(self) -> Self:
        try:
            await self.start()
        except BaseException:
            await self.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    # Talking to it

    def subscribe(self, listener: Callable[[Event], Any]) -> Callable[[], None]:
        """Hear every event that is not a hook. Returns the way to stop."""
        return self.events.subscribe(listener)

    async def prompt(
        self,
        text: str,
        *,
        images: Sequence[Image] = (),
        intent: str | None = None,
        output_schema: Mapping[str, Any] | type | None = None,
        wait_for_background: bool = False,
    ) -> Outcome:
        """Run a request or a slash command, and all that follows from it. A failure is in the outcome.

        With `output_schema`, a JSON Schema or a type, the checked answer is the outcome's `output`.
        With `wait_for_background`, the outcome also covers the work that extensions start meanwhile.
        """
        schema = None if output_schema is None else OutputSchema(output_schema)
        await self.start()
        return await self._runner.run_to_end(
            partial(self._commands.dispatch, text, images, intent),
            schema,
            self.wait_for_background if wait_for_background else None,
        )

    def steer(self, text: str, *, images: Sequence[Image] = ()) -> None:
        """Reach the model before its next call. The calls that it has already made still run."""
        self.send(Input(text, list(images)), "steer")

    def follow_up(self, text: str, *, images: Sequence[Image] = ()) -> None:
        """Make another request once the current one is done."""
        self.send(Input(text, list(images)), "follow_up")

    def send(self, item: Input | Message, deliver_as: Delivery, trigger_turn: bool = True) -> None:
        """For the extension API: queue a message or typed text. Programs use `steer` and `follow_up`."""
        self._runner.send(item, deliver_as, trigger_turn)

    def take_queued(self) -> list[str]:
        """Empty the queues without interrupting. Returns the texts, which will not be sent."""
        return self._runner.take_queued()

    def abort(self) -> list[str]:
        """Interrupt whatever is running. Returns the queued texts, which will not be sent."""
        self._runner.abort()
        return self._runner.take_queued(interrupted=True)

    async def run_shell(
        self,
        command: str,
        *,
        exclude_from_context: bool = False,
        on_output: Callable[[str], None] | None = None,
    ) -> "ShellResult | None":
        """The user's own `!command`. None if it was interrupted."""
        from tenon.runtime.user_shell import run_user_shell

        work = run_user_shell(self._conversation, command, exclude_from_context, on_output)
        return await self._runner.interruptibly(work)

    async def spawn(self, prompt: str, **options: Any) -> Outcome:
        """Run a child agent with a fresh context. It takes the options of `ExtensionContext.spawn`."""
        with self._background.child_running():
            return await run_child(self._conversation, self.registry.intents, prompt, **options)

    # State

    @property
    def session(self) -> Session:
        """The current session. Another takes its place after `new_session`, `switch_session` or `fork`."""
        return self._conversation.session

    @property
    def model(self) -> Model | None:
        """The model in use. None before the start, or if none could be opened."""
        return self._conversation.model

    @property
    def workspace(self) -> Workspace:
        """The project's files, as the agent sees them."""
        return self._conversation.workspace

    @property
    def working_set(self) -> WorkingSet:
        """The files that are attached to the conversation."""
        return self._conversation.working_set

    @property
    def settings(self) -> Settings:
        """The settings in force: the user's, the trusted project's and this agent's arguments."""
        return self._conversation.settings

    @property
    def models(self) -> Models:
        """The providers, and the models that they offer."""
        return self._conversation.models

    @property
    def thinking(self) -> ThinkingLevel | None:
        """The thinking level. None leaves it to the provider."""
        return self._conversation.thinking

    @property
    def intent(self) -> str | None:
        """The intent that was chosen for all requests, if any."""
        return self._conversation.intent

    @property
    def tools(self) -> Mapping[str, Tool]:
        """Every registered tool, by name."""
        return self._conversation.tools

    def active_tools(self) -> list[Tool]:
        """The tools that the model is offered."""
        return self._conversation.active_tools()

    async def current_model(self) -> Model:
        """The model in use, opened if need be. Raises `TenonError` if it cannot be."""
        return await self._conversation.current_model()

    @property
    def is_idle(self) -> bool:
        """Whether nothing is running or queued."""
        return self._runner.is_idle

    @property
    def trusted(self) -> bool:
        """Whether the project's own extensions and settings may act."""
        return self.project.trusted

    @property
    def theme_paths(self) -> list[Path]:
        """The files and folders in which themes were found."""
        return self.extensions.resources.theme_paths

    async def wait_for_idle(self) -> None:
        """Wait until nothing is running or queued."""
        await self._runner.wait_for_idle()

    async def wait_for_background(self) -> None:
        """Wait for extensions' child agents and requests, and `background_wait` seconds for their tasks."""
        await self._background.wait()

    def background_context(self) -> Context:
        """For the extension API: a context in which a task is no part of the request that started it."""
        return self._runner.background_context()

    def commands(self) -> list[Command]:
        """The slash commands, by name. Intents, skills and templates are among them."""
        return self._commands.all()

    def context_usage(self) -> ContextUsage:
        """How full the model's window is."""
        return inspection.context_usage(self._conversation)

    async def context_report(self) -> ContextReport:
        """What the next request would hold, part by part."""
        return await inspection.context_report(self._conversation, self.registry.intents)

    async def set_model(self, name: str, source: Literal["set", "cycle"] = "set") -> None:
        """Use another model from the next call on. The session remembers it."""
        await self._model.set_model(name, source)

    def set_thinking(self, level: ThinkingLevel | None) -> None:
        """Set how much the model thinks. None leaves it to the provider."""
        previous = self.thinking
        self._model.set_thinking(level)
        if level != previous:
            self._runner.announce(partial(ThinkingLevelSelectEvent, level, previous))

    def set_intent(self, name: str | None) -> None:
        """Use this intent for all requests. None lets Tenon choose again."""
        self._intent.choose(name)

    # Session control: each of these waits until the agent is idle

    def new_session(self) -> Awaitable[bool | None]:
        """Go on in an empty session. Gives False if a handler cancelled it."""
        return self._runner.enqueue(self._sessions.new_session)

    def switch_session(self, path: str | Path) -> Awaitable[bool | None]:
        """Go on in a stored session, given its path, id or name. False if a handler cancelled it."""
        return self._runner.enqueue(partial(self._sessions.switch_session, path))

    def fork(self, entry_id: str) -> Awaitable[Moved | None]:
        """Go on in a copy of the conversation up to this entry. Gives None if a handler cancelled it."""
        return self._runner.enqueue(partial(self._sessions.fork, entry_id))

    def navigate_tree(self, target_id: str, **options: Any) -> Awaitable[Moved | None]:
        """Move to another entry of this session. It takes the options of `ExtensionContext.navigate_tree`."""
        return self._runner.enqueue(partial(self._sessions.navigate_tree, target_id, **options))

    def compact(self, instructions: str = "") -> Awaitable[bool | None]:
        """Summarise the older messages. False if a handler cancelled it, or there was nothing to gain."""
        return self._runner.enqueue(
            partial(inspection.compact, self._conversation, self.registry.intents, instructions)
        )

    def reload(self) -> Awaitable[bool | None]:
        """Read the settings and extensions again. Gives False if an extension failed to load."""
        return self._runner.enqueue(self.extensions.reload)

    def _announce_renames(self) -> None:
        self.session.on_rename = lambda name: self._runner.announce(partial(SessionInfoChangedEvent, name))

    def shutdown(self) -> None:
        """Ask the front end to exit once the agent is idle."""

        async def leave() -> None:
            self.ui.shutdown()

        self._runner.enqueue(leave)
