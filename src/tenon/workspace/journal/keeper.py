"""The journal's work on disk. Each piece runs in a thread, under the project's lock."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from tenon.core.added_folders import added_folders
from tenon.core.edits import FileEdit, Texts
from tenon.core.errors import TenonError
from tenon.core.paths import make_private
from tenon.core.settings import Settings
from tenon.core.threads import uninterrupted, uninterrupted_in_thread
from tenon.workspace.journal import travel, verdicts
from tenon.workspace.journal.hard_links import with_other_names
from tenon.workspace.journal.lock import wait_for_lock
from tenon.workspace.journal.pruning import keep_within
from tenon.workspace.journal.reach import Reach
from tenon.workspace.journal.recorder import Recorder
from tenon.workspace.journal.records import Record, Step
from tenon.workspace.journal.report import Report, request_edits
from tenon.workspace.journal.request import Lineage, RequestTag
from tenon.workspace.journal.states import Change
from tenon.workspace.journal.store import Store
from tenon.workspace.journal.unreviewed import Review, review

T = TypeVar("T")


class Keeper:
    def __init__(self, root: Path, folder: Path, settings: Settings) -> None:
        self.store = Store(root, folder)
        self._reach = Reach(root, added_folders(root, settings))
        self.recorder = Recorder(self.store, self._reach, settings, self.run)
        self._max_bytes = settings.undo_megabytes * 10**6

    async def run(self, work: Callable[[], T], on_cancel: Callable[[], None] | None = None) -> T:
        """Do `work` once the log has caught up with the disk, and any Tenon that died is cleared up after."""

        def prepared() -> T:
            self.store.open()
            self.store.recover()
            self.recorder.catch_up()
            return work()

        try:
            lock = await wait_for_lock(make_private(self.store.folder) / "lock")
            try:
                return await uninterrupted_in_thread(prepared, on_cancel)
            finally:
                os.close(lock)
        except OSError as error:
            raise TenonError(f"Cannot use {error.filename or self.store.folder}: {error.strerror}.") from None

    async def commit(
        self,
        request: RequestTag,
        changes: list[Change],
        contents: list[bytes],
        done: Callable[[], None],
        alone: bool,
        when_staged: Callable[[], None] | None = None,
    ) -> None:
        def write() -> None:
            if not alone:
                self.recorder.hand_to(request)
            logged = with_other_names(self._reach, changes)
            self.recorder.before_commit(logged)
            with self.recorder.writing():
                self.store.commit(Record("edit", logged, request=request), contents, when_staged)
            done()
            if alone:
                self._prune()

        await self.run(write)

    async def finish(self, request: RequestTag, known: Collection[str]) -> list[FileEdit]:
        def finish() -> list[FileEdit]:
            self.recorder.settle(request)
            edits = request_edits(self.store, request, known) if self.recorder.has_recorded else []
            self._prune()
            return edits

        return await uninterrupted(self.run(finish))

    async def has_changes(self, request: RequestTag) -> bool:
        return bool(await self._settled(lambda: request_edits(self.store, request, ())))

    async def aclose(self) -> None:
        self.recorder.before_exit()
        if self.recorder.has_news:
            with suppress(TenonError):  # the next Tenon finishes it
                await self.run(self.recorder.settle)

    async def undo(self, session_id: str | None, force: bool) -> Report:
        return await self._settled(lambda: travel.undo(self.store, session_id, force))

    async def redo(self, session_id: str | None, force: bool) -> Report:
        return await self._settled(lambda: travel.redo(self.store, session_id, force))

    async def rewind(self, session_id: str, left: set[str], entered: set[str]) -> list[Report]:
        return await self._settled(lambda: travel.rewind(self.store, session_id, left, entered))

    def steps(self, session_id: str | None) -> list[Step]:
        return travel.steps(self.store, session_id)

    async def review(
        self, session: Lineage | None, older: Mapping[str, list[Texts]], only: Collection[str] | None
    ) -> Review:
        session_id = session.id if session else None
        entry_ids = {entry.id for entry in session.branch()} if session else set()
        return await self._settled(lambda: review(self.store, session_id, entry_ids, older, only))

    async def decide(self, request: RequestTag, decisions: Sequence[verdicts.Decision]) -> dict[str, str]:
        return await self._settled(lambda: verdicts.decide(self.store, request, decisions))

    async def _settled(self, work: Callable[[], T]) -> T:
        """For work that needs the log to hold all that commands have changed so far."""

        def settled() -> T:
            self.recorder.settle()
            with self.recorder.writing():
                return work()

        return await self.run(settled)

    def _prune(self) -> None:
        with suppress(OSError):  # the changes are made and logged; the next request tidies up
            keep_within(self.store, self.recorder.scanner, self._max_bytes)
