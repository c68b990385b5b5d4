"""Offering the skills, prompt templates and themes that were found, and keeping the list of findings."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from tenon.core import other_agents
from tenon.core.errors import TenonError
from tenon.core.findings import Finding, short_path
from tenon.core.setup_files import entries_of
from tenon.events.dispatcher import Phase
from tenon.events.lifecycle import ResourcesDiscoverEvent
from tenon.events.requests import InputEvent
from tenon.extensions.host import Host
from tenon.extensions.resource_files import Place, Resource, ResourceKind, places_of, read_resources
from tenon.extensions.skills import Library
from tenon.extensions.trust import Project
from tenon.intents.conversation import Conversation
from tenon.workspace.instructions import InstructionReader

_INLINE_SECONDS = 120
GUIDE = Path(__file__).with_name("guide.md")


class Resources:
    def __init__(self, host: Host, conversation: Conversation, project: Project) -> None:
        self._host = host
        self._conversation = conversation
        self._project = project
        self.theme_paths: list[Path] = []  # files and folders, the one that wins first
        self._undos: list[Callable[[], None]] = []
        conversation.workspace.allow_reading(GUIDE)
        pointer = f"Before you write or change a Tenon extension, read {GUIDE}."
        conversation.sections.add("extension guide", lambda intent: pointer if intent == "agent" else None)

    async def discover(self, reason: Literal["startup", "reload"]) -> None:
        workspace = self._conversation.workspace
        event = await self._conversation.events.emit(ResourcesDiscoverEvent(str(workspace.cwd), reason))
        workspace.policy.guard_scripts(self._project.scripts())
        self.theme_paths = [place.path for place in self._places("themes", event.theme_paths)]
        skills = self.read("skills", event.skill_paths)
        templates = self.read("prompts", event.prompt_paths)
        while self._undos:
            self._undos.pop()()
        if skills or templates:
            self._offer(skills, templates)
        self._note_unused()

    def trusts(self, path: Path) -> bool:
        return self._project.trusts(path)

    def read(self, kind: ResourceKind, supplied: Sequence[str] = ()) -> list[Resource]:
        untrusted = None if self._project.trusted else self._project.root
        return read_resources(kind, self._places(kind, supplied), untrusted, self.report)

    def report(self, finding: Finding) -> None:
        """Keep it for `/status`. What is broken is also told at once."""
        self._host.registry.findings.append(finding)
        if finding.state == "not understood":
            self._host.ui.notify(f"Skipped the {finding.describe(self._project.root)}", "warning")

    async def findings(self) -> list[Finding]:
        """All of the set-up, with the instruction files as they are now."""
        root = self._project.root
        reader = InstructionReader(self._conversation.workspace)
        await reader.standing()
        reported = self._host.registry.findings
        explained = {finding.path for finding in reported}
        waiting = [root / name for name in self._project.skipped() if root / name not in explained]
        return [
            *reader.findings,
            *reported,
            *(Finding("set-up", path, "waiting for trust") for path in waiting),
        ]

    def _places(self, kind: str, supplied: Sequence[str]) -> list[Place]:
        paths = [self._conversation.workspace.cwd / Path(each).expanduser() for each in supplied]
        for path in paths:
            if not path.exists():
                self.report(Finding(f"folder of {kind}", path, "not understood", "it does not exist"))
        return [*map(Place, paths), *places_of(kind, self._project.root)]

    def _note_unused(self) -> None:
        root = self._project.root
        present = {entry.name for entry in entries_of(root)}
        for name, reason in other_agents.UNUSED.items():
            if name.partition("/")[0] in present and os.path.exists(root / name):
                self.report(Finding("set-up", root / name, "not used", reason))
        unused = {each.path for each in self._host.registry.findings if each.state == "not used"}
        if names := sorted(short_path(path, root) for path in unused if path.is_relative_to(root)):
            self._host.ui.notify(
                f"Tenon does not use all that is in {', '.join(names)}. See /status.", "info"
            )

    def _offer(self, skills: list[Resource], templates: list[Resource]) -> None:
        conversation = self._conversation
        registry = self._host.registry
        library = Library(
            skills, templates, self._project, {*registry.commands, *registry.intents}, self.report
        )

        async def expand(event: InputEvent) -> None:
            try:
                event.text = await library.expand(event.text, self._run_inline)
            except TenonError as error:
                event.error = str(error)

        def listing(intent: str) -> str | None:
            return library.listing() if intent in ("agent", "plan") else None

        self._undos += [registry.commands.add(each.name, each) for each in library.commands()]
        self._undos.append(conversation.events.on("input", expand, owner="A template", phase=Phase.LAST))
        self._undos.append(conversation.sections.add("skills", listing))
        for folder in library.skill_folders():
            if not folder.is_relative_to(self._project.root) or ".tenon" in folder.parts:
                conversation.workspace.allow_reading(folder)

    async def _run_inline(self, command: str) -> str:
        result = await self._conversation.workspace.shell.run(command, timeout=_INLINE_SECONDS)
        return result.output.strip()
