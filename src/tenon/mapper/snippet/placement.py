"""Where a hunk goes in the file, and what it then does to the lines there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from tenon.mapper import shape
from tenon.mapper.matcher import common_lines
from tenon.mapper.snippet.anchors import Anchor, Pair
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout


class Gap(msgspec.Struct, frozen=True):
    """What lies between two pairs, or beyond the outermost: lines that are new, and places that go."""

    new: range
    gone: range


@dataclass(eq=False)
class Placement:
    """The hunk takes the places from `start` up to `stop`."""

    layout: Layout
    hunk: Hunk
    score: float
    start: int
    stop: int
    shift: int = 0  # columns to add to the hunk's indentation
    anchors: Sequence[Anchor] = ()
    loose: Sequence[range] = ()  # the hunk's blocks that may be new
    shown_by: str = ""  # what shows that it goes here, if its own lines do not
    is_verbatim: bool = False  # even what looks misremembered is written as the hunk has it
    misfits: bool = False  # one of its ends does not fit the line beyond it

    @cached_property
    def pairs(self) -> list[Pair]:
        """The lines of the anchors, and those between them that are the same on both sides."""
        pairs: list[Pair] = []
        index = 0
        place = self.start
        for anchor in [*self.anchors, Anchor(len(self.hunk.lines), self.stop, 0, 0)]:
            if index < anchor.index and place < anchor.place:
                pairs += self._same_lines(range(index, anchor.index), range(place, anchor.place))
            overlap = max(index - anchor.index, place - anchor.place, 0)
            pairs += [(anchor.index + step, anchor.place + step) for step in range(overlap, anchor.length)]
            index = anchor.index + anchor.length
            place = anchor.place + anchor.length
        return pairs

    def _same_lines(self, indices: range, places: range) -> list[Pair]:
        """Lines such as `}` count as the same only at the same depth, unless they end both runs."""
        new = [(line.key, line.depth + self.shift, line.sign == "+") for line in self.hunk.lines_at(indices)]
        old = [(self.layout.keys[place], self.layout.depths[place], False) for place in places]
        if new[-1][::2] == old[-1][::2]:
            new[-1] = old[-1]
        left, right = (
            [f"{added}{shape.gist(key) if shape.words(key) else (key, depth)}" for key, depth, added in side]
            for side in (new, old)
        )
        return [(indices[index], places[place]) for index, place in common_lines(left, right)]

    def is_quoted(self, pair: Pair) -> bool:
        new = self.hunk.lines[pair[0]].key
        old = self.layout.keys[pair[1]]
        return new == old or shape.gist(new) == shape.gist(old)

    def gaps_between(self, pairs: Sequence[Pair]) -> list[Gap]:
        """The gaps around these pairs that are not empty."""
        gaps = []
        index = 0
        place = self.start
        for paired_index, paired_place in [*pairs, (len(self.hunk.lines), self.stop)]:
            if paired_index > index or paired_place > place:
                gaps.append(Gap(range(index, paired_index), range(place, paired_place)))
            index = paired_index + 1
            place = paired_place + 1
        return gaps

    @cached_property
    def gaps(self) -> list[Gap]:
        return self.gaps_between(self.pairs)

    @cached_property
    def is_idle(self) -> bool:
        """Whether the hunk only quotes the file."""
        keys = [line.key for line in self.hunk.lines]
        if self.hunk.is_diff or keys != self.layout.keys[self.start : self.stop]:
            return False
        depths = zip(self.hunk.lines, self.layout.depths[self.start : self.stop], strict=True)
        return all(abs(line.depth + self.shift - depth) < 2 for line, depth in depths)

    @cached_property
    def imbalance(self) -> int:
        """The brackets that it leaves open, for another hunk to close."""
        written = self.layout.balance(line.key for line in self.hunk.lines if line.sign != "-")
        return written - self.layout.balance(self.layout.keys[self.start : self.stop])

    @cached_property
    def wraps(self) -> bool:
        """Whether it ends on a new header, such as `try:`, level with what its marker stands for."""
        last = self.hunk.lines[-1]
        is_level = self.layout.depths[self.stop : self.stop + 1] == [last.depth + self.shift]
        return is_level and self.hunk.goes_on(last.depth) and shape.opens(last.key) and not self.layout.prose
