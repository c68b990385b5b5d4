"""The entries that a session's tree is made of."""

from typing import Any

from msgspec import Struct

from tenon.core.messages import Message


class _Entry(Struct, tag_field="type", kw_only=True, omit_defaults=True):
    id: str = ""  # the session fills these three in
    parent_id: str | None = None
    timestamp: float = 0.0  # seconds since the epoch

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class MessageEntry(_Entry, tag="message"):
    """A message of the conversation."""

    message: Message


class CustomEntry(_Entry, tag="custom"):
    """State of Tenon or an extension. The model never sees it."""

    custom_type: str
    data: Any = None


class CompactionEntry(_Entry, tag="compaction"):
    """From here on, the model sees the summary in place of what came before the first kept entry."""

    summary: str
    first_kept_entry_id: str | None = None  # None: nothing is kept
    tokens_before: int = 0
    request_ids: list[str] = []  # earlier user messages that stay, because their turn was cut in two
    clip: int | None = None  # characters that are left of each kept tool result
    read_files: list[str] = []
    changed_files: list[str] = []
    details: Any = None
    notes: list[str] = []  # from extensions; they follow the summary word for word


class BranchSummaryEntry(_Entry, tag="branch_summary"):
    """What happened on a branch that the user left."""

    summary: str
    from_id: str | None = None


class UnknownEntry(_Entry, tag="unknown"):
    """Holds the place in the tree of a line that is damaged, or of a type from a later release."""

    record: dict[str, Any] | None = None  # None if the line is lost


Entry = MessageEntry | CustomEntry | CompactionEntry | BranchSummaryEntry | UnknownEntry


class TreeNode(Struct):
    """An entry, with those that follow it on each branch."""

    entry: Entry
    label: str | None = None
    children: "list[TreeNode]" = []  # oldest first


class SessionInfo(Struct, frozen=True):
    id: str
    path: str
    name: str | None
    title: str  # the start of the first request
    modified: float  # seconds since the epoch


class Moved(Struct, frozen=True):
    """A fork or a move in the tree went ahead."""

    editor_text: str = ""  # the message that was taken back, for the user to change and send again
