"""What an export shows, whatever its format."""

import time
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from tenon.core.edits import FileEdit
from tenon.core.entries import BranchSummaryEntry, CompactionEntry, Entry, MessageEntry
from tenon.core.messages import (
    AssistantMessage,
    CustomMessage,
    Image,
    Message,
    Text,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from tenon.core.text import harmless
from tenon.session.branch_context import is_attachment
from tenon.session.session import Session
from tenon.session.touched_files import attached_files, edits_of

MARK = "<!-- Exported by Tenon -->"
_CUT_SHORT = {"aborted": "Interrupted", "length": "Cut off at the output limit", "error": "Failed"}
_CHANGES = {"create": "Created", "update": "Changed", "delete": "Deleted", "move": "Moved"}


class Block(Struct):
    kind: Literal["user", "assistant", "aside", "failure", "diff", "note"]
    title: str
    texts: list[str] = []
    images: list[Image] = []

    def __post_init__(self) -> None:
        self.title = _line(self.title)
        self.texts = [harmless(text).strip("\n") for text in self.texts if text.strip()]


class Transcript(Struct):
    title: str
    facts: str
    blocks: list[Block]


def transcribe(session: Session) -> Transcript:
    """The whole of the current branch: what a compaction replaced for the model is still shown."""
    branch = session.branch()
    usage = session.usage()
    replies = [e.message for e in branch if isinstance(e, MessageEntry)]
    models = dict.fromkeys(reply.model for reply in replies if isinstance(reply, AssistantMessage))
    facts = [
        f"Session {session.id}",
        time.strftime("%Y-%m-%d %H:%M", time.localtime(session.header.timestamp)),
        *models,
        f"{usage.total:,} tokens" if usage.total else "",
        f"${usage.cost:.2f}" if usage.cost else "",
    ]
    title = session.name or session.header.title or "Tenon session"
    return Transcript(_line(title), _line(" · ".join(filter(None, facts))), list(_blocks(branch, session)))


def describe_call(call: ToolCall) -> str:
    subject = next((value for value in call.arguments.values() if isinstance(value, str)), "")
    return f"{call.name} {' '.join(subject[:100].split())}".rstrip()


def _blocks(branch: Sequence[Entry], session: Session) -> Iterator[Block]:
    waiting: list[ToolCall] = []  # each call is shown with its result
    shown: set[FileEdit] = set()  # a request's record repeats the edits of its tool calls
    for entry in branch:
        message = entry.message if isinstance(entry, MessageEntry) else None
        if isinstance(message, UserMessage | AssistantMessage):
            yield from (_tool(call, None) for call in waiting)
            waiting = message.tool_calls if isinstance(message, AssistantMessage) else []
        if entry.id in session.labels:
            yield Block("note", f"Label: {session.labels[entry.id]}")
        if isinstance(message, ToolResultMessage):
            yield _tool(_claim(waiting, message), message)
        elif message:
            yield from _said(message)
        elif isinstance(entry, CompactionEntry):
            yield Block("aside", f"Compacted at {entry.tokens_before:,} tokens", [entry.summary])
        elif isinstance(entry, BranchSummaryEntry):
            yield Block("aside", "Summary of a branch that was left", [entry.summary])
        edits = edits_of(entry)
        yield from (_diff(edit) for edit in edits if message or edit not in shown)
        if message:
            shown.update(edits)
        elif edits:
            shown.clear()
    yield from (_tool(call, None) for call in waiting)


def _claim(waiting: list[ToolCall], result: ToolResultMessage) -> ToolCall:
    for index, call in enumerate(waiting):
        if call.id == result.tool_call_id:
            return waiting.pop(index)
    return ToolCall(result.tool_call_id, result.tool_name)


def _said(message: Message) -> Iterator[Block]:
    if isinstance(message, UserMessage):
        yield Block("user", "User", [message.content], message.images)
    elif isinstance(message, AssistantMessage):
        thoughts = [part.text for part in message.content if not isinstance(part, Text | ToolCall)]
        if any(thoughts):
            yield Block("aside", "Thinking", thoughts)
        if message.text.strip():
            yield Block("assistant", "Assistant", [message.text])
        if ending := _CUT_SHORT.get(message.stop_reason):
            yield Block("note", f"{ending}: {message.error}" if message.error else ending)
    elif isinstance(message, CustomMessage) and is_attachment(message):
        yield Block("note", f"Attached {', '.join(attached_files(message)) or 'files'}")
    elif isinstance(message, CustomMessage):
        yield Block("aside", message.custom_type, [message.content], message.images)


def _tool(call: ToolCall, result: ToolResultMessage | None) -> Block:
    arguments = call.malformed or "\n".join(
        f"{name}: {value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
        for name, value in call.arguments.items()
    )
    if result is None:
        return Block("failure", f"{describe_call(call)} (no result)", [arguments])
    title = describe_call(call) + " (failed)" * result.is_error
    return Block("failure" if result.is_error else "aside", title, [arguments, result.content], result.images)


def _diff(edit: FileEdit) -> Block:
    source = f"{edit.moved_from} to " if edit.moved_from else ""
    return Block("diff", f"{_CHANGES[edit.action]} {source}{edit.path}", [edit.diff])


def _line(text: str) -> str:
    return harmless(" ".join(text.split()))
