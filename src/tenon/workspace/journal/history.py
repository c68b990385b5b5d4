"""Undo, redo and rewind."""

from collections.abc import Collection

from tenon.core.edits import FileEdit
from tenon.core.errors import TenonError
from tenon.core.text import without_surrogates
from tenon.mapper.diff import unified_diff
from tenon.workspace.document import BinaryFile, decode
from tenon.workspace.journal.planner import Conflict, joined, replayed
from tenon.workspace.journal.records import Record, Step, steps_of
from tenon.workspace.journal.states import Change, Disk, State, kind_of
from tenon.workspace.journal.store import Store

_VERBS = {"create": "Restored", "update": "Changed", "delete": "Removed"}
_MAX_DIFFS = 100  # a deleted tree comes back without waiting for a diff of each file
_MAX_DIFF_BYTES = 2_000_000


def steps(store: Store, session_id: str | None) -> list[Step]:
    """A session's steps, or with None the project's, leaving out those that came to nothing."""
    every = steps_of(store.log.read())
    return [step for step in every if session_id in (None, step.request.session_id) and joined(step.changes)]


def undo(store: Store, session_id: str | None, diffs: bool) -> list[FileEdit]:
    applied = [step for step in steps(store, session_id) if not step.undone]
    if not applied:
        raise TenonError("Nothing to undo.")
    return _travel(store, "undo", applied[-1:], [], diffs)


def redo(store: Store, session_id: str | None, diffs: bool) -> list[FileEdit]:
    known = steps(store, session_id)
    last_edit = max((step.edited_at for step in known if not step.undone), default=-1)
    undone = [step for step in known if step.undone and step.moved_at > last_edit]
    if not undone:
        raise TenonError("Nothing to redo.")
    return _travel(store, "redo", [], [max(undone, key=lambda step: (step.moved_at, -step.edited_at))], diffs)


def rewind(store: Store, session_id: str, left: Collection[str], entered: Collection[str]) -> list[FileEdit]:
    known = sorted(steps(store, session_id), key=lambda step: step.edited_at)
    back = [step for step in reversed(known) if step.entry_id in left and not step.undone]
    forth = [step for step in known if step.entry_id in entered and step.undone]
    return _travel(store, "rewind the files", back, forth) if back or forth else []


def summary(edits: list[FileEdit], limit: int | None = None) -> str:
    """What an undo or redo did, a file a line."""
    lines = [f"{_VERBS[edit.action]} {edit.path}" for edit in edits[:limit]]
    if len(lines) < len(edits):
        lines.append(f"and {len(edits) - len(lines):,} more files")
    return "\n".join(lines) or "The files were already that way."


def _travel(
    store: Store, verb: str, back: list[Step], forth: list[Step], diffs: bool = True
) -> list[FileEdit]:
    changes = [change.reversed() for step in back for change in reversed(step.changes)]
    changes += [change for step in forth for change in step.changes]
    try:
        plan = replayed(changes, Disk(store.root), store.blobs)
    except Conflict as conflict:
        raise Conflict(f"Cannot {verb}: {conflict} No file was changed.") from None
    store.apply(Record("undo", plan, undone=[step.id for step in back], redone=[step.id for step in forth]))
    files = [change for change in plan if {kind_of(change.before), kind_of(change.after)} & {"file", "link"}]
    files.sort(key=lambda change: change.path)
    return [
        _describe(store, change, diffs and number < _MAX_DIFFS) for number, change in enumerate(files or plan)
    ]


def _describe(store: Store, change: Change, with_diff: bool) -> FileEdit:
    path = without_surrogates(change.path)
    diff = ""
    if with_diff:
        diff = unified_diff(_text(store, change.before, path), _text(store, change.after, path), path)
    return FileEdit(path, "delete" if not change.after else "update" if change.before else "create", diff)


def _text(store: Store, state: State | None, name: str) -> str | None:
    if not state or state.kind != "file" or store.blobs.size(state.content) > _MAX_DIFF_BYTES:
        return None
    try:
        return decode(store.blobs.read(state.content), name).text
    except BinaryFile:
        return None
