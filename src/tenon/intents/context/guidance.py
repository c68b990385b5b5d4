"""Instruction files: the user's and the project's from the start, others once their files are touched."""

import os
import sys
from pathlib import Path

import msgspec

from tenon.core.errors import TenonError
from tenon.core.findings import Finding
from tenon.core.messages import CustomMessage, Message
from tenon.core.paths import tenon_home
from tenon.core.setup_files import read_text
from tenon.core.threads import in_thread
from tenon.intents.context.shown import INSTRUCTIONS, Sent, Shown, files_message
from tenon.intents.conversation import Conversation
from tenon.prompt.cutting import cut_text
from tenon.prompt.tokens import count_text
from tenon.workspace.instructions import Instruction, InstructionReader, folders_to

_SHARE = 8  # one file may take this part of the window
_SHARE_OF_ALL = 2  # and the standing files together, this part
_OPENING = "tenon.opening"


class _Opening(msgspec.Struct):
    """What the system prompt says of the project. It stays so, or the provider's cache would miss."""

    files: dict[str, str] = {}
    virtualenv: str = ""


class Guidance:
    def __init__(self, conversation: Conversation, shown: Shown) -> None:
        self._conversation = conversation
        self._workspace = conversation.workspace
        self._shown = shown
        self._reader = InstructionReader(self._workspace)
        self._standing = list(folders_to(self._workspace, self._workspace.cwd))
        self._visited = set(self._standing)
        self._touched: dict[Path, None] = {}
        self._waiting: list[Instruction] = []  # rules whose files have not been touched
        self._due: list[Instruction] = []
        self._opened: _Opening | None = None
        self._is_first = False
        self._compared = False

    async def environment(self) -> str:
        if remote := self._workspace.remote:
            return f"Working directory: {await in_thread(lambda: remote.folder)} (on another machine)"
        place = f"Working directory: {self._workspace.cwd} ({sys.platform})"
        if added := self._workspace.policy.folders[1:]:
            place += f"\nAlso open to your tools and commands: {', '.join(map(str, added))}"
        venv = (await self._opening()).virtualenv
        return place + (f"\nIts Python environment, which commands do not start in: {venv}" if venv else "")

    async def standing(self) -> str:
        """For the system prompt, the most general first."""
        files = self._fitted((await self._opening()).files)
        return "\n\n".join(f"Instructions from {name}:\n\n{text}" for name, text in files.items())

    def save(self) -> None:
        """Store what the system prompt was given, if this is the conversation's first request."""
        if self._is_first and self._opened and self._opened != _Opening():
            self._conversation.session.append_custom(_OPENING, msgspec.to_builtins(self._opened))

    async def user_prompt(self, name: str) -> str:
        """SYSTEM.md or APPEND_SYSTEM.md."""
        path = tenon_home() / name
        if not os.path.isfile(path):
            return ""
        try:
            text = read_text(path).strip()
        except TenonError as error:
            await self._warn(Finding.of_error("instructions", path, error))
            return ""
        return (await self._fit_aloud({name: text}))[name]

    def touch(self, path: Path) -> None:
        """A file or folder was attached, or named in a tool call."""
        self._touched[path] = None

    async def missing(self, *, check_all: bool = False) -> list[Message]:
        """The instructions for what was touched that the prompt lacks. Unless `check_all`, only new ones.

        The first call also tells of changes to the files that are in the system prompt.
        """
        messages = await self._amendments() if check_all or not self._compared else []
        known = 0 if check_all else len(self._due)
        touched = self._touched
        self._touched = {}
        for path in touched:
            await self._collect(path)
        sections = []
        files: list[Sent] = []
        for each in self._due[known:]:
            sent = Sent(
                self._workspace.project_path(each.path), self._workspace.version(each.path), whole=True
            )
            shown = any(old.whole and old.version == sent.version for old, _ in self._shown.of(sent.path))
            if not shown and sent not in files:
                sections.append(await self._section(each))
                files.append(sent)
        if sections:
            messages.append(files_message(INSTRUCTIONS, "\n\n".join(sections), files))
        return messages

    async def _collect(self, path: Path) -> None:
        for folder in folders_to(
            self._workspace, path if self._workspace.files.is_folder(path) else path.parent
        ):
            if folder not in self._visited:
                self._visited.add(folder)
                found = await self._reader.of_folder(folder)
                self._due += [each for each in found if not each.globs]
                self._waiting += [each for each in found if each.globs]
        waiting = self._waiting
        self._waiting = []
        for rule in waiting:
            try:
                (self._due if rule.covers(path) else self._waiting).append(rule)
            except TenonError as error:
                await self._warn(Finding.of_error("rule", rule.path, error))
        await self._tell_problems()

    async def _opening(self) -> _Opening:
        if self._opened is None:
            session = self._conversation.session
            if stored := session.custom(_OPENING):
                self._opened = msgspec.convert(stored[-1], _Opening)
            elif session.custom("tenon.request"):  # there was nothing to store
                self._opened = _Opening()
            else:
                self._is_first = True
                venv = _idle_virtualenv(self._standing)
                self._opened = _Opening(
                    await self._read_standing(), self._workspace.name(venv) if venv else ""
                )
        return self._opened

    async def _read_standing(self) -> dict[str, str]:
        found = await self._reader.standing()
        await self._tell_problems()
        self._waiting += [each for each in found if each.globs and each not in self._waiting]
        return await self._fit_aloud(
            {self._workspace.name(each.path): each.text for each in found if not each.globs}
        )

    async def _amendments(self) -> list[Message]:
        """The standing files that no longer say what the conversation last gave for them."""
        opening = await self._opening()
        just_read = self._is_first and not self._compared
        self._compared = True
        if just_read:
            return []
        now = await self._read_standing()
        told = self._fitted(opening.files)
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

    async def _section(self, instruction: Instruction) -> str:
        name = self._workspace.name(instruction.path)
        folder = self._workspace.name(instruction.scope or self._workspace.root)
        files = f"{', '.join(instruction.globs)} in" if instruction.globs else "the files under"
        text = (await self._fit_aloud({name: instruction.text}))[name]
        return f"Instructions for {files} {folder}/, from {name}:\n\n{text}"

    async def _tell_problems(self) -> None:
        findings = self._reader.findings
        self._reader.findings = []
        for finding in findings:
            if finding.state in ("not understood", "not used"):
                await self._warn(finding)

    async def _warn(self, finding: Finding) -> None:
        await self._conversation.warn_once(f"Skipped the {finding.describe(self._workspace.root)}")

    async def _fit_aloud(self, texts: dict[str, str]) -> dict[str, str]:
        fitted = self._fitted(texts)
        if cut := [name for name in texts if fitted[name] != texts[name]]:
            problem = "too long for this model, so the middle is left out"
            await self._conversation.warn_once(f"{', '.join(cut)}: {problem}.")
        return fitted

    def _fitted(self, texts: dict[str, str]) -> dict[str, str]:
        """Short files stay whole, and the long ones share the room that is left."""
        model = self._conversation.model
        if not model or sum(map(len, texts.values())) < model.context_window // _SHARE // 2:
            return dict(texts)
        room = model.context_window // _SHARE_OF_ALL
        fitted = dict(texts)
        for index, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
            limit = min(model.context_window // _SHARE, room // (len(texts) - index))
            fitted[name] = cut_text(texts[name], limit)
            room -= count_text(fitted[name])
        return fitted


def _idle_virtualenv(folders: list[Path]) -> Path | None:
    """The innermost folder's Python environment, unless it is active: a bare `pytest` would miss it."""
    places = (folder / name for folder in reversed(folders) for name in (".venv", "venv"))
    found = next((place for place in places if os.path.isfile(place / "pyvenv.cfg")), None)
    active = found and any(os.path.dirname(each) == str(found) for each in os.get_exec_path())
    return None if active else found
