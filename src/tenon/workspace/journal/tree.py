"""The state of every file of the project that git would not ignore. A repeat costs one stat a file."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import TypeVar

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.paths import tenon_home, write_private
from tenon.core.text import without_surrogates
from tenon.workspace.files import read_pieces, version_of
from tenon.workspace.journal.records import decode, encode
from tenon.workspace.journal.states import State, link_state, state_from
from tenon.workspace.journal.store import Store
from tenon.workspace.walk import entries

MAX_ENTRIES = 100_000

T = TypeVar("T")


class Entry(Struct, frozen=True, array_like=True, gc=False):
    state: State
    inode: int
    changed_ns: int = 0
    size: int = 0
    settled: bool = False  # old enough, when it was read, for any later write to show in `changed_ns`


class Tree(Struct):
    entries: dict[str, Entry] = {}
    left_out: dict[str, int] = {}  # ignored, unreadable or special, with its inode

    def leaves_out(self, path: str) -> bool:
        while path and path not in self.left_out:
            path = path.rpartition("/")[0]
        return bool(path)

    def versions(self) -> set[str]:
        return {entry.state.content for entry in self.entries.values() if entry.state.kind == "file"}


def changed_ns(found: os.stat_result) -> int:
    """When the file last changed. Unlike its modification time, programs cannot set this back."""
    return found.st_mtime_ns if os.name == "nt" else found.st_ctime_ns


def clock_lag_ns(timestamp: int) -> int:
    """How far a file's timestamp may be behind the clock: a kernel tick, or more with whole seconds."""
    return 16_000_000 if timestamp % 10**9 else 2 * 10**9


def _unless(cancelled: Callable[[], bool], items: Iterable[T]) -> Iterator[T]:
    for item in items:
        if cancelled():
            raise TenonError("it was interrupted")
        yield item


def _is_visible(path: str, visible: set[str]) -> bool:
    return path in visible or without_surrogates(path) != path  # the walker drops names that are not Unicode


def _is_placeholder(path: str, entry: os.DirEntry[str]) -> bool:
    """The empty folder that the sandbox keeps in place of a missing one for as long as any command lives."""
    with suppress(OSError):
        return path in (".git", ".tenon") and entry.is_dir(follow_symlinks=False) and not os.listdir(entry)
    return False


class Scanner:
    """Reads trees into the store, remembering the last one on disk."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._index = store.folder / "index.json"
        self._prefix = os.path.join(store.root, "")
        self._last = Tree()
        self.encoded = b""  # the last tree

    def last(self) -> Tree:
        # Another Tenon may have replaced it, and then pruned the contents that only ours named.
        encoded = self._index.read_bytes() if self._index.exists() else b""
        if encoded != self.encoded:
            self._last, self.encoded = decode(encoded, Tree) or Tree(), encoded
        return self._last

    def whole(self, max_bytes: int, cancelled: Callable[[], bool]) -> Tree:
        """Store everything, or refuse."""
        visible = self._visible(MAX_ENTRIES + 1, cancelled)
        if len(visible) > MAX_ENTRIES:
            raise TenonError(f"the project has more than {MAX_ENTRIES:,} files that are not ignored")
        tree = Tree()
        found = list(_unless(cancelled, self._list(tree, lambda path, entry: _is_visible(path, visible))))
        if sum(each.st_size for _, each in found if stat.S_ISREG(each.st_mode)) > max_bytes:
            raise TenonError(
                f"the project's files that are not ignored exceed {max_bytes / 1e6:g} MB, "
                "half of the undo_megabytes setting"
            )
        return self._read(tree, _unless(cancelled, found), Tree(), max_bytes)

    def since(self, baseline: Tree, started_ns: int, max_bytes: int) -> Tree:
        """The tree now. What the baseline left out stays out, even if renamed or ignored no more."""
        strangers = set(baseline.left_out.values())

        @cache
        def visible() -> set[str]:  # a second walk, which only a new name makes necessary
            return self._visible(2 * MAX_ENTRIES, lambda: False)

        def wanted(path: str, entry: os.DirEntry[str]) -> bool:
            if path in baseline.entries:
                return True
            if entry.inode() in strangers and entry.stat(follow_symlinks=False).st_mtime_ns < started_ns:
                return False
            return (
                path not in baseline.left_out
                and not _is_placeholder(path, entry)
                and _is_visible(path, visible())
            )

        tree = Tree()
        return self._read(tree, self._list(tree, wanted), baseline, max_bytes)

    def _visible(self, limit: int, cancelled: Callable[[], bool]) -> set[str]:
        root, skip = self._store.root, len(self._prefix)
        paths = _unless(cancelled, islice(entries(root, root), limit + 1))
        visible = {str(path)[skip:].replace(os.sep, "/") for path in paths}
        home = os.path.realpath(tenon_home())
        return visible - {"", home.removeprefix(self._prefix).replace(os.sep, "/")}

    def _list(
        self, tree: Tree, wanted: Callable[[str, os.DirEntry[str]], bool]
    ) -> Iterator[tuple[str, os.stat_result]]:
        folders = [""]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(self._prefix + folder) as listing:
                    for entry in listing:
                        path = folder + entry.name
                        if not wanted(path, entry):
                            tree.left_out[path] = entry.inode()
                            continue
                        try:
                            yield path, entry.stat(follow_symlinks=False)
                        except FileNotFoundError:
                            continue
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(path + "/")
            except FileNotFoundError:
                continue
            except OSError:
                if not folder:
                    raise
                tree.left_out[folder[:-1]] = 0

    def _read(
        self, tree: Tree, listed: Iterable[tuple[str, os.stat_result]], baseline: Tree, room: int
    ) -> Tree:
        known = self.last()
        for path, found in listed:
            entry = known.entries.get(path)
            stamp = found.st_ino, changed_ns(found), found.st_size
            if not (entry and entry.settled and (entry.inode, entry.changed_ns, entry.size) == stamp):
                size = found.st_size if stat.S_ISREG(found.st_mode) else 0
                fits = size <= room
                room -= size if fits else 0
                entry = self._entry(path, found, store=fits) if fits or path in baseline.entries else None
            if entry:
                tree.entries[path] = entry
            elif os.path.lexists(self._prefix + path):
                tree.left_out[path] = found.st_ino
        if tree != known or not self.encoded:
            write_private(self._index, encoded := encode(tree))
            self._last, self.encoded = tree, encoded
        return tree

    def _entry(self, path: str, found: os.stat_result, *, store: bool) -> Entry | None:
        place, changed = self._prefix + path, changed_ns(found)
        if stat.S_ISDIR(found.st_mode):
            return Entry(state_from(found), found.st_ino)
        settled = store and changed < time.time_ns() - clock_lag_ns(changed)
        try:
            if stat.S_ISLNK(found.st_mode):
                state = link_state(place)
            elif stat.S_ISREG(found.st_mode):
                state = state_from(
                    found, self._store.blobs.add_file(place) if store else version_of(read_pieces(place))
                )
            else:
                return None
        except OSError as error:
            if error.filename != place:
                raise  # the store failed, not this file
            return None
        return Entry(state, found.st_ino, changed, found.st_size, settled)
