"""Finding skills, prompt templates and themes, and expanding the first two in the user's input."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from tenon.core.paths import tenon_home
from tenon.events.agent import InputEvent
from tenon.events.dispatcher import Phase
from tenon.events.session import ResourcesDiscoverEvent
from tenon.extensions.discovery import installed_packages
from tenon.extensions.host import Host
from tenon.extensions.trust import Project
from tenon.intents.conversation import Conversation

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
        conversation, root = self._conversation, self._project.root
        event = await conversation.events.emit(
            ResourcesDiscoverEvent(str(conversation.workspace.cwd), reason)
        )
        homes = [
            folder for folder in (self._project.resources, tenon_home(), *installed_packages()) if folder
        ]

        def places(kind: str, supplied: list[str], *more: Path) -> list[Path]:
            usual = [path for path in (*(home / kind for home in homes), *more) if path.exists()]
            return [*(conversation.workspace.cwd / Path(each).expanduser() for each in supplied), *usual]

        self.theme_paths = places("themes", event.theme_paths)
        skills = places("skills", event.skill_paths, root / ".agents/skills", Path.home() / ".agents/skills")
        prompts = places("prompts", event.prompt_paths)
        while self._undos:
            self._undos.pop()()
        if skills or prompts:
            self._offer(skills, prompts)

    def _offer(self, skills: list[Path], prompts: list[Path]) -> None:
        from tenon.extensions.skills import Library

        conversation, commands = self._conversation, self._host.registry.commands
        untrusted = None if self._project.trusted else self._project.root
        library = Library(skills, prompts, untrusted, lambda text: self._host.ui.notify(text, "warning"))

        def expand(event: InputEvent) -> None:
            event.text = library.expand(event.text)

        self._undos += [
            commands.add(each.name, each) for each in library.commands() if each.name not in commands
        ]
        self._undos.append(conversation.events.on("input", expand, owner="A template", phase=Phase.LAST))
        self._undos.append(
            conversation.sections.add("skills", lambda i: library.listing() if i == "agent" else None)
        )
        for folder in library.skill_folders():
            if not folder.is_relative_to(self._project.root) or ".tenon" in folder.parts:
                conversation.workspace.allow_reading(folder)
