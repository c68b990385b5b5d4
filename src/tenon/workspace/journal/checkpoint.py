"""Making shell commands undoable: the project before a request's first one, against the project after."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tenon.core.paths import make_private, write_private
from tenon.workspace.journal.lock import try_lock
from tenon.workspace.journal.records import Record, decode, encode
from tenon.workspace.journal.request import Request
from tenon.workspace.journal.states import Change, State, kind_of, same
from tenon.workspace.journal.store import Store
from tenon.workspace.journal.tree import Scanner, Tree, changed_ns, clock_lag_ns


class _Header(Struct):
    request: Request
    started_ns: int
    log_size: int


class _Period(Struct):
    start_ns: int
    end_ns: int | None = None


class Checkpoint:
    """It is on disk, under a lock of its own, so that another Tenon can finish it if this one is killed."""

    def __init__(self, store: Store, header: _Header, baseline: Tree, lock: int | None) -> None:
        self._store = store
        self._header = header
        self._baseline = baseline
        self._lock = lock
        self._file = _folder(store) / f"{header.request.id}.json"
        self._commands: list[_Period] = []
        self._saved_by_user: set[tuple[str, State | None]] = set()

    @classmethod
    def take(
        cls, store: Store, scanner: Scanner, request: Request, max_bytes: int, cancelled: Callable[[], bool]
    ) -> "Checkpoint":
        header = _Header(request, time.time_ns(), store.log.size)
        checkpoint = cls(store, header, scanner.whole(max_bytes, cancelled), None)
        write_private(checkpoint._file, encode(header) + b"\n" + scanner.encoded)
        checkpoint._lock = try_lock(checkpoint._file.with_suffix(".lock"))
        return checkpoint

    @classmethod
    def abandoned(cls, store: Store) -> Iterator["Checkpoint"]:
        for file in list(make_private(_folder(store)).glob("*.json")):
            if (lock := try_lock(file.with_suffix(".lock"))) is None:
                continue
            first, _, second = file.read_bytes().partition(b"\n")
            if (header := decode(first, _Header)) and (baseline := decode(second, Tree)):
                checkpoint = cls(store, header, baseline, lock)
                # What was written after its last sign of life may be the user's.
                checkpoint._commands.append(_Period(0, file.stat().st_mtime_ns))
                yield checkpoint
            else:
                os.close(lock)
                _remove(file)

    @staticmethod
    def any_open(store: Store) -> bool:
        return any(_folder(store).glob("*.json"))

    def command_started(self) -> Callable[[], None]:
        """Note that a command runs, until the returned function is called."""
        period = _Period(time.time_ns())
        self._commands.append(period)

        def ended() -> None:
            period.end_ns = time.time_ns()
            with suppress(OSError):
                os.utime(self._file, ns=(period.end_ns, period.end_ns))

        return ended

    def before_commit(self, changes: list[Change]) -> None:
        """A commit is about to hide when these files last changed."""
        for change in changes:
            with suppress(OSError):
                if self._no_command_ran_at(changed_ns((self._store.root / change.path).lstat())):
                    self._saved_by_user.add((change.path, change.before))

    def finish(self, scanner: Scanner, max_bytes: int) -> None:
        """Add what the commands changed to the request's undo step."""
        try:
            now = scanner.since(self._baseline, self._header.started_ns, max_bytes)
            if record := self._record(now):
                self._store.log.append(record)
        finally:
            self.release()
        _remove(self._file)

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _record(self, now: Tree) -> Record | None:
        """Commands made whatever difference the log does not explain. It goes in order with our commits."""
        request = self._header.request
        expected: dict[str, State | None] = {
            path: each.state for path, each in self._baseline.entries.items()
        }
        result, unexplained = Record("edit", [], request=request), 0
        for record in self._store.log.read(self._header.log_size):
            for change in record.changes:
                path, found = change.path, change.before
                if not same(expected.get(path), found) and self._may_claim(path, found, now):
                    result.changes.append(Change(path, expected.get(path), found))
                    unexplained += 1
                expected[path] = change.after
            if record.request == request:
                result.changes += record.changes
                result.supersedes.append(record.id)
        actual = {path: each.state for path, each in now.entries.items()}
        differing = [path for path in expected | actual if expected.get(path) != actual.get(path)]
        for path in sorted(differing):
            old, new = self._baseline.entries.get(path), now.entries.get(path)
            found = actual.get(path)
            if same(expected.get(path), found) or not self._may_claim(path, found, now):
                continue
            if new and kind_of(found) != "folder" and self._no_command_ran_at(new.changed_ns):
                continue
            replaced = bool(old and new and old.inode != new.inode)
            result.changes.append(Change(path, expected.get(path), found, replaced))
            unexplained += 1
        return result if unexplained else None

    def _may_claim(self, path: str, found: State | None, now: Tree) -> bool:
        unseen = os.path.isabs(path) or self._baseline.leaves_out(path) or now.leaves_out(path)
        return not unseen and (path, found) not in self._saved_by_user

    def _no_command_ran_at(self, moment: int) -> bool:
        if not self._commands or moment < self._header.started_ns:  # older: it came with a renamed folder
            return False
        lag = clock_lag_ns(moment)
        return not any(each.start_ns - lag <= moment <= (each.end_ns or moment) for each in self._commands)


def _folder(store: Store) -> Path:
    return store.folder / "checkpoints"


def _remove(file: Path) -> None:
    file.unlink()
    file.with_suffix(".lock").unlink(missing_ok=True)
