"""The session's changes that await a verdict, whoever made them. What the user changed since is no part."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.edits import Texts
from tenon.core.errors import TenonError
from tenon.core.text import without_surrogates
from tenon.mapper.diff import Difference, ShownHunk, differences, hunks, split_lines, unified_diff
from tenon.workspace.document import Document
from tenon.workspace.file_system import version_of
from tenon.workspace.journal.committed import Commits
from tenon.workspace.journal.contents import document_of, texts_of
from tenon.workspace.journal.reach import is_inside_any
from tenon.workspace.journal.rebuildable import caches_among
from tenon.workspace.journal.records import Record, steps_of
from tenon.workspace.journal.states import (
    Change,
    Disk,
    State,
    is_about_folder,
    kind_of,
    new_state,
    same,
    same_content,
)
from tenon.workspace.journal.store import Store

_MOST_COMPARED = 2_500  # pairs of a deleted and a created file


class Unreviewed:
    """A path as it is, and as it would be without the changes in question."""

    def __init__(self, store: Store, path: str, base: State | None, current: State | None) -> None:
        self.path = path
        self.base = base
        self.current = current
        self.along: list[Change] = []  # what is decided with it: its folders, and its old name
        self.moved_from: str | None = None
        self.edit_with_move = ""  # its diff, which is decided along with the move
        self._store = store

    @cached_property
    def texts(self) -> Texts | None:
        """Without the changes and with them, or None if it is not text or was moved."""
        return texts_of(self._store, self.path, self.base, self.current)

    @cached_property
    def hunks(self) -> list[ShownHunk]:
        return hunks(self.texts[0] or "", self.texts[1] or "") if self.texts else []

    @property
    def numbers(self) -> range:
        """Of its hunks. A change that has none counts as one."""
        return range(1, max(len(self.hunks), 1) + 1)

    @property
    def diff(self) -> str:
        """A unified diff, after a sentence on whatever a diff cannot show."""
        name = without_surrogates(self.path)
        diff = unified_diff(*self.texts, name) if self.texts and self.hunks else ""
        base = self.base
        current = self.current
        if self.moved_from:
            return f"{without_surrogates(self.moved_from)} was moved to {name}.\n{self.edit_with_move}"
        if base and current and base.kind == current.kind and base.mode != current.mode:
            remark = f"{name} had its mode changed from {base.mode:o} to {current.mode:o}.\n"
            if diff or same_content(base, current):
                return remark + diff
        if diff:
            return diff
        what = _description(current or base, is_text=self.texts is not None)
        return f"{name}, {what}, was {'deleted' if not current else 'changed' if base else 'created'}.\n"


class Review(Struct):
    files: list[Unreviewed] = []
    taken_back: set[str] = set()  # paths of which no change is left, though the user gave no verdict
    committed: set[str] = set()


class _Trail(Struct):
    """What happened to a path since its last verdict."""

    changes: list[Change] = []
    since_ns: int = 2**63  # when the first of their requests began
    last_ns: int = 0


def review(
    store: Store,
    session_id: str | None,
    entry_ids: set[str],
    older: Mapping[str, list[Texts]],
    only: Collection[str] | None,
) -> Review:
    disk = Disk(store.root)
    result = Review()
    trails: dict[str, _Trail] = defaultdict(_Trail)
    for path, proposals in older.items():
        with suppress(OSError, TenonError):
            trails[path] = _Trail(_from_version_1(store, path, proposals, disk[path]), 0)
    _follow_log(store, session_id, entry_ids, trails, result)
    folders = {path: each.changes for path, each in trails.items() if all(map(is_about_folder, each.changes))}
    paths = [path for path in trails if path not in folders and (only is None or path in only)]
    caches = caches_among(store.root, paths)
    paths = sorted(path for path in paths if not is_inside_any(path, caches))
    if not paths:
        return result
    commits = Commits(store.root, min(trails[path].since_ns for path in paths))
    for path in paths:
        changes = _uncommitted(trails[path], commits, path)
        if not changes:
            result.committed.add(path)
            continue
        with suppress(OSError):
            base, is_gone = _base(store, changes, disk[path])
            if not same(base, disk[path]):
                result.files.append(Unreviewed(store, path, base, disk[path]))
                result.taken_back.discard(path)
            elif is_gone:
                result.taken_back.add(path)
    for file in result.files:
        file.along = _folder_changes(file.path, folders)
    result.files = _with_moves_paired(result.files)
    return result


def _follow_log(
    store: Store, session_id: str | None, entry_ids: set[str], trails: dict[str, _Trail], result: Review
) -> None:
    records = store.log.read()
    steps = steps_of(records)
    counted = {record.id for step in steps for record in step.records}
    undone = {record.id for step in steps if step.undone for record in step.records}
    regretted = {step.id for step in steps if step.is_rejection and not step.undone}
    rebuilt: set[str] = set()
    for record in records:
        request = record.request
        if not (request and request.started_ns and _is_ours(record, session_id, entry_ids)):
            continue
        if record.kind == "review":
            brought_back = {change.path for change in record.changes} if record.id in regretted else set()
            for rest in record.decided:
                if rest.path not in brought_back:
                    trails[rest.path].changes = [] if same(rest.before, rest.after) else [rest]
                    result.taken_back.discard(rest.path)
        elif record.id in undone:
            result.taken_back.update(change.path for change in record.changes)
        elif record.id in counted:
            rebuilt.update(record.rebuildable)
            folded = rebuilt | record.installations if record.by_command else set()
            for change in record.changes:
                if not (change.unsure or change.path in folded or is_inside_any(change.path, folded)):
                    trail = trails[change.path]
                    trail.since_ns = (
                        min(trail.since_ns, request.started_ns) if trail.changes else request.started_ns
                    )
                    trail.last_ns = request.started_ns
                    trail.changes.append(change)


def _is_ours(record: Record, session_id: str | None, entry_ids: set[str]) -> bool:
    assert record.request
    return record.request.session_id == session_id or record.request.entry_id in entry_ids


def _uncommitted(trail: _Trail, commits: Commits, path: str) -> list[Change]:
    if not commits.holds(path, trail.since_ns):
        return trail.changes
    if commits.is_clean(path) and commits.holds(path, trail.last_ns):
        return []
    version = commits.version(path)
    for index, change in reversed(list(enumerate(trail.changes))):
        if (change.after.content if change.after else None) == version:
            return trail.changes[index + 1 :]
        if (change.before.content if change.before else None) == version:
            return trail.changes[index:]
    return trail.changes


def _base(store: Store, changes: list[Change], current: State | None) -> tuple[State | None, bool]:
    """The path as it is now but for the changes, and whether they had all been taken back already."""
    proposal = changes[0]
    for change in changes[1:]:
        proposal = Change(change.path, _without(store, proposal, change.before)[0], change.after)
    return _without(store, proposal, current)


def _without(store: Store, proposal: Change, current: State | None) -> tuple[State | None, bool]:
    base = proposal.before
    proposed = proposal.after
    if same(current, proposed) or same(current, base):
        return base, same(current, base)
    if not (base and proposed and current and base.kind == proposed.kind == current.kind == "file"):
        return (base if same_content(current, proposed) else current), False
    mode = base.mode if current.mode == proposed.mode else current.mode
    if current.content in (base.content, proposed.content):
        return replace(base, mode=mode), current.content == base.content
    texts = texts_of(store, proposal.path, base, proposed)
    document = document_of(store, proposal.path, current)
    if texts and document:
        text, is_gone = _text_without(texts[0] or "", texts[1] or "", document.text)
        with suppress(TenonError):
            return replace(stored(store, proposal.path, document, text, current), mode=mode), is_gone
    return current, False


def stored(store: Store, path: str, document: Document, text: str, like: State) -> State:
    """The state of a file that has this text, in the document's encoding."""
    return replace(like, content=store.blobs.add(document.rewritten(text, path).data))


