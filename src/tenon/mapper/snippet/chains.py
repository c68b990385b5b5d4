"""Links a hunk's lines to the file's in chains that keep the order of both, by beam search."""

from heapq import nlargest
from itertools import accumulate
from operator import attrgetter

import msgspec

from tenon.mapper import shape
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.candidates import MOST_SEEDS, Gains
from tenon.mapper.snippet.hunk import Hunk, Pair
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import deletion_cost, kept_share

NEARBY = 6  # places back in which every chain is tried, not just the leaders
LEADERS = 10
STARTS = 3  # chains kept for each pair, from different first pairs
CHAINS = 10
SURE_RUN = 3

_score = attrgetter("score")


class Link(msgspec.Struct, gc=False):
    """The last pair of a chain."""

    score: float
    index: int
    place: int
    shift: int
    run: int  # unchanged lines in a row that end here
    first: Pair
    back: "Link | None"

    def pairs(self) -> list[Pair]:
        pairs = []
        link: Link | None = self
        while link:
            pairs.append((link.index, link.place))
            link = link.back
        return pairs[::-1]


def _adjacent(link: Link, following: Link) -> bool:
    return link.index + 1 == following.index and link.place + 1 == following.place


class Chainer:
    def __init__(self, layout: Layout, hunk: Hunk) -> None:
        self._layout = layout
        self._lines = hunk.lines
        self._depths = [line.depth for line in hunk.lines]
        self._is_diff = hunk.is_diff
        self._notes_before = [0, *accumulate(line.is_note for line in hunk.lines)]

    def chains(self, found: list[Gains]) -> list[Link]:
        """The best chains through the places in `found`, and any that tie with them."""
        ending_at: dict[int, list[Link]] = {}
        leaders: list[Link] = []
        for index, gains in enumerate(found):
            fresh = []
            for place, gain in gains.items():
                if straight := self._straight_on(index, place, gain, ending_at, leaders):
                    fresh += straight
                    continue
                earlier = [link for at in range(place - NEARBY, place) for link in ending_at.get(at, ())[-6:]]
                earlier += [link for link in leaders if link.place < place - NEARBY]
                earlier.sort(key=_score, reverse=True)
                bonus = weights.UNMATCHED_MINUS * (self._lines[index].sign == "-" and gain > 0)
                fresh += self._extend(index, place, gain + bonus, earlier)
            for link in fresh:
                ending_at.setdefault(link.place, []).append(link)
            if fresh:
                leaders = sorted(leaders + fresh, key=_score, reverse=True)[:LEADERS]
        links = nlargest(2 * MOST_SEEDS, (link for links in ending_at.values() for link in links), key=_score)
        top = links[0].score if links else 0
        return [
            link
            for rank, link in enumerate(links)
            if link.score > top - (weights.SPREAD if rank < CHAINS else 2)
        ]

    def _straight_on(
        self, index: int, place: int, gain: float, ending_at: dict[int, list[Link]], leaders: list[Link]
    ) -> list[Link]:
        """Well inside a run of unchanged lines that leads, no other way to this pair is worth trying."""
        line, lead = self._lines[index], leaders[0] if leaders else None
        if not lead or (lead.index, lead.place) != (index - 1, place - 1) or lead.run < SURE_RUN or line.sign:
            return []
        if line.former != self._layout.keys[place] or self._layout.depths[place] - line.depth != lead.shift:
            return []
        return [
            Link(link.score + gain, index, place, link.shift, link.run + 1, link.first, link)
            for link in ending_at[place - 1]
            if link.index == index - 1
        ]

    def _extend(self, index: int, place: int, gain: float, earlier: list[Link]) -> list[Link]:
        """The best chains that end on this pair, one for each of a few starts; best last."""
        line = self._lines[index]
        exact = line.former == self._layout.keys[place]
        top = -weights.CHANGE * (index > 0 or not exact)
        alone = Link(
            top + gain,
            index,
            place,
            self._layout.depths[place] - line.depth,
            int(exact),
            (index, place),
            None,
        )
        best: dict[Pair, tuple[float, Link]] = {}
        costs: dict[Pair, float] = {}
        for link in earlier:
            floor = top - weights.SPREAD
            if link.score < floor:
                break
            known = best[link.first][0] if link.first in best else floor
            if link.score - self._least_cost(link, place) <= known:
                continue
            if (link.index, link.place) not in costs:
                costs[link.index, link.place] = self._step_cost(link, alone)
            if (score := link.score - costs[link.index, link.place]) > known:
                best[link.first] = score, link
                top = max(top, score)
        ranked = sorted(best.values(), key=lambda item: item[0])[-STARTS:]
        links = [
            Link(
                score + gain,
                index,
                place,
                alone.shift,
                exact * (1 + back.run * _adjacent(back, alone)),
                back.first,
                back,
            )
            for score, back in ranked
        ]
        return sorted(
            [link for link in (alone, *links) if link.score - gain > top - weights.SPREAD], key=_score
        )

    def _least_cost(self, link: Link, place: int) -> float:
        """A bound on `_step_cost`, which spares working most steps out."""
        gone = place - link.place - 1
        return deletion_cost(1 + gone / 10) - weights.REWORDED if gone and not self._notes_before[-1] else 0

    def _step_cost(self, link: Link, following: Link) -> float:
        layout, line = self._layout, self._lines[following.index]
        adjacent = _adjacent(link, following)
        cost = weights.CHANGE * bool(link.run and not (adjacent and following.run))
        if adjacent and not (link.run and following.run):
            cost += weights.RESPACED * (bool(line.blanks) != bool(layout.blanks_before(following.place)))
        if following.shift != link.shift and not layout.prose:
            cost += weights.REINDENTED * (2 if shape.closes(line.key) else 1)
        gone = range(link.place + 1, following.place)
        return cost + self._gone_cost(link, following.index, gone) if gone else cost

    def _gone_cost(self, link: Link, index: int, gone: range) -> float:
        """The cost of the file's lines between two pairs going, in favour of the hunk's."""
        layout, new = self._layout, self._lines[link.index + 1 : index]
        if self._notes_before[index] > self._notes_before[link.index + 1]:
            return 0.3 * deletion_cost(len(gone))
        if new:
            cost = deletion_cost(len(gone)) - weights.REWORDED * kept_share(layout, new, gone)
        else:
            cost = deletion_cost(layout.statements(gone))
        floor = min(self._depths[link.index : index + 1]) + link.shift
        crosses = (
            not layout.prose and min(layout.depths[gone.start : min(gone.stop, gone.start + 500)]) < floor
        )
        return cost + weights.CROSSING * crosses + weights.REPLACING * self._is_diff
