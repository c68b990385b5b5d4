"""How a tool call looks, while it runs and after."""

import re
from time import perf_counter
from typing import Any

import msgspec

from tenon.core.edits import FileEdit
from tenon.core.messages import ToolResultMessage
from tenon.core.text import counted
from tenon.extensions.registry import ToolRenderer
from tenon.frontends.terminal.view.message_blocks import EditBlock, output_rows, paragraphs
from tenon.frontends.terminal.view.view import BlockOptions, View, duration
from tenon.tui.cells import fold, hang, one_line, printable, truncate, visible_width

LOOKUPS = ("read", "grep", "find", "ls")  # one line each, unless they fail or are expanded
_SUBJECTS = {  # the arguments that say what a built-in tool works on
    "read": ("path",),
    "grep": ("pattern", "path"),
    "find": ("pattern", "path"),
    "ls": ("path",),
    "edit": ("path",),
    "write": ("path",),
    "apply_patch": (),
}
_JOB_WISHES = {"input": "type {!r}", "until": "wait for {!r}", "wait": "wait up to {}s", "stop": "stop"}
_INSTANT = (
    "ask",
    "read",
    "ls",
    "edit",
    "write",
    "apply_patch",
)  # any time that they take is the wait for approval
_OUTPUT_LINES = 5
_CALL_ROWS = 4


