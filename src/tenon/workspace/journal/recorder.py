"""Choosing how each command is recorded, and which request its changes belong to."""

from __future__ import annotations

import asyncio
import os
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from threading import Event
from weakref import WeakSet

from tenon.core.errors import TenonError
from tenon.core.settings import Settings
from tenon.workspace.journal.checkpoint import Checkpoint, Period
from tenon.workspace.journal.hard_links import is_linked
from tenon.workspace.journal.ledger import Ledger
from tenon.workspace.journal.lock import HEARTBEAT_SECONDS
from tenon.workspace.journal.reach import Reach
from tenon.workspace.journal.recording import Recording, Supervisor
from tenon.workspace.journal.request import RequestTag
from tenon.workspace.journal.states import Change
from tenon.workspace.journal.store import Store
from tenon.workspace.journal.tree import Scanner

if sys.platform == "linux":
    from tenon.workspace.journal.listener import Listener, is_available
    from tenon.workspace.journal.unconfined import UnconfinedListener

# Runs work in a thread under the journal's lock. The second function is called on an interrupt.
Locked = Callable[[Callable[[], None], Callable[[], None] | None], Awaitable[None]]

# After a pause of about ten times what a scan costs, the user may be saving files: the scan is closed.
_PAUSE_SECONDS = 0.05
_PAUSE_SECONDS_A_FILE = 0.0001


