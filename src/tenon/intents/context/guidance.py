"""Instruction files: the user's and the project's from the start, a subfolder's once it is touched."""

import os
import sys
from pathlib import Path

import msgspec

from tenon.core.errors import TenonError
from tenon.core.messages import CustomMessage, Message
from tenon.core.paths import tenon_home
from tenon.intents.context.shown import INSTRUCTIONS, Sent, Shown, files_message
from tenon.intents.conversation import Conversation
from tenon.prompt.cutting import cut_text
from tenon.workspace.instructions import (
    folder_instructions,
    folders_to,
    idle_virtualenv,
    read_instructions,
    user_instructions,
)

_SHARE = 8  # one file may take this part of the window
_OPENING = "tenon.opening"


class _Opening(msgspec.Struct):
    """What the system prompt says of the project. It stays so, or the provider's cache would miss."""

    files: dict[str, str] = {}
    virtualenv: str = ""


class Guidance:
    def __init__(self, conversation: Conversation, shown: Shown) -> None:
        self._conversation, self._workspace, self._shown = conversation, conversation.workspace, shown
        self._standing = list(folders_to(self._workspace, self._workspace.cwd))
        self._visited = set(self._standing)
        self._touched: list[Path] = []
        self._found: list[Path] = []
        self._opened: _Opening | None = None
        self._is_first = False
        self._compared = False

    async def environment(self) -> str:
        place = f"Working directory: {self._workspace.cwd} ({sys.platform})"
        venv = (await self._opening()).virtualenv
        return place + f"\nIts Python environment, which commands do not start in: {venv}" * bool(venv)

    async def standing(self) -> str:
        """For the system prompt, the most general first."""
        files = (await self._opening()).files
        return "\n\n".join(
            f"Instructions from {name}:\n\n{self._fitted(text)}" for name, text in files.items()
        )

    def save(self) -> None:
        """Store what the system prompt was given, if this is the conversation's first request."""
        if self._is_first and self._opened and self._opened != _Opening():
            self._conversation.session.append_custom(_OPENING, msgspec.to_builtins(self._opened))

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
        """Touched folders' instructions that the prompt lacks. Unless `check_all`, only new folders'.

        The first call also tells of changes to the files that are in the system prompt.
        """
        known = 0 if check_all else len(self._found)
        while self._touched:
            if path := await folder_instructions(self._workspace, self._touched.pop(0)):
                self._found.append(path)
        messages = await self._amendments() if check_all or not self._compared else []
        sections, files = [], []
        for path in self._found[known:]:
            sent = Sent(self._workspace.project_path(path), self._workspace.version(path), whole=True)
            if not any(each.whole and each.version == sent.version for each, _ in self._shown.of(sent.path)):
                sections.append(
                    await self._section(path, "Instructions for the files under its folder, from")
                )
                files.append(sent)
        if any(sections):
            messages.append(files_message(INSTRUCTIONS, "\n\n".join(sections), files))
        return messages

    async def _opening(self) -> _Opening:
        if self._opened is None:
            session = self._conversation.session
            if stored := session.custom(_OPENING):
                self._opened = msgspec.convert(stored[-1], _Opening)
            elif session.custom("tenon.request"):  # there was nothing to store
                self._opened = _Opening()
            else:
                self._is_first = True
                venv = idle_virtualenv(self._standing)
                self._opened = _Opening(
                    await self._read_standing(), self._workspace.name(venv) if venv else ""
                )
        return self._opened

    async def _read_standing(self) -> dict[str, str]:
        paths = user_instructions()
        paths += [
            path for each in self._standing if (path := await folder_instructions(self._workspace, each))
        ]
        unique = {os.path.realpath(path): path for path in paths}.values()
        return {self._workspace.name(path): text for path in unique if (text := await self._text(path))}

    async def _amendments(self) -> list[Message]:
        """The standing files that no longer say what the conversation last gave for them."""
        opening = await self._opening()
        just_read, self._compared = self._is_first and not self._compared, True
        if just_read:
            return []
        now = await self._read_standing()
        told = {name: self._fitted(text) for name, text in opening.files.items()}
        for message in self._shown.messages():
            if isinstance(message, CustomMessage) and message.custom_type == INSTRUCTIONS:
                told |= (message.details or {}).get("standing", {})
        changed = {name: now.get(name, "") for name in told | now if told.get(name, "") != now.get(name, "")}
        notice = "\n\n".join(
            f"Instructions from {name}, in place of any given for it before:\n\n{text}"
            if text
            else f"The instructions from {name} no longer apply."
            for name, text in changed.items()
        )
        return [CustomMessage(INSTRUCTIONS, notice, details={"standing": changed})] if changed else []

    async def _section(self, path: Path, lead: str) -> str:
        text = await self._text(path)
        return text and f"{lead} {self._workspace.name(path)}:\n\n{text}"

    async def _text(self, path: Path) -> str:
        name = self._workspace.name(path)
        try:
            text = read_instructions(path, name)
        except TenonError as error:
            await self._conversation.notify(f"{error} Its instructions are left out.", "warning")
            return ""
        fitted = self._fitted(text)
        if fitted != text:
            await self._conversation.notify(
                f"{name} is too long for this model: its middle is left out.", "warning"
            )
        return fitted

    def _fitted(self, text: str) -> str:
        model = self._conversation.model
        return cut_text(text, model.context_window // _SHARE) if model else text
