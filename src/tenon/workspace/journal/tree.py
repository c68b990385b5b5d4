"""The state of every file of the project, ignored or not. A repeat costs one stat a file."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.paths import make_private, write_private
from tenon.workspace.journal.access import listing, status
from tenon.workspace.journal.blobs import SMALL_BYTES
from tenon.workspace.journal.reach import Reach
from tenon.workspace.journal.rebuildable import SAVED_ANYWAY, is_rebuildable
from tenon.workspace.journal.records import decode, encode
from tenon.workspace.journal.states import State, changed_ns, is_aged, stamp_of, state_at
from tenon.workspace.journal.store import Store
from tenon.workspace.walk import entries

MAX_ENTRIES = 100_000
REBUILDABLE = "it can be rebuilt"

_TOO_MANY = f"the project has more than {MAX_ENTRIES:,} files"
_WATCHED_CHILDREN = 2_000  # of a folder that is not saved
_MAX_LINKS = 2_000

_Listed = list[tuple[str, os.stat_result]]


class Scanned(Struct, frozen=True, array_like=True, gc=False):
    state: State
    inode: int
    changed_ns: int = 0
    size: int = 0
    reusable: bool = False  # it is stored, and any later write will show in `changed_ns`


class Unsaved(Struct, frozen=True, array_like=True):
    reason: str
    changed_ns: int  # of a folder, the latest among itself and what is directly in it


class Tree(Struct):
    entries: dict[str, Scanned] = {}
    left_out: dict[str, int] = {}  # with its inode
    unsaved: dict[str, Unsaved] = {}  # those of them whose change undo would name

    def leaves_out(self, path: str) -> bool:
        if not self.left_out:
            return False
        while path and path not in self.left_out:
            path = path.rpartition("/")[0]
        return bool(path) or "." in self.left_out

    def versions(self) -> set[str]:
        return {entry.state.content for entry in self.entries.values() if entry.state.kind == "file"}


class Scanner:
    """Reads trees into the store, remembering the last one on disk."""

    def __init__(self, store: Store, reach: Reach) -> None:
        self.reach = reach
        self.encoded = b""  # the last tree
        self._store = store
        self._index = store.folder / "index.json"
        self._last = Tree()

    def last(self) -> Tree:
        # Another Tenon may have replaced it, and then pruned the contents that only ours named.
        encoded = self._index.read_bytes() if self._index.exists() else b""
        if encoded != self.encoded:
            self._last = decode(encoded, Tree) or Tree()
            self.encoded = encoded
        return self._last

    def whole(self, max_bytes: int, cancelled: Callable[[], bool], links: Path) -> Tree:
        """Store all that fits: small files before large ones, and what git ignores last.

        A file that does not fit gets a hard link in `links`, named by its inode, which outlasts its deletion.
        """
        tree = Tree()
        listed = self._list(tree, MAX_ENTRIES, Tree(), cancelled)
        if any(each.reason == _TOO_MANY for each in tree.unsaved.values()):
            tree = Tree()
            listed = self._list(tree, MAX_ENTRIES, Tree(), cancelled, self._unignored())
        excess = sum(map(_size, listed)) - max_bytes
        if excess > 0:
            listed.sort(key=_size)
        while excess > 0:
            excess -= _size(listed[-1])
            reason = f"the project's files exceed {max_bytes / 1e6:g} MB, half of the undo_megabytes setting"
            name, found = listed.pop()
            if len(tree.unsaved) < _MAX_LINKS:
                with suppress(OSError):  # the journal is on another file system
                    os.link(self.reach.path(name), make_private(links) / str(found.st_ino))
            self._leave_out(tree, name, reason)
        return self._read(tree, listed, cancelled, lambda found: True)

    def since(self, baseline: Tree, started_ns: int) -> Tree:
        """The tree now. What the baseline left out stays out, even if it was renamed."""
        tree = Tree()
        listed = self._list(tree, 2 * MAX_ENTRIES, baseline, lambda: False)
        if strangers := set(baseline.left_out.values()):
            for name, found in listed:
                if found.st_ino in strangers and found.st_mtime_ns < started_ns:
                    tree.left_out[name] = found.st_ino
                    tree.unsaved.pop(name, None)
            listed = [
                (name, found) for name, found in listed if name in tree.unsaved or not tree.leaves_out(name)
            ]
        blobs = self._store.blobs
        has_room = blobs.has_room_to_spare(SMALL_BYTES)

        def is_worth_storing(found: os.stat_result) -> bool:
            return found.st_size <= SMALL_BYTES and (has_room or blobs.has_room_to_spare(found.st_size))

        return self._read(tree, listed, lambda: False, is_worth_storing)

    def last_change_ns(self, name: str) -> int | None:
        """Of a path that is not saved. None if it is gone."""
        path = self.reach.path(name)
        with suppress(OSError):
            times = [changed_ns(os.lstat(path))]
            with suppress(OSError), os.scandir(path) as children:
                for child in islice(children, _WATCHED_CHILDREN):
                    times.append(changed_ns(child.stat(follow_symlinks=False)))
            return max(times)
        return None

    def _unignored(self) -> set[str]:
        root = self.reach.root
        paths = islice(entries(root, root), 2 * MAX_ENTRIES)
        return {path.relative_to(root).as_posix() for path in paths}

    def _list(
        self,
        tree: Tree,
        limit: int,
        baseline: Tree,
        cancelled: Callable[[], bool],
        first: set[str] | None = None,
    ) -> _Listed:
        tops = [self.reach.name(folder.as_posix()) or "." for folder in self.reach.folders]
        listed = [(name, found) for name in tops if (found := status(self.reach.path(name)))]
        folders = deque(name for name, _ in listed)
        later: deque[str] = deque()
        while folders or later:
            _check(cancelled)
            folder = (folders or later).popleft()
            room = limit - len(listed)
            for name, found in self._children(tree, folder, room, baseline, is_top=folder in tops):
                if name in tops:  # the project, inside a folder that was added
                    continue
                listed.append((name, found))
                if stat.S_ISDIR(found.st_mode):
                    (folders if first is None or name in first else later).append(name)
        return listed

    def _children(
        self, tree: Tree, folder: str, room: int, baseline: Tree, is_top: bool
    ) -> Iterator[tuple[str, os.stat_result]]:
        path = self.reach.path(folder)
        if not (is_top or folder in baseline.entries) and is_rebuildable(path) and _is_large(path):
            self._leave_out(tree, folder, REBUILDABLE)
            return
        try:
            children = listing(path)
        except FileNotFoundError:
            return
        except OSError as error:
            self._leave_out(tree, folder, f"it cannot be read: {error.strerror}")
            return
        if len(children) > room:
            self._leave_out(tree, folder, _TOO_MANY)
            return
        for child in children:
            place = f"{path}/{child.name}"
            name = self.reach.name(place)
            if name and name in baseline.left_out:
                tree.left_out[name] = child.inode()
            elif name and (found := status(place)):
                yield name, found

    def _leave_out(self, tree: Tree, name: str, reason: str) -> None:
        with suppress(OSError):
            tree.left_out[name] = os.lstat(self.reach.path(name)).st_ino
            tree.unsaved[name] = Unsaved(reason, self.last_change_ns(name) or 0)

    def _read(
        self,
        tree: Tree,
        listed: _Listed,
        cancelled: Callable[[], bool],
        should_store: Callable[[os.stat_result], bool],
    ) -> Tree:
        known = self.last()
        for name, found in listed:
            entry = known.entries.get(name)
            if entry and entry.reusable and (entry.inode, entry.changed_ns, entry.size) == stamp_of(found):
                tree.entries[name] = entry
                continue
            _check(cancelled)
            try:
                if entry := self._entry(name, found, should_store(found)):
                    tree.entries[name] = entry
            except OSError as error:
                self._leave_out(tree, name, f"no copy could be made: {error.strerror}")
        if tree != known or not self.encoded:
            self._last = tree
            self.encoded = encode(tree)
            with suppress(OSError):  # the next scan is slower for it, and no less right
                write_private(self._index, self.encoded)
        return tree

    def _entry(self, name: str, found: os.stat_result, store: bool) -> Scanned | None:
        path = self.reach.path(name)
        reusable = store and is_aged(found)
        state = state_at(path, found, self._store.blobs.add_file) if store else state_at(path, found)
        if state and state.kind == "folder":
            return Scanned(state, found.st_ino)
        return Scanned(state, *stamp_of(found), reusable) if state else None


def _size(listed: tuple[str, os.stat_result]) -> int:
    found = listed[1]
    return found.st_size if stat.S_ISREG(found.st_mode) else 0


def _is_large(folder: str) -> bool:
    count = 0
    for _, folders, files in os.walk(folder):
        count += len(folders) + len(files)
        if count > SAVED_ANYWAY:
            return True
    return False


def _check(cancelled: Callable[[], bool]) -> None:
    if cancelled():
        raise TenonError("Saving the project for undo was interrupted.")