class Recorder:
    """What commands write belongs to the owner: the latest request that edited or ran something.

    The methods that are not coroutines block, and need the journal's lock.
    """

    def __init__(self, store: Store, reach: Reach, settings: Settings, locked: Locked) -> None:
        self.scanner = Scanner(store, reach)
        self._store = store
        self._reach = reach
        self._settings = settings
        self._locked = locked
        self._max_bytes = settings.undo_megabytes * 10**6
        self._owner: RequestTag | None = None
        self._owner_has_ended = False
        self._ledger: Ledger | None = None
        self._unconfined: WeakSet[UnconfinedListener] = WeakSet()
        self._checkpoint: Checkpoint | None = None
        self._running: list[Period] = []  # commands and jobs that the scan records
        self._watch: asyncio.Task[None] | None = None
        self._last_command_ended = 0.0

    @property
    def has_news(self) -> bool:
        return bool(self._checkpoint or (self._ledger and self._ledger.has_news))

    @property
    def has_recorded(self) -> bool:
        """Whether any command has run, since only then can there be changes that no commit made."""
        return self._ledger is not None or self._last_command_ended > 0

    def can_listen(self, confined: bool) -> bool:
        way = self._settings.undo_recording
        if sys.platform != "linux" or way == "scan":
            return False
        # An ordinary user's filter stops `sudo` from gaining privileges, as a sandbox does anyway.
        return (confined or os.geteuid() == 0 or way == "listen") and is_available()

    async def record(
        self, request: RequestTag | None, confined: bool, supervisor: Supervisor | None
    ) -> Recording:
        if sys.platform != "linux" or not self.can_listen(confined):
            return await self._scan(request) if request else Recording()
        if request is None:
            return Listener(None, supervisor) if confined else Recording()
        if request != self._owner:
            await self._locked(lambda: self.hand_to(request), None)
        self._ledger = self._ledger or Ledger(self._store, self._reach, request, self._max_bytes)
        if confined:
            return Listener(self._ledger, supervisor)
        listener = next((each for each in self._unconfined if each.take_another()), None)
        listener = listener or UnconfinedListener(self._ledger)
        self._unconfined.add(listener)
        return listener

    def before_exit(self) -> None:
        for listener in list(self._unconfined):
            listener.outlive()

    def catch_up(self) -> None:
        """Log what the listeners have seen, and what the commands of any Tenon that died had changed."""
        with suppress(OSError):  # with no room in the log it stays where it is, and stops nothing else
            Ledger.finish_abandoned(self._store, self._reach)
            for checkpoint in Checkpoint.abandoned(self._store):
                checkpoint.finish(Scanner(self._store, Reach(self._store.root, checkpoint.added_folders)))
        if self._ledger and self._ledger.has_news:
            self._ledger.flush(by_job=self._owner_has_ended)

    def hand_to(self, request: RequestTag) -> None:
        if request == self._owner:
            return
        if self._ledger:
            self._ledger.flush(request, by_job=self._owner_has_ended)
        self._close_checkpoint()
        self._owner = request
        self._owner_has_ended = False
        self._watch_jobs()

    def before_commit(self, changes: list[Change]) -> None:
        if self._checkpoint and any(is_linked(self._reach.path(change.path)) for change in changes):
            self.settle()  # or the commit would hide when the file's other names last changed
        if self._checkpoint:
            self._checkpoint.before_commit(changes)

    def writing(self) -> AbstractContextManager[None]:
        """Around Tenon's own changes, which are logged, so that no command is taken to have made them."""
        return self._ledger.paused() if self._ledger else nullcontext()

    def settle(self, ended: RequestTag | None = None) -> None:
        """Bring the log up to date with the scan too."""
        self._close_checkpoint()
        self._owner_has_ended |= ended == self._owner
        self._watch_jobs()

    def _close_checkpoint(self) -> None:
        checkpoint = self._checkpoint
        self._checkpoint = None
        if checkpoint:
            checkpoint.finish(self.scanner, self._owner_has_ended)

    def _open_checkpoint(self, cancelled: Callable[[], bool] = lambda: False) -> Checkpoint:
        assert self._owner
        if not self._checkpoint:
            checkpoint = Checkpoint.take(
                self._store, self.scanner, self._owner, self._max_bytes // 2, cancelled
            )
            checkpoint.periods += self._running
            checkpoint.save_periods()
            self._checkpoint = checkpoint
        return self._checkpoint

    def _watch_jobs(self) -> None:
        if self._running:
            self._open_checkpoint()

    async def _scan(self, request: RequestTag) -> Recording:
        cancelled = Event()
        period = Period(0)
        recording = _Scan(period, self._note_period)

        def begin(checkpoint: Checkpoint) -> None:
            period.start_ns = time.time_ns()
            self._running.append(period)
            checkpoint.periods.append(period)
            checkpoint.save_periods()
            recording.read_only = checkpoint.unsaved()

        def prepare() -> None:
            self.hand_to(request)
            if self._checkpoint and not self._checkpoint.has_commands:
                self._close_checkpoint()
            begin(self._open_checkpoint(cancelled.is_set))

        checkpoint = self._checkpoint
        try:
            if checkpoint and request == self._owner and self._watch:
                begin(checkpoint)
            else:
                await self._locked(prepare, cancelled.set)
        except BaseException:
            recording.close()
            raise
        self._watch = self._watch or asyncio.create_task(self._close_after_pause())
        return recording

    def _note_period(self) -> None:
        self._running = [period for period in self._running if not period.end_ns]
        self._last_command_ended = time.monotonic()
        if self._checkpoint:
            self._checkpoint.save_periods()

    async def _close_after_pause(self) -> None:
        """Until then, show that this Tenon is alive: what changes after it has died may be the user's."""
        try:
            while checkpoint := self._checkpoint:
                pause = _PAUSE_SECONDS + _PAUSE_SECONDS_A_FILE * checkpoint.size
                is_busy = any(not period.job_since_ns for period in self._running)
                if not is_busy and time.monotonic() - self._last_command_ended > pause:
                    break
                checkpoint.show_life()
                await asyncio.sleep(HEARTBEAT_SECONDS / 2)
        finally:
            self._watch = None

        def close_if_idle() -> None:
            if all(period.job_since_ns for period in self._running):
                self.settle()

        if self._checkpoint:
            with suppress(TenonError):  # the end of the request tries again
                await self._locked(close_if_idle, None)


class _Scan(Recording):
    def __init__(self, period: Period, changed: Callable[[], None]) -> None:
        super().__init__()
        self._period = period
        self._changed = changed

    def finish(self) -> None:
        self._period.job_since_ns = self._period.job_since_ns or time.time_ns()
        self._changed()

    def close(self) -> None:
        self._period.end_ns = self._period.end_ns or time.time_ns()
        self._changed()