def _text_without(base: str, proposed: str, current: str) -> tuple[str, bool]:
    """Lines that were changed again since are the user's, and stay."""
    old = split_lines(base)
    new = split_lines(proposed)
    lines = split_lines(current)
    later = differences(new, lines)
    is_gone = True
    index = shift = 0
    splices = []
    for each in differences(new, old):
        while index < len(later) and _precedes(later[index], each):
            shift = later[index].new_end - later[index].old_end
            index += 1
        restored = old[each.new_start : each.new_end]
        if index == len(later) or _precedes(each, later[index]):
            splices.append((each.old_start + shift, each.old_end + shift, restored))
            is_gone = False
        elif lines[later[index].new_start : later[index].new_end] != restored:
            is_gone = False
    for start, end, restored in reversed(splices):
        ending = "\n" if restored and end < len(lines) and not restored[-1].endswith("\n") else ""
        lines[start:end] = [*restored, ending]
    return "".join(lines), is_gone


def _precedes(first: Difference, second: Difference) -> bool:
    return first.old_end <= second.old_start and first.old_start < second.old_end


def _folder_changes(path: str, folders: Mapping[str, list[Change]]) -> list[Change]:
    """Of the folders above a path, those that came or went."""
    found = []
    while path := path.rpartition("/")[0]:
        changes = folders.get(path)
        if changes and kind_of(changes[0].before) != kind_of(changes[-1].after):
            found.append(Change(path, changes[0].before, changes[-1].after))
    return found


