"""Which files a conversation read and changed, from the details that tools and requests record."""

from collections.abc import Sequence
from typing import Any

import msgspec

from tenon.core.edits import FileEdit
from tenon.core.entries import CustomEntry, Entry, MessageEntry
from tenon.core.messages import CustomMessage, ToolResultMessage
from tenon.session.branch_context import is_attachment


def edits_of(entry: Entry) -> list[FileEdit]:
    """The edits of one tool call, or all those of a request."""
    if isinstance(entry, CustomEntry) and entry.custom_type == "tenon.request":
        return _field(entry.data, "edits", list[FileEdit]) or []
    if isinstance(entry, MessageEntry) and isinstance(entry.message, ToolResultMessage):
        return _field(entry.message.details, "edits", list[FileEdit]) or []
    return []


def attached_files(message: CustomMessage) -> list[str]:
    return [
        path for file in _field(message.details, "files", list) or () if (path := _field(file, "path", str))
    ]


def files_touched(entries: Sequence[Entry]) -> tuple[list[str], list[str]]:
    """The paths that were only read and those that were changed, each with the most recent last."""
    read: list[str] = []
    changed: list[str] = []
    for entry in entries:
        changed += (edit.path for edit in edits_of(entry))
        message = entry.message if isinstance(entry, MessageEntry) else None
        if isinstance(message, CustomMessage) and is_attachment(message):
            read += attached_files(message)
        elif isinstance(message, ToolResultMessage) and message.tool_name == "read":
            read += filter(None, [_field(message.details, "path", str)])
    was_changed = set(changed)
    return [path for path in _last_mentions(read) if path not in was_changed], _last_mentions(changed)


def _last_mentions(paths: list[str]) -> list[str]:
    return list(dict.fromkeys(reversed(paths)))[::-1]


def _field(details: Any, name: str, kind: Any) -> Any:
    """Extensions put what they like in details, so a field of another shape counts as absent."""
    if not isinstance(details, dict) or name not in details:
        return None
    try:
        return msgspec.convert(details[name], kind)
    except msgspec.ValidationError:
        return None
