"""Events of the edit pipeline. A `path` is relative to the project's root, or absolute if outside it."""

from typing import Literal, TypedDict

from tenon.core.edits import EditAction
from tenon.events.base import Event, Gate, GateResult, Hook

AccessKind = Literal["network", "git", "read", "edit", "unsaved"]


class FileAccessResult(GateResult, total=False):
    approved: bool


class FileAccess(Gate, kw_only=True):
    """If the path policy gives a `needs_approval` reason, some handler must return `approved`."""

    result_type = FileAccessResult
    path: str
    resolved: str  # absolute, with every link followed
    needs_approval: str | None = None
    approved: bool = False


class BeforeReadEvent(FileAccess, kw_only=True):
    """A file is about to be read."""

    # "user": they attached it. "link": a link in the project leads to it, so its name may mislead.
    # "search": one of many, so skip it rather than ask.
    source: Literal["tool", "user", "link", "search"] = "tool"


class BeforeEditEvent(FileAccess, kw_only=True):
    """A file is about to be written, moved or deleted."""

    action: EditAction
    diff: str
    old: str | None  # None: the file is new
    new: str | None  # None: it is being deleted


class CommandAccessEvent(Gate):
    """A sandboxed command waits, having reached for something that needs approval. Return `approved`."""

    result_type = FileAccessResult
    kind: AccessKind  # "unsaved": it is about to change what undo cannot save
    target: str  # an absolute path; for the network HOST:PORT, or nothing when a name is looked up
    needs_approval: str  # why, for a file
    command: str = ""
    tool_call_id: str = ""
    quiet: bool = False  # decide by the rules alone, as for a search
    approved: bool = False


class AfterEditEvent(Event):
    """A file was written, moved or deleted."""

    from_children = True
    path: str
    action: EditAction
    diff: str
    moved_from: str | None = None
    old: str | None = None  # the text before, at `moved_from` if it moved. None: the file is new
    new: str | None = None  # None: it was deleted


class EditPreviewEvent(Event):
    """A code block closed and was mapped. Nothing is written until its reply ends."""

    path: str
    diff: str = ""
    refusal: str | None = None


class MapCodeResult(TypedDict, total=False):
    merged: str


class MapCodeEvent(Hook):
    """The mapper refused. The first handler to return `merged` supplies the file's new text."""

    result_type = MapCodeResult
    from_children = True
    path: str
    original: str
    edit: str
    refusal: str
    working_set: list[str] = []
    merged: str | None = None

    @property
    def settled(self) -> bool:
        return self.merged is not None
