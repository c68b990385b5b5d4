"""What an undo or a redo did, in words."""

from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct

from tenon.core.edits import EditAction, FileEdit
from tenon.core.text import without_surrogates
from tenon.workspace.journal.states import Change, kind_of

Direction = Literal["undo", "redo"]

_VERBS = {"create": "Restored", "update": "Changed", "delete": "Removed"}
_MAX_LABEL = 60


class Report(Struct):
    direction: Direction
    label: str  # the start of the request
    of_rejection: bool
    edits: list[FileEdit]  # without diffs
    left: dict[str, str]  # the paths that stay as they are, and why
    merged: set[str]  # those that keep a later change
    can_force: bool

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
        return _shortened(done, limit) + _shortened(left, limit) or ["The files were already that way."]

    def text(self, prefix: str, limit: int | None = None) -> str:
        """`prefix` is how the user calls a command here: "/" or "tenon "."""
        lines = [self.heading, *self.lines(limit)]
        if self.can_force:
            opposite = "redo" if self.direction == "undo" else "undo"
            regret = f", and {prefix}{opposite} brings them back" if self.direction == "undo" else ""
            lines.append(f"{prefix}{self.direction} --force overwrites the later changes{regret}.")
        return "\n".join(lines)


def file_edits(changes: Iterable[Change], folded: Collection[str] = ()) -> list[FileEdit]:
    """The files among the changes, or else the folders. A `folded` folder stands for all that is in it."""
    inside = tuple(f"{folder}/" for folder in folded)
    shown = sorted((each for each in changes if not each.path.startswith(inside)), key=lambda each: each.path)
    files = [each for each in shown if each.path in folded or not is_about_folder(each)]
    return [FileEdit(without_surrogates(each.path), action_of(each), "") for each in files or shown]


def is_about_folder(change: Change) -> bool:
    return {kind_of(change.before), kind_of(change.after)} <= {"folder", None}


def action_of(change: Change) -> EditAction:
    return "delete" if not change.after else "update" if change.before else "create"


def _shortened(lines: list[str], limit: int | None) -> list[str]:
    if limit is None or len(lines) <= limit + 1:
        return lines
    return [*lines[:limit], f"and {len(lines) - limit:,} more files"]
