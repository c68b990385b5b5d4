"""What a request, an undo or a redo did to the files, for people to read."""

from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.edits import EditAction, FileEdit
from tenon.core.secrets import Secrets
from tenon.core.text import shortened_list, without_surrogates
from tenon.workspace.journal.contents import diff_of
from tenon.workspace.journal.reach import is_inside_any, is_within
from tenon.workspace.journal.rebuildable import caches_among
from tenon.workspace.journal.records import steps_of
from tenon.workspace.journal.request import RequestTag
from tenon.workspace.journal.states import Change, is_about_folder, same
from tenon.workspace.journal.store import Store

Direction = Literal["undo", "redo"]

_VERBS = {"create": "Restored", "update": "Changed", "delete": "Removed"}
_MAX_LABEL = 60
_MAX_DIFFS = 50  # a request does not wait for the diff of each file of a generated tree
_MAX_DIFF_BYTES = 100_000


class Report(Struct):
    direction: Direction
    label: str  # the start of the request
    of_rejection: bool
    edits: list[FileEdit]  # without diffs
    left: dict[str, str]  # the paths that stay as they are, and why
    merged: set[str]  # those that keep a later change
    can_force: bool
    remark: str = ""  # on what git still holds

    @property
    def heading(self) -> str:
        if self.of_rejection:
            return "Brought back the changes that were rejected."
        words = " ".join(without_surrogates(self.label).split())
        if len(words) > _MAX_LABEL:
            words = words[: _MAX_LABEL - 1].rstrip() + "…"
        verb = "Undid" if self.direction == "undo" else "Redid"
        return f'{verb} "{words}".' if words else f"{verb} a change that was made outside any request."

    def lines(self, limit: int | None = None) -> list[str]:
        """A file a line."""
        done = [
            f"{_VERBS[edit.action]} {edit.path}" + (", keeping its later change" * (edit.path in self.merged))
            for edit in self.edits
        ]
        left = [f"Left {without_surrogates(path)}: {reason}" for path, reason in self.left.items()]
        lines = shortened_list(done, limit) + shortened_list(left, limit)
        return (lines or ["The files were already that way."]) + [self.remark] * bool(self.remark)

    def text(self, prefix: str, limit: int | None = None) -> str:
        """`prefix` is how the user calls a command here: "/" or "tenon "."""
        lines = [self.heading, *self.lines(limit)]
        if self.can_force:
            opposite = "redo" if self.direction == "undo" else "undo"
            regret = f", and {prefix}{opposite} brings them back" if self.direction == "undo" else ""
            lines.append(f"{prefix}{self.direction} --force overwrites the later changes{regret}.")
        return "\n".join(lines)


def file_edits(changes: Iterable[Change], folded: Collection[str]) -> list[FileEdit]:
    """The files among the changes, or else the folders. A `folded` folder stands for all that is in it."""
    folded = {folder for folder in folded if not is_inside_any(folder, folded)}
    shown = {}
    touched: set[str] = set()
    for change in changes:
        if is_inside_any(change.path, folded):
            touched.update(folder for folder in folded if is_within(change.path, folder))
        else:
            shown[change.path] = change
    actions = {
        path: _action(each) for path, each in shown.items() if path in folded or not is_about_folder(each)
    }
    for folder in touched - actions.keys():
        actions[folder] = "update"
    actions = actions or {path: _action(change) for path, change in shown.items()}
    return [FileEdit(without_surrogates(path), actions[path], "") for path in sorted(actions)]


def request_edits(store: Store, request: RequestTag, known: Collection[str]) -> list[FileEdit]:
    """What a request that has just ended did to files, leaving out caches and the `known` paths."""
    steps = steps_of(store.log.read(mentioning=request.id))
    if not steps:
        return []
    step = steps[0]
    net: dict[str, Change] = {}
    for change in step.changes:
        if not change.unsure and change.path not in known:
            net[change.path] = replace(net.get(change.path, change), after=change.after)
    folded = step.folded
    caches = caches_among(store.root, [*net, *(f"{folder}/" for folder in folded)])
    hidden = caches | folded
    secrets = Secrets(store.root)
    edits: list[FileEdit] = []
    for path, change in sorted(net.items()):
        if same(change.before, change.after) or is_about_folder(change) or is_inside_any(path, hidden):
            continue
        if path in folded:  # a file of an environment, which is named below
            continue
        is_shown = len(edits) < _MAX_DIFFS and not secrets.holds(store.root / path)
        diff = diff_of(store, path, change.before, change.after, _MAX_DIFF_BYTES) if is_shown else ""
        edits.append(
            FileEdit(without_surrogates(path), _action(change), without_surrogates(diff), by_command=True)
        )
    named = step.unsaved.keys() | {folder for folder in folded if not is_inside_any(folder, hidden)}
    for path in sorted(named - caches):
        action = _action(net[path]) if path in net else "update"
        reason = step.unsaved.get(path)
        edits.append(FileEdit(without_surrogates(path), action, "", by_command=True, unsaved=reason))
    return edits


def _action(change: Change) -> EditAction:
    return "delete" if not change.after else "update" if change.before else "create"
