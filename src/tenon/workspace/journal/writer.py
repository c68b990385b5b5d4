"""Putting a set of changes on disk, so that each file is at all times wholly old or wholly new."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.paths import private_opener
from tenon.workspace.file_system import version_of
from tenon.workspace.journal.access import insisting
from tenon.workspace.journal.blobs import Blobs
from tenon.workspace.journal.planner import fitted
from tenon.workspace.journal.states import Change, Disk, State, kind_of, same_content


class Writer:
    """New contents are written beside their places first: a full disk then stops it before any change."""

    def __init__(self, root: Path, blobs: Blobs, token: str, left: dict[str, str] | None = None) -> None:
        """With `left` it restores: read-only modes do not stop it, and what fails is noted there."""
        self._root = root
        self._blobs = blobs
        self._prefix = f".tenon-{token}-"
        self._left = left
        self._failed: set[str] = set()
        self._staged: dict[str, Path | None] = {}

    def apply(self, changes: list[Change], when_staged: Callable[[], None] | None = None) -> list[Change]:
        """Returns those that were made. `when_staged` comes just before the first file changes."""
        disk = Disk(self._root)
        ordered = sorted(changes, key=lambda change: (self._root / change.path).parts)  # folders come first
        self._each(filter(_needs_content, ordered), lambda change: self._stage(change, disk))
        if when_staged:
            when_staged()
        self._each(ordered, self._overwrite)
        self._each(reversed(ordered), self._clear)
        self._each(ordered, self._fill)
        self._each(reversed(ordered), self._finish)
        if self._failed:
            self._remove_staged(changes)
        return [change for change in changes if change.path not in self._failed]

    def _each(self, changes: Iterable[Change], work: Callable[[Change], None]) -> None:
        for change in changes:
            try:
                if self._left is None:
                    work(change)
                elif change.path not in self._failed:
                    insisting((self._root / change.path).parent, partial(work, change))
            except OSError as error:
                if self._left is None:
                    raise TenonError(f"Cannot write {change.path}: {error.strerror}.") from None
                self._left[change.path] = f"it cannot be written: {error.strerror}"
                self._failed.add(change.path)

    def roll_back(self, changes: list[Change]) -> None:
        """Take back whatever part of `apply` happened. What somebody changed since is left alone."""
        self._remove_staged(changes)
        disk = Disk(self._root)
        back = [
            Change(change.path, disk[change.path], change.before, replaced=change.replaced)
            for change in changes
            if self._is_ours(change, disk[change.path])
        ]
        self.apply(fitted(back, disk, left={}))
        for change in changes:
            self._marker(self._root / change.path).unlink(missing_ok=True)

    def _is_ours(self, change: Change, found: State | None) -> bool:
        before = change.before
        after = change.after
        if same_content(found, after):
            return True
        if found is None:
            return (kind_of(before) == "folder") != (kind_of(after) == "folder")  # cleared, not yet filled
        if not (before and after and before.kind == after.kind == found.kind == "file"):
            return False
        path = self._root / change.path
        return self._marker(path).exists() and _is_torn(
            path.read_bytes(), self._blobs.read(before.content), self._blobs.read(after.content)
        )

    def _marker(self, path: Path) -> Path:
        """It exists while the file is being overwritten in place."""
        return self._blobs.folder.with_name(f"overwriting-{version_of([os.fsencode(path)])}")

    def _remove_staged(self, changes: list[Change]) -> None:
        for folder in {folder for change in changes for folder in (self._root / change.path).parents}:
            with suppress(OSError):
                for name in os.listdir(folder):
                    if name.startswith(self._prefix):
                        os.unlink(folder / name)

    def _stage(self, change: Change, disk: Disk) -> None:
        """Write the file to rename into place. None is staged if the present one has to be overwritten."""
        assert change.after
        path = self._root / change.path
        folder = next(folder for folder in path.parents if kind_of(disk[folder]) == "folder")
        staged = folder / f"{self._prefix}{len(self._staged) + len(self._failed)}.tmp"
        updating = kind_of(change.before) == change.after.kind == "file" and not change.replaced
        if updating and (path.stat().st_nlink > 1 or not os.access(path.parent, os.W_OK)):
            self._staged[change.path] = None
            return
        try:
            self._create(staged, change.after, durable=change.before is not None)
        except OSError:
            with suppress(OSError):  # on a full disk, the next file may fit in its room
                staged.unlink()
            raise
        if updating:
            _copy_attributes(path, staged)
        owned = change.after.kind == "link" or _set_access(staged, change.after)
        if updating and not owned:
            staged.unlink()
        self._staged[change.path] = None if updating and not owned else staged

    def _create(self, path: Path, state: State, durable: bool) -> None:
        if state.kind == "link":
            os.symlink(state.content, path)
        elif state.kind == "pipe" and sys.platform != "win32":
            os.mkfifo(path)
        else:
            with open(path, "xb", opener=private_opener) as file:
                self._copy(state.content, file.write)
                if durable:  # or a power cut could leave an empty file in place of the old one
                    file.flush()
                    os.fsync(file.fileno())

    def _overwrite(self, change: Change) -> None:
        if not change.after or self._staged.get(change.path, True):
            return
        path = self._root / change.path
        self._copy(change.after.content, len)  # a damaged copy must show before the first byte is written
        self._marker(path).touch(0o600)
        with insisting(path, lambda: path.open("r+b")) as file:
            self._copy(change.after.content, file.write)
            file.truncate()
        self._marker(path).unlink()

    def _fill(self, change: Change) -> None:
        if staged := self._staged.get(change.path):
            os.replace(staged, self._root / change.path)
        elif kind_of(change.after) == "folder":
            (self._root / change.path).mkdir(exist_ok=True)

    def _finish(self, change: Change) -> None:
        if change.after and change.after.kind != "link" and not self._staged.get(change.path):
            _set_access(self._root / change.path, change.after)

    def _copy(self, version: str, write: Callable[[bytes], int]) -> None:
        if version_of(piece for piece in self._blobs.pieces(version) if write(piece)) != version:
            raise OSError(0, "its copy in the undo journal is damaged")

    def _clear(self, change: Change) -> None:
        """Remove what a rename cannot replace."""
        before = kind_of(change.before)
        after = kind_of(change.after)
        if before == "folder" and after != "folder":
            (self._root / change.path).rmdir()
        elif before not in (None, "folder") and after in (None, "folder"):
            (self._root / change.path).unlink()


def _needs_content(change: Change) -> bool:
    if kind_of(change.after) in (None, "folder"):
        return False
    return change.replaced or not same_content(change.before, change.after)


def _set_access(path: Path, state: State) -> bool:
    """Set the owner and mode. False if the owner is not ours to give."""
    found = path.stat()
    owned = True
    if sys.platform != "win32" and (state.user, state.group) not in ((-1, -1), (found.st_uid, found.st_gid)):
        try:
            os.chown(path, state.user, state.group)
        except OSError:
            owned = False
    is_new_folder = state.kind == "folder" and state.user == -1
    inherited = found.st_mode & 0o7000 if is_new_folder else 0
    if found.st_mode & 0o7777 != state.mode | inherited:
        with suppress(PermissionError):  # some file systems have no modes
            os.chmod(path, state.mode | inherited)
    return owned


def _copy_attributes(source: Path, target: Path) -> None:
    """Extended attributes hold access lists and security labels."""
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(source):
                os.setxattr(target, name, os.getxattr(source, name))


def _is_torn(found: bytes, old: bytes, new: bytes) -> bool:
    """Whether overwriting `old` with `new`, and perhaps then with `old` again, was cut short at `found`."""
    position = 0
    for source in (old, new, old):
        end = min(len(found), len(source))
        position = next((at for at in range(position, end) if found[at] != source[at]), max(position, end))
    return position == len(found) >= min(len(old), len(new))
