"""The files that a conversation is about, and what became of the model's edits to them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import Struct

from tenon.core.edits import Texts
from tenon.core.errors import TenonError
from tenon.events.dispatcher import Dispatcher
from tenon.events.files import AfterEditEvent
from tenon.workspace.workspace import Workspace

State = Literal["initial", "undecided", "accepted", "rejected"]
Verdict = Literal["accepted", "rejected"]
Origin = Literal["user", "folder", "search", "edit"]
Lines = tuple[int, int]  # from 1, both ends included


class Entry(Struct, omit_defaults=True):
    path: str  # as in events: from the project's root
    origin: Origin
    ranges: list[Lines] = []  # none means the whole file
    seen: str | None = None  # the version that the model last saw
    # After each request since the last review, the keys of the text without its edits and with them.
    proposals: list[Texts] = []
    verdicts: list[Verdict] = []  # given since the last edit
    undone: bool = False  # the proposal is no longer in the file

    @property
    def state(self) -> State:
        if self.proposals:
            return "rejected" if self.undone else "undecided"
        return "accepted" if "accepted" in self.verdicts else "rejected" if self.verdicts else "initial"


class _Record(Struct, omit_defaults=True):
    """What changed since the last record."""

    version: int
    files: list[Entry] = []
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
        self._load, self._save = load, save
        self._loaded: dict[str, Entry] | None = None
        self._stored: dict[str, bytes] = {}
        self._edits: dict[str, list[Texts]] = {}  # written, and not yet made into proposals
        events.on("after_edit", self._note_edit)
        events.on("session_shutdown", lambda _: self.save())
        for name in ("session_switch", "session_fork", "session_tree"):
            events.on(name, self._reset)

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self._entries.values()))

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, path: str) -> Entry | None:
        return self._entries.get(path)

    def add(self, path: str, origin: Origin = "user", ranges: Sequence[Lines] = ()) -> Entry:
        """Add a file by its path from the project's root. The next request reads it."""
        entry = self._entries.setdefault(path, Entry(path, origin))
        if origin == "user" or (origin == "folder" and entry.origin != "user"):
            entry.origin, entry.ranges = origin, list(ranges)
        return entry

    def drop(self, path: str) -> None:
        self._entries.pop(path, None)
        self._edits.pop(path, None)

    def disregard_edits(self, path: str) -> None:
        """What was just written to the file is the user's own change, and needs no review."""
        self._edits.pop(path, None)

    async def save(self) -> None:
        """Store what changed in the session."""
        if self._loaded is None:
            return
        while self._edits:
            from tenon.workspace.review import propose

            path = next(iter(self._edits))
            with suppress(TenonError):  # with no room for the texts, the edit stands but cannot be reviewed
                await propose(self.workspace, self._loaded[path], self._edits.pop(path))
        for entry in self._loaded.values():
            entry.seen = self.workspace.seen.get(self.workspace.root / entry.path)
        before, self._stored = self._stored, self._encoded()
        changed = [self._loaded[path] for path, data in self._stored.items() if data != before.get(path)]
        dropped = [path for path in before if path not in self._stored]
        if changed or dropped:
            self._save(msgspec.to_builtins(_Record(1, changed, dropped)))

    @property
    def _entries(self) -> dict[str, Entry]:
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
        self._edits.clear()
        self.workspace.seen.clear()

    def _note_edit(self, event: AfterEditEvent) -> None:
        old = event.old
        entry = self.add(event.path, "edit")
        if source := self._entries.pop(event.moved_from or "", None):
            self._entries[entry.path] = msgspec.structs.replace(source, path=entry.path)
            self._edits[entry.path] = self._edits.pop(source.path, [])
        edits = self._edits.setdefault(entry.path, [])
        if edits and edits[-1][1] == old:
            old, _ = edits.pop()
        edits.append((old, event.new))


def _replay(records: list[Any]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for data in records:
        with suppress(msgspec.ValidationError):  # a damaged record costs only its own changes
            record = msgspec.convert(data, _Record)
            entries |= {entry.path: entry for entry in record.files}
            for path in record.dropped:
                entries.pop(path, None)
    return entries
