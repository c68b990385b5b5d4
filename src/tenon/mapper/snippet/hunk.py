"""A snippet's hunks, and their placements in a file."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import msgspec

from tenon.mapper import shape

Sign = Literal["", "+", "-"]
Pair = tuple[int, int]  # the index of a hunk's line, and the place of the file's line that it stands for


class Line(msgspec.Struct, frozen=True):
    """A snippet line that is not blank."""

    text: str  # in the file's style of indentation
    key: str
    former: str  # the key before any renaming
    depth: int
    sign: Sign
    blanks: int  # blank lines above it
    is_note: bool  # it may be a comment that says what was removed


class Marker(msgspec.Struct, frozen=True):
    text: str  # empty for a marker that the snippet should have had
    depth: int
    blanks: int


class Hunk(msgspec.Struct, frozen=True, cache_hash=True):
    """The lines between two markers, or between a marker and an end of the snippet."""

    lines: tuple[Line, ...]
    before: Marker | None
    after: Marker | None

    @property
    def text(self) -> str:
        return "\n".join("\n" * line.blanks + line.sign + line.text for line in self.lines).strip("\n")

    @property
    def depth(self) -> int:
        return min(line.depth for line in self.lines)

    @property
    def is_diff(self) -> bool:
        return any(line.sign for line in self.lines)

    @property
    def is_signpost(self) -> bool:
        """Whether it may be there only to show where the next hunk goes, or to close a block."""
        keys = [line.key for line in self.lines]
        return (
            self.goes_on(self.depth)
            or len(keys) == 1
            or shape.opens(keys[-1])
            or all(map(shape.closes, keys))
        )

    @property
    def is_outline(self) -> bool:
        """Whether it is nothing but headers, each inside the last."""
        nested = all(outer.depth < inner.depth for outer, inner in pairwise(self.lines))
        return nested and self.goes_on(self.lines[-1].depth)

    def goes_on(self, depth: int) -> bool:
        """Whether the marker below is inside a block whose header is at `depth`."""
        return self.after is not None and self.after.depth > depth

    def subject(self, index: int = 0) -> str:
        """The first line from `index` that is not a comment or decorator."""
        return next((line.key for line in self.lines[index:] if not shape.is_preamble(line.key)), "")

    def block_end(self, header: int) -> int:
        """The index of the first line after `header` that closes its block or is outside it."""
        depth = self.lines[header].depth
        for index, line in enumerate(self.lines[header + 1 :], header + 1):
            if line.depth < depth or (line.depth == depth and not shape.continues(line.key)):
                return index
        return len(self.lines)

    def whole_block(self, header: int) -> range | None:
        """The block that begins at `header`, if it has a body and the hunk holds all of it."""
        lines, depth, end = self.lines, self.lines[header].depth, self.block_end(header)
        if end == header + 1:
            return None
        if end < len(lines):
            return range(header, end + (lines[end].depth == depth and shape.closes(lines[end].key)))
        unclosed = sum(shape.balance(line.key) for line in lines[header:]) > 0 or shape.opens(lines[-1].key)
        return None if unclosed or self.goes_on(depth) else range(header, end)


class Placement(msgspec.Struct, frozen=True):
    """The hunk takes the places from `start` up to `stop`."""

    score: float
    start: int
    stop: int
    pairs: Sequence[Pair] = ()
    shift: int = 0  # columns to add to the hunk's indentation
    imbalance: int = 0  # brackets that it leaves open, for another hunk to close
    changes: bool = True
    wraps: bool = False  # its last line is a new header over the lines that follow
    idle: bool = False  # it changes nothing, or only what may be misremembered


class Gap(msgspec.Struct, frozen=True):
    """What lies between two pairs, or beyond the outermost: lines that are new, and places that go."""

    new: range
    gone: range


def gaps_of(hunk: Hunk, placement: Placement) -> list[Gap]:
    """The gaps that are not empty."""
    gaps = []
    index, place = 0, placement.start
    for paired_index, paired_place in [*placement.pairs, (len(hunk.lines), placement.stop)]:
        if paired_index > index or paired_place > place:
            gaps.append(Gap(range(index, paired_index), range(place, paired_place)))
        index, place = paired_index + 1, paired_place + 1
    return gaps
