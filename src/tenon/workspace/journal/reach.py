"""Which paths a command's recording covers, and the names that they have in the journal."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from tenon.core.paths import tenon_home


class Reach:
    """The project and the folders added to it, without their own `.git` and without Tenon's folder.

    A name is a path from the project's root, with "." for the root, or else an absolute path.
    """

    def __init__(self, root: Path, added: Sequence[Path]) -> None:
        self.root = root
        self._prefix = _as_prefix(root)
        folders = dict.fromkeys([root, *added])
        self.folders = [each for each in folders if each == root or not folders.keys() & set(each.parents)]
        self._covered = tuple(map(_as_prefix, self.folders))
        excluded = [Path(os.path.realpath(tenon_home())), *(each / ".git" for each in self.folders)]
        self._excluded = tuple(_as_prefix(each) for each in excluded if not root.is_relative_to(each))

    def name(self, path: str) -> str | None:
        """The name of an absolute path without links, or None if it is not covered."""
        prefix = path + "/"
        if not prefix.startswith(self._covered) or prefix.startswith(self._excluded):
            return None
        return path[len(self._prefix) :] or "." if prefix.startswith(self._prefix) else path

    def path(self, name: str) -> str:
        if name == ".":
            return self._prefix[:-1]
        return name if os.path.isabs(name) else self._prefix + name


def is_within(name: str, folder: str) -> bool:
    return name == folder or name.startswith(folder + "/")


def is_inside_any(name: str, folders: Collection[str]) -> bool:
    while folders and (name := name.rpartition("/")[0]):
        if name in folders:
            return True
    return False


def _as_prefix(folder: Path) -> str:
    return folder.as_posix().removesuffix("/") + "/"
