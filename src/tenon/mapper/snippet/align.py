"""Chains a hunk's anchors into placements.

One anchor, the pivot, is taken as true. From there the best chains run up and down through the others,
and `ends` finishes each. Other pivots give the other places where the hunk may go.
"""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import product
from math import inf

import msgspec

from tenon.mapper.snippet import weights
from tenon.mapper.snippet.anchors import MOST_TWINS, Anchor, Finder, Hints
from tenon.mapper.snippet.ends import DOWN, UP, End, Extent, deletion_cost
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.placement import Placement
from tenon.mapper.snippet.seams import crosses

PIVOTS = 5
OVERWHELMING = 60  # a chain with this score counts as two tries
SHORT_HUNK = 20  # lines; it may have many more pivots that tie with the best
LEADERS = 6  # chains that the next anchor may extend, besides the latest ones
FINISHED = 5  # chains of one side whose ends are worked out


class Chain(msgspec.Struct, frozen=True):
    score: float
    last: Anchor
    back: "Chain | None" = None

    def anchors(self) -> list[Anchor]:
        """From the outermost in, without the pivot."""
        anchors = []
        chain = self
        while chain.back:
            anchors.append(chain.last)
            chain = chain.back
        return anchors


class Aligner:
    def __init__(self, layout: Layout, hunk: Hunk, hints: Hints) -> None:
        self._layout = layout
        self._hunk = hunk
        self._hints = hints
        self._finder = Finder(layout, hunk, hints)
        self._anchors = self._finder.anchors()
        self._depths = [line.depth for line in hunk.lines]
        self._notes = [index for index, line in enumerate(hunk.lines) if line.is_note]
        self._minuses = sum(line.sign == "-" for line in hunk.lines)
        self._penalty = weights.UNMATCHED_MINUS * self._minuses  # each line that is found earns its part back
        self._extents: dict[tuple[Anchor, int, int], list[Extent]] = {}

    def placements(self) -> list[Placement]:
        best: dict[tuple[int, int, int], Placement] = {}
        top = -inf
        for promise, pivot, ups, downs in sorted(self._pivots(), key=lambda each: -each[0]):
            if promise < top - weights.SPREAD:
                break
            for placement in self._finish(pivot, ups, downs):
                span = placement.start, placement.stop, placement.shift
                if span not in best or placement.score > best[span].score:
                    best[span] = placement
                    if placement.score > top:
                        top = max(top, placement.score - weights.UNBALANCED * bool(placement.imbalance))
        return [placement for placement in best.values() if placement.score > top - weights.SPREAD]

    def _pivots(self) -> Iterator[tuple[float, Anchor, list[Chain], list[Chain]]]:
        """The strongest anchors, each with the score of its best chain, and its chains up and down."""
        ranked = sorted(
            self._anchors, key=lambda each: (-each.gain, each.place < self._hints.after, each.place)
        )
        settled: set[Anchor] = set()
        tried = 0
        top = -inf
        for pivot in ranked:
            is_tied = pivot.gain > ranked[0].gain - 1 and len(self._depths) < SHORT_HUNK
            if tried >= (MOST_TWINS if is_tied else PIVOTS):
                return
            if pivot not in settled and self._gain_around(pivot) > top - weights.SPREAD:
                tried += 1
                ups = self._chains(pivot, UP)
                downs = self._chains(pivot, DOWN)
                if pivot.gain > weights.SPREAD / 2:  # no close rival could do without it
                    settled.update(ups[0].anchors(), downs[0].anchors())
                promise = pivot.gain + ups[0].score + downs[0].score - self._penalty
                top = max(top, promise + self._penalty)
                yield promise, pivot, ups, downs
                tried += promise > OVERWHELMING

    def _gain_around(self, pivot: Anchor) -> float:
        """About the most that a chain through this pivot could score."""
        reach = 2 * len(self._depths) + SHORT_HUNK
        return sum(max(each.gain, 0) for each in self._anchors if abs(each.place - pivot.place) < reach)

    def _finish(self, pivot: Anchor, ups: Sequence[Chain], downs: Sequence[Chain]) -> Iterator[Placement]:
        shifts = {self._shift(ups[0].last, UP), self._shift(downs[0].last, DOWN)}
        if min(shifts) < 0 or ups[0].last.index:  # the hunk may move old lines sideways, under a new header
            shifts.add(0)
        for shift in sorted(shifts):
            heads = self._finished(ups, shift, UP)
            tails = self._finished(downs, shift, DOWN)
            for (head_score, up, head), (tail_score, down, tail) in product(heads, tails):
                start = up.last.place - head.count
                stop = down.last.place + down.last.length + tail.count
                score = pivot.gain + head_score + tail_score - self._penalty
                score += weights.AT_FILE_END * (not self._hunk.before and start == 0)
                score += weights.AT_FILE_END * (not self._hunk.after and stop == self._layout.size)
                anchors = [*up.anchors(), pivot, *reversed(down.anchors())]
                is_expected = any((each.index, each.place) in self._hints.closers for each in anchors)
                yield Placement(
                    self._layout,
                    self._hunk,
                    score,
                    start,
                    stop,
                    shift,
                    anchors,
                    self._finder.loose,
                    shown_by="it closes a block that the snippet opened" if is_expected else "",
                    misfits=head.misfits or tail.misfits,
                )

    def _shift(self, anchor: Anchor, step: int) -> int:
        """How much deeper the file has the anchor's first (`UP`) or last (`DOWN`) line."""
        inner = anchor.length - 1 if step == DOWN else 0
        shift = self._layout.depths[anchor.place + inner] - self._depths[anchor.index + inner]
        return 0 if self._layout.prose else shift

    def _chains(self, pivot: Anchor, step: int) -> list[Chain]:
        """The best chains from the pivot in one direction, each to a different last anchor."""
        root = Chain(0, pivot)
        chains = [root]
        leaders = [root]
        for anchor in self._anchors[::step]:
            if (anchor.index - pivot.index) * step <= 0 or (anchor.place - pivot.place) * step <= 0:
                continue
            best = None
            bar = leaders[0].score - weights.SPREAD - weights.CROSSING
            for chain in leaders + chains[-3:]:
                reach = chain.score + anchor.gain
                upper, lower = (chain.last, anchor)[::step]
                cost = self._step_cost(upper, lower, reach - bar) if reach > bar else inf
                if reach - cost > bar:
                    bar = reach - cost
                    best = Chain(bar, anchor, chain)
            if best:
                chains.append(best)
                leaders = sorted([*leaders, best], key=lambda chain: -chain.score)[:LEADERS]
        finalists = [chain for chain in leaders[:FINISHED] if chain.score > leaders[0].score - weights.SPREAD]
        return finalists if root in finalists or leaders[0].score > weights.SPREAD else [*finalists, root]

    def _step_cost(self, upper: Anchor, lower: Anchor, most: float) -> float:
        """The cost of what lies between two anchors. Past `most`, it is not worked out in full."""
        new = lower.index - upper.index - upper.length
        gone = lower.place - upper.place - upper.length
        overlap = max(-new, -gone, 0)
        if overlap >= min(upper.length, lower.length) and overlap:
            return inf
        cost = sum(self._finder.gains[lower.index : lower.index + overlap])
        shift = self._shift(upper, DOWN)
        cost += weights.REINDENTED * (shift != self._shift(lower, UP))
        new += overlap
        gone += overlap
        if not gone:
            return cost + weights.CHANGE * bool(new)
        indices = range(lower.index + overlap - new, lower.index + overlap)
        if any(note in indices for note in self._notes):
            return cost + weights.CHANGE
        places = range(lower.place + overlap - gone, lower.place + overlap)
        cost += deletion_cost(gone, new) + weights.OPEN_DELETION * bool(self._minuses)
        return cost + weights.CROSSING * (
            cost < most and crosses(self._layout, self._hunk, indices, places, shift)
        )

    def _finished(self, chains: Sequence[Chain], shift: int, step: int) -> list[tuple[float, Chain, Extent]]:
        options = []
        top = -inf
        for chain in chains:
            if chain.score < top - weights.SPREAD / 2:
                break
            key = chain.last, shift, step
            if key not in self._extents:
                end = End(self._layout, self._hunk, self._finder, chain.last, shift, step)
                self._extents[key] = end.extents()
            # Nothing in the hunk could give its very first line a reason to move sideways.
            moves = (self._shift(chain.last, step) != shift) * (
                3 if step == UP and chain.last.index == 0 else 1
            )
            score = chain.score - weights.REINDENTED * moves
            options += [(score + extent.score, chain, extent) for extent in self._extents[key]]
            top = max(top, score + self._extents[key][0].score)
        distinct = {}
        for option in sorted(options, key=lambda option: option[0]):
            _, chain, extent = option
            distinct[chain.last.place + step * extent.count + chain.last.length * (step == DOWN)] = option
        return nlargest(FINISHED, distinct.values(), key=lambda option: option[0])
