"""Keeping the journal within its size, by forgetting the oldest steps."""

import os

from tenon.core.paths import write_private
from tenon.workspace.journal.checkpoint import Checkpoint
from tenon.workspace.journal.records import Step, as_line, decode, steps_of
from tenon.workspace.journal.store import Store
from tenon.workspace.journal.tree import Scanner

_MAX_LOG_BYTES = 8_000_000  # each undo reads it all
_REFILL = 0.75  # pruning stops well under the limit, so that it is rare


def keep_within(store: Store, scanner: Scanner, max_bytes: int) -> None:
    counter = store.folder / "size"
    size = (decode(counter.read_bytes(), int) if counter.exists() else 0) or 0
    size += store.blobs.added_bytes
    log_size = store.log.size
    # An open checkpoint names contents and a place in the log. Its request prunes when it ends.
    if (size + log_size > max_bytes or log_size > _MAX_LOG_BYTES) and not Checkpoint.any_open(store):
        size = _prune(store, scanner.last().versions(), int(max_bytes * _REFILL))
    write_private(counter, b"%d" % size)
    store.blobs.added_bytes = 0


def _prune(store: Store, needed: set[str], room: int) -> int:
    with os.scandir(store.blobs.folder) as listing:
        stored = {entry.name: entry.stat() for entry in listing}
    room -= sum(stored[version].st_size for version in needed & stored.keys())
    records, log_room = store.log.read(), _MAX_LOG_BYTES * _REFILL
    kept: set[str] = set()
    for step in reversed(steps_of(records)):
        versions = (_versions(step) - needed) & stored.keys()
        logged = sum(len(as_line(record)) for record in step.records)
        cost = logged + sum(stored[version].st_size for version in versions)
        if kept and (cost > room or logged > log_room):
            break
        room, log_room = room - cost, log_room - logged
        needed |= versions
        kept |= {step.id, *(record.id for record in step.records)}
    lines = []
    for record in records:
        if record.kind == "undo":
            record.changes = []  # only open checkpoints read them
        if kept.intersection([record.id, *record.undone, *record.redone]):
            lines.append(as_line(record))
    write_private(store.log.path, b"".join(lines))
    for version in sorted(stored.keys() - needed, key=lambda name: -stored[name].st_mtime_ns):
        room -= stored[version].st_size
        if room < 0:  # the newest of the rest stay: a review may still want them
            os.unlink(store.blobs.folder / version)
            del stored[version]
    return sum(found.st_size for found in stored.values())


def _versions(step: Step) -> set[str]:
    return {state.content for change in step.changes for state in (change.before, change.after) if state}
