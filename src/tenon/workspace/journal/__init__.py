"""The undo journal. Until a file changes, little but this module is loaded."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from tenon.core.errors import TenonError
from tenon.core.paths import make_private, project_state
from tenon.core.settings import Settings
from tenon.core.threads import uninterrupted, uninterrupted_in_thread
from tenon.workspace.journal.request import RequestTag, new_id

if TYPE_CHECKING:
    from tenon.workspace.journal.recorder import Recorder
    from tenon.workspace.journal.recording import Recording, Supervisor
    from tenon.workspace.journal.records import Step
    from tenon.workspace.journal.report import Report
    from tenon.workspace.journal.states import Change
    from tenon.workspace.journal.store import Store

T = TypeVar("T")


class Journal:
    def __init__(self, root: Path, settings: Settings, added_folders: Sequence[Path] = ()) -> None:
        self._root = root
        self._settings = settings
        self._added_folders = added_folders
        self.current_session: Callable[[], str | None] = lambda: None  # owns commits between requests
        self._request: RequestTag | None = None
        self._depth = 0
        self._used = False  # by this request

    @property
    def can_listen(self) -> bool:
        """Whether a confined command's recording will have a `filter`."""
        from tenon.workspace.journal.recorder import can_listen

        return can_listen(self._settings, confined=True)

    def begin(self, session_id: str | None, entry_id: str | None, label: str) -> None:
        """All changes from here to `end` are one undo step. A sub-agent's request joins its parent's."""
        self._depth += 1
        self._request = self._request or RequestTag(new_id(), session_id, entry_id, label[:200])

    async def end(self) -> None:
        self._depth -= 1
        if self._depth:
            return
        request = self._request
        used = self._used
        self._request = None
        self._used = False
        if used:
            await uninterrupted(self._run(lambda: self._finish(request)))

    async def record(self, *, confined: bool, supervisor: Supervisor | None = None) -> Recording:
        """Get ready to run one command, so that undoing the request also undoes what the command writes."""
        self._used |= self._request is not None
        return await self._recorder.record(self._request, confined, supervisor)

    async def claim_jobs(self) -> None:
        """From now on, what background jobs write belongs to the running request."""
        if request := self._request:
            self._used = True
            await self._run(lambda: self._recorder.hand_to(request))

    async def aclose(self) -> None:
        """Log what background jobs have written since the last request."""
        if "_recorder" not in vars(self):
            return
        self._recorder.before_exit()
        if self._recorder.has_news:
            with suppress(TenonError):  # the next Tenon finishes it
                await self._run(self._recorder.settle)

    async def undo(self, session_id: str | None = None, *, force: bool = False) -> Report:
        """Take back the session's last step, or with None the project's. `force` overwrites later changes."""
        from tenon.workspace.journal.travel import undo

        return await self._travel(lambda: undo(self._store, session_id, force))

    async def redo(self, session_id: str | None = None, *, force: bool = False) -> Report:
        from tenon.workspace.journal.travel import redo

        return await self._travel(lambda: redo(self._store, session_id, force))

    async def rewind(
        self, session_id: str, undo_entry_ids: Collection[str], redo_entry_ids: Collection[str]
    ) -> list[Report]:
        """Undo the steps of the entries left behind, and redo those of the entries reached."""
        from tenon.workspace.journal.travel import rewind

        return await self._travel(
            lambda: rewind(self._store, session_id, set(undo_entry_ids), set(redo_entry_ids))
        )

    def steps(self, session_id: str | None = None) -> list[Step]:
        from tenon.workspace.journal.travel import steps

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
        request = self._request
        alone = RequestTag(new_id(), self.current_session())
        self._used = True

        def write() -> None:
            if request:
                self._recorder.hand_to(request)
            self._commit("edit", request or alone, changes, contents)
            done()
            if request is None:
                self._prune()

        await self._run(write)

    async def save_for_user(self, changes: list[Change], contents: list[bytes]) -> None:
        """Write an editor's unsaved text, as a step of no session, so that undoing a request keeps it."""
        await self._run(lambda: self._commit("edit", RequestTag(new_id(), None), changes, contents))

    @cached_property
    def _folder(self) -> Path:
        return project_state(self._root) / "undo"

    @cached_property
    def _store(self) -> Store:
        from tenon.workspace.journal.store import Store

        return Store(self._root, self._folder)

    @cached_property
    def _recorder(self) -> Recorder:
        from tenon.workspace.journal.reach import Reach
        from tenon.workspace.journal.recorder import Recorder

        return Recorder(self._store, Reach(self._root, self._added_folders), self._settings, self._run)

    def _commit(
        self,
        kind: Literal["edit", "rejection"],
        request: RequestTag,
        changes: list[Change],
        contents: list[bytes],
    ) -> None:
        from tenon.workspace.journal.records import Record

        self._recorder.before_commit(changes)
        with self._recorder.writing():
            self._store.commit(Record(kind, changes, request=request), contents)

    async def _travel(self, work: Callable[[], T]) -> T:
        def travel() -> T:
            self._recorder.settle()
            with self._recorder.writing():
                return work()

        return await self._run(travel)

    def _finish(self, request: RequestTag | None) -> None:
        self._recorder.settle(request)
        self._prune()

    def _prune(self) -> None:
        from tenon.workspace.journal.pruning import keep_within

        with suppress(OSError):  # the changes are made and logged; the next request tidies up
            keep_within(self._store, self._recorder.scanner, self._settings.undo_megabytes * 10**6)

    async def _run(self, work: Callable[[], T], on_cancel: Callable[[], None] | None = None) -> T:
        """Run `work` in a thread, under the project's lock, once the log has caught up with the disk."""
        from tenon.workspace.journal.lock import wait_for_lock

        recorder = self._recorder

        def prepared() -> T:
            self._store.open()
            self._store.recover()
            recorder.catch_up()
            return work()

        try:
            lock = await wait_for_lock(make_private(self._folder) / "lock")
            try:
                return await uninterrupted_in_thread(prepared, on_cancel)
            finally:
                os.close(lock)
        except OSError as error:
            raise TenonError(f"Cannot use {error.filename or self._folder}: {error.strerror}.") from None
