"""The portable way to record commands: the project before them, against the project after."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tenon.core.paths import write_private
from tenon.workspace.journal.access import status
from tenon.workspace.journal.lock import HEARTBEAT_SECONDS, try_lock
from tenon.workspace.journal.records import Record, decode, encode
from tenon.workspace.journal.request import RequestTag, new_id
from tenon.workspace.journal.states import Change, State, changed_ns, clock_lag_ns, same, state_at, state_from
from tenon.workspace.journal.store import Store
from tenon.workspace.journal.tree import REBUILDABLE, Scanner, Tree

_Author = Literal["command", "unsure", "other"]

_MAX_READ_ONLY = 200  # each is a mount


class _CheckpointHeader(Struct):
    request: RequestTag
    started_ns: int
    log_size: int
    folders: list[str] = []  # that were added to the project


class Period(Struct):
    """When a command ran. Once it is a background job, the user is likely to be saving files too."""

    start_ns: int
    job_since_ns: int | None = None
    end_ns: int | None = None

    def author_at(self, moment: int) -> _Author:
        if not self.start_ns - clock_lag_ns(moment) <= moment <= (self.end_ns or moment):
            return "other"
        return "command" if moment <= (self.job_since_ns or moment) else "unsure"


class Checkpoint:
    """It is on disk, under a lock of its own, so that another Tenon can finish it if this one is killed."""

    def __init__(
        self, store: Store, header: _CheckpointHeader, baseline: Tree, file: Path, lock: int | None
    ) -> None:
        self.periods: list[Period] = []
        self._store = store
        self._header = header
        self._baseline = baseline
        self._file = file
        self._lock = lock
        self._saved_by_user: set[tuple[str, State | None]] = set()
        self._rivals: list[Period] = []  # the commands of other Tenons

    @classmethod
    def take(
        cls,
        store: Store,
        scanner: Scanner,
        request: RequestTag,
        max_bytes: int,
        cancelled: Callable[[], bool],
    ) -> "Checkpoint":
        header = _CheckpointHeader(
            request, time.time_ns(), store.log.size, [*map(str, scanner.reach.folders[1:])]
        )
        file = _folder(store) / f"{new_id()}.json"
        try:
            baseline = scanner.whole(max_bytes, cancelled, file.with_suffix(".links"))
            write_private(file, encode(header) + b"\n" + scanner.encoded)
        except BaseException:
            _remove(file)
            raise
        return cls(store, header, baseline, file, try_lock(file.with_suffix(".lock")))

    @classmethod
    def abandoned(cls, store: Store) -> Iterator["Checkpoint"]:
        for file in _files(store):
            lock = try_lock(file.with_suffix(".lock"))
            if lock is None:
                continue
            first, _, second = file.read_bytes().partition(b"\n")
            header = decode(first, _CheckpointHeader)
            baseline = decode(second, Tree)
            if not (header and baseline):
                os.close(lock)
                _remove(file)
                continue
            checkpoint = cls(store, header, baseline, file, lock)
            last_alive_ns = file.stat().st_mtime_ns + int(HEARTBEAT_SECONDS * 1e9)
            checkpoint.periods = _periods(file) or [Period(0)]
            for period in checkpoint.periods:
                if not period.end_ns:  # it may have lived on, but the user has had time to save files too
                    period.job_since_ns = period.job_since_ns or last_alive_ns
            yield checkpoint

    @staticmethod
    def any_open(store: Store) -> bool:
        return bool(_files(store))

    @property
    def added_folders(self) -> list[Path]:
        return [Path(folder) for folder in self._header.folders]

    @property
    def size(self) -> int:
        return len(self._baseline.entries)

    @property
    def has_commands(self) -> bool:
        """Whether anything but background jobs has run since it was taken."""
        return any((each.job_since_ns or time.time_ns()) > self._header.started_ns for each in self.periods)

    def unsaved(self) -> list[Path]:
        """What a command must not change. Where that is too many paths, their folders stand for them."""
        root = self._store.root
        paths = {root / name for name, each in self._baseline.unsaved.items() if each.reason != REBUILDABLE}
        while len(paths) > _MAX_READ_ONLY:
            depth = max(len(path.parts) for path in paths)
            paths = {path.parent if len(path.parts) == depth else path for path in paths}
        return sorted(paths)

    def save_periods(self) -> None:
        with suppress(OSError):
            if self._lock is not None:
                os.lseek(self._lock, 0, os.SEEK_SET)
                os.write(self._lock, encode(self.periods))  # it only ever grows
        self.show_life()

    def show_life(self) -> None:
        with suppress(OSError):
            os.utime(self._file)

    def before_commit(self, changes: list[Change]) -> None:
        """A commit is about to hide when these files last changed."""
        for change in changes:
            with suppress(OSError):
                if self._author_at(changed_ns((self._store.root / change.path).lstat())) != "command":
                    self._saved_by_user.add((change.path, change.before))

    def finish(self, scanner: Scanner, by_job: bool = False) -> None:
        """Add what the commands changed to the request's undo step."""
        try:
            now = scanner.since(self._baseline, self._header.started_ns)
            self._rivals = [
                each for file in _files(self._store) if file != self._file for each in _periods(file)
            ]
            record = Record("edit", [], request=self._header.request, by_command=True, by_job=by_job)
            differs = self._add_changes(record, now)
            explained = len(record.changes)
            self._add_unsaved(record, now, scanner)
            if differs or len(record.changes) > explained or record.unsaved or record.rebuildable:
                self._store.log.append(record)
        finally:
            self.release()
        _remove(self._file)

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _add_changes(self, result: Record, now: Tree) -> bool:
        """Commands made whatever difference the log does not explain. It goes in order with our commits."""
        expected: dict[str, State | None] = {
            path: each.state for path, each in self._baseline.entries.items()
        }
        differs = False
        disputed = set()
        for record in self._store.log.read(self._header.log_size):
            is_ours = record.kind == "edit" and record.request == self._header.request
            for change in record.changes:
                path = change.path
                if change.unsure:
                    disputed.add(path)
                    continue
                if not same(expected.get(path), change.before) and self._may_claim(path, change.before, now):
                    result.changes.append(Change(path, expected.get(path), change.before))
                    differs = True
                expected[path] = change.after
            if is_ours:
                result.changes += record.changes
                result.unsaved |= record.unsaved
                result.rebuildable += record.rebuildable
                result.supersedes.append(record.id)
        actual = {path: each.state for path, each in now.entries.items()}
        stamps = {(each.inode, each.changed_ns) for each in self._baseline.entries.values()}
        for path in sorted(path for path in expected | actual if expected.get(path) != actual.get(path)):
            found = actual.get(path)
            is_unlisted_root = path == "." and path not in expected  # version 1 did not list it
            if is_unlisted_root or same(expected.get(path), found) or not self._may_claim(path, found, now):
                continue
            old = self._baseline.entries.get(path)
            new = now.entries.get(path)
            has_moved = new and not old and (new.inode, new.changed_ns) in stamps  # with its folder
            author = self._author_at(new.changed_ns if new and not has_moved else 0)
            if author != "other":
                replaced = bool(old and new and old.inode != new.inode)
                unsure = author == "unsure" or path in disputed
                result.changes.append(Change(path, expected.get(path), found, replaced, unsure))
                differs = True
        return differs

    def _add_unsaved(self, result: Record, now: Tree, scanner: Scanner) -> None:
        for path, then in self._baseline.unsaved.items():
            moment = scanner.last_change_ns(path)
            if moment == then.changed_ns or self._author_at(moment or 0) == "other":
                continue
            if then.reason == REBUILDABLE:
                result.rebuildable.append(path)
            elif change := self._from_link(path):
                result.changes.append(change)
            else:
                result.unsaved[path] = then.reason
        for path, unsaved in now.unsaved.items():
            if self._author_at(unsaved.changed_ns) != "command":
                continue
            if unsaved.reason == REBUILDABLE and path in now.entries:
                result.changes.append(Change(path, None, now.entries[path].state))
                result.rebuildable.append(path)
            else:
                result.unsaved[path] = unsaved.reason

    def _from_link(self, path: str) -> Change | None:
        """The change to a file that was too large to copy, if it was only deleted or replaced."""
        link = self._file.with_suffix(".links") / str(self._baseline.left_out[path])
        with suppress(OSError):
            kept = link.lstat()
            found = status(self._store.root / path)
            if kept.st_mtime_ns < self._header.started_ns and not (found and found.st_ino == kept.st_ino):
                before = state_from(kept, self._store.blobs.link_file(link))
                return Change(path, before, state_at(str(self._store.root / path), found), replaced=True)
        return None

    def _may_claim(self, path: str, found: State | None, now: Tree) -> bool:
        folders = self._header.folders
        is_covered = not os.path.isabs(path) or any(Path(path).is_relative_to(each) for each in folders)
        is_seen = is_covered and path.partition("/")[0] != ".git"
        is_left_out = self._baseline.leaves_out(path) or now.leaves_out(path)
        return is_seen and not is_left_out and (path, found) not in self._saved_by_user

    def _author_at(self, moment: int) -> _Author:
        """Who changed a file at that moment. One that was deleted, or moved with its folder, shows none."""
        if moment < self._header.started_ns - clock_lag_ns(moment):
            authors = {"command" if self.has_commands else "unsure"}
            is_contested = any(each.end_ns is None and each.job_since_ns is None for each in self._rivals)
        else:
            authors = {period.author_at(moment) for period in self.periods}
            is_contested = any(period.author_at(moment) == "command" for period in self._rivals)
        if "command" in authors and not is_contested:
            return "command"
        return "unsure" if authors - {"other"} else "other"


def _folder(store: Store) -> Path:
    return store.folder / "checkpoints"


def _files(store: Store) -> list[Path]:
    return list(_folder(store).glob("*.json"))


def _periods(file: Path) -> list[Period]:
    with suppress(OSError):
        return decode(file.with_suffix(".lock").read_bytes(), list[Period]) or []
    return []


def _remove(file: Path) -> None:
    shutil.rmtree(file.with_suffix(".links"), ignore_errors=True)
    for suffix in (".json", ".lock"):
        file.with_suffix(suffix).unlink(missing_ok=True)
