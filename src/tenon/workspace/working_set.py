"""The files that a conversation is about, and what became of the model's edits to them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct

from tenon.core.diff_text import diff_lines
from tenon.core.edits import Texts, Verdict
from tenon.events.dispatcher import Dispatcher
from tenon.events.files import AfterEditEvent
from tenon.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tenon.workspace.journal.unreviewed import Review
    from tenon.workspace.journal.verdicts import Decision

State = Literal["initial", "undecided", "accepted", "rejected"]
Origin = Literal["user", "folder", "search", "edit"]
Lines = tuple[int, int]  # from 1, both ends included


class WorkingFile(Struct, omit_defaults=True):
    path: str  # as in events: from the project's root
    origin: Origin
    ranges: list[Lines] = []  # none means the whole file
    seen: str | None = None  # the version that the model last saw
    edited: bool = False  # since its last review; the journal holds the changes
    proposals: list[Texts] = []  # in a released session, the keys of the texts that await review
    verdicts: list[Verdict] = []  # given since the last edit
    undone: bool = False  # the edit is no longer in the file

    @property
    def awaits_review(self) -> bool:
        return self.edited or bool(self.proposals)

    @property
    def state(self) -> State:
        if self.awaits_review:
            return "rejected" if self.undone else "undecided"
        return "accepted" if "accepted" in self.verdicts else "rejected" if self.verdicts else "initial"

    def settle(self, verdicts: Iterable[Verdict]) -> None:
        self.verdicts = sorted({*self.verdicts, *verdicts})
        self.edited = self.undone = False
        self.proposals = []


class _SetChanges(Struct, omit_defaults=True):
    """What changed since the last record."""

    version: int
    files: list[WorkingFile] = []
    dropped: list[str] = []


class WorkingSet:
    """`load` gives the records that `save` was given on the session's current branch, oldest first."""

    def __init__(
        self,
        workspace: Workspace,
        events: Dispatcher,
        *,
        load: Callable[[], list[Any]],
        save: Callable[[Any], object],
    ) -> None:
        self.workspace = workspace
        self._load = load
        self._save = save
        self._loaded: dict[str, WorkingFile] | None = None
        self._stored: dict[str, bytes] = {}
        events.on("after_edit", self._note_edit)
        events.on("session_shutdown", lambda _: self.save())
        for name in ("session_switch", "session_fork", "session_tree"):
            events.on(name, self._reset)

    def __iter__(self) -> Iterator[WorkingFile]:
        return iter(list(self._entries.values()))

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, path: str) -> WorkingFile | None:
        return self._entries.get(path)

    def add(self, path: str, origin: Origin = "user", ranges: Sequence[Lines] = ()) -> WorkingFile:
        """Add a file by its path from the project's root. The next request reads it."""
        entry = self._entries.setdefault(path, WorkingFile(path, origin))
        if origin == "user" or (origin == "folder" and entry.origin != "user"):
            entry.origin = origin
            entry.ranges = list(ranges)
        return entry

    def drop(self, path: str) -> None:
        self._entries.pop(path, None)

    async def review(self, only: Collection[str] | None = None) -> Review:
        """The session's changes that await a verdict. This also brings the entries' states up to date."""
        older = {entry.path: entry.proposals for entry in self if entry.proposals}
        review = await self.workspace.journal.review(older, only)
        undecided = {file.path for file in review.files}
        for entry in self:
            if entry.path in review.committed:
                entry.settle(["accepted"])
            elif only is None or entry.path in only:
                entry.edited |= entry.path in undecided
                entry.undone = entry.path in review.taken_back
        return review

    async def decide(self, decisions: Sequence[Decision]) -> dict[str, str]:
        """Give verdicts. Returns the files that could not be taken back, and why."""
        left = await self.workspace.journal.decide(decisions)
        for file, verdicts in decisions:
            entry = self.get(file.path)
            if entry and verdicts and file.path not in left:
                entry.settle([verdicts] if isinstance(verdicts, str) else verdicts.values())
                entry.edited = not isinstance(verdicts, str) and len(verdicts) < len(file.numbers)
        await self.save()
        return left

    async def save(self) -> None:
        """Store what changed in the session."""
        if self._loaded is None:
            return
        for entry in self._loaded.values():
            entry.seen = self.workspace.seen.get(self.workspace.root / entry.path)
        before = self._stored
        self._stored = self._encoded()
        changed = [self._loaded[path] for path, data in self._stored.items() if data != before.get(path)]
        dropped = [path for path in before if path not in self._stored]
        if changed or dropped:
            self._save(msgspec.to_builtins(_SetChanges(1, changed, dropped)))

    @property
    def _entries(self) -> dict[str, WorkingFile]:
        if self._loaded is None:
            self._loaded = _replay(self._load())
            self._stored = self._encoded()
            for entry in self._loaded.values():
                if entry.seen:
                    self.workspace.seen.setdefault(self.workspace.root / entry.path, entry.seen)
        return self._loaded

    def _encoded(self) -> dict[str, bytes]:
        return {path: msgspec.json.encode(entry) for path, entry in self._entries.items()}

    def _reset(self, _: object) -> None:
        self._loaded = None
        self.workspace.seen.clear()

    def _note_edit(self, event: AfterEditEvent) -> None:
        entry = self.add(event.path, "edit")
        if source := self._entries.pop(event.moved_from or "", None):
            entry = self._entries[entry.path] = msgspec.structs.replace(source, path=entry.path, proposals=[])
        entry.ranges = [_moved(lines, event.diff) for lines in entry.ranges]
        entry.edited = True
        entry.undone = False
        entry.verdicts = []


def _moved(lines: Lines, diff: str) -> Lines:
    """Where a range stands after an edit. It grows to hold the changes that touch it."""
    first, last = lines
    start = end = 0
    for is_change, run in groupby(diff_lines(diff), lambda line: line.is_change or line.sign == "\\"):
        changed = list(run) if is_change else []
        removed = sum(line.sign == "-" for line in changed)
        growth = sum(line.sign == "+" for line in changed) - removed
        if changed and changed[0].old < first and changed[0].old + removed <= first:
            start += growth
        if changed and changed[0].old <= last + 1:
            end += growth
    return max(first + start, 1), max(last + end, first + start, 1)


def _replay(records: list[Any]) -> dict[str, WorkingFile]:
    entries: dict[str, WorkingFile] = {}
    for data in records:
        with suppress(msgspec.ValidationError):  # a damaged record costs only its own changes
            record = msgspec.convert(data, _SetChanges)
            entries |= {entry.path: entry for entry in record.files}
            for path in record.dropped:
                entries.pop(path, None)
    return entries
