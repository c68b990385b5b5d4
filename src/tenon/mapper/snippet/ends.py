"""Decides how much of the file the lines beyond a hunk's outermost anchor replace: perhaps nothing."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from math import log

import msgspec

from tenon.mapper import shape
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.anchors import Anchor, Finder
from tenon.mapper.snippet.homes import names_removal
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import redone_share
from tenon.mapper.snippet.seams import misfit, regroups, row_below, rows_above, rows_at, rows_of

UP = -1
DOWN = 1
REACH = 400
MOST_STATEMENTS = 6

_STUB = re.compile(r"pass|\.\.\.|raise NotImplementedError.*|(?:#|//) ?TODO.*|todo!\(\)|unimplemented!\(\)")


class Extent(msgspec.Struct, frozen=True):
    score: float
    count: int  # the old lines that are replaced
    misfits: bool


def deletion_cost(gone: int, new: int) -> float:
    """Lines go more readily when about as many take their place."""
    return weights.CHANGE + log(gone) + min(0.08 * max(gone - new, 0), 5)


def is_stub(keys: list[str]) -> bool:
    return all(map(_STUB.fullmatch, keys))


class End:
    """The top (`UP`) or the bottom (`DOWN`) of a hunk, beyond `anchor`."""

    def __init__(
        self, layout: Layout, hunk: Hunk, finder: Finder, anchor: Anchor, shift: int, step: int
    ) -> None:
        self._layout = layout
        self._hunk = hunk
        self._finder = finder
        self._shift = shift
        self._step = step
        inner = anchor.length - 1 if step == DOWN else 0
        self._index = anchor.index + inner
        self._place = anchor.place + inner
        self._indices = range(self._index + 1, len(hunk.lines)) if step == DOWN else range(self._index)
        self._new = hunk.lines_at(self._indices)
        self._room = min(layout.size - 1 - self._place if step == DOWN else self._place, REACH)
        self._rows = rows_of(hunk.lines[-30:] if step == DOWN else hunk.lines[:30], shift)
        self._fresh = rows_of(self._new, shift)
        edge = hunk.lines[self._index]
        self._changed = [edge.key] * (edge.key != layout.keys[self._place])
        is_level = edge.depth + shift == layout.depths[self._place]
        self._is_closed = not self._new and (
            edge.sign == "-" or (edge.key == layout.keys[self._place] and is_level)
        )

    def extents(self) -> list[Extent]:
        """The likely ones, best first."""
        whole = self._rest_of_definition()
        counts = {0, whole, self._reordered()}
        if not self._is_closed and self._rows:
            counts.update(self._statement_ends(), self._twins_of_outermost())
        extents = [self._extent(count, count == whole > 0) for count in sorted(counts)]
        return sorted(extents, key=lambda extent: -extent.score)[:4]

    def _gone(self, count: int) -> range:
        start = self._place + 1 if self._step == DOWN else self._place - count
        return range(start, start + count)

    def _reordered(self) -> int:
        """How many of the lines beside this end the hunk has further in, so that it may have moved them."""
        beside = self._layout.keys_at(self._gone(self._room))[:: self._step]
        return len(list(takewhile(self._finder.rare.__contains__, beside)))

    def _rest_of_definition(self) -> int:
        """The lines left of a definition or section that has no closing line, and that the hunk may end."""
        layout = self._layout
        hunk = self._hunk
        if self._step == UP or hunk.is_diff:
            return 0
        if any(layout.is_heading(line.key) for line in hunk.lines[: self._index + 1]):
            later = range(self._place + 1, layout.size)
            return next((at for at in later if layout.is_heading(layout.keys[at])), layout.size) - later.start
        for header in reversed(hunk.open_headers()):
            line = hunk.lines[header]
            if (
                header <= self._index
                and layout.named(shape.defined_name(line.key))
                and hunk.whole_block(header)
            ):
                return layout.scope_end(self._place + 1, line.depth + self._shift) - self._place - 1
        # A new definition may follow the one that the anchor is in.
        floor = min((depth for _, depth in self._fresh), default=layout.depths[self._place])
        is_outdented = floor < layout.depths[self._place] and layout.language == "python"
        return layout.scope_end(self._place + 1, floor) - self._place - 1 if is_outdented else 0

    def _statement_ends(self) -> Iterator[int]:
        """The counts that stop between two statements: the first few, and the last in their block."""
        layout = self._layout
        key, depth = self._rows[-1 if self._step == DOWN else 0]
        level = depth + (layout.step * shape.opens(key) if self._step == DOWN else shape.closes(key))
        floor = -1 if layout.prose else min((depth for _, depth in self._fresh), default=depth)
        found = 0
        for count in range(1, self._room + 1):
            place = self._place + self._step * count
            if layout.depths[place] < floor:
                yield count - 1
                return
            beyond = place + (self._step == DOWN)
            if found < MOST_STATEMENTS:
                is_inside = (
                    beyond < layout.size and layout.depths[beyond] + shape.closes(layout.keys[beyond]) > level
                )
                if layout.prose or not (is_inside or self._misfits(self._gone(count))):
                    found = MOST_STATEMENTS if count > 2 * len(self._new) + 1 else found + 1
                    yield count
            elif floor <= 0:
                return

    def _twins_of_outermost(self) -> Iterator[int]:
        """The counts that stop on the hunk's outermost line, such as `}`, with the brackets in balance."""
        layout = self._layout
        if not self._new:
            return
        key = self._new[-1 if self._step == DOWN else 0].key
        twins = (at for at in range(1, self._room + 1) if layout.keys[self._place + self._step * at] == key)
        opened = layout.balance(key for key, _ in self._fresh)
        for number, count in enumerate(islice(twins, 30) if key in layout.places else ()):
            if layout.balance(layout.keys_at(self._gone(count))) == opened:
                yield count
                return
            if number == 0:
                yield count

    def _misfits(self, gone: range) -> bool:
        """Whether the join at this end is worse than the file's own join there."""
        layout = self._layout
        if layout.prose or not self._rows:
            return False
        place = gone.stop if self._step == DOWN else gone.start
        above = self._rows if self._step == DOWN else rows_above(layout, place)
        below = row_below(layout, place) if self._step == DOWN else self._rows[0]
        return misfit(above, below) and not misfit(rows_above(layout, place), row_below(layout, place))

    def _extent(self, count: int, is_whole: bool) -> Extent:
        layout = self._layout
        if self._is_closed and not count:
            return Extent(0, 0, False)
        gone = self._gone(count)
        quoted = 0
        score = 0.0
        is_level = False
        for index, place in zip(self._indices[:: -self._step], gone[:: -self._step], strict=False):
            line = self._hunk.lines[index]
            if line.key != layout.keys[place] or line.sign == "+":
                break
            quoted += 1
            is_level = line.depth + self._shift == layout.depths[place] or layout.prose
            score += self._finder.gains[index] * (1 if is_level else 0.3)
        lost = self._gone(count - quoted)
        new = [line.key for line in self._new[:: self._step][: len(self._new) - quoted]]
        if lost:
            score += self._replacing(new + self._changed, lost) - weights.OPEN_DELETION * (not quoted)
        if is_whole:
            score += weights.WHOLE_BLOCK * (1 if self._hunk.after is None else 0.4 * bool(new))
        misfits = not is_level and (self._misfits(gone) or self._regroups(gone))
        score -= weights.MISFIT * misfits + weights.CHANGE * bool(new and not lost)
        return Extent(score, count, misfits)

    def _regroups(self, gone: range) -> bool:
        layout = self._layout
        edge = self._hunk.lines[self._index]
        old = rows_at(layout, gone.start, gone.stop)
        depth = edge.depth + self._shift
        if edge.sign == "-":
            return False
        if self._step == UP:
            is_wrapped = depth > layout.depths[self._place]
            return not is_wrapped and regroups(
                layout, self._fresh, old, (edge.key, layout.depths[self._place])
            )
        # A changed line may be the first of a header that now has several.
        level = [number for number, row in enumerate(self._fresh) if row[1] <= depth][:1]
        is_header = self._changed and level and shape.continues(self._fresh[level[0]][0])
        return regroups(
            layout, self._fresh[level[0] + 1 if is_header else 0 :], old, row_below(layout, gone.stop)
        )

    def _replacing(self, new: list[str], lost: range) -> float:
        """The evidence that the lines `new` take the place of those at `lost`."""
        layout = self._layout
        if self._hunk.is_diff and any(line.sign for line in self._new):
            return weights.REDONE * redone_share(layout, new, lost) - weights.UNMATCHED_MINUS / 2 - len(lost)
        if new and (is_stub(layout.keys_at(lost)) or (len(new) == 1 and names_removal(layout, new[0], lost))):
            return weights.REDONE / 2
        if self._finder.rare.issuperset(layout.keys_at(lost)):
            return weights.REDONE / 2
        name = shape.name(layout.keys[layout.subject(lost.start)])
        loses_name = name[:1] not in "<" and not layout.prose and all(name not in key for key in new)
        cost = deletion_cost(len(lost), len(new)) + weights.CHANGE + weights.OTHER_NAME / 2 * loses_name
        cost += weights.LIKELY_SIBLING * self._finder.may_be_sibling(
            0 if self._step == UP else len(self._hunk.lines) - 1
        )
        return weights.REDONE * redone_share(layout, new, lost) - cost
