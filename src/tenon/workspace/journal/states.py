"""What is at a path, and changes from one such state to another."""

import os
import stat
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.errors import TenonError
from tenon.workspace.file_system import read_pieces, version_of
from tenon.workspace.journal.access import insisting, status

Kind = Literal["file", "link", "folder", "pipe", "special"]
Stamp = tuple[int, int, int]  # a file's inode, change time and size


class StaleFile(TenonError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} has changed since it was last read. Read it again, then redo the edit.")
        self.name = name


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
    unsure: bool = False  # somebody else may have made it

    def reversed(self) -> "Change":
        return replace(self, before=self.after, after=self.before)


def same_content(one: State | None, other: State | None) -> bool:
    return (one and (one.kind, one.content)) == (other and (other.kind, other.content))


def same(one: State | None, other: State | None) -> bool:
    return same_content(one, other) and (one and one.mode) == (other and other.mode)


def kind_of(state: State | None) -> Kind | None:
    return state.kind if state else None


def is_about_folder(change: Change) -> bool:
    return {kind_of(change.before), kind_of(change.after)} <= {"folder", None}


def new_state(kind: Literal["file", "folder"]) -> State:
    return State(kind, mode=(0o666 if kind == "file" else 0o777) & ~_umask())


def link_state(path: str | Path) -> State:
    return State("link", os.readlink(path))


def state_from(found: os.stat_result, version: str = "") -> State:
    """The state of anything but a link."""
    kinds: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFIFO: "pipe"}
    kind = kinds.get(stat.S_IFMT(found.st_mode), "special")
    return State(kind, version, stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid)


def _version_at(path: str) -> str:
    return insisting(path, lambda: version_of(read_pieces(path)))


def state_at(
    path: str, found: os.stat_result | None, version: Callable[[str], str] = _version_at
) -> State | None:
    """The state of what was found at a path. A socket or device holds nothing to undo, and counts as none."""
    if found is None:
        return None
    if stat.S_ISLNK(found.st_mode):
        return insisting(os.path.dirname(path), lambda: link_state(path))
    state = state_from(found, version(path) if stat.S_ISREG(found.st_mode) else "")
    return None if state.kind == "special" else state


def changed_ns(found: os.stat_result) -> int:
    """When the file last changed. Unlike its modification time, programs cannot set this back."""
    return found.st_mtime_ns if os.name == "nt" else found.st_ctime_ns


def clock_lag_ns(timestamp: int) -> int:
    """How far a file's timestamp may be behind the clock: a kernel tick, or more with whole seconds."""
    return 16_000_000 if timestamp % 10**9 else 2 * 10**9


def stamp_of(found: os.stat_result) -> Stamp:
    return found.st_ino, changed_ns(found), found.st_size


def is_aged(found: os.stat_result) -> bool:
    """Whether the file last changed so long ago that any further write will show in its stamp."""
    changed = changed_ns(found)
    return changed < time.time_ns() - clock_lag_ns(changed)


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
    found = status(path)
    return found and (state_at(str(path), found) or State("special"))


@cache
def _umask() -> int:
    mask = os.umask(0o077)  # setting it is the only portable way to read it
    os.umask(mask)
    return mask
