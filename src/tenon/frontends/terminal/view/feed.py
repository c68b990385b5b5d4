"""Turning the agent's events, or a stored session, into blocks."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import groupby
from typing import Any

import msgspec

from tenon.core.edits import FileEdit
from tenon.core.entries import BranchSummaryEntry, CompactionEntry, CustomEntry, Entry, MessageEntry
from tenon.core.errors import TenonError
from tenon.core.messages import (
    AssistantMessage,
    CustomMessage,
    Delta,
    Message,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from tenon.core.messages import Text as TextPart
from tenon.core.text import counted
from tenon.events import files, lifecycle, requests
from tenon.events.base import Event
from tenon.extensions.components import Component
from tenon.frontends.terminal.view import message_blocks as blocks
from tenon.frontends.terminal.view.scrollback import Scrollback
from tenon.frontends.terminal.view.tool_block import LOOKUPS, ToolBlock
from tenon.frontends.terminal.view.view import View, tokens
from tenon.tools.argument_repair import repaired
from tenon.tools.tool import Tool
from tenon.tui.cells import one_line, truncate
from tenon.tui.diff_view import Diff
from tenon.tui.markdown_view import MarkdownStream

_REPLAYED = 200  # messages


class Feed:
    def __init__(self, scrollback: Scrollback, view: View) -> None:
        self._scrollback = scrollback
        self._view = view
        self.tools: Mapping[str, Tool] = {}
        self.cwd = ""
        self.running: dict[object, ToolBlock] = {}
        self.requests = 0  # user messages shown
        self._deltas: list[Delta] = []  # read once a frame, not one by one
        self._stream: _Stream | None = None
        self._reply_start: int | None = None  # None once something else was shown in between
        self._previews: dict[str, str] = {}
        self._last_kind = ""
        self._held_notices: list[Component] = []

    def show(self, block: Component, kind: str = "") -> None:
        """Blocks of one kind, like notices, follow each other without a gap."""
        self._read_deltas()
        self._scrollback.add(block, gap=not kind or kind != self._last_kind)
        self._last_kind = kind
        self._reply_start = None

    def show_notice(self, notice: Component) -> None:
        """One about an edit, such as a syntax error, waits until that edit is shown."""
        if any(block.edits for block in self.running.values()):
            self._held_notices.append(notice)
        else:
            self.show(notice, "notice")

    def live(self, width: int, *, with_tools: bool) -> list[str]:
        """The rows that may still change."""
        self._read_deltas()
        rows = self._stream.tail(width) if self._stream else []
        if self._previews:
            rows += ["", *(truncate(line, width) for line in self._previews.values())]
        for index, block in enumerate(self.running.values() if with_tools else ()):
            joined = block.name in LOOKUPS and (index or self._last_kind == "lookup")
            rows += block.render(width) if joined else ["", *block.render(width)]
        return rows

    def note_wait(self, seconds: float) -> None:
        """The time that the user took to answer is no part of the time of the calls that waited."""
        for block in self.running.values():
            block.note_wait(seconds)

    def add_delta(self, delta: Delta) -> None:
        self._deltas.append(delta)

    def on_event(self, event: Event) -> None:
        self._read_deltas()
        match event:
            case requests.MessageStartEvent(message=AssistantMessage()):
                self._reply_start = self._scrollback.position
            case requests.MessageEndEvent(message=AssistantMessage()):
                self._end_stream()
                self._previews.clear()
            case requests.MessageEndEvent(message=UserMessage() | CustomMessage() as message):
                self._show_message(message, {}, replaying=False)
            case requests.AgentEndEvent() if event.result.edits:
                self.show(blocks.ClosingLine(event.result.edits, self._view.theme))
            case requests.RetryEvent():
                self._void_reply()
            case requests.ToolExecutionStartEvent():
                self.running[event.tool_call_id] = self._tool(event.tool_name, event.input)
            case requests.ToolExecutionUpdateEvent() if event.tool_call_id in self.running:
                self.running[event.tool_call_id].progress = event.text
            case requests.ToolExecutionEndEvent() if event.tool_call_id in self.running:
                self._show_tool(self.running.pop(event.tool_call_id), event.result, event.seconds)
            case requests.CommandOutputEvent():
                self.show(blocks.CommandOutput(event.text, self._view.theme))
            case files.EditPreviewEvent():
                self._previews[event.path] = self._preview(event)
            case files.AfterEditEvent():
                self._show_edit(FileEdit(event.path, event.action, event.diff, event.moved_from))
            case lifecycle.SessionCompactEvent():
                self._show_compaction(event.summary, event.tokens_before)

    def replay(self, branch: list[Entry]) -> None:
        messages = [index for index, entry in enumerate(branch) if isinstance(entry, MessageEntry)]
        skipped = max(0, len(messages) - _REPLAYED)
        if skipped:
            label = f"{counted(skipped, 'earlier message')}; /export has them"
            self.show(blocks.Divider(label, self._view.theme))
        calls: dict[str, ToolCall] = {}
        shown: list[FileEdit] = []
        for entry in branch[messages[skipped] if skipped else 0 :]:
            match entry:
                case MessageEntry():
                    shown += self._show_message(entry.message, calls, replaying=True)
                case CompactionEntry():
                    self._show_compaction(entry.summary, entry.tokens_before)
                case BranchSummaryEntry():
                    self.show(blocks.Summary("Summary of another branch", entry.summary, self._view))
                case CustomEntry() if entry.custom_type in self._view.registry.entry_renderers:
                    self.show_entry(entry)
                case CustomEntry(custom_type="tenon.request", data={"edits": edits}):
                    with suppress(msgspec.ValidationError):  # those of code blocks are recorded only here
                        for edit in msgspec.convert(edits, list[FileEdit]):
                            if edit not in shown and not edit.by_command:
                                self.show(blocks.EditBlock(edit, self._view))

    def show_entry(self, entry: CustomEntry) -> None:
        if entry.custom_type in self._view.registry.entry_renderers:
            self.show(blocks.ExtensionEntry(entry, self._view))

    def _show_message(self, message: Message, calls: dict[str, ToolCall], replaying: bool) -> list[FileEdit]:
        """Returns the edits that it showed."""
        match message:
            case UserMessage():
                self.requests += 1
                self._scrollback.let_go()
                self.show(blocks.Said(message.content, self._view, len(message.images)))
            case AssistantMessage():
                calls |= {call.id: call for call in message.tool_calls}
                for part in message.content:
                    if isinstance(part, TextPart | Thinking):
                        self._feed(part.text, thinking=isinstance(part, Thinking))
                self._end_stream()
            case ToolResultMessage():
                call = calls.get(message.tool_call_id)
                block = self._tool(message.tool_name, call.arguments if call else {})
                self._show_tool(block, message)
                return block.edits
            case CustomMessage(custom_type="bash", details={"command": command} as details) if replaying:
                output = message.content.partition("):\n")[2]
                result = ToolResultMessage(
                    "", "bash", output, bool(details.get("exit_code")), details=details
                )
                self._show_tool(self._tool("bash", {"command": command}), result)
            case CustomMessage(details={"command_output": str(text)}) if replaying:
                self.show(blocks.CommandOutput(text, self._view.theme))
            case CustomMessage(display=True):
                self.show(blocks.ExtensionMessage(message, self._view))
        return []

    def _void_reply(self) -> None:
        self._stream = None
        self._previews.clear()
        if self._reply_start is None or not self._scrollback.cut_back(self._reply_start):
            self.show(blocks.Divider("The reply starts over", self._view.theme))
            self._reply_start = self._scrollback.position

    def _tool(self, name: str, arguments: dict[str, Any]) -> ToolBlock:
        tool = self.tools.get(name)
        if tool is None:
            return ToolBlock(name, arguments, self._view)
        with suppress(TenonError, TypeError, AttributeError):  # the call or the schema is malformed
            arguments = repaired(arguments, tool.parameters, closed=True)
        if self.cwd and isinstance(path := arguments.get("path"), str):
            arguments = arguments | {"path": path.removeprefix(f"{self.cwd}/")}
        return ToolBlock(name, arguments, self._view, tool.label)

    def _show_tool(self, block: ToolBlock, result: ToolResultMessage, seconds: float | None = None) -> None:
        block.finish(result, seconds)
        self.show(block, "lookup" if block.name in LOOKUPS else "")
        while self._held_notices:
            self.show(self._held_notices.pop(0), "notice")

    def _show_edit(self, edit: FileEdit) -> None:
        if tool := next((block for key, block in self.running.items() if isinstance(key, str)), None):
            tool.edits.append(edit)
        else:
            self.show(blocks.EditBlock(edit, self._view))

    def _show_compaction(self, summary: str, tokens_before: int) -> None:
        self.show(blocks.Summary(f"Compacted from {tokens(tokens_before)} tokens", summary, self._view))

    def _preview(self, event: files.EditPreviewEvent) -> str:
        theme = self._view.theme
        name = one_line(event.path)
        if event.refusal:
            return theme.fg("warning", f"! {name} could not be placed")
        changes = blocks.tally(Diff(event.diff, theme), theme)
        return f"{theme.fg('dim', '●')} {name}  {changes}  {theme.fg('dim', 'ready to apply')}"

    def _read_deltas(self) -> None:
        deltas = self._deltas
        self._deltas = []
        for kind, group in groupby(deltas, type):
            if kind in (TextDelta, ThinkingDelta):
                self._feed("".join(delta.text for delta in group), thinking=kind is ThinkingDelta)
            else:
                self._end_stream()

    def _feed(self, text: str, *, thinking: bool) -> None:
        if self._stream is None or self._stream.thinking != thinking:
            if not text.strip():
                return
            self._end_stream()
            self._stream = _Stream(thinking, self._view, self._scrollback.add)
            self._last_kind = ""
            self._scrollback.add(*[blocks.ThinkingTitle(self._view)] * thinking, gap=True)
        self._stream.feed(text)

    def _end_stream(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None
            self._last_kind = ""


class _Stream:
    """One stretch of a reply's text or thinking."""

    def __init__(self, thinking: bool, view: View, emit: Callable[..., None]) -> None:
        self.thinking = thinking
        self._view = view
        self._emit = emit
        self._markdown = MarkdownStream(view.theme, flush_code=not thinking)

    def feed(self, text: str) -> None:
        self._emit(*self._dressed(self._markdown.feed(text)))

    def close(self) -> None:
        self._emit(*self._dressed(self._markdown.close()))

    def tail(self, width: int) -> list[str]:
        return [row for part in self._dressed(self._markdown.tail()) for row in part.render(width)]

    def _dressed(self, parts: list[Component]) -> list[Component]:
        return [blocks.Thought(part, self._view) for part in parts] if self.thinking else parts
