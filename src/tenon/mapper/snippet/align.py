"""Finds the places where one hunk could go, by chaining its lines to the file's."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import accumulate, product

import msgspec

from tenon.mapper import shape
from tenon.mapper.markers import removal_subject
from tenon.mapper.snippet.edges import deletion_cost, head_options, kept_share, tail_options, wraps_elided
from tenon.mapper.snippet.hunk import Hunk, Pair, Placement
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import MOST_SEEDS, Hints, candidates, gist

SPREAD = 11.0  # how far behind the best a reading may fall and still be followed
NEARBY = 6  # places back in which every chain is tried, not just the leaders
LEADERS = 10
STARTS = 3
CHAINS = 12

CHANGE = 1.0  # each run of changes, since both changes and context come in runs
RESPACED = 1.2
REWORDED = 2.0
REINDENTED = 1.5
CROSSING = 6.0  # a deletion that runs out of its block
APPENDING = 1.5
UNBALANCED = 1.5
UNMATCHED_MINUS = 12.0
AT_FILE_END = 1.5


class Link(msgspec.Struct, gc=False):
    """The last pair of a chain."""

    score: float
    index: int
    place: int
    shift: int
    exact: bool
    first: Pair
    back: "Link | None"

    def pairs(self) -> list[Pair]:
        pairs = []
        link: Link | None = self
        while link:
            pairs.append((link.index, link.place))
            link = link.back
        return pairs[::-1]


def placements(layout: Layout, hunk: Hunk, hints: Hints) -> list[Placement]:
    """The plausible placements that match at least one line."""
    best: dict[tuple[int, int, int], Placement] = {}
    for link in _Chainer(layout, hunk).chains(candidates(layout, hunk, hints)):
        for placement in _complete(layout, hunk, link):
            span = placement.start, placement.stop, placement.shift
            if span not in best or placement.score > best[span].score:
                best[span] = placement
    top = max((placement.score for placement in best.values()), default=0)
    return [placement for placement in best.values() if placement.score > top - SPREAD]


class _Chainer:
    def __init__(self, layout: Layout, hunk: Hunk) -> None:
        self.layout = layout
        self.lines = hunk.lines
        self.is_diff = any(line.sign for line in hunk.lines)
        self.notes = [0, *accumulate(removal_subject(line.key) is not None for line in hunk.lines)]

    def chains(self, found: list[dict[int, float]]) -> list[Link]:
        """The best chains of pairs, each in the order of both the hunk and the file."""
        ending_at: dict[int, list[Link]] = {}
        leaders: list[Link] = []
        for index, gains in enumerate(found):
            fresh = []
            for place, gain in gains.items():
                nearby = [link for at in range(place - NEARBY, place) for link in ending_at.get(at, ())[-6:]]
                farther = [link for link in leaders if link.place < place - NEARBY]
                bonus = UNMATCHED_MINUS * (self.lines[index].sign == "-" and gain > 0)
                fresh += self._extend(index, place, gain + bonus, nearby + farther)
            for link in fresh:
                ending_at.setdefault(link.place, []).append(link)
            if fresh:
                leaders = nlargest(LEADERS, leaders + fresh, key=_score)
        links = nlargest(MOST_SEEDS, (link for links in ending_at.values() for link in links), key=_score)
        return [
            link
            for rank, link in enumerate(links)
            if link.score > links[0].score - (SPREAD if rank < CHAINS else 2)
        ]

    def _extend(self, index: int, place: int, gain: float, earlier: list[Link]) -> list[Link]:
        """The best chains that end on this pair, one for each of a few starts."""
        line = self.lines[index]
        shift = self.layout.depths[place] - line.depth
        exact = line.former == self.layout.keys[place]
        top = -CHANGE * (index > 0 or not exact)
        best: dict[Pair, tuple[float, Link | None]] = {(index, place): (top, None)}
        for link in sorted(earlier, key=_score, reverse=True):
            if link.score < top - SPREAD:
                break
            known = best[link.first][0] if link.first in best else top - SPREAD
            if link.score <= known:
                continue
            score = link.score - self._gap_cost(link, index, place)
            if link.exact and not (exact and link.index + 1 == index and link.place + 1 == place):
                score -= CHANGE
            if not (exact and link.exact) and link.index + 1 == index and link.place + 1 == place:
                score -= RESPACED * (bool(line.blanks) != bool(self.layout.blanks_before(place)))
            if shift != link.shift and not self.layout.prose:
                score -= REINDENTED * (2 if shape.closes(line.key) else 1)
            if score > known:
                best[link.first] = score, link
                top = max(top, score)
        ranked = sorted(best.items(), key=lambda item: -item[1][0])
        ranked = ranked[:STARTS] + [item for item in ranked[STARTS:] if item[1][1] is None]
        return [
            Link(score + gain, index, place, shift, exact, first, back)
            for first, (score, back) in reversed(ranked)
            if score > top - SPREAD
        ]

    def _gap_cost(self, link: Link, index: int, place: int) -> float:
        """The cost of the file's lines between two pairs going, in favour of the hunk's."""
        gone, new = place - link.place - 1, index - link.index - 1
        if not gone:
            return 0
        if self.notes[index] > self.notes[link.index + 1]:
            return 0.3 * deletion_cost(gone)
        cost = (
            deletion_cost(gone if new else self.layout.statements(link.place + 1, place)) + 2 * self.is_diff
        )
        if new:
            lines = self.lines[link.index + 1 : index]
            cost -= REWORDED * kept_share(self.layout, lines, range(link.place + 1, place))
        if not self.layout.prose:
            floor = min(line.depth for line in self.lines[link.index : index + 1]) + link.shift
            if min(self.layout.depths[link.place + 1 : place]) < floor:
                cost += CROSSING
        return cost


def _score(link: Link) -> float:
    return link.score


def _appends(hunk: Hunk) -> bool:
    """Whether the hunk has the usual form of an addition: a marker for the old members, new ones, the block's end."""
    first = hunk.lines[0]
    end = next((line for line in hunk.lines if line.depth < first.depth), None)
    return bool(
        hunk.before
        and hunk.before.depth == first.depth
        and end
        and shape.closes(end.key)
        and not shape.exits(first.key)
    )


