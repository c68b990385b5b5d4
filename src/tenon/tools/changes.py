"""Telling the model what an editing tool changed."""

import msgspec

from tenon.core.edits import FileEdit
from tenon.tools.tool import ToolResult
from tenon.workspace.workspace import Workspace

_VERBS = {"create": "Created", "update": "Edited", "delete": "Deleted", "move": "Moved"}
_DIFF_LINES = 60
_LINE_CHARACTERS = 200


def report(
    workspace: Workspace, edits: list[FileEdit], *, show_diff: bool = False, note: str = ""
) -> ToolResult:
    """`show_diff` is for changes that the model did not spell out itself, and so should check."""
    lines = [_summary(workspace, edit) for edit in edits] or ["Nothing changed: the file already reads so."]
    if note:
        lines.append(note)
    if show_diff:
        lines += _bounded([line for edit in edits for line in _hunks(edit)])
    return ToolResult("\n".join(lines), details={"edits": msgspec.to_builtins(edits)})


def _summary(workspace: Workspace, edit: FileEdit) -> str:
    name = workspace.name(workspace.root / edit.path)
    if edit.moved_from:
        name = f"{workspace.name(workspace.root / edit.moved_from)} to {name}"
    added = removed = number = 0
    places, changing = [], False
    for line in _hunks(edit):
        if line.startswith("@@"):
            number = max(1, int(line.split()[2].partition(",")[0]))
        elif line.startswith(("+", "-")) and not changing:
            places.append(str(number))
        changing = line.startswith(("+", "-", "\\"))
        added, removed = added + line.startswith("+"), removed + line.startswith("-")
        number += line.startswith(("+", " "))
    summary = f"{_VERBS[edit.action]} {name}"
    if edit.action in ("update", "move") and places:
        summary += f" at line{'s' * (len(places) > 1)} {', '.join(places[:10])}{', …' * (len(places) > 10)}"
    return f"{summary} (+{added} -{removed})."


def _hunks(edit: FileEdit) -> list[str]:
    start = edit.diff.find("\n@@")
    return edit.diff[start + 1 :].removesuffix("\n").split("\n") if start >= 0 else []


def _bounded(lines: list[str]) -> list[str]:
    shown = [line.rstrip("\r")[:_LINE_CHARACTERS] for line in lines[:_DIFF_LINES]]
    if len(lines) > _DIFF_LINES:
        shown.append(f"[{len(lines) - _DIFF_LINES:,} more lines of diff.]")
    return shown
