"""What commands are about to change, saved before each call goes on, and how they left it."""

import os
import stat
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Literal

from msgspec import Struct

from tenon.core.paths import make_private
from tenon.workspace.journal.access import is_being_written, is_past_its_call, listing, status
from tenon.workspace.journal.blobs import SMALL_BYTES
from tenon.workspace.journal.hard_links import HardLinks
from tenon.workspace.journal.lock import HEARTBEAT_SECONDS, try_lock
from tenon.workspace.journal.reach import Reach
from tenon.workspace.journal.rebuildable import RebuildableFolders
from tenon.workspace.journal.records import Record, as_line, decode
from tenon.workspace.journal.request import RequestTag, new_id
from tenon.workspace.journal.states import Change, Stamp, State, is_aged, kind_of, same, stamp_of, state_at
from tenon.workspace.journal.store import Store

Effect = Literal["write", "chmod", "create", "link", "remove"]
# "move" takes a file away from its name, but unlike "remove" leaves it where it can still be written.
_Effect = Effect | Literal["move"]

_SURELY_MADE_SECONDS = 2  # after which a call that was allowed is taken to have been made
_LONGEST_WAIT_SECONDS = 60
_SETTLED_EARLY_BYTES = 4_000_000  # a larger file is not read again at each pause of its command


class Unsavable(Exception):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name = name
        self.reason = reason


class _Touched(Struct, omit_defaults=True):
    """A path that a command may still be changing."""

    name: str
    before: State | None
    stamp: Stamp | None = None  # if it is the same later, so is the file
    unsaved: str = ""  # why there is no copy
    replaced: bool = False
    expendable: bool = False  # it is in a rebuildable folder
    thread: int = 0  # that last named it, and when
    moment: float = 0


class _LedgerLine(Struct, omit_defaults=True):
    """A line of the ledger's file, from which another Tenon can finish it if this one is killed."""

    request: RequestTag | None = None
    touched: _Touched | None = None
    settled: str | None = None
    change: Change | None = None
    unsaved: tuple[str, str] | None = None
    rebuildable: str | None = None