def _complete(layout: Layout, hunk: Hunk, link: Link) -> Iterator[Placement]:
    """Give a chain its indentation and its two ends."""
    pairs, lines = link.pairs(), hunk.lines
    score = link.score - UNMATCHED_MINUS * sum(line.sign == "-" for line in lines)
    score -= CHANGE * (link.exact and link.index + 1 < len(lines))
    shifts = [layout.depths[place] - lines[index].depth for index, place in pairs]
    opened = layout.balance(line.key for line in lines if line.sign != "-")
    inner = layout.balance(layout.keys[pairs[0][1] : pairs[-1][1] + 1])
    same = len(pairs) == len(lines) == pairs[-1][1] + 1 - pairs[0][1] and len(set(shifts)) == 1
    differing = [
        (lines[i], layout.keys[place])
        for i, place in pairs
        if lines[i].key != layout.keys[place] or lines[i].sign
    ]
    same = same and all(gist(line.key) == gist(old) and not line.sign for line, old in differing)
    for shift in {0} if 0 in shifts[:1] or layout.prose else {0, shifts[0], shifts[-1]}:
        wraps = shifts[0] < shift and any(shape.opens(line.key) for line in lines[: pairs[0][0]])
        if shift not in shifts and not wraps and not layout.prose and (same or shifts[0] < 0):
            continue
        cost = 0 if shift == shifts[0] or wraps else 2 * REINDENTED
        ends = product(head_options(layout, hunk, pairs, shift), tail_options(layout, hunk, pairs, shift))
        for (head, above), (tail, below) in ends:
            head -= APPENDING * (
                _appends(hunk) and (above > 0 or lines[pairs[0][0]].key != layout.keys[pairs[0][1]])
            )
            start, stop = pairs[0][1] - above, pairs[-1][1] + 1 + below
            outer = layout.balance(layout.keys[start : pairs[0][1]] + layout.keys[pairs[-1][1] + 1 : stop])
            imbalance = opened - inner - outer
            bonus = AT_FILE_END * (
                (not hunk.before and start == 0) + (not hunk.after and stop == layout.size)
            )
            total = score - cost + head + tail + bonus * (not above and not below)
            idle = same and not above and not below and shift == shifts[0]
            yield Placement(
                total - UNBALANCED * bool(imbalance),
                start,
                stop,
                pairs,
                shift,
                imbalance,
                not idle or bool(differing),
                wraps_elided(layout, hunk, pairs, stop, shift),
                idle,
            )
