"""Links a hunk's lines to the file's in chains that keep the order of both, by beam search."""

from heapq import nlargest
from itertools import accumulate
from operator import attrgetter, itemgetter

import msgspec
from msgspec.structs import replace

from tenon.mapper import shape
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.candidates import MOST_SEEDS, Gains
from tenon.mapper.snippet.hunk import Hunk, Pair
from tenon.mapper.snippet.layout import LARGEST_BLOCK, Layout
from tenon.mapper.snippet.likeness import SAMPLE, deletion_cost, kept_share
from tenon.mapper.snippet.reflow import leftover, shortening_cost

NEARBY = 6  # places back in which every chain is tried, not just the leaders
LEADERS = 10
STARTS = 2  # chains kept for each pair, from different first pairs
CHAINS = 10
HANDICAP = 2.0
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
        self._hunk, self._lines = hunk, hunk.lines
        self._depths = [line.depth for line in hunk.lines]
        # A chain that starts or ends inside a block leaves that block's other lines to be paid for later.
        self._floors_above = list(accumulate(self._depths, min))
        self._floors_below = list(accumulate(self._depths[::-1], min))[::-1]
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
        return self._finalists([link for links in ending_at.values() for link in links])

    def _handicap(self, index: int, floors: list[int]) -> float:
        return HANDICAP * (floors[index] < self._depths[index])

    def _finalists(self, links: list[Link]) -> list[Link]:
        ranked = [(link.score - self._handicap(link.index, self._floors_below), link) for link in links]
        ranked = nlargest(2 * MOST_SEEDS, ranked, key=itemgetter(0))
        return [
            replace(link, score=link.score + self._handicap(link.first[0], self._floors_above))
            for rank, (score, link) in enumerate(ranked)
            if score > ranked[0][0] - (weights.SPREAD if rank < CHAINS else 2)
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
        top = -weights.CHANGE * (index > 0 or not exact) - self._handicap(index, self._floors_above)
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
            step = link.index, link.place
            if step not in costs:
                costs[step] = self._step_cost(link, alone)
            if (score := link.score - costs[step] - self._shift_cost(link, alone)) > known:
                best[link.first] = score, link
                top = max(top, score)
        ranked = sorted(best.values(), key=lambda item: item[0])
        # Chains from the hunk's very first line are the ones whose head needs no guess.
        ranked = [item for item in ranked[:-STARTS] if item[1].first[0] == 0][-2:] + ranked[-STARTS:]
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
        is_bounded = gone and not self._notes_before[-1] and (link.run or gone > SAMPLE)
        return deletion_cost(1 + gone / 10) - weights.REWORDED if is_bounded else 0

    def _step_cost(self, link: Link, following: Link) -> float:
        layout, line = self._layout, self._lines[following.index]
        adjacent = _adjacent(link, following)
        cost = weights.CHANGE * bool(link.run and not (adjacent and following.run))
        if adjacent and not (link.run and following.run):
            cost += weights.RESPACED * (bool(line.blanks) != bool(layout.blanks_before(following.place)))
        gone = range(link.place + 1, following.place)
        rest = leftover(layout, self._hunk, link.index, link.place) if gone and not link.run else None
        if rest and rest.stop <= gone.stop:
            cost += max(shortening_cost(layout, self._lines[link.index], rest), 0)
            gone = range(rest.stop, gone.stop)
        return cost + self._gone_cost(link, following.index, gone) if gone else cost

    def _shift_cost(self, link: Link, following: Link) -> float:
        """Going back to the indentation that the chain began with is free."""
        first_shift = self._layout.depths[link.first[1]] - self._depths[link.first[0]]
        if following.shift in (link.shift, first_shift) or self._layout.prose:
            return 0
        return weights.REINDENTED * (2.5 if shape.closes(self._lines[following.index].key) else 1.5)

    def _gone_cost(self, link: Link, index: int, gone: range) -> float:
        """The cost of the file's lines between two pairs going, in favour of the hunk's."""
        layout, new = self._layout, self._lines[link.index + 1 : index]
        if self._notes_before[index] > self._notes_before[link.index + 1]:
            above, below = self._lines[link.index], self._lines[index]
            floor = (
                min(above.depth + shape.opens(above.key), below.depth + shape.closes(below.key)) + link.shift
            )
            return 0.3 * deletion_cost(len(gone)) + self._crossing_cost(gone, floor)
        if new:
            comparable = len(gone) < 3 * len(new) + 10 and len(new) < 3 * len(gone) + 10
            cost = deletion_cost(len(gone)) - weights.REWORDED * (
                kept_share(layout, new, gone) if comparable else 0.3
            )
        else:
            cost = deletion_cost(layout.statements(gone))
        cost = max(cost, weights.DELETING / 2)
        floor = min(self._depths[link.index : index + 1]) + link.shift
        cost += self._crossing_cost(gone, floor) or self._merging_cost(link, index, gone)
        return cost + weights.REPLACING * self._is_diff

    def _merging_cost(self, link: Link, index: int, gone: range) -> float:
        """The cost of the lines after a header, or before a block's end, coming from another block."""
        layout, floor = self._layout, min(self._depths[link.index : index + 1])
        between = self._depths[link.index + 1 : index]
        is_inside = self._depths[link.index] > floor or shape.opens(self._lines[link.index].key)
        stays_inside = self._depths[index] > floor or shape.closes(self._lines[index].key)
        if layout.prose or not (is_inside and stays_inside) or floor in between:
            return 0
        level = [layout.keys[at] for at in gone[:LARGEST_BLOCK] if layout.depths[at] == floor + link.shift]
        headers = [key for key in level if not shape.closes(key) and not shape.continues(key)]
        return weights.CROSSING if any(map(shape.defined_name, headers)) else weights.MERGING * bool(headers)

    def _crossing_cost(self, gone: range, floor: int) -> float:
        depths = self._layout.depths[gone.start : min(gone.stop, gone.start + LARGEST_BLOCK)]
        return weights.CROSSING * (not self._layout.prose and min(depths) < floor)
