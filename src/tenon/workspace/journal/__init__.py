"""The undo journal. Until a file changes, little but this module is loaded."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, TypeVar

from tenon.core.edits import FileEdit
from tenon.core.errors import TenonError
from tenon.core.paths import make_private, project_state
from tenon.core.settings import Settings
from tenon.core.threads import uninterrupted, uninterrupted_in_thread
from tenon.workspace.journal.request import Request, new_id

if TYPE_CHECKING:
    from tenon.workspace.journal.checkpoint import Checkpoint
    from tenon.workspace.journal.records import Step
    from tenon.workspace.journal.states import Change
    from tenon.workspace.journal.store import Store
    from tenon.workspace.journal.tree import Scanner

T = TypeVar("T")


class Journal:
    def __init__(self, root: Path, settings: Settings) -> None:
        self._root = root
        self._settings = settings
        self.current_session: Callable[[], str | None] = lambda: None  # owns commits between requests
        self._request: Request | None = None
        self._depth = 0
        self._used = False  # by this request
        self._checkpoint: Checkpoint | None = None
        self._no_checkpoint: str | None = None  # why not, so that a huge project is walked once a request

    def begin(self, session_id: str | None, entry_id: str | None, label: str) -> None:
        """All changes from here to `end` are one undo step. A sub-agent's request joins its parent's."""
        self._depth += 1
        self._request = self._request or Request(new_id(), session_id, entry_id, label[:200])

    async def end(self) -> None:
        self._depth -= 1
        if self._depth:
            return
        checkpoint, used = self._checkpoint, self._used
        self._request = self._checkpoint = self._no_checkpoint = None
        self._used = False
        try:
            if used:
                await uninterrupted(self._run(lambda: self._finish(checkpoint)))
        finally:
            if checkpoint:
                checkpoint.release()

    async def checkpoint(self) -> None:
        """Save the project as it is, so that undoing this request also undoes its shell commands."""
        if self._request is None:
            raise TenonError("No checkpoint can be made: no request is running.")
        if not (self._checkpoint or self._no_checkpoint):
            request, cancelled = self._request, Event()
            try:
                await self._run(lambda: self._take_checkpoint(request, cancelled), cancelled.set)
            except TenonError as error:
                self._no_checkpoint = f"No checkpoint can be made: {str(error).rstrip('.')}."
        if self._no_checkpoint:
            raise TenonError(self._no_checkpoint)

    def command_started(self) -> Callable[[], None]:
        """Note that a command runs, until the result is called. What changes in between is the user's."""
        return self._checkpoint.command_started() if self._checkpoint else lambda: None

    async def undo(self, session_id: str | None = None, *, diffs: bool = True) -> list[FileEdit]:
        """Take back the session's last step, or with None the project's. `diffs` take most of the time."""
        from tenon.workspace.journal.history import undo

        return await self._run(lambda: undo(self._store, session_id, diffs))

    async def redo(self, session_id: str | None = None, *, diffs: bool = True) -> list[FileEdit]:
        from tenon.workspace.journal.history import redo

        return await self._run(lambda: redo(self._store, session_id, diffs))

    async def rewind(
        self, session_id: str, undo_entry_ids: Collection[str], redo_entry_ids: Collection[str]
    ) -> list[FileEdit]:
        """Undo the steps of the entries left behind and redo those of the entries reached, all or none."""
        from tenon.workspace.journal.history import rewind

        left, entered = set(undo_entry_ids), set(redo_entry_ids)
        return await self._run(lambda: rewind(self._store, session_id, left, entered))

    def steps(self, session_id: str | None = None) -> list[Step]:
        from tenon.workspace.journal.history import steps

        return steps(self._store, session_id)

    async def keep(self, version: str, text: str) -> None:
        """Store a snapshot's text, for as long as there is room."""
        await self._run(lambda: self._store.keep_text(version, text))
        self._used = True

    def text(self, version: str) -> str | None:
        """A text that was kept."""
        return self._store.kept_text(version)

    async def recover(self) -> None:
        """Roll back a commit that a crash cut short. If there is none, this costs one stat."""
        if os.path.exists(self._folder / "pending.json"):
            await self._run(lambda: None)

    async def commit(self, changes: list[Change], contents: list[bytes], done: Callable[[], None]) -> None:
        """Make and log the changes, all or none. If they are made, `done` is called even on cancellation."""
        request, checkpoint = self._request, self._checkpoint
        alone = Request(new_id(), self.current_session())
        self._used = True

        def write() -> None:
            if checkpoint:
                checkpoint.before_commit(changes)
            self._store.commit(request or alone, changes, contents)
            done()
            if request is None:
                self._finish(None)

        await self._run(write)

    async def save_for_user(self, changes: list[Change], contents: list[bytes]) -> None:
        """Write an editor's unsaved text, as a step of no session, so that undoing a request keeps it."""
        checkpoint = self._checkpoint

        def write() -> None:
            if checkpoint:
                checkpoint.before_commit(changes)
            self._store.commit(Request(new_id(), None), changes, contents)

        await self._run(write)

    @cached_property
    def _folder(self) -> Path:
        return project_state(self._root) / "undo"

    @cached_property
    def _store(self) -> Store:
        from tenon.workspace.journal.store import Store

        return Store(self._root, self._folder)

    @cached_property
    def _scanner(self) -> Scanner:
        from tenon.workspace.journal.tree import Scanner

        return Scanner(self._store)

    @property
    def _max_bytes(self) -> int:
        return self._settings.undo_megabytes * 10**6

    def _take_checkpoint(self, request: Request, cancelled: Event) -> None:
        from tenon.workspace.journal.checkpoint import Checkpoint

        self._used = True
        self._checkpoint = self._checkpoint or Checkpoint.take(
            self._store, self._scanner, request, self._max_bytes // 2, cancelled.is_set
        )

    def _finish(self, checkpoint: Checkpoint | None) -> None:
        from tenon.workspace.journal.pruning import keep_within

        if checkpoint:
            checkpoint.finish(self._scanner, self._max_bytes // 2)
        with suppress(OSError):  # the changes are made and logged; the next request tidies up
            keep_within(self._store, self._scanner, self._max_bytes)

    async def _run(self, work: Callable[[], T], on_cancel: Callable[[], None] | None = None) -> T:
        """Run `work` in a thread, under the project's lock, after clearing up behind any Tenon that died."""
        from tenon.workspace.journal.checkpoint import Checkpoint
        from tenon.workspace.journal.lock import wait_for_lock

        def prepared() -> T:
            self._store.open()
            self._store.recover()
            for checkpoint in Checkpoint.abandoned(self._store):
                checkpoint.finish(self._scanner, self._max_bytes // 2)
            return work()

        try:
            lock = await wait_for_lock(make_private(self._folder) / "lock")
            try:
                return await uninterrupted_in_thread(prepared, on_cancel)
            finally:
                os.close(lock)
        except OSError as error:
            raise TenonError(f"Cannot use {error.filename or self._folder}: {error.strerror}.") from None
