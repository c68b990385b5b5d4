"""An editor's unsaved text, which counts as the file's content for as long as it differs from the disk."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from tenon.core.errors import TenonError
from tenon.mapper.diff import merge_three, with_line_endings
from tenon.workspace.document import Document, decode
from tenon.workspace.file_system import LOCAL_FILES, MissingFile

MAX_BUFFER_BYTES = 2**20  # a larger file is read in pieces, from the disk


class HostEditor(Protocol):
    async def read(self, path: Path) -> str | None:
        """The text as the user sees it, or None if the editor cannot say."""

    async def write(self, path: Path, text: str) -> bool:
        """Whether the editor took the text."""


class Buffers:
    def __init__(self, editor: HostEditor) -> None:
        self._editor = editor
        self._bases: dict[Path, Document | None] = {}  # what was on disk when the editor was last asked
        self._outdated: dict[Path, str] = {}  # what the editor still shows, though the disk has superseded it
        self.formatted: dict[Path, Document] = {}  # what the editor made of the latest edit of a file

    async def unsaved(self, path: Path) -> Document | None:
        """The file as it would be once saved, or None if that is what is on disk."""
        try:
            saved = await asyncio.to_thread(_saved, path)
        except TenonError:
            return None
        await self._catch_up(path, saved)
        text = await self._editor.read(path)
        if text is None or text == self._outdated.get(path) or _shows(text, saved):
            return None
        self._outdated.pop(path, None)
        saved = saved or Document()
        return saved.with_source(with_line_endings(saved.source, _plain(text)), path.name)

    def hand_over(self, edits: Sequence[tuple[Path, Document | None, Document | None]]) -> Callable[[], None]:
        """A function for the journal's thread, which gives the editor each new text before the disk has it.

        An editor offers for review only what it is given, and not what it finds on disk.
        """
        loop = asyncio.get_running_loop()

        async def give_all() -> None:
            for path, old, new in edits:
                self.formatted.pop(path, None)
                with suppress(TenonError):
                    if new and _suits_editors(new):
                        await self._give(path, old, new)

        return lambda: asyncio.run_coroutine_threadsafe(give_all(), loop).result()

    async def _give(self, path: Path, old: Document | None, new: Document) -> None:
        shown = await self._editor.read(path) if old else None
        if old and (shown is None or not _shows(shown, old)):  # `written` merges with what was typed
            return
        text = _plain(new.source)
        if not await self._editor.write(path, with_line_endings(shown or new.source, text)):
            return
        saved = await asyncio.to_thread(_saved, path)
        if saved and saved.data != (old and old.data) and _plain(saved.source) != text:
            source = with_line_endings(new.source, _plain(saved.source))
            self.formatted[path] = new.with_source(source, path.name)

    async def written(self, path: Path, old: Document | None, new: Document | None) -> None:
        """Tenon replaced the file, unsaved text and all."""
        self._bases[path] = old
        await self._catch_up(path, new)

    async def catch_up(self) -> None:
        """Pass on what a command or an undo did, or a buffer that lags would be taken for unsaved text."""
        for path in list(self._bases):
            with suppress(TenonError):
                await self._catch_up(path, await asyncio.to_thread(_saved, path, self._bases[path]))

    async def rebase(self) -> None:
        """What has changed on disk so far was the user's doing, and the editor knows of it."""
        for path, base in list(self._bases.items()):
            with suppress(TenonError):
                self._bases[path] = await asyncio.to_thread(_saved, path, base)

    async def _catch_up(self, path: Path, saved: Document | None) -> None:
        base = self._bases.get(path, saved)
        self._bases[path] = saved
        if base == saved or (text := await self._editor.read(path)) is None or _shows(text, saved):
            return
        if _shows(text, base) or text == self._outdated.get(path):
            merged = saved and _plain(saved.source)
            self._outdated[path] = text
        else:  # if the typing and the change collide, the buffer stays as it is
            merged = base and saved and merge_three(_plain(base.source), _plain(text), _plain(saved.source))
        if not isinstance(merged, str) or merged == _plain(text):
            return
        if await self._editor.write(path, with_line_endings(text, merged)):
            self._outdated.pop(path, None)


def _saved(path: Path, known: Document | None = None) -> Document | None:
    try:
        data = LOCAL_FILES.read(path, path.name)
    except MissingFile:
        return None
    if len(data) > MAX_BUFFER_BYTES:
        raise TenonError(f"{path.name} is too large to ask the editor for.")
    return known if known and known.data == data else decode(data, path.name)


def _suits_editors(document: Document) -> bool:
    return len(document.data) <= MAX_BUFFER_BYTES and document.encoding.name.startswith("utf-8")


def _shows(text: str, saved: Document | None) -> bool:
    """Editors drop a byte order mark, line endings or the last newline, and some read all files as UTF-8."""
    if saved is None:
        return not text.strip()
    if "\ufffd" in text and "\ufffd" not in saved.source:
        return True
    readings = (saved.source, saved.data.decode(errors="replace"))
    return _plain(text).removesuffix("\n") in (_plain(each).removesuffix("\n") for each in readings)


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")
