"""Giving verdicts on unreviewed changes, and taking back the rejected ones."""

from collections.abc import Mapping, Sequence

from tenon.core.edits import Verdict
from tenon.core.errors import TenonError
from tenon.mapper.diff import revert_hunks
from tenon.workspace.journal.contents import document_of
from tenon.workspace.journal.planner import fitted
from tenon.workspace.journal.records import Record
from tenon.workspace.journal.request import RequestTag
from tenon.workspace.journal.states import Change, Disk, State, is_about_folder, same, same_content
from tenon.workspace.journal.store import Store
from tenon.workspace.journal.unreviewed import Unreviewed, stored

# A verdict on a whole file, or on some of its hunks by their numbers.
Decision = tuple[Unreviewed, Verdict | Mapping[int, Verdict]]


def decide(store: Store, request: RequestTag, decisions: Sequence[Decision]) -> dict[str, str]:
    """Returns the files that could not be taken back, and why."""
    disk = Disk(store.root)
    record = Record("review", [], request=request)
    changes: dict[str, Change] = {}
    for file, verdicts in decisions:
        if not verdicts:
            continue
        base, result = _decided(store, file, verdicts)
        record.decided.append(Change(file.path, base, result))
        is_rejected = not same(result, file.current)
        if is_rejected and not same(disk[file.path], file.current):
            raise TenonError(f"{file.path} changed during the review. No file was changed.")
        if is_rejected:
            changes[file.path] = Change(file.path, file.current, result)
        for other in file.along:
            if not is_about_folder(other):
                record.decided.append(Change(other.path, None, None))
            if is_rejected and same_content(disk[other.path], other.after):
                changes[other.path] = Change(other.path, disk[other.path], other.before)
    left: dict[str, str] = {}
    if record.decided:
        record.changes = fitted(list(changes.values()), disk, left)
        store.restore(record, left)
    return {path: why for path, why in left.items() if path in changes and not is_about_folder(changes[path])}


def _decided(
    store: Store, file: Unreviewed, verdicts: Verdict | Mapping[int, Verdict]
) -> tuple[State | None, State | None]:
    """The file without the changes that stay undecided, and with them."""
    given = {verdicts} if isinstance(verdicts, str) else {verdicts.get(number) for number in file.numbers}
    if given == {"accepted"}:
        return file.current, file.current
    if given == {"rejected"}:
        return file.base, file.base
    document = document_of(store, file.path, file.current)
    if not (document and file.current and file.texts and not isinstance(verdicts, str)):
        raise TenonError(f"{file.path} changed during the review. No file was changed.")
    numbered = list(enumerate(file.hunks, 1))
    not_accepted = [hunk for number, hunk in numbered if verdicts.get(number) != "accepted"]
    rejected = [hunk for number, hunk in numbered if verdicts.get(number) == "rejected"]
    old = file.texts[0] or ""
    base = stored(store, file.path, document, revert_hunks(old, document.text, not_accepted), file.current)
    result = stored(store, file.path, document, revert_hunks(old, document.text, rejected), file.current)
    return base, result
