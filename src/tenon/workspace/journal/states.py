"""What is at a path, and changes from one such state to another."""

import os
import stat
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.workspace.files import read_pieces, version_of

Kind = Literal["file", "link", "folder", "special"]


class StaleFile(TenonError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} has changed since it was last read. Read it again, then redo the edit.")


class State(Struct, frozen=True, array_like=True, gc=False):
    kind: Kind
    content: str = ""  # a file's version, or a link's target
    mode: int = 0
    user: int = -1  # -1: whoever creates it
    group: int = -1


class Change(Struct, frozen=True, omit_defaults=True):
    path: str  # from the project's root, or absolute
    before: State | None  # None: nothing is there
    after: State | None
    replaced: bool = False  # by another file, so its hard links did not change with it

    def reversed(self) -> "Change":
        return Change(self.path, self.after, self.before, replaced=self.replaced)


def same_content(one: State | None, other: State | None) -> bool:
    return (one and (one.kind, one.content)) == (other and (other.kind, other.content))


def same(one: State | None, other: State | None) -> bool:
    return same_content(one, other) and (one and one.mode) == (other and other.mode)


def kind_of(state: State | None) -> Kind | None:
    return state.kind if state else None


def new_state(kind: Literal["file", "folder"]) -> State:
    return State(kind, mode=(0o666 if kind == "file" else 0o777) & ~_umask())


def link_state(path: str | Path) -> State:
    return State("link", os.readlink(path))


def state_from(found: os.stat_result, version: str = "") -> State:
    """The state of anything but a link."""
    if stat.S_ISDIR(found.st_mode):
        return State("folder", "", found.st_mode & 0o777, found.st_uid, found.st_gid)
    kind: Kind = "file" if stat.S_ISREG(found.st_mode) else "special"
    return State(kind, version, stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid)


class Disk:
    """The states on disk, each looked up once. Links are never followed: nothing is under one."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._states: dict[Path, State | None] = {}

    def __getitem__(self, path: str | Path) -> State | None:
        path = self.root / path
        if path not in self._states:
            reachable = path == self.root or path == path.parent or kind_of(self[path.parent]) == "folder"
            self._states[path] = _look(path) if reachable else None
        return self._states[path]


def _look(path: Path) -> State | None:
    try:
        found = path.lstat()
    except FileNotFoundError:
        return None
    if stat.S_ISLNK(found.st_mode):
        return link_state(path)
    return state_from(found, version_of(read_pieces(path)) if stat.S_ISREG(found.st_mode) else "")


@cache
def _umask() -> int:
    mask = os.umask(0o077)  # setting it is the only portable way to read it
    os.umask(mask)
    return mask
