"""Markdown, read a line at a time so that a stream's finished lines never have to be drawn again."""

import re

from tenon.core.fences import Fence, opening_fence
from tenon.extensions.components import Component, Theme
from tenon.tui.basics import Text
from tenon.tui.cells import Span, continued, fold_spans, hang, printable, visible_width, wrap
from tenon.tui.highlight import Highlighter
from tenon.tui.inline import styled
from tenon.tui.markdown_table import Table, is_divider

LONGEST_LINE = 4000  # characters; a longer one is broken, so that drawing the tail stays cheap
_LONGEST_TABLE = 100  # rows that are held back to line up their columns
_LEAD = r"((?: {0,3}> ?)*)( *)(?:(#{1,6}) +|([-*+]|\d{1,9}[.)]) +(?:\[([ xX])\] +)?)?"


class Markdown:
    def __init__(self, text: str, theme: Theme) -> None:
        stream = MarkdownStream(theme)
        self._parts = stream.feed(text) + stream.close()

    def render(self, width: int) -> list[str]:
        return [row for part in self._parts for row in part.render(width)]


class MarkdownStream:
    """`feed` and `close` give the parts that are finished; `tail` gives those that may still change.

    With `flush_code`, code has no margin and leaves its wrapping to the terminal, so that it copies intact.
    """

    def __init__(self, theme: Theme, *, flush_code: bool = False) -> None:
        self._theme = theme
        self._flush_code = flush_code
        self._partial = ""
        self._finished: list[Component] = []
        self._table: list[str] = []
        self._fence: _OpenCodeBlock | None = None
        self._started = self._gap = self._in_list = self._verbatim = False

    def feed(self, text: str) -> list[Component]:
        *lines, partial = (self._partial + text).split("\n")
        for line in lines:
            self._add(self._shortened(line.removesuffix("\r")))
        self._partial = self._shortened(partial)
        finished = self._finished
        self._finished = []
        return finished

    def close(self) -> list[Component]:
        if self._partial:
            self._add(self._partial)
        self._end_table()
        self._partial = ""
        return self.feed("")

    def tail(self) -> list[Component]:
        line = printable(self._partial.removesuffix("\r"))
        parts: list[Component] = []
        if self._table:
            parts = self._held([*self._table, line] if len(self._table) > 1 and "|" in line else self._table)
        elif not line.strip(" `~"):  # it may be turning into a fence
            return []
        elif self._fence:
            parts = [self._code(self._fence.spans(line, final=False), self._fence.indent + 2)]
        elif not opening_fence(line):
            parts = [_Prose(line, self._theme)]
        return [Text(), *parts] if self._gap and parts else parts

    def _shortened(self, line: str) -> str:
        start = 0
        while len(line) - start > LONGEST_LINE:
            end = line.rfind(" ", start + LONGEST_LINE // 2, start + LONGEST_LINE) + 1 or start + LONGEST_LINE
            self._add(line[start:end])
            start = end
        return line[start:]

    def _add(self, source: str) -> None:
        line = printable(source)
        if self._fence:
            if self._fence.is_closed_by(line):
                self._fence = None
                self._gap = True
            else:
                self._emit(self._code(self._fence.spans(line, final=True), self._fence.indent + 2))
            return
        if len(self._table) > _LONGEST_TABLE:
            head = self._table[:2]
            self._end_table()
            self._table = head if "|" in line else []
            self._gap = True
        if "|" in line and (len(self._table) > 1 or (self._table and is_divider(line))):
            self._table.append(line)
            return
        self._end_table()
        self._add_prose(line)

    def _add_prose(self, line: str) -> None:
        if not line.strip():
            self._gap = self._started
            return
        indented = line.startswith("    ") and not self._in_list
        self._verbatim = indented and (self._verbatim or self._gap or not self._started)
        if fence := opening_fence(line):
            if marker := fence.lead.strip():
                self._emit(_Prose(f"{marker} ", self._theme))
            self._fence = _OpenCodeBlock(fence)
            self._gap = self._started
        elif self._verbatim:
            self._emit(self._code([("", line)], 0))
        elif "|" in line:
            self._table = [line]  # the next line tells whether it heads a table
        else:
            self._emit(_Prose(line, self._theme))
        if not line.startswith(" ") or not self._in_list:
            self._in_list = not self._verbatim and bool(re.match(r" *([-*+]|\d+[.)]) ", line))

    def _code(self, spans: list[Span], indent: int) -> Component:
        return _Code(spans, None if self._flush_code else indent, self._theme)

    def _held(self, lines: list[str]) -> list[Component]:
        if len(lines) == 1:
            return [_Prose(lines[0], self._theme)]
        return [Table(lines[0], lines[1], lines[2:], self._theme)]

    def _end_table(self) -> None:
        if self._table:
            self._emit(*self._held(self._table))
            self._table = []

    def _emit(self, *parts: Component) -> None:
        self._finished += [Text(), *parts] if self._gap else parts
        self._started = True
        self._gap = False


class _OpenCodeBlock:
    def __init__(self, fence: Fence) -> None:
        self.indent = len(fence.lead)
        self._fence = fence
        self._highlighter = Highlighter(fence.language)

    def is_closed_by(self, line: str) -> bool:
        near = len(line) - len(line.lstrip()) < self.indent + 4
        return near and self._fence.is_closed_by(line)

    def spans(self, line: str, final: bool) -> list[Span]:
        code = line[: self.indent].lstrip() + line[self.indent :]
        spans = self._highlighter.take(code) if final else self._highlighter.peek(code)
        return [
            (color or "code", text) for color, text in spans
        ]  # with no margin, colour tells it from prose


class _Code:
    def __init__(self, spans: list[Span], indent: int | None, theme: Theme) -> None:
        self._spans = spans
        self._indent = indent
        self._theme = theme

    def render(self, width: int) -> list[str]:
        if self._indent is None:
            return continued(fold_spans(self._spans, width, self._theme.fg, at_spaces=False))
        indent = min(self._indent, width // 2)
        return hang(" " * indent, fold_spans(self._spans, width - indent, self._theme.fg))


class _Prose:
    def __init__(self, line: str, theme: Theme) -> None:
        self._line = line
        self._theme = theme

    def render(self, width: int) -> list[str]:
        line = self._line
        theme = self._theme
        if re.fullmatch(r" {0,3}([-*_=])(?: *\1){2,} *", line):
            return [theme.fg("border", "─" * min(width, 24))]
        lead = re.match(_LEAD, line)
        assert lead
        quotes, indent, hashes, bullet, tick = lead.groups()
        bars = theme.fg("border", "│ " * min(quotes.count(">"), width // 8)) if quotes else ""
        marker = indent[: width // 4]
        if bullet:
            marker += theme.fg("muted", bullet if bullet[0].isdigit() else "•") + " "
            marker += "" if tick is None else "[ ] " if tick == " " else f"[{theme.fg('success', '✓')}] "
        text = styled(line[lead.end() :].rstrip(), theme)
        if hashes:
            text = theme.bold(theme.fg("heading", text) if len(hashes) < 3 else text)
        return [bars + row for row in hang(marker, wrap(text, width - visible_width(bars + marker)))]
