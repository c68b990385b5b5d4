"""The journal's log, and the undo steps that it adds up to."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct, field

from tenon.workspace.journal.request import Request, new_id
from tenon.workspace.journal.states import Change

T = TypeVar("T")


class Record(Struct, omit_defaults=True):
    kind: Literal["edit", "undo"]
    changes: list[Change]  # what it did to the disk
    id: str = field(default_factory=new_id)
    request: Request | None = None  # of an edit
    supersedes: list[str] = []  # earlier records of the request, whose changes this one repeats
    undone: list[str] = []  # steps
    redone: list[str] = []


class Step(Struct):
    """What one request changed."""

    id: str
    request: Request
    records: list[Record] = []
    undone: bool = False
    edited_at: int = 0  # positions in the log
    moved_at: int = 0  # last edited, undone or redone

    @property
    def entry_id(self) -> str | None:
        return self.request.entry_id

    @property
    def changes(self) -> list[Change]:
        return [change for record in self.records for change in record.changes]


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
        with open(self.path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(as_line(record))

    def read(self, offset: int = 0) -> list[Record]:
        if self.size <= offset:
            return []
        with self.path.open("rb") as file:
            file.seek(offset)
            return [record for line in file if (record := decode(line, Record))]


def as_line(record: Record) -> bytes:
    return b"\n" + encode(record)  # the newline leads, so that a torn record cannot spoil the next


def steps_of(records: Iterable[Record]) -> list[Step]:
    """The steps, least recently touched first."""
    steps: dict[str, Step] = {}
    latest: dict[str, Step] = {}  # by request: one that is undone while it runs goes on in a new step
    for position, record in enumerate(records):
        if request := record.request:
            step = latest.get(request.id)
            if step is None or step.undone:
                step = steps[record.id] = latest[request.id] = Step(record.id, request)
            if superseded := set(record.supersedes):
                step.records = [each for each in step.records if each.id not in superseded]
            step.records.append(record)
            step.edited_at = step.moved_at = position
        for step_id in (*record.undone, *record.redone):
            if step := steps.get(step_id):
                step.undone, step.moved_at = step_id in record.undone, position
    return sorted(steps.values(), key=lambda step: step.moved_at)
