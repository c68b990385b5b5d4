"""Instruction files: the user's and the project's from the start, a subfolder's once it is touched."""

import os
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.messages import Message
from tenon.core.paths import tenon_home
from tenon.intents.services import Services
from tenon.intents.shown import INSTRUCTIONS, Sent, Shown, files_message
from tenon.prompt.cutting import cut_text
from tenon.workspace.instructions import folder_instructions, folders_to, read_instructions, user_instructions

_SHARE = 8  # one file may take this part of the window


class Guidance:
    def __init__(self, services: Services, shown: Shown) -> None:
        self._services, self._workspace, self._shown = services, services.workspace, shown
        self._standing = list(folders_to(self._workspace, self._workspace.cwd))
        self._visited = set(self._standing)
        self._touched: list[Path] = []
        self._found: list[Path] = []

    async def standing(self) -> str:
        """For the system prompt, the most general first."""
        paths = user_instructions()
        paths += [
            path for each in self._standing if (path := await folder_instructions(self._workspace, each))
        ]
        unique = {os.path.realpath(path): path for path in paths}.values()
        return "\n\n".join(filter(None, [await self._section(path, "Instructions from") for path in unique]))

    async def user_prompt(self, name: str) -> str:
        """SYSTEM.md or APPEND_SYSTEM.md."""
        path = tenon_home() / name
        return await self._text(path) if os.path.isfile(path) else ""

    def touch(self, folder: Path) -> None:
        if folder not in self._visited:
            new = [each for each in folders_to(self._workspace, folder) if each not in self._visited]
            self._visited.update(new)
            self._touched += new

    async def missing(self, *, check_all: bool = False) -> list[Message]:
        """Touched folders' instructions that the prompt lacks. Unless `check_all`, only new folders'."""
        known = 0 if check_all else len(self._found)
        while self._touched:
            if path := await folder_instructions(self._workspace, self._touched.pop(0)):
                self._found.append(path)
        sections, files = [], []
        for path in self._found[known:]:
            sent = Sent(self._workspace.project_path(path), self._workspace.version(path), whole=True)
            if not any(each.whole and each.version == sent.version for each, _ in self._shown.of(sent.path)):
                sections.append(
                    await self._section(path, "Instructions for the files under its folder, from")
                )
                files.append(sent)
        return [files_message(INSTRUCTIONS, "\n\n".join(sections), files)] if any(sections) else []

    async def _section(self, path: Path, lead: str) -> str:
        text = await self._text(path)
        return text and f"{lead} {self._workspace.name(path)}:\n\n{text}"

    async def _text(self, path: Path) -> str:
        name, model = self._workspace.name(path), self._services.model
        try:
            text = read_instructions(path, name)
        except TenonError as error:
            await self._services.notify(f"{error} Its instructions are left out.", "warning")
            return ""
        fitted = cut_text(text, model.context_window // _SHARE) if model else text
        if fitted != text:
            await self._services.notify(
                f"{name} is too long for this model: its middle is left out.", "warning"
            )
        return fitted
