"""The one way in which Tenon changes files: stage, authorise, check for staleness, journal, write."""

from __future__ import annotations

import asyncio
import os
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.edits import FileEdit
from tenon.core.errors import TenonError
from tenon.events.files import AfterEditEvent, BeforeEditEvent
from tenon.mapper.diff import unified_diff, with_line_endings
from tenon.workspace.document import BinaryFile, Document, decode
from tenon.workspace.encoding import Encoding
from tenon.workspace.file_system import MissingFile, version_of
from tenon.workspace.journal.states import Change, StaleFile, State, link_state, new_state, state_from
from tenon.workspace.policy import authorise

if TYPE_CHECKING:
    from tenon.workspace.buffers import Buffers
    from tenon.workspace.workspace import Workspace


class _StagedFile(Struct):
    """One path: what was on disk when it was first touched, and what is staged. None is no file."""

    path: Path
    name: str
    encoding: Encoding  # for a file that is new
    before: State | None = None
    old: Document | None = None
    new: Document | None = None
    not_text: BinaryFile | None = None
    origin: _StagedFile | None = None  # the file that was moved here
    unsaved: Document | None = None  # the editor's text, which is then `old`
    mode: int | None = None  # the permissions that it is to have, if they change

    @property
    def changed(self) -> bool:
        return (self.old and self.old.data) != (self.new and self.new.data) or bool(self.new and self.mode)


