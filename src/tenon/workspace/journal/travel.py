"""Undo, redo and rewind. Each does what it can, and says what it left."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from tenon.core.errors import TenonError
from tenon.workspace.journal.access import listing
from tenon.workspace.journal.committed import what_git_keeps
from tenon.workspace.journal.planner import joined, replayed
from tenon.workspace.journal.reach import is_within
from tenon.workspace.journal.rebuildable import caches_among
from tenon.workspace.journal.records import Record, Step, steps_of
from tenon.workspace.journal.report import Direction, Report, file_edits
from tenon.workspace.journal.states import Change, Disk, is_about_folder, kind_of, same
from tenon.workspace.journal.store import Store

_REBUILDABLE = "it can be rebuilt and too much of it changed to save, so run its installer or build again"


def steps(store: Store, session_id: str | None) -> list[Step]:
    """A session's steps, or with None the project's, leaving out those that came to nothing."""
    every = steps_of(store.log.read())
    return [step for step in every if session_id in (None, step.request.session_id) and _counts(step)]


def undo(store: Store, session_id: str | None, force: bool) -> Report:
    known = steps(store, session_id)
    if force and known and known[-1].undone and known[-1].spared:
        return _travel(store, "undo", known[-1], known, force)
    applied = [step for step in known if not step.undone and not step.is_rejection]
    if not applied:
        raise TenonError("Nothing to undo.")
    return _travel(store, "undo", applied[-1], known, force)


def redo(store: Store, session_id: str | None, force: bool) -> Report:
    known = steps(store, session_id)
    if force and known and not known[-1].undone and known[-1].spared:
        return _travel(store, "redo", known[-1], known, force)
    last_edit = max((step.edited_at for step in known if not step.undone), default=-1)
    undone = [step for step in known if step.undone and step.moved_at > last_edit]
    if not undone:
        raise TenonError("Nothing to redo.")
    return _travel(
        store, "redo", max(undone, key=lambda step: (step.moved_at, -step.edited_at)), known, force
    )


def rewind(store: Store, session_id: str, left: Collection[str], entered: Collection[str]) -> list[Report]:
    known = sorted(steps(store, session_id), key=lambda step: step.edited_at)
    requests = [step for step in known if not step.is_rejection]
    back = [step for step in reversed(requests) if step.entry_id in left and not step.undone]
    forth = [step for step in requests if step.entry_id in entered and step.undone]
    reports = [_travel(store, "undo", step, known, force=False) for step in back]
    return reports + [_travel(store, "redo", step, known, force=False) for step in forth]


def _counts(step: Step) -> bool:
    return step.is_rejection or bool(step.unsaved or step.rebuildable or joined(step.changes))


def _travel(store: Store, direction: Direction, step: Step, known: list[Step], force: bool) -> Report:
    disk = Disk(store.root)
    lost: dict[str, str] = {}
    changes = _way_back(step, known, disk, lost) if direction == "undo" else _way_forward(step)
    if step.undone == (direction == "undo"):  # it only finishes what the last attempt spared
        spared = set(step.spared)
        changes = [each for each in changes if each.path in spared or _holds_any(each, spared)]
        lost = {}
    plan = replayed(changes, disk, store.blobs, force)
    spared_now = list(dict.fromkeys(plan.spared))
    record = Record("undo", plan.changes, spared=spared_now)
    (record.undone if direction == "undo" else record.redone).append(step.id)
    paths = [change.path for change in record.changes]
    caches = caches_among(store.root, paths)
    store.restore(record, plan.left)
    caches |= caches_among(store.root, paths)
    left = dict(sorted((plan.left | lost).items()))
    edits = file_edits(record.changes, folded=caches | step.folded)
    remark = what_git_keeps(store.root, paths, step.request.started_ns) if direction == "undo" else ""
    return Report(
        direction, step.request.label, step.is_rejection, edits, left, plan.merged, bool(spared_now), remark
    )


def _way_back(step: Step, known: list[Step], disk: Disk, lost: dict[str, str]) -> list[Change]:
    rejected = _wholly_rejected(step, known)
    changes = [change for change in _reversed(step.changes) if change.path not in rejected]
    for path, reason in step.unsaved.items():
        lost[path] = f"it was not saved, as {reason}"
    for folder in step.rebuildable:
        first = next((change for change in step.changes if change.path == folder), None)
        if first and first.before is None:
            changes = [change for change in changes if not is_within(change.path, folder)]
            changes += _removal(folder, disk)
        else:
            lost[folder] = _REBUILDABLE
    return changes


def _way_forward(step: Step) -> list[Change]:
    """The reverse of its undo, which also brings back what a forced one overwrote."""
    if step.reversal or step.request.started_ns:
        return _reversed(step.reversal)
    return step.changes  # version 1 did not always keep an undo's changes


def _removal(path: str, disk: Disk) -> Iterator[Change]:
    """Of a rebuildable folder that the request made, with all that is in it now."""
    with suppress(OSError):
        yield Change(path, disk[path], None)
        if kind_of(disk[path]) == "folder":
            for entry in listing(disk.root / path):
                yield from _removal(f"{path}/{entry.name}", disk)


def _reversed(changes: list[Change]) -> list[Change]:
    return [change.reversed() for change in reversed(changes)]


def _holds_any(change: Change, paths: set[str]) -> bool:
    is_folder = "folder" in (kind_of(change.before), kind_of(change.after))
    return is_folder and any(is_within(path, change.path) for path in paths)


def _wholly_rejected(step: Step, known: list[Step]) -> set[str]:
    """The paths that a rejection has taken back to how they were before this step, or earlier still."""
    rejections = [
        each for each in known if each.is_rejection and each.undone and each.moved_at > step.edited_at
    ]
    results = {change.path: change.after for each in rejections for change in each.reversal}
    earlier = [each for each in known if results and each.edited_at <= step.edited_at]
    firsts: dict[tuple[str, str], Change] = {}  # of each path in each of those steps
    for each in earlier:
        firsts |= {(each.id, change.path): change for change in reversed(each.changes)}
    changes = (change for change in firsts.values() if change.path in results and not is_about_folder(change))
    return {change.path for change in changes if same(change.before, results[change.path])}