class ToolBlock:
    def __init__(self, name: str, arguments: dict[str, Any], view: View, label: str = "") -> None:
        self.name = name
        self._arguments = arguments
        self._view = view
        self._label = label
        self.lines = _OUTPUT_LINES  # of output, while collapsed
        self.note = self.progress = ""
        self.result: ToolResultMessage | None = None
        self.seconds: float | None = None
        self.edits: list[FileEdit] = []
        self._waits: list[tuple[float, float]] = []  # when each question began and ended

    def note_wait(self, seconds: float) -> None:
        now = perf_counter()
        self._waits.append((now - seconds, now))

    def finish(self, result: ToolResultMessage, seconds: float | None = None) -> None:
        self.result = result
        if seconds:
            began = perf_counter() - seconds  # a question may also have come before the call ran
            waited = sum(max(end - max(start, began), 0) for start, end in self._waits)
            self.seconds = max(seconds - waited, 0)
        if not (result.is_error and result.details is None):  # one that was cut short lacks the output so far
            self.progress = ""
        if not self.edits and isinstance(result.details, dict):
            try:
                self.edits = msgspec.convert(result.details.get("edits", []), list[FileEdit])
            except msgspec.ValidationError:  # an extension's details, which mean something else
                self.edits = []

    def render(self, width: int) -> list[str]:
        view = self._view
        result = self.result
        renderer = view.registry.tool_renderers.get(self.name) or ToolRenderer()
        call = view.custom(self.name, renderer.render_call, width - 2, self._arguments)
        body = None
        if result or self.progress:
            shown = result or ToolResultMessage("", self.name, self.progress)
            options = BlockOptions(view.expanded, is_partial=result is None)
            body = view.custom(self.name, renderer.render_result, width - 2, shown, options)
        changes = [EditBlock(edit, view).render(width) for edit in self.edits if result and body is None]
        rows = []
        if not (changes and call is None and self.name in _SUBJECTS and result and not result.is_error):
            color = "dim" if result is None else "error" if result.is_error else "success"
            mark = view.theme.fg(color, "✗ " if color == "error" else "● ")
            head = self._with_facts(self._call(width - 2) if call is None else call, width - 2)
            rows = hang(mark, head + (self._body(width - 2) if body is None else body))
        for change in changes:
            rows += ["", *change] if rows else change
        return rows

    def _call(self, width: int) -> list[str]:
        view = self._view
        name, subject = _heading(self.name, self._label, self._arguments)
        name = truncate(one_line(name), width // 2)
        room = width - visible_width(name) - 1
        text = subject[: 100_000 if view.expanded else (_CALL_ROWS + 1) * width].strip("\n")
        rows = [row for line in printable(text).split("\n") for row in fold(line, room, at_spaces=True)]
        if not view.expanded and len(rows) > _CALL_ROWS:
            rows[_CALL_ROWS - 1 :] = [truncate(view.more("more"), room)]
        return hang(view.theme.bold(name) + " ", rows)

    def _with_facts(self, head: list[str], width: int) -> list[str]:
        facts = self._view.theme.fg("dim", " · ".join(self._facts()))
        if not facts:
            return head
        joined = f"{head[-1].rstrip()}  {facts}" if head else facts
        if visible_width(joined) <= width:
            return [*head[:-1], joined]
        return [*head, truncate(facts, width)]

    def _facts(self) -> list[str]:
        result = self.result
        facts = []
        if result is None:
            return []
        details = result.details if isinstance(result.details, dict) else {}
        if isinstance(details.get("exit_code"), int):
            facts.append(f"exit {details['exit_code']}")
        if result.images:
            facts.append(counted(len(result.images), "image"))
        elif self.name in LOOKUPS and not result.is_error:
            facts.append(_extent(result.content, details))
        if self.seconds and self.name not in _INSTANT and (self.name == "bash" or self.seconds >= 1):
            facts.append(f"{self.seconds:.1f}s" if self.seconds < 60 else duration(self.seconds))
        return [*facts, self.note] if self.note else facts

    def _body(self, width: int) -> list[str]:
        rows = output_rows(self.progress, width, self._view, self.lines, tail=True)
        return rows + self._outcome(self.result, width) if self.result else rows

    def _outcome(self, result: ToolResultMessage, width: int) -> list[str]:
        view = self._view
        if self.name == "bash" and isinstance(result.details, dict):
            text = re.sub(r"(?m)^\[Exit code -?\d+\]$\n?", "", result.content)
            return output_rows("" if text == "(no output)" else text, width, view, self.lines, tail=True)
        if result.is_error and not view.expanded and len(result.content) < 4 * width:
            return [view.theme.fg("muted", row) for row in paragraphs(result.content.strip("\n"), width)]
        quiet = self.name in LOOKUPS and not result.is_error
        return output_rows(result.content, width, view, 0 if quiet else self.lines)


def _heading(tool: str, label: str, arguments: dict[str, Any]) -> tuple[str, str]:
    """What to call a call, and what it works on."""
    match tool, arguments:
        case "bash", {"command": command}:
            return "$", str(command)
        case "job", {"id": number}:
            wishes = (text.format(arguments[key]) for key, text in _JOB_WISHES.items() if arguments.get(key))
            return f"Job {number}", ", ".join(wishes)
        case "delegate", {"prompts": list(prompts)}:
            agent = f" to {arguments['agent']}" if arguments.get("agent") else ""
            return f"Delegate{agent}", "\n".join(map(str, prompts))
        case "ask", {"question": question}:
            return "Ask", str(question)
    if tool in _SUBJECTS:
        subject = " in ".join(str(arguments[key]) for key in _SUBJECTS[tool] if arguments.get(key))
        return tool.replace("_", " ").capitalize(), subject
    return label or tool, _described(arguments)


def _described(arguments: dict[str, Any]) -> str:
    match list(arguments.values()):
        case [str(only)]:
            return only
        case [list(items)] if all(isinstance(item, str) for item in items):
            return "\n".join(items)
    return " ".join(f"{key}={msgspec.json.encode(value).decode()}" for key, value in arguments.items())


def _extent(content: str, details: dict[str, Any]) -> str:
    match details:
        case {"lines": [int(first), int(last)], "whole": whole}:
            return counted(last, "line") if whole else f"lines {first:,}-{last:,}"
    lines = content.strip("\n").count("\n") + 1
    return counted(lines, "line") if lines > 1 or len(content) > 60 else printable(content.strip("\n"))