class Ledger:
    """One for all the commands of a Tenon. Their listeners' threads call it, without the journal's lock."""

    def __init__(self, store: Store, reach: Reach, request: RequestTag, max_bytes: int) -> None:
        self.root = reach.root
        self._store = store
        self._reach = reach
        self._request = request
        self._max_bytes = max_bytes
        self._mutex = Lock()
        self._file = _folder(store) / f"{new_id()}.jsonl"
        self._descriptor: int | None = None
        self._commands: set[object] = set()  # the listeners that still have processes
        self._touched: dict[str, _Touched] = {}
        self._record = Record("edit", [], by_command=True)
        self._copied_bytes = 0
        self._last_calls: dict[int, float] = {}  # by thread
        self._times_settled: Counter[str] = Counter()
        self._linked: set[int] = set()  # inodes that are kept by a hard link alone
        self._hard_links = HardLinks(reach)
        self._given_up: set[str] = set()
        self._rebuildable = RebuildableFolders(reach)
        self._expendable: set[Change] = set()  # changes in rebuildable folders

    @property
    def is_waiting(self) -> bool:
        """Whether it has yet to see how some path was left."""
        return bool(self._touched)

    @property
    def has_news(self) -> bool:
        return bool(self._touched) or not self._record.is_empty

    def command_started(self, command: object) -> None:
        self._commands.add(command)  # without the mutex, for which the event loop must not wait

    def command_ended(self, command: object) -> None:
        with self._mutex:
            self._commands.discard(command)
            self._settle(patient=False)
            if not self._commands:
                self._rebuildable = RebuildableFolders(self._reach)
                self._hard_links = HardLinks(self._reach)
                self._last_calls.clear()
                self._times_settled.clear()

    def before_change(self, path: str, effect: Effect, thread: int) -> None:
        """Save what is at an absolute path, or raise `Unsavable`."""
        name = self._reach.name(path)
        if name is not None:
            with self._mutex:
                self._last_calls[thread] = time.monotonic()
                self._touch(name, effect, thread)

    def before_rename(self, source: str, target: str, thread: int) -> None:
        old = self._reach.name(source)
        new = self._reach.name(target)
        if not (old or new or self._leads_to_project(source)):
            return
        with self._mutex:
            self._last_calls[thread] = time.monotonic()
            if old:
                self._rebuildable.note_rename(old, new)
            self._touch_renamed(source, target, thread, target_exists=True)

    def has_given_up(self, name: str) -> bool:
        return name in self._given_up

    def give_up(self, problem: Unsavable, thread: int) -> None:
        """Let a path change unsaved. If it does change, undo names it."""
        with self._mutex:
            self._given_up.add(problem.name)
            found = None
            with suppress(OSError):
                found = status(self._reach.path(problem.name))
            if found and stat.S_ISREG(found.st_mode):
                self._linked.discard(found.st_ino)
                touched = _Touched(problem.name, None, stamp_of(found), problem.reason, thread=thread)
                touched.moment = time.monotonic()
                self._note(_LedgerLine(touched=touched))
            elif problem.name not in self._record.unsaved:
                self._note(_LedgerLine(unsaved=(problem.name, problem.reason)))

    def settle(self, *, patient: bool = True) -> None:
        """Note how the paths were left that no command is writing. A `patient` look skips the costly ones."""
        with self._mutex:
            self._settle(patient=patient)
            if self._descriptor is not None:
                with suppress(OSError):
                    os.utime(self._descriptor)

    def flush(self, next_request: RequestTag | None = None, *, by_job: bool = False) -> None:
        """Move all that has changed so far to the log. This needs the journal's lock."""
        with self._mutex:
            self._settle(patient=False, open_too=True)
            if not self._record.is_empty:
                self._record.request = self._request
                self._record.by_job = by_job
                self._store.log.append(self._record)
            self._record = Record("edit", [], by_command=True)
            self._expendable.clear()
            self._copied_bytes = 0
            self._remove_file()
            if next_request:
                self._request = next_request
                self._given_up.clear()
                self._rebuildable = RebuildableFolders(self._reach)
            for touched in list(self._touched.values()):
                self._note(_LedgerLine(touched=touched))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """While Tenon itself writes files, which a job may be holding open. That is not the job's doing."""
        with self._mutex:
            log_size = self._store.log.size
            yield
            records = self._store.log.read(log_size) if self._touched else []
            for name in {change.path for each in records for change in each.changes} & self._touched.keys():
                with suppress(OSError):
                    again = self._saved_again(self._touched[name], self._status(name, {}))
                    self._note(_LedgerLine(touched=again))

    @classmethod
    def finish_abandoned(cls, store: Store, reach: Reach) -> None:
        """Log what the commands of a Tenon that died had changed."""
        for file in _files(store):
            descriptor = try_lock(file)
            if descriptor is None:
                continue
            try:
                notes = _notes(file)
                if notes and notes[0].request:
                    ledger = cls(store, reach, notes[0].request, 0)
                    ledger._replay(notes, os.fstat(descriptor).st_mtime_ns)
                file.unlink()
            finally:
                os.close(descriptor)

    @staticmethod
    def versions_in_use(store: Store) -> set[str] | None:
        """The contents that unfinished ledgers name, or None if there is no such ledger."""
        files = _files(store)
        states: list[State | None] = []
        for note in (note for file in files for note in _notes(file)):
            states.append(note.touched.before if note.touched else None)
            states.append(note.change.after if note.change else None)
        return {state.content for state in states if state} if files else None

    def _replay(self, notes: list[_LedgerLine], last_alive_ns: int) -> None:
        for note in notes:
            self._apply(note)
        deadline = last_alive_ns + int(2 * HEARTBEAT_SECONDS * 1e9)
        folders: dict[str, bool] = {}
        for touched in list(self._touched.values()):
            with suppress(OSError):
                found = self._status(touched.name, folders)
                unsure = bool(found and not stat.S_ISDIR(found.st_mode) and found.st_ctime_ns > deadline)
                self._apply(self._outcome(touched, found, unsure))
        self._touched.clear()
        self.flush()

    # Before a call

    def _touch(self, name: str, effect: _Effect, thread: int, *, absent: bool = False) -> bool:
        """False if the path is in a rebuildable folder of which too much has changed."""
        touched = self._touched.get(name)
        folder = self._rebuildable.above(name)
        if folder and not self._rebuildable.admits(folder, is_new=not touched):
            if folder not in self._record.rebuildable:
                self._note(_LedgerLine(rebuildable=folder))
            return False
        if effect == "link":
            self._hard_links.forget()
        path = self._reach.path(name)
        try:
            found = None if absent else status(path)
            if found and effect in ("create", "link"):
                return True  # the call fails
            is_shared = found and stat.S_ISREG(found.st_mode) and found.st_nlink > 1
            if found and is_shared and effect in ("write", "chmod"):
                self._touch_other_names(name, found, effect, thread)
            if not touched:
                touched = self._saved(name, found, effect)
                touched.expendable = folder is not None
                self._note(_LedgerLine(touched=touched))
        except OSError as error:
            if name not in self._given_up and os.path.lexists(path):
                raise Unsavable(name, f"no copy could be made: {error.strerror}") from None
            return True
        touched.replaced |= effect in ("remove", "move")
        touched.thread = thread
        touched.moment = self._last_calls[thread]
        if not found:
            self._rebuildable.note_creation(name)
        return True

    def _touch_renamed(self, source: str, target: str, thread: int, target_exists: bool) -> None:
        """Both names of everything that moves. No link is followed, least of all one that is replaced."""
        pairs = [(source, target, target_exists)]
        while pairs:
            source, target, target_exists = pairs.pop()
            old = self._reach.name(source)
            new = self._reach.name(target)
            follows_old = self._touch(old, "move", thread) if old else self._leads_to_project(source)
            follows_new = bool(new and self._touch(new, "remove", thread, absent=not target_exists))
            if (follows_old or follows_new) and _is_folder(source):
                target_exists = target_exists and _is_folder(target)
                with suppress(OSError):
                    names = [entry.name for entry in listing(source)]
                    pairs += [(f"{source}/{name}", f"{target}/{name}", target_exists) for name in names]

    def _leads_to_project(self, path: str) -> bool:
        return any(folder.is_relative_to(path) for folder in self._reach.folders)

    def _touch_other_names(self, name: str, found: os.stat_result, effect: _Effect, thread: int) -> None:
        """A write through one hard link changes the file under all of its names."""
        if found.st_ino in self._linked and effect == "write":
            self._copy(name, found)
            self._linked.discard(found.st_ino)
        if self._rebuildable.above(name):
            return  # installers link these to their caches
        for other in self._hard_links.names(name, found.st_ino):
            if other != name and other not in self._touched:
                touched = self._saved(other, status(self._reach.path(other)), effect)
                touched.thread = thread
                touched.moment = self._last_calls[thread]
                self._note(_LedgerLine(touched=touched))

    def _saved(self, name: str, found: os.stat_result | None, effect: _Effect) -> _Touched:
        if not found:
            return _Touched(name, None)
        state = state_at(self._reach.path(name), found, lambda _: self._keep(name, found, effect))
        stamp = stamp_of(found) if is_aged(found) else None
        return _Touched(name, state, stamp, replaced=effect in ("remove", "move"))

    def _keep(self, name: str, found: os.stat_result, effect: _Effect) -> str:
        path = self._reach.path(name)
        vanishes = effect == "remove" and found.st_nlink == 1
        is_costly = self._copied_bytes + found.st_size > self._max_bytes
        if effect != "write" and (is_costly or (vanishes and found.st_size > SMALL_BYTES)):
            with suppress(OSError):  # the journal is on another file system
                if not is_being_written(path):
                    version = self._store.blobs.link_file(path)
                    self._linked.add(found.st_ino)
                    return version
        return self._copy(name, found)

    def _copy(self, name: str, found: os.stat_result) -> str:
        if found.st_size > self._max_bytes:
            limit = f"the {self._max_bytes / 1e6:,g} MB of the undo_megabytes setting"
            raise Unsavable(name, f"its {found.st_size / 1e6:,.1f} MB do not fit in {limit}")
        version = self._store.blobs.add_file(self._reach.path(name))
        self._copied_bytes += found.st_size
        return version

    # After a call

    def _settle(self, *, patient: bool, open_too: bool = False) -> None:
        now = time.monotonic()
        folders: dict[str, bool] = {}
        past = {
            thread: is_past_its_call(thread) for thread in {each.thread for each in self._touched.values()}
        }
        for touched in list(self._touched.values()):
            age = now - touched.moment
            if patient and age < self._patience(touched.name):
                continue
            called_since = self._last_calls.get(touched.thread, now) > touched.moment
            made = called_since or past[touched.thread] or age > _SURELY_MADE_SECONDS
            try:
                found = self._status(touched.name, folders)
                finished = not self._commands or (made and not self._may_be_open(touched.name, found))
                is_costly = patient and found and found.st_size > _SETTLED_EARLY_BYTES
                if open_too or (finished and not is_costly):
                    self._settle_one(touched, found, finished)
            except OSError as error:
                unknown = (touched.name, f"it could not be read afterwards: {error.strerror}")
                self._note(_LedgerLine(settled=touched.name, unsaved=unknown))

    def _patience(self, name: str) -> float:
        """A file that is written again and again, such as a log, is looked at less and less often."""
        times = min(self._times_settled[name], 20)
        return min(HEARTBEAT_SECONDS * (2.0**times - 1) / 8, _LONGEST_WAIT_SECONDS)

    def _may_be_open(self, name: str, found: os.stat_result | None) -> bool:
        is_file = found is not None and stat.S_ISREG(found.st_mode)
        return is_file and is_being_written(self._reach.path(name)) is not False

    def _settle_one(self, touched: _Touched, found: os.stat_result | None, finished: bool) -> None:
        outcome = self._outcome(touched, found)
        if finished:
            self._times_settled[touched.name] += 1
            self._note(outcome)
        elif outcome.change or outcome.unsaved:
            again = self._saved_again(touched, found)
            if outcome.change and not again.unsaved:  # it may have grown between the two looks
                outcome.change = Change(touched.name, touched.before, again.before, touched.replaced)
            self._note(outcome)
            self._note(_LedgerLine(touched=again))

    def _saved_again(self, touched: _Touched, found: os.stat_result | None) -> _Touched:
        """A file that is still open can change with no further call."""
        try:
            again = self._saved(touched.name, found, "write")
        except Unsavable as problem:
            again = _Touched(touched.name, None, found and stamp_of(found), problem.reason)
        again.thread = touched.thread
        again.moment = touched.moment
        return again

    def _outcome(self, touched: _Touched, found: os.stat_result | None, unsure: bool = False) -> _LedgerLine:
        name = touched.name
        if found and touched.stamp == stamp_of(found):
            return _LedgerLine(settled=name)
        if touched.unsaved:
            return _LedgerLine(settled=name, unsaved=(name, touched.unsaved))
        blobs = self._store.blobs
        path = self._reach.path(name)
        # Undo needs the new text only to go around a later change to a file that was there before.
        is_update = found and found.st_size <= SMALL_BYTES and kind_of(touched.before) == "file"
        if found and is_update and blobs.has_room_to_spare(found.st_size):
            after = state_at(path, found, blobs.add_file)
        else:
            after = state_at(path, found)
        if same(touched.before, after):
            return _LedgerLine(settled=name)
        return _LedgerLine(settled=name, change=Change(name, touched.before, after, touched.replaced, unsure))

    def _status(self, name: str, folders: dict[str, bool]) -> os.stat_result | None:
        """Nothing is under a link, which may have taken the place of a folder."""
        folder = name.rpartition("/")[0]
        if folder and folder not in folders:
            found = self._status(folder, folders)
            folders[folder] = bool(found and stat.S_ISDIR(found.st_mode))
        return status(self._reach.path(name)) if not folder or folders[folder] else None

    # The file

    def _note(self, note: _LedgerLine) -> None:
        self._apply(note)
        with suppress(OSError):  # on a full disk, it is still known for as long as Tenon lives
            if self._descriptor is None:
                make_private(self._store.blobs.folder)
                unlisted = make_private(self._file.parent) / f"{self._file.stem}.new"
                self._descriptor = try_lock(unlisted)
                os.replace(unlisted, self._file)  # nobody finds it unlocked, and takes it for abandoned
                os.write(self._descriptor or -1, as_line(_LedgerLine(request=self._request)))
            os.write(self._descriptor or -1, as_line(note))

    def _apply(self, note: _LedgerLine) -> None:
        record = self._record
        if note.touched:
            self._touched[note.touched.name] = note.touched
        settled = self._touched.pop(note.settled, None) if note.settled else None
        if note.change:
            record.changes.append(note.change)
            if settled and settled.expendable:
                self._expendable.add(note.change)
        if note.unsaved:
            record.unsaved[note.unsaved[0]] = note.unsaved[1]
        if note.rebuildable:
            self._drop_inside(note.rebuildable)

    def _drop_inside(self, folder: str) -> None:
        """Half of a folder is no use. What was saved before it declared itself rebuildable still counts."""
        self._record.rebuildable.append(folder)
        inside = f"{folder}/"
        for name, touched in list(self._touched.items()):
            if touched.expendable and name.startswith(inside):
                del self._touched[name]
        self._record.changes = [
            change
            for change in self._record.changes
            if not (change in self._expendable and change.path.startswith(inside))
        ]

    def _remove_file(self) -> None:
        if self._descriptor is not None:
            self._file.unlink(missing_ok=True)
            os.close(self._descriptor)
            self._descriptor = None


def _is_folder(path: str) -> bool:
    with suppress(OSError):
        found = status(path)
        return bool(found and stat.S_ISDIR(found.st_mode))
    return False


def _folder(store: Store) -> Path:
    return store.folder / "ledgers"


def _files(store: Store) -> list[Path]:
    return list(_folder(store).glob("*.jsonl"))


def _notes(file: Path) -> list[_LedgerLine]:
    with suppress(FileNotFoundError):
        return [note for line in file.read_bytes().splitlines() if (note := decode(line, _LedgerLine))]
    return []
