"""Keeping the journal within its size, by forgetting the oldest steps."""

import os
import time

from tenon.core.paths import write_private
from tenon.workspace.journal.checkpoint import Checkpoint
from tenon.workspace.journal.ledger import Ledger
from tenon.workspace.journal.records import Step, as_line, decode, encode, steps_of
from tenon.workspace.journal.store import Store
from tenon.workspace.journal.tree import Scanner

_MAX_LOG_BYTES = 8_000_000  # each undo reads it all
_REFILL = 0.75  # pruning stops well under the limit, so that it is rare
_FRESH_SECONDS = 60


def keep_within(store: Store, scanner: Scanner, max_bytes: int) -> None:
    counter = store.folder / "size"
    size = (decode(counter.read_bytes(), int) if counter.exists() else 0) or 0
    size += store.blobs.added_bytes
    log_size = store.log.size
    # An open checkpoint names contents and a place in the log. Its request prunes when it ends.
    if (size + log_size > max_bytes or log_size > _MAX_LOG_BYTES) and not Checkpoint.any_open(store):
        in_use = Ledger.versions_in_use(store)
        # A running command's listener stores a copy first, and names it a moment later.
        fresh_after = time.time() - _FRESH_SECONDS if in_use is not None else float("inf")
        needed = scanner.last().versions() | (in_use or set())
        size = _prune(store, needed, int(max_bytes * _REFILL), fresh_after)
    write_private(counter, b"%d" % size)
    store.blobs.added_bytes = 0


def _prune(store: Store, needed: set[str], room: int, fresh_after: float) -> int:
    with os.scandir(store.blobs.folder) as listing:
        stored = {entry.name: entry.stat() for entry in listing}
    room -= sum(stored[version].st_size for version in needed & stored.keys())
    records = store.log.read()
    log_room = _MAX_LOG_BYTES * _REFILL
    kept: set[str] = set()
    steps = steps_of(records)
    for step in reversed(steps):
        versions = (_versions(step) - needed) & stored.keys()
        logged = sum(len(as_line(record)) for record in step.records) + len(encode(step.reversal))
        cost = logged + sum(stored[version].st_size for version in versions)
        if kept and (cost > room or logged > log_room):
            break
        room -= cost
        log_room -= logged
        needed |= versions
        kept |= {step.id, *(record.id for record in step.records)}
    lines: list[bytes] = []
    in_effect = {id(change) for step in steps for change in step.reversal}
    for record in records:
        if record.kind == "undo":  # a redo reverses only a step's last undo
            record.changes = [change for change in record.changes if id(change) in in_effect]
        is_later_review = record.kind == "review" and not record.changes and lines
        if is_later_review or kept.intersection([record.id, *record.undone, *record.redone]):
            lines.append(as_line(record))
    write_private(store.log.path, b"".join(lines))
    for version in sorted(stored.keys() - needed, key=lambda name: -stored[name].st_mtime_ns):
        room -= stored[version].st_size
        if (
            room < 0 and stored[version].st_ctime < fresh_after
        ):  # the newest of the rest stay: a review may still want them
            os.unlink(store.blobs.folder / version)
            del stored[version]
    return sum(found.st_size for found in stored.values())


def _versions(step: Step) -> set[str]:
    changes = step.changes + step.reversal
    return {state.content for change in changes for state in (change.before, change.after) if state}
