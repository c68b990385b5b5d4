"""The undo journal. Until a file changes or a command runs, little but this module is loaded."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from time import time_ns
from typing import TYPE_CHECKING

from tenon.core.edits import FileEdit, Texts
from tenon.core.paths import project_state
from tenon.core.settings import Settings
from tenon.workspace.journal.kernel import is_under_filter, offers_listener
from tenon.workspace.journal.request import Lineage, RequestTag, new_id

if TYPE_CHECKING:
    from tenon.workspace.journal.keeper import Keeper
    from tenon.workspace.journal.recording import Recording, Supervisor
    from tenon.workspace.journal.records import Step
    from tenon.workspace.journal.report import Report
    from tenon.workspace.journal.states import Change
    from tenon.workspace.journal.unreviewed import Review
    from tenon.workspace.journal.verdicts import Decision

_LABEL_LENGTH = 200


class Journal:
    """Knows which request is running, so that each change is logged as part of it."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self._root = root
        self._settings = settings
        self._session: Callable[[], Lineage | None] = lambda: None
        self._request: RequestTag | None = None
        self._depth = 0
        self._used = False  # by this request

    def follow(self, session: Callable[[], Lineage]) -> None:
        """Say which session is open. It owns reviews, and the changes that are made between requests."""
        self._session = session

    def begin(self, session_id: str | None, entry_id: str | None, label: str) -> None:
        """All changes from here to `end` are one undo step. A sub-agent's request joins its parent's."""
        self._depth += 1
        if not self._request:
            self._request = RequestTag(new_id(), session_id, entry_id, label[:_LABEL_LENGTH], time_ns())

    async def end(self, known: Collection[str] = ()) -> list[FileEdit]:
        """Returns the request's changes to all but the `known` paths, which is what its commands did."""
        self._depth -= 1
        request = self._request
        if self._depth or not request:
            return []
        used = self._used
        self._request = None
        self._used = False
        return await self._keeper.finish(request, known) if used else []

    # Changing files

    async def commit(
        self,
        changes: list[Change],
        contents: list[bytes],
        done: Callable[[], None],
        when_staged: Callable[[], None] | None = None,
    ) -> None:
        """Make and log the changes, all or none. If they are made, `done` is called even on cancellation.

        `when_staged` is called in a thread, once the old contents are safe and before any file changes.
        """
        self._used = True
        request = self._request
        await self._keeper.commit(
            request or self._tag(), changes, contents, done, request is None, when_staged
        )

    async def save_for_user(self, changes: list[Change], contents: list[bytes]) -> None:
        """Write an editor's unsaved text, as a step of no session, so that undoing a request keeps it."""
        await self._keeper.commit(RequestTag(new_id()), changes, contents, lambda: None, alone=True)

    async def recover(self) -> None:
        """Roll back a commit that a crash cut short. If there is none, this costs one stat."""
        if os.path.exists(self._folder / "pending.json"):
            await self._keeper.run(lambda: None)

    # Running commands

    @property
    def can_listen(self) -> bool:
        """Whether a confined command's recording will have a `filter`."""
        return self._keeper.recorder.can_listen(confined=True)

    @property
    def expects_listener(self) -> bool:
        """What `can_listen` will say, where that can be told without the cost of trying."""
        if self._settings.undo_recording == "scan" or not offers_listener():
            return False
        return not is_under_filter() or self.can_listen

    async def record(self, *, confined: bool, supervisor: Supervisor | None = None) -> Recording:
        """Get ready to run one command, so that undoing the request also undoes what the command writes."""
        self._used |= self._request is not None
        return await self._keeper.recorder.record(self._request, confined, supervisor)

    async def request_has_changes(self) -> bool:
        """Whether the running request has changed a file so far, by an edit or a command."""
        return bool(self._request and self._used and await self._keeper.has_changes(self._request))

    async def claim_jobs(self) -> None:
        """From now on, what background jobs write belongs to the running request."""
        if request := self._request:
            self._used = True
            await self._keeper.run(lambda: self._keeper.recorder.hand_to(request))

    async def aclose(self) -> None:
        """Log what background jobs have written since the last request."""
        if "_keeper" in vars(self):
            await self._keeper.aclose()

    # Going back and forth

    async def undo(self, session_id: str | None = None, *, force: bool = False) -> Report:
        """Take back the session's last step, or with None the project's. `force` overwrites later changes."""
        return await self._keeper.undo(session_id, force)

    async def redo(self, session_id: str | None = None, *, force: bool = False) -> Report:
        return await self._keeper.redo(session_id, force)

    async def rewind(
        self, session_id: str, undo_entry_ids: Collection[str], redo_entry_ids: Collection[str]
    ) -> list[Report]:
        """Undo the steps of the entries left behind, and redo those of the entries reached."""
        return await self._keeper.rewind(session_id, set(undo_entry_ids), set(redo_entry_ids))

    def steps(self, session_id: str | None = None) -> list[Step]:
        return self._keeper.steps(session_id)

    # Review

    async def review(self, older: Mapping[str, list[Texts]], only: Collection[str] | None = None) -> Review:
        """What the session changed that awaits a verdict. `older` is what a version 1 session proposed."""
        return await self._keeper.review(self._session(), older, only)

    async def decide(self, decisions: Sequence[Decision]) -> dict[str, str]:
        """Log the verdicts, and take back what is rejected. Returns the paths that it left, and why."""
        return await self._keeper.decide(self._tag(), decisions)

    # Texts that others want kept

    async def keep(self, version: str, text: str) -> None:
        """Store a snapshot's text, for as long as there is room."""
        await self._keeper.run(lambda: self._keeper.store.keep_text(version, text))
        self._used = True

    def text(self, version: str) -> str | None:
        """A text that was kept."""
        return self._keeper.store.kept_text(version)

    def _tag(self) -> RequestTag:
        """For a change that is made outside any request."""
        session = self._session()
        return RequestTag(new_id(), session.id if session else None, started_ns=time_ns())

    @cached_property
    def _folder(self) -> Path:
        return project_state(self._root) / "undo"

    @cached_property
    def _keeper(self) -> Keeper:
        from tenon.workspace.journal.keeper import Keeper

        return Keeper(self._root, self._folder, self._settings)
