"""A snippet's hunks, and their placements in a file."""

from collections.abc import Sequence
from typing import Literal

import msgspec

Sign = Literal["", "+", "-"]
Pair = tuple[int, int]  # a hunk's line, and the place of the file's line that it stands for


class Line(msgspec.Struct, frozen=True):
    """A snippet line that is not blank."""

    text: str  # in the file's style of indentation
    key: str
    former: str  # the key before any renaming
    depth: int
    sign: Sign = ""
    blanks: int = 0  # blank lines above it


class Marker(msgspec.Struct, frozen=True):
    text: str  # empty for a marker that the snippet should have had
    depth: int
    blanks: int = 0


class Hunk(msgspec.Struct, frozen=True):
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
    """One gap before each pair, and one after the last."""
    gaps = []
    index, place = 0, placement.start
    for paired_index, paired_place in [*placement.pairs, (len(hunk.lines), placement.stop)]:
        gaps.append(Gap(range(index, paired_index), range(place, paired_place)))
        index, place = paired_index + 1, paired_place + 1
    return gaps
