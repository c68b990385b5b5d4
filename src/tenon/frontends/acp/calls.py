"""Tool calls and file changes, as the client's tool calls."""

import os
from pathlib import Path
from typing import Any

from acp import schema
from msgspec import Struct

from tenon.core.diff_text import diff_lines
from tenon.core.edits import FileEdit
from tenon.core.messages import ToolResultMessage
from tenon.core.paths import project_root
from tenon.core.text import counted
from tenon.events.files import AfterEditEvent, BeforeEditEvent
from tenon.events.requests import ToolExecutionStartEvent, ToolExecutionUpdateEvent
from tenon.frontends.acp.content_blocks import fenced, image_block, text_content
from tenon.frontends.acp.peer import Peer

_KINDS: dict[str, schema.ToolKind] = {
    **dict.fromkeys(("read", "ls"), "read"),
    **dict.fromkeys(("edit", "write", "apply_patch"), "edit"),
    **dict.fromkeys(("grep", "find", "mcp_search"), "search"),
    **dict.fromkeys(("bash", "job"), "execute"),
    **dict.fromkeys(("delegate", "todo"), "think"),
    "fetch": "fetch",
}
_MOST_LISTED = 50


class _ShownCall(Struct):
    id: str
    title: str
    diffs: list[schema.FileEditToolCallContent] = []
    locations: list[schema.ToolCallLocation] = []


class Calls:
    def __init__(self, peer: Peer, cwd: Path) -> None:
        self._peer = peer
        self._cwd = cwd
        self._open: dict[str, _ShownCall] = {}  # by the model's id
        self._used_ids: set[str] = set()
        self._proposed: dict[str, BeforeEditEvent] = {}

    def start(self, event: ToolExecutionStartEvent) -> None:
        kind = _KINDS.get(event.tool_name, "other")
        path = event.input.get("path")
        # Some servers number their calls afresh in each reply.
        call_id = new_id() if event.tool_call_id in self._used_ids else event.tool_call_id
        self._used_ids.add(call_id)
        subject = path if kind in ("read", "edit") else event.input.get("command")
        title = f"{event.tool_name} {subject}" if isinstance(subject, str) else event.summary
        call = self._open[event.tool_call_id] = _ShownCall(call_id, title)
        if kind != "other" and isinstance(path, str):
            line = event.input.get("offset")
            place = os.path.normpath(self._cwd / os.path.expanduser(path.replace("\0", "")))
            call.locations = [_location(place, line if isinstance(line, int) and 0 < line < 2**31 else None)]
        self._peer.update(
            schema.ToolCallStart(
                tool_call_id=call.id,
                title=call.title,
                kind=kind,
                status="in_progress",
                locations=call.locations,
                raw_input=event.input,
            )
        )

    def progress(self, event: ToolExecutionUpdateEvent) -> None:
        if call := self._open.get(event.tool_call_id):
            content: list[Any] = [text_content(fenced(event.text))]
            self._peer.update(schema.ToolCallProgress(tool_call_id=call.id, content=content))

    def end(self, result: ToolResultMessage) -> None:
        if not (call := self._open.pop(result.tool_call_id, None)):
            return
        content: list[Any] = [
            *call.diffs,
            text_content(fenced(result.content)),
            *(schema.ContentToolCallContent(content=image_block(image)) for image in result.images),
        ]
        self._peer.update(
            schema.ToolCallProgress(
                tool_call_id=call.id,
                title=call.title,  # a permission request may have replaced it
                status="failed" if result.is_error else "completed",
                content=content,
                locations=call.locations,
            )
        )

    def propose_edit(self, event: BeforeEditEvent) -> None:
        self._proposed[event.path] = event

    def show_edit(self, event: AfterEditEvent) -> None:
        """Under the call that made it. A code block's or a command's edit becomes a call of its own."""
        path = str(project_root(self._cwd) / event.path)
        location = _location(path, next((line.new for line in diff_lines(event.diff) if line.is_change), 1))
        if call := self.running(None):
            call.diffs.append(_diff(path, event))
            call.locations = [*(each for each in call.locations if each.path != location.path), location]
            return
        kinds: dict[str, schema.ToolKind] = {"delete": "delete", "move": "move"}
        self._peer.update(
            schema.ToolCallStart(
                tool_call_id=new_id(),
                title=f"{event.action} {event.path}",
                kind=kinds.get(event.action, "edit"),
                status="completed",
                content=[_diff(path, event)],
                locations=[location],
            )
        )

    def show_changes_by_commands(self, edits: list[FileEdit]) -> None:
        """They are known only when the request ends, and only as unified diffs."""
        if not (made := [edit for edit in edits if edit.by_command]):
            return
        root = project_root(self._cwd)
        listed = made[:_MOST_LISTED]
        text = "\n".join(edit.diff.rstrip("\n") or f"{edit.action} {edit.path}" for edit in listed)
        self._peer.update(
            schema.ToolCallStart(
                tool_call_id=new_id(),
                title=f"Commands changed {counted(len(made), 'file')}",
                kind="edit",
                status="completed",
                content=[text_content(fenced(text, "diff"))],
                locations=[_location(str(root / edit.path), None) for edit in listed],
            )
        )

    def running(self, model_id: str | None) -> _ShownCall | None:
        """The call with that id or, if none is named, the only one in progress."""
        if model_id is None and len(self._open) == 1:
            return next(iter(self._open.values()))
        return self._open.get(model_id or "")

    def proposed_diff(self, unified: str) -> schema.FileEditToolCallContent | None:
        return next(
            (_diff(edit.resolved, edit) for edit in self._proposed.values() if edit.diff == unified), None
        )

    def forget_proposals(self) -> None:
        self._proposed.clear()


def new_id() -> str:
    return f"tenon-{os.urandom(6).hex()}"


def _location(path: str, line: int | None) -> schema.ToolCallLocation:
    return schema.ToolCallLocation(path=path, line=line)


def _diff(path: str, edit: BeforeEditEvent | AfterEditEvent) -> schema.FileEditToolCallContent:
    return schema.FileEditToolCallContent(path=path, old_text=edit.old, new_text=edit.new or "")
