"""What the model sees of a branch, once compactions are applied."""

from collections.abc import Sequence

from msgspec.structs import replace

from tenon.core.entries import BranchSummaryEntry, CompactionEntry, Entry, MessageEntry
from tenon.core.messages import CustomMessage, Message, ToolResultMessage

SITUATION = "situation"  # the type of the message that tells the date, the branch and the like


def message_of(entry: Entry) -> Message | None:
    if isinstance(entry, MessageEntry):
        return entry.message
    if isinstance(entry, BranchSummaryEntry):
        lead = "The user came back to this point from another branch of the conversation. On that branch:"
        return CustomMessage("branch_summary", f"{lead}\n\n<summary>\n{entry.summary}\n</summary>")
    return None


def is_attachment(message: Message | None) -> bool:
    """Whether it holds files that Tenon attached, which are sent again if a compaction drops them."""
    return isinstance(message, CustomMessage) and message.custom_type in ("files", "folder instructions")


def comes_back(message: Message | None) -> bool:
    """Whether Tenon put it before a request, and would again if a compaction dropped it."""
    return is_attachment(message) or (isinstance(message, CustomMessage) and message.custom_type == SITUATION)


def messages_of(entries: Sequence[Entry]) -> list[Message]:
    return [message for entry in entries if (message := message_of(entry))]


def split_at_compaction(branch: Sequence[Entry]) -> tuple[CompactionEntry | None, list[Entry], list[Entry]]:
    """The latest compaction, the earlier entries that it kept, and those that came after it."""
    for end in reversed(range(len(branch))):
        compaction = branch[end]
        if isinstance(compaction, CompactionEntry):
            start = next((i for i in range(end) if branch[i].id == compaction.first_kept_entry_id), end)
            requests = [entry for entry in branch[:start] if entry.id in compaction.request_ids]
            return compaction, [*requests, *branch[start:end]], list(branch[end + 1 :])
    return None, [], list(branch)


def build_context(branch: Sequence[Entry]) -> tuple[list[Message], int]:
    """The messages, and how many at their start are the work of a compaction."""
    compaction, kept, later = split_at_compaction(branch)
    if compaction is None:
        return messages_of(later), 0
    compacted = [_summary(compaction), *(clip_output(each, compaction.clip) for each in messages_of(kept))]
    return compacted + messages_of(later), len(compacted)


def _summary(compaction: CompactionEntry) -> Message:
    parts = [
        "The earlier part of this conversation was replaced by a summary, to make room.",
        f"<summary>\n{compaction.summary}\n</summary>",
        *compaction.notes,
    ]
    for title, paths in (("changed", compaction.changed_files), ("read", compaction.read_files)):
        if paths:
            parts.append(f"Files {title} so far: {', '.join(paths)}")
    return CustomMessage("compaction", "\n\n".join(parts))


def clip_output(message: Message, limit: int | None) -> Message:
    if limit is None or not isinstance(message, ToolResultMessage | CustomMessage):
        return message
    if len(message.content) <= limit or is_attachment(message):
        return message
    # Its details go too: they would claim that the model has the whole of a file.
    return replace(message, content=clip(message.content, limit), details=None)


def clip(text: str, limit: int) -> str:
    """Keep both ends: output tends to start with what was asked and end with how it went."""
    if len(text) <= limit:
        return text
    head = text[: limit - limit // 3]
    tail = text[len(text) - limit // 3 :]
    return f"{head}\n[… {len(text) - limit:,} characters left out for lack of room …]\n{tail}"
