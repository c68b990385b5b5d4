"""The journal's log, and the undo steps that it adds up to."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from tenon.core.paths import private_opener
from tenon.workspace.journal.rebuildable import installations_among
from tenon.workspace.journal.request import RequestTag, new_id
from tenon.workspace.journal.states import Change

T = TypeVar("T")


class Record(Struct, omit_defaults=True):
    kind: Literal["edit", "undo", "review"]
    changes: list[Change]  # what it did to the disk
    id: str = field(default_factory=new_id)
    request: RequestTag | None = None  # of an edit or a review
    by_command: bool = False
    by_job: bool = False  # made by something that was still running when its request had ended
    unsaved: dict[str, str] = {}  # paths that changed with no copy kept, and why
    rebuildable: list[str] = []  # folders in which too much changed to follow file by file
    supersedes: list[str] = []  # earlier records of the request, whose changes this one repeats
    decided: list[Change] = []  # by a review: for each path, the change that is left undecided, if any
    undone: list[str] = []  # steps
    redone: list[str] = []
    spared: list[str] = []  # paths that an undo or redo left alone, because they had changed since

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.unsaved or self.rebuildable)

    @property
    def installations(self) -> set[str]:
        """The folders into which its command installed packages."""
        if not self.by_command:
            return set()
        return installations_among([*(change.path for change in self.changes), *self.rebuildable])


class Step(Struct):
    """What one request changed."""

    id: str
    request: RequestTag
    records: list[Record] = []
    undone: bool = False
    is_rejection: bool = False  # it starts out undone, so that a redo brings back what was rejected
    reversal: list[Change] = []  # what its last undo did
    spared: list[str] = []  # by its last undo or redo
    edited_at: int = -1  # positions in the log
    moved_at: int = 0  # last edited, undone or redone

    @property
    def entry_id(self) -> str | None:
        return self.request.entry_id

    @property
    def changes(self) -> list[Change]:
        return [change for record in self.records for change in record.changes]

    @property
    def unsaved(self) -> dict[str, str]:
        return {path: reason for record in self.records for path, reason in record.unsaved.items()}

    @property
    def rebuildable(self) -> set[str]:
        return {folder for record in self.records for folder in record.rebuildable}

    @property
    def folded(self) -> set[str]:
        """The folders that are named in place of the files that commands changed in them."""
        return self.rebuildable.union(*(record.installations for record in self.records))


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        import json  # slower, but it can hold file names that are not valid Unicode

        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def decode(data: bytes, kind: type[T]) -> T | None:
    """None if the data is damaged."""
    with suppress(ValueError, msgspec.DecodeError):
        return msgspec.json.decode(data, type=kind)
    import json  # see `encode`

    try:
        return msgspec.convert(json.loads(data), kind)
    except (ValueError, msgspec.ValidationError):
        return None


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def append(self, record: Record) -> None:
        with open(self.path, "ab", opener=private_opener) as file:
            file.write(as_line(record))

    def read(self, offset: int = 0, mentioning: str = "") -> list[Record]:
        if self.size <= offset:
            return []
        with self.path.open("rb") as file:
            file.seek(offset)
            word = mentioning.encode()
            return [record for line in file if word in line and (record := decode(line, Record))]


def as_line(record: Struct) -> bytes:
    return b"\n" + encode(record)  # the newline leads, so that a torn record cannot spoil the next


def steps_of(records: Iterable[Record]) -> list[Step]:
    """The steps, least recently touched first."""
    steps: dict[str, Step] = {}
    latest: dict[str, Step] = {}  # by request: one that is undone while it runs goes on in a new step
    for position, record in enumerate(records):
        request = record.request
        if request and record.kind == "review" and record.changes:
            steps[record.id] = Step(record.id, request, [], True, True, record.changes, moved_at=position)
        elif request and record.kind == "edit":
            step = latest.get(request.id)
            if step and step.undone and record.by_job:
                step = _step_for_job(steps, record.id, request)
            elif step is None or step.undone:
                step = Step(record.id, request, moved_at=position)
                steps[record.id] = latest[request.id] = step
            if superseded := set(record.supersedes):
                step.records = [each for each in step.records if each.id not in superseded]
            step.records.append(record)
            if not record.by_job:
                step.edited_at = step.moved_at = position
        for step_id in (*record.undone, *record.redone):
            if step_id in steps:
                _move(steps[step_id], record, position)
    return sorted(steps.values(), key=lambda step: step.moved_at)


def _step_for_job(steps: dict[str, Step], record_id: str, request: RequestTag) -> Step:
    """A server that goes on logging after its request was undone must not hide the other steps."""
    own = [step for step in steps.values() if step.request.session_id == request.session_id and step.records]
    applied = [step for step in own if not step.undone]
    if applied:
        return max(applied, key=lambda step: step.moved_at)
    steps[record_id] = Step(record_id, replace(request, label=f"Job of: {request.label}"), moved_at=-1)
    return steps[record_id]


def _move(step: Step, record: Record, position: int) -> None:
    if step.id in record.undone:
        earlier = step.reversal if step.undone else []  # a forced undo finishes the one before it
        is_alone = len(record.undone) + len(record.redone) == 1  # version 1 logged a rewind as one record
        step.reversal = earlier + record.changes if is_alone else []
    step.undone = step.id in record.undone
    step.spared = record.spared
    step.moved_at = position
