"""The record of a change to one file."""

from typing import Literal

from msgspec import Struct

EditAction = Literal["create", "update", "delete", "move"]
Verdict = Literal["accepted", "rejected"]
Texts = tuple[str | None, str | None]  # before and after; None is no file


class FileEdit(Struct, frozen=True, omit_defaults=True):
    """One change that was made to a file."""

    path: str  # from the project's root, with forward slashes; absolute if outside it
    action: EditAction
    diff: str  # unified
    moved_from: str | None = None
    by_command: bool = False  # then `diff` is empty for large, binary and secret files, and after 50 files
    unsaved: str | None = None  # why undo cannot bring it back, if so
