"""Chooses a placement for every hunk, so that together they follow the snippet's order and nesting."""

from collections.abc import Mapping, Sequence

import msgspec

from tenon.mapper import shape
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.align import Aligner
from tenon.mapper.snippet.anchors import Hints, Pair
from tenon.mapper.snippet.homes import homes
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.placement import Placement

BEAM = 12
OPTIONS = 30
SHARED_CONTEXT = 3  # lines that two hunks may both quote


class Arrangement(msgspec.Struct, frozen=True):
    score: float
    placements: tuple[Placement, ...] = ()
    imbalance: int = 0


class Planner:
    """Plans readings of one snippet. They have most hunks in common, so it aligns each hunk once."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._aligned: dict[tuple[Hunk, Hints], list[Placement]] = {}

    def options(self, hunks: Sequence[Hunk]) -> list[list[Placement]]:
        """Each hunk's placements, best first. A hunk that fits nowhere has none."""
        options: list[list[Placement]] = []
        hints = []
        likeliest: list[Placement | None] = []
        above = None
        for number, hunk in enumerate(hunks):
            hints.append(self._hints(hunks, number, above))
            options.append(self._align(hunk, hints[-1]))
            likeliest.append(_likeliest(options[-1], above, signpost_depth(hunks, number)))
            above = likeliest[-1] or above
        above = None
        for number, hunk in enumerate(hunks):
            own = likeliest[number]
            rivals = [
                other for other in likeliest if own and other and other is not own and collide(own, other)
            ]
            if rivals:
                taken = frozenset(place for rival in rivals for place in range(rival.start, rival.stop))
                options[number] = options[number] + self._align(
                    hunk, msgspec.structs.replace(hints[number], taken=taken)
                )
            if not own or own.score < 2 * weights.SPREAD or rivals:
                below = next(filter(None, likeliest[number + 1 :]), None)
                options[number] = _ranked(options[number] + homes(self._layout, hunk, above, below))
            above = own or above
        return options

    def _align(self, hunk: Hunk, hints: Hints) -> list[Placement]:
        if (hunk, hints) not in self._aligned:
            self._aligned[hunk, hints] = _ranked(Aligner(self._layout, hunk, hints).placements())[:OPTIONS]
        return self._aligned[hunk, hints]

    def _hints(self, hunks: Sequence[Hunk], number: int, above: Placement | None) -> Hints:
        """Expect each line that closes a block of an earlier hunk where the file closes that block."""
        layout = self._layout
        if above is None:
            return Hints()
        closers: set[Pair] = set()
        floor = signpost_depth(hunks, number)
        for index, line in enumerate(hunks[number].lines):
            if floor is not None and line.depth <= floor and line.sign != "+":
                if not shape.closes(line.key):
                    break
                place = layout.scope_end(above.stop, line.depth + above.shift)
                is_new = above.wraps and line.depth >= above.hunk.lines[-1].depth
                if place < layout.size and layout.keys[place][0] == line.key[0] and not is_new:
                    closers.add((index, place))
                floor = line.depth - 1
        return Hints(above.stop, frozenset(closers))


def plans(options: Sequence[Sequence[Placement]], pinned: Mapping[Hunk, Placement]) -> list[Arrangement]:
    """The best ways to place all the hunks, best first, with the `pinned` ones left where they are."""
    hunks = [placements[0].hunk for placements in options]
    beam = [Arrangement(0)]
    for number, hunk in enumerate(hunks):
        signpost = signpost_depth(hunks, number)
        grown = []
        floor = -float("inf")
        for plan in beam:
            for placement in [pinned[hunk]] if hunk in pinned else options[number]:
                score = plan.score + placement.score
                if score > floor and not any(collide(other, placement) for other in plan.placements):
                    score -= step_cost(plan.placements[-1] if number else None, placement, signpost)
                    grown.append(
                        Arrangement(
                            score, (*plan.placements, placement), plan.imbalance + placement.imbalance
                        )
                    )
                    floor = max(floor, score - weights.SPREAD - weights.UNBALANCED)
        beam = sorted(grown, key=lambda plan: weights.UNBALANCED / 2 * bool(plan.imbalance) - plan.score)[
            :BEAM
        ]
    closed = [
        Arrangement(plan.score - weights.UNBALANCED * bool(plan.imbalance), plan.placements) for plan in beam
    ]
    return sorted(closed, key=lambda plan: -plan.score)


def _ranked(placements: list[Placement]) -> list[Placement]:
    return sorted(placements, key=lambda placement: -placement.score)


def _likeliest(
    options: Sequence[Placement], above: Placement | None, signpost: int | None
) -> Placement | None:
    """The best of a hunk's placements, unless even that is no better than the hunk being new code."""

    def score(placement: Placement) -> float:
        return placement.score - step_cost(above, placement, signpost) - bool(placement.imbalance)

    best = max(options, key=score, default=None)
    return best if best and best.score > 1 else None


def signpost_depth(hunks: Sequence[Hunk], number: int) -> int | None:
    """The depth of the innermost header in earlier hunks whose block this hunk appears to be in."""
    first = hunks[number].lines[0]
    limit = first.depth + shape.closes(first.key)
    for hunk in reversed(hunks[:number]) if limit else ():
        for line in reversed(hunk.lines):
            if line.depth < limit and line.sign != "-":
                if shape.opens(line.key) or shape.defined_name(line.key):
                    return line.depth
                limit = line.depth
    return None


def strays(above: Placement | None, placement: Placement, signpost: int | None) -> float:
    """The cost of a hunk being above the previous one, or outside the block that the snippet shows it in."""
    if above is None:
        return 0
    is_above = placement.start < above.stop and placement.stop <= above.stop
    cost = weights.OUT_OF_ORDER * is_above
    layout = placement.layout
    if signpost is None or layout.prose or above.wraps:
        return cost
    if not is_above and placement.start <= layout.scope_end(above.stop, signpost + above.shift):
        return cost
    is_deliberate = above.is_idle or above.hunk.goes_on(signpost)
    return cost + weights.OUTSIDE_SIGNPOST * (1 if is_deliberate else 0.3 * (not is_above))


def step_cost(above: Placement | None, placement: Placement, signpost: int | None) -> float:
    hunk = placement.hunk
    cost = strays(above, placement, signpost)
    if (
        hunk.before
        and hunk.before.text
        and placement.start <= (above.stop if above else 0) < placement.stop + 1
    ):
        cost += weights.EMPTY_MARKER
    if placement.misfits and (placement.wraps or (above and above.wraps)):
        cost -= weights.MISFIT - weights.CHANGE  # the lines between will be indented to fit
    named = [place for marker in (hunk.before, hunk.after) if marker for place in marker.named]
    if any(place in gap.gone for place in named for gap in placement.gaps):
        cost += weights.CROSSING  # a marker says that this stays
    if hunk.after and placement.stop == placement.layout.size:
        cost += weights.EMPTY_MARKER / 2
    if placement.shift and not (above and above.shift == placement.shift):
        cost += weights.MISINDENTED / 4 if hunk.depth == 0 < placement.shift else weights.MISINDENTED
    return cost


def collide(one: Placement, other: Placement) -> bool:
    """Two hunks may share a few lines of context at their ends, and nothing else."""
    if one.start >= other.stop or other.start >= one.stop:
        return False
    shared = set(range(max(one.start, other.start), min(one.stop, other.stop)))
    if not shared or (len(shared) > SHARED_CONTEXT and not one.is_idle and not other.is_idle):
        return True
    return not all(
        shared <= {pair[1] for pair in each.pairs if each.is_quoted(pair)} for each in (one, other)
    )
