"""A snippet's hunks: the runs of lines between its markers."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal

import msgspec

from tenon.mapper import shape

Sign = Literal["", "+", "-"]

_RULED = re.compile(r"^\*|^#!|[-=*#/~_─═]{3}\W*$")


class HunkLine(msgspec.Struct, frozen=True):
    """A snippet line that is not blank."""

    text: str  # in the file's style of indentation
    key: str
    depth: int
    sign: Sign = ""
    blanks: int = 0  # blank lines above it
    is_note: bool = False  # it may be a comment that says what was removed


class Marker(msgspec.Struct, frozen=True):
    text: str  # empty for a marker that the snippet should have had
    depth: int
    blanks: int
    named: tuple[int, ...] = ()  # the places of the definitions that it names


class Hunk(msgspec.Struct, frozen=True, cache_hash=True, dict=True):
    """The lines between two markers, or between a marker and an end of the snippet."""

    lines: tuple[HunkLine, ...]
    before: Marker | None
    after: Marker | None

    @property
    def text(self) -> str:
        return "\n".join("\n" * line.blanks + line.sign + line.text for line in self.lines).strip("\n")

    @cached_property
    def depth(self) -> int:
        return min(line.depth for line in self.lines)

    @cached_property
    def is_diff(self) -> bool:
        return any(line.sign for line in self.lines)

    @property
    def is_outline(self) -> bool:
        """Whether it is nothing but headers, each inside the last."""
        nested = all(outer.depth < inner.depth for outer, inner in pairwise(self.lines))
        return nested and self.goes_on(self.lines[-1].depth)

    def lines_at(self, indices: range) -> Sequence[HunkLine]:
        return self.lines[indices.start : indices.stop]

    def goes_on(self, depth: int) -> bool:
        """Whether the marker below is inside a block whose header is at `depth`."""
        return self.after is not None and self.after.depth > depth

    def subject(self, index: int = 0) -> str:
        """The first line from `index` that is not a comment or decorator."""
        return next((line.key for line in self.lines[index:] if not shape.is_preamble(line.key)), "")

    def dangles(self, index: int) -> bool:
        """Whether the line is a lone comment that stands over no code, and is no ruled heading."""
        line = self.lines[index]
        if not shape.is_comment(line.key) or line.sign or _RULED.search(line.key):
            return False
        if index and not line.blanks and shape.is_comment(self.lines[index - 1].key):
            return False
        below = self.lines[index + 1 : index + 2]
        return not below or below[0].blanks > 0 or below[0].depth < line.depth

    def block_start(self, header: int) -> int:
        """The index of the first comment or decorator that belongs to `header`."""
        while header and shape.is_preamble(above := self.lines[header - 1].key):
            if self.lines[header].blanks and (above != "*/" or shape.is_comment(self.lines[header].key)):
                break
            header -= 1
        return header

    def block_end(self, header: int) -> int:
        """The index of the first line after `header` that closes its block or is outside it."""
        depth = self.lines[header].depth
        is_flat = header + 1 < len(self.lines) and self.lines[header + 1].depth == depth
        opened = shape.balance(self.lines[header].key) if is_flat else 0  # then only brackets show the block
        for index in range(header + 1, len(self.lines)):
            line = self.lines[index]
            opened += shape.balance(line.key) if opened > 0 else 0
            if line.depth < depth or (line.depth == depth and opened <= 0 and not shape.continues(line.key)):
                return index
        return len(self.lines)

    def whole_block(self, header: int) -> range | None:
        """The block that begins at `header`, if it has a body and the hunk may hold all of it."""
        lines = self.lines
        depth = lines[header].depth
        end = self.block_end(header)
        if end == header + 1:
            return None
        if shape.closes(lines[header].key):  # one branch, such as an `elif`
            end = next((at for at in range(header + 1, end) if lines[at].depth <= depth), end)
            return range(header, end) if end < len(lines) or not self.goes_on(depth) else None
        if end < len(lines):
            return range(header, end + (lines[end].depth == depth and shape.closes(lines[end].key)))
        unclosed = sum(shape.balance(line.key) for line in lines[header:]) > 0 or shape.opens(lines[-1].key)
        return None if unclosed or self.goes_on(depth) else range(header, end)

    def open_headers(self) -> list[int]:
        """The indices of the headers whose blocks have not ended at the hunk's last line, outermost first."""
        headers: list[int] = []
        floor = self.lines[-1].depth + shape.opens(self.lines[-1].key)
        for index in reversed(range(len(self.lines))):
            line = self.lines[index]
            if line.depth < floor and line.sign != "-":
                is_header = not shape.closes(line.key) and line.key != "{"
                floor = line.depth + (not is_header)
                headers += [index] * is_header
        return headers[::-1]
