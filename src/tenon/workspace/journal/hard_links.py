"""A write through one hard link changes the file under all of its names, so each name is logged."""

import os
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from tenon.workspace.journal.access import listing, status
from tenon.workspace.journal.reach import Reach
from tenon.workspace.journal.rebuildable import is_rebuildable
from tenon.workspace.journal.states import Change, kind_of


def names_of_inode(reach: Reach, inode: int) -> Iterator[str]:
    """Only a walk of the project can tell. It skips what installers have linked to their caches."""
    folders = [str(folder) for folder in reach.folders]
    while folders:
        with suppress(OSError):
            for entry in listing(folders.pop()):
                name = reach.name(entry.path.replace(os.sep, "/"))
                if name and entry.is_dir(follow_symlinks=False):
                    folders += [] if is_rebuildable(entry.path) else [entry.path]
                elif name and entry.inode() == inode:
                    yield name


def with_other_names(reach: Reach, changes: list[Change]) -> list[Change]:
    """The changes, and the same again for each other name of a file that they overwrite."""
    by_path = {change.path: change for change in changes}
    for change in changes:
        is_update = kind_of(change.before) == kind_of(change.after) == "file"
        found = status(reach.path(change.path)) if is_update else None
        if found and found.st_nlink > 1:
            for name in names_of_inode(reach, found.st_ino):
                by_path.setdefault(name, replace(change, path=name))
    return list(by_path.values())
