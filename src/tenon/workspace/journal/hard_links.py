"""A write through one hard link changes the file under all of its names, so each name is logged."""

import os
import stat
from contextlib import suppress

from msgspec.structs import replace

from tenon.workspace.journal.access import listing, status
from tenon.workspace.journal.reach import Reach
from tenon.workspace.journal.rebuildable import is_rebuildable
from tenon.workspace.journal.states import Change, kind_of


class HardLinks:
    """Only a walk of the project can tell a file's other names. One serves for as long as it holds."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._names: dict[int, list[str]] = {}

    def names(self, name: str, inode: int) -> list[str]:
        known = self._names.get(inode, [])
        if name not in known or any(self._inode(each) != inode for each in known):
            self._walk()
        return self._names.get(inode, [])

    def forget(self) -> None:
        """A link is being made."""
        self._names = {}

    def _inode(self, name: str) -> int | None:
        found = status(self._reach.path(name))
        return found.st_ino if found else None

    def _walk(self) -> None:
        """It skips what installers have linked to their caches."""
        self._names = {}
        folders = [str(folder) for folder in self._reach.folders]
        while folders:
            with suppress(OSError):
                for entry in listing(folders.pop()):
                    name = self._reach.name(entry.path.replace(os.sep, "/"))
                    if name and entry.is_dir(follow_symlinks=False):
                        folders += [] if is_rebuildable(entry.path) else [entry.path]
                    elif name:
                        self._names.setdefault(entry.inode(), []).append(name)


def is_linked(path: str) -> bool:
    found = status(path)
    return bool(found and stat.S_ISREG(found.st_mode) and found.st_nlink > 1)


def with_other_names(reach: Reach, changes: list[Change]) -> list[Change]:
    """The changes, and the same again for each other name of a file that they overwrite."""
    links = HardLinks(reach)
    by_path = {change.path: change for change in changes}
    for change in changes:
        is_update = kind_of(change.before) == kind_of(change.after) == "file"
        found = status(reach.path(change.path)) if is_update else None
        if found and found.st_nlink > 1:
            for name in links.names(change.path, found.st_ino):
                by_path.setdefault(name, replace(change, path=name))
    return list(by_path.values())
