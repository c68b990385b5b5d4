"""Putting a set of changes on disk, so that each file is at all times wholly old or wholly new."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.workspace.files import version_of
from tenon.workspace.journal.blobs import Blobs
from tenon.workspace.journal.planner import fitted
from tenon.workspace.journal.states import Change, Disk, State, kind_of, same_content


class Writer:
    """New contents are written beside their places first: a full disk then stops it before any change."""

    def __init__(self, root: Path, blobs: Blobs, token: str) -> None:
        self._root = root
        self._blobs = blobs
        self._prefix = f".tenon-{token}-"

    def apply(self, changes: list[Change]) -> None:
        disk = Disk(self._root)
        ordered = sorted(changes, key=lambda change: str(self._root / change.path))  # folders come first
        staged: dict[str, Path | None] = {}
        for number, change in enumerate(ordered):
            with _naming(change):
                if _needs_content(change):
                    staged[change.path] = self._stage(change, disk, f"{self._prefix}{number}.tmp")
        for change in ordered:
            with _naming(change):
                if change.after and change.path in staged and not staged[change.path]:
                    self._overwrite(self._root / change.path, change.after)
        for change in reversed(ordered):
            with _naming(change):
                self._clear(change)
        for change in ordered:
            with _naming(change):
                if ready := staged.get(change.path):
                    os.replace(ready, self._root / change.path)
                elif kind_of(change.after) == "folder":
                    (self._root / change.path).mkdir(exist_ok=True)
        for change in reversed(ordered):
            if change.after and change.after.kind != "link" and not staged.get(change.path):
                with _naming(change):
                    _set_access(self._root / change.path, change.after)

    def roll_back(self, changes: list[Change]) -> None:
        """Take back whatever part of `apply` happened. What somebody changed since is left alone."""
        self._remove_staged(changes)
        disk = Disk(self._root)
        back = [
            Change(change.path, disk[change.path], change.before, replaced=change.replaced)
            for change in changes
            if self._is_ours(change, disk[change.path])
        ]
        self.apply(fitted(back, disk, skip_blocked=True))
        for change in changes:
            self._marker(self._root / change.path).unlink(missing_ok=True)

    def _is_ours(self, change: Change, found: State | None) -> bool:
        before, after = change.before, change.after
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

    def _stage(self, change: Change, disk: Disk, name: str) -> Path | None:
        """The file to rename into place, or None if the present one has to be overwritten."""
        assert change.after
        path = self._root / change.path
        staged = next(folder for folder in path.parents if kind_of(disk[folder]) == "folder") / name
        if change.after.kind == "link":
            os.symlink(change.after.content, staged)
            return staged
        updating = kind_of(change.before) == "file" and not change.replaced
        if updating and (path.stat().st_nlink > 1 or not os.access(path.parent, os.W_OK)):
            return None
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            self._copy(change.after.content, file.write)
            if change.before:  # or a power cut could leave an empty file in place of the old one
                file.flush()
                os.fsync(file.fileno())
        if updating:
            _copy_attributes(path, staged)
        if not _set_access(staged, change.after) and updating:
            staged.unlink()
            return None
        return staged

    def _overwrite(self, path: Path, state: State) -> None:
        self._copy(state.content, len)  # a damaged copy must show before the first byte is written
        self._marker(path).touch(0o600)
        with path.open("r+b") as file:
            self._copy(state.content, file.write)
            file.truncate()
        self._marker(path).unlink()

    def _copy(self, version: str, write: Callable[[bytes], int]) -> None:
        if version_of(piece for piece in self._blobs.pieces(version) if write(piece)) != version:
            raise OSError(0, "its copy in the undo journal is damaged")

    def _clear(self, change: Change) -> None:
        """Remove what a rename cannot replace."""
        before, after = kind_of(change.before), kind_of(change.after)
        if before == "folder" and after != "folder":
            (self._root / change.path).rmdir()
        elif before not in (None, "folder") and after in (None, "folder"):
            (self._root / change.path).unlink()


def _needs_content(change: Change) -> bool:
    return kind_of(change.after) in ("file", "link") and not same_content(change.before, change.after)


def _set_access(path: Path, state: State) -> bool:
    """Set the owner and mode. False if the owner is not ours to give."""
    found, owned = path.stat(), True
    if sys.platform != "win32" and (state.user, state.group) not in ((-1, -1), (found.st_uid, found.st_gid)):
        try:
            os.chown(path, state.user, state.group)
        except OSError:
            owned = False
    inherited = found.st_mode & 0o7000 if state.kind == "folder" else 0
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


@contextmanager
def _naming(change: Change) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TenonError(f"Cannot write {change.path}: {error.strerror}.") from None