def _with_moves_paired(files: list[Unreviewed]) -> list[Unreviewed]:
    """A file that vanished from one name and appeared, much the same, under another is one change."""
    deleted: dict[State, list[Unreviewed]] = defaultdict(list)
    for file in reversed(files):
        if file.base and not file.current and file.base.content != version_of([]):
            deleted[file.base].append(file)
    created = [file for file in files if file.current and not file.base]
    for file in created:
        if file.current and deleted.get(file.current):
            _pair(deleted[file.current].pop(), file)
    sources = [file for each in deleted.values() for file in each]
    _pair_by_likeness(sources, [file for file in created if not file.moved_from])
    paired = {file.moved_from for file in created}
    return [file for file in files if file.path not in paired]


def _pair_by_likeness(sources: list[Unreviewed], targets: list[Unreviewed]) -> None:
    """As git does, two files are one if more than half of their lines are the same."""
    if not 0 < len(sources) * len(targets) <= _MOST_COMPARED:
        return
    old = {file: file.texts[0] or "" for file in sources if file.texts}
    new = {file: file.texts[1] or "" for file in targets if file.texts}
    lines = {file: set(text.splitlines()) - {""} for file, text in (old | new).items()}

    def likeness(pair: tuple[Unreviewed, Unreviewed]) -> float:
        first, second = (lines[file] for file in pair)
        return len(first & second) / max(len(first), len(second), 1)

    for source, target in sorted(product(old, new), key=likeness, reverse=True):
        if source in old and target in new and likeness((source, target)) > 1 / 2:
            name = without_surrogates(target.path)
            target.edit_with_move = unified_diff(old.pop(source), new.pop(target), name)
            _pair(source, target)


def _pair(source: Unreviewed, target: Unreviewed) -> None:
    target.moved_from = source.path
    target.texts = None
    target.along += [Change(source.path, source.base, None), *source.along]


def _description(state: State | None, is_text: bool) -> str:
    if state and state.kind != "file":
        return f"a link to {without_surrogates(state.content)}" if state.kind == "link" else f"a {state.kind}"
    if state and state.content == version_of([]):
        return "an empty file"
    return "whose text reads the same" if is_text else "which cannot be shown as text"


def _from_version_1(store: Store, path: str, proposals: list[Texts], current: State | None) -> list[Change]:
    """Those sessions hold the keys of a file's text without and with the edits of each request."""
    document = document_of(store, path, current) or Document()
    key = version_of([document.text.encode("utf-8", "surrogatepass")]) if current else None
    states: list[State | None] = []
    for each in next((each for each in reversed(proposals) if each[1] == key), proposals[-1]):
        if each is None or each == key:
            states.append(current if each else None)
        elif (text := store.kept_text(each)) is not None:
            states.append(stored(store, path, document, text, current or new_state("file")))
        else:
            return []
    return [Change(path, states[0], states[1])]