class Transaction:
    """Changes to any number of files. Nothing is written before `commit`, which writes all or none."""

    def __init__(self, workspace: Workspace, by_user: bool) -> None:
        self._workspace = workspace
        self._by_user = by_user
        self._files: dict[Path, _StagedFile] = {}
        self._spellings: dict[str, Path] = {}
        self._readable: set[Path] = set()

    def has(self, path: str) -> bool:
        """Whether anything is at the path, as staged so far. Unlike `read`, it needs no approval."""
        resolved = self._workspace.resolve(path)
        if resolved in self._files:
            return self._files[resolved].new is not None
        is_in_editor = self._workspace.buffers is not None and resolved in self._workspace.seen
        return is_in_editor or self._workspace.files.exists(resolved)

    async def read(self, path: str) -> str | None:
        """The text as staged so far, or None if there is no such file."""
        file = await self._open_to_read(path)
        if file.new and file.not_text:
            raise file.not_text
        return file.new.text if file.new else None

    async def write(self, path: str, text: str, *, exact: bool = False) -> None:
        """Stage a file's whole text. Unless `exact`, plain newlines become the file's own line endings."""
        if not path or path.endswith(("/", os.sep)):
            raise TenonError(f"{path!r} is not the path of a file.")
        file = await self._open(self._workspace.resolve(path))
        if file.new and file.not_text:
            raise file.not_text
        current = file.new or (None if file.not_text else file.old) or Document(encoding=file.encoding)
        masks = self._workspace.masks
        text = masks.restore(text, current.text)
        masks.check(text, current.text)
        file.new = current.rewritten(text if exact else with_line_endings(current.text, text), file.name)
        file.not_text = None

    async def set_executable(self, path: str, executable: bool) -> None:
        """Stage a change of mode, as git makes it: whoever may read the file may run it, or nobody may."""
        file = await self._open(self._workspace.resolve(path))
        if file.new is None:
            raise MissingFile(f"{file.name} does not exist.")
        mode = _template(file).mode
        wanted = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
        file.mode = wanted if bool(mode & 0o100) != executable else None

    async def delete(self, path: str) -> None:
        """Stage a file's removal. Of a symbolic link, that is the link and not its target."""
        file = self._open_link(path) or await self._open(self._workspace.resolve(path))
        if file.new is None:
            raise MissingFile(f"{file.name} does not exist.")
        file.new = file.origin = None

    async def move(self, source: str, target: str) -> None:
        if link := self._open_link(source):
            raise TenonError(f"{link.name} is a symbolic link. Move it with a shell command.")
        moved = await self._open_to_read(source)
        file = await self._open(self._workspace.resolve(target))
        if moved.new is None:
            raise MissingFile(f"{moved.name} does not exist.")
        if file is moved and self._workspace.resolve(source) != self._workspace.resolve(target):
            raise TenonError(f"This disk takes {source} and {target} for one file. Rename it with mv.")
        if file is moved:
            return
        if file.new:
            raise TenonError(f"Cannot move {moved.name} to {file.name}, which already exists.")
        file.new = moved.new
        file.not_text = moved.not_text
        file.mode = moved.mode
        file.origin = moved.origin or (moved if moved.old else None)
        moved.new = moved.origin = None

    def pending(self) -> list[FileEdit]:
        """What `commit` would do."""
        edits = [self._describe(file) for file in self._files.values() if file.changed]
        moved = {edit.moved_from for edit in edits}
        return [edit for edit in edits if edit.path not in moved]

    async def commit(self) -> list[FileEdit]:
        """Send `before_edit` for each path, write them all, and send `after_edit`."""
        files = [file for file in self._files.values() if file.changed]
        edits = {file.path: self._describe(file) for file in files}
        for file in files:
            await self._authorise(file, edits[file.path])
        await self._save_buffers(files)
        moved = {edit.moved_from for edit in edits.values()}
        made = [(file, edits[file.path]) for file in files if edits[file.path].path not in moved]
        changes = [self._change(file) for file in files]
        contents = [document.data for file in files for document in (file.old, file.new) if document]
        remote = self._workspace.remote
        buffers = None if remote else self._workspace.buffers
        written = Event()
        try:
            if changes and remote:
                await remote.commit(changes, contents, written.set)
            elif changes:
                texts = [(file.path, file.old, file.new) for file in files if not file.not_text]
                hand_over = buffers.hand_over(texts) if buffers else None
                await self._workspace.journal.commit(changes, contents, written.set, hand_over)
        finally:
            if written.is_set():  # even if the task was cancelled meanwhile
                self._files.clear()
                self._mark_seen(changes)
                if buffers:
                    for file, change in zip(files, changes, strict=True):
                        await self._settle_with_editor(buffers, file, change)
                    made = [(file, self._describe(file)) for file, _ in made]
                for file, edit in made:
                    old = _text(file.origin.old if file.origin and edit.moved_from else file.old)
                    event = AfterEditEvent(
                        edit.path, edit.action, edit.diff, edit.moved_from, old, _text(file.new)
                    )
                    await self._workspace.events.emit(event)
        return [edit for _, edit in made]

    async def _settle_with_editor(self, buffers: Buffers, file: _StagedFile, change: Change) -> None:
        """If the editor formatted the file as it saved it, that is a part of the edit."""
        superseded = file.old
        if (formatted := buffers.formatted.get(file.path)) and change.after:
            again = Change(
                change.path, change.after, replace(change.after, content=version_of([formatted.data]))
            )
            with suppress(TenonError):  # the edit itself stands
                await self._workspace.journal.commit([again], [formatted.data], lambda: None)
                self._mark_seen([again])
                superseded = file.new
                file.new = formatted
        await buffers.written(file.path, superseded, file.new)

    async def _save_buffers(self, files: list[_StagedFile]) -> None:
        """Unsaved text reaches the disk first and by itself, so that it is no part of what can be undone."""
        for file in files:
            if not os.path.islink(file.path) and await self._workspace.unsaved(file.path) != file.unsaved:
                raise StaleFile(file.name)
        for file in files:
            if file.unsaved:
                change = self._change(replace(file, new=file.unsaved, origin=None, mode=None))
                await self._workspace.journal.save_for_user([change], [file.unsaved.data])
                file.before = change.after
                file.unsaved = None

    async def _open_to_read(self, path: str) -> _StagedFile:
        resolved = self._workspace.resolve(path)
        if resolved not in self._readable:
            resolved = await self._workspace.authorise_read(path, "user" if self._by_user else "tool")
            self._readable.add(resolved)
        return await self._open(resolved)

    def _as_opened(self, path: Path) -> Path:
        """On a disk that ignores letter case, an open file may be named again in another."""
        opened = self._spellings.setdefault(str(path).casefold(), path)
        with suppress(OSError):
            if opened != path and not self._workspace.remote and opened.samefile(path):
                return opened
        return path

    async def _open(self, path: Path) -> _StagedFile:
        path = self._as_opened(path)
        if path not in self._files:
            await self._workspace.journal.recover()
            file = await asyncio.to_thread(_load, self._workspace, path)
            version = file.before and file.before.content
            if unsaved := await self._workspace.unsaved(path):
                file.old = file.new = file.unsaved = unsaved
                version = version_of([unsaved.data])
            seen = None if self._by_user else self._workspace.seen.get(path)
            if seen and version and seen != version:
                raise StaleFile(file.name)
            self._files.setdefault(path, file)
        return self._files[path]

    def _open_link(self, path: str) -> _StagedFile | None:
        folder, name = os.path.split(path)
        link = self._workspace.resolve(folder) / name
        if not self._workspace.files.is_link(link):
            return None
        if self._workspace.remote:
            raise TenonError(f"{path} is a symbolic link on the remote machine. Use a shell command on it.")
        state = link_state(link)
        shown = Document(os.fsencode(state.content), text=f"link to {state.content}\n")
        return self._files.setdefault(
            link, _StagedFile(link, self._workspace.name(link), Encoding(), state, shown, shown)
        )

    def _describe(self, file: _StagedFile) -> FileEdit:
        path = self._workspace.project_path(file.path)
        new = _text(file.new)
        if file.origin and not file.old and not file.origin.new:
            diff = unified_diff(_text(file.origin.old), new, path)
            return FileEdit(path, "move", diff, self._workspace.project_path(file.origin.path))
        diff = unified_diff(_text(file.old), new, path)
        if file.mode and file.before:
            modes = f"old mode 100{file.before.mode:o}\nnew mode 100{file.mode:o}"
            diff = f"diff --git a/{path} b/{path}\n{modes}\n{diff}"
        return FileEdit(path, "delete" if not file.new else "update" if file.old else "create", diff)

    async def _authorise(self, file: _StagedFile, edit: FileEdit) -> None:
        settings = self._workspace.settings
        objection = self._workspace.policy.objection(file.path)
        if settings.confirm_edits and not self._by_user:
            objection = objection or "is covered by the confirm_edits setting"
        event = BeforeEditEvent(
            path=edit.path,
            resolved=str(file.path),
            needs_approval=None if settings.yes else objection,
            action=edit.action,
            diff=edit.diff,
            old=_text(file.old),
            new=_text(file.new),
        )
        await authorise(self._workspace.events, event)

    def _change(self, file: _StagedFile) -> Change:
        like = _template(file)
        after = (
            replace(like, content=version_of([file.new.data]), mode=file.mode or like.mode)
            if file.new
            else None
        )
        return Change(self._workspace.project_path(file.path), file.before, after)

    def _mark_seen(self, changes: list[Change]) -> None:
        for change in [] if self._by_user else changes:
            path = self._workspace.root / change.path
            if change.after:
                self._workspace.mark_seen(path, change.after.content)
            else:
                self._workspace.seen.pop(path, None)


def _load(workspace: Workspace, path: Path) -> _StagedFile:
    name = workspace.name(path)
    stated = workspace.stated_encoding(path)
    file = _StagedFile(path, name, stated or Encoding())
    with suppress(MissingFile, FileNotFoundError):
        data = workspace.files.read(path, name)
        file.before = state_from(workspace.files.status(path), version_of([data]))
        try:
            file.old = file.new = decode(data, name, stated)
        except BinaryFile as error:  # it can still be moved or deleted
            file.old = file.new = Document(data)
            file.not_text = error
    return file


def _template(file: _StagedFile) -> State:
    """The state whose mode and owner the staged file takes."""
    return (file.origin or file).before or new_state("file")


def _text(document: Document | None) -> str | None:
    return document.text if document else None
