"""Chooses a placement for every hunk, so that together they follow the snippet's order and nesting."""

from collections.abc import Iterable, Sequence
from math import inf

import msgspec
from msgspec.structs import replace

from tenon.mapper.snippet import weights
from tenon.mapper.snippet.align import placements
from tenon.mapper.snippet.candidates import Hints
from tenon.mapper.snippet.homes import homes
from tenon.mapper.snippet.hunk import Hunk, Placement
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import exact_gain
from tenon.mapper.snippet.scopes import Scope, scopes_of

BEAM = 20
SHARED_CONTEXT = 3  # lines that two hunks may both quote


class Plan(msgspec.Struct, frozen=True):
    """A placement for each hunk so far; None where a hunk has none."""

    score: float
    placements: tuple[Placement | None, ...] = ()
    imbalance: int = 0
    effect: int = 0  # a hash of the placements that change something
    last: Placement | None = None
    reach: int = 0  # the furthest place taken


class Planner:
    """Plans readings of one snippet. They have most hunks in common, so it aligns each hunk once."""

    def __init__(self, layout: Layout, hunks: Sequence[Hunk]) -> None:
        self._layout = layout
        keys = [line.former for hunk in hunks for line in hunk.lines]
        self._near = tuple(layout.places[key][0] for key in keys if layout.is_unique(key))
        self._known: dict[tuple[Hunk, Hints], list[Placement]] = {}

    def plans(self, hunks: Sequence[Hunk]) -> list[Plan]:
        """The best ways to place all the hunks, best first."""
        scopes = [scopes_of(self._layout, hunks, number) for number in range(len(hunks))]
        beam = [Plan(0)]
        for hunk, around, options in zip(hunks, scopes, self._options(hunks, scopes), strict=True):
            cost = self._unplaced_cost(hunk, around)
            grown = [_with_unplaced(plan, cost) for plan in beam]
            floor = -inf
            for plan in beam:
                for placement in options:
                    if plan.score + placement.score > floor and not _collides(plan, placement):
                        grown.append(self._grow(plan, hunk, placement, around))
                        floor = max(floor, grown[-1].score - weights.SPREAD - weights.LEFT_UNBALANCED)
            beam = _leading(grown)
        return _leading(map(_closed, beam))

    def _options(self, hunks: Sequence[Hunk], scopes: Sequence[Sequence[Scope]]) -> list[list[Placement]]:
        """Each hunk's placements: first as if it were alone, then leaving other hunks' lines to them."""
        options: list[list[Placement]] = []
        hints = []
        for number, (hunk, around) in enumerate(zip(hunks, scopes, strict=True)):
            follows = self._sibling_ends(hunks[number - 1], options[-1], hunk) if number else frozenset()
            hints.append(Hints(self._near, self._closers(around, options), follows))
            options.append(self._placements(hunk, hints[-1], around))
        best = {number: found[0] for number, found in enumerate(options) if found}
        for number, own in best.items():
            if rivals := [
                other
                for at, other in best.items()
                if at != number and other.start < own.stop and _collide(own, other)
            ]:
                options[number] = options[number] + self._elsewhere(
                    hunks[number], hints[number], scopes[number], rivals
                )
        return options

    def _closers(
        self, scopes: Sequence[Scope], options: Sequence[Sequence[Placement]]
    ) -> frozenset[tuple[int, int]]:
        return frozenset(
            (scope.closer, end)
            for scope in scopes
            if scope.closer is not None
            for header in _likeliest(options[scope.hunk])
            if (end := scope.end(self._layout, header)) is not None
        )

    def _sibling_ends(self, previous: Hunk, options: Sequence[Placement], hunk: Hunk) -> frozenset[int]:
        """Where a block ends whose header `previous` shows, if its body is all that the marker stands for."""
        if not previous.goes_on(hunk.depth) or all(line.depth != hunk.depth for line in previous.lines):
            return frozenset()
        return frozenset(
            self._layout.scope_end(header.stop, hunk.depth + header.shift) for header in _likeliest(options)
        )

    def _placements(self, hunk: Hunk, hints: Hints, scopes: Sequence[Scope]) -> list[Placement]:
        if (hunk, hints) not in self._known:
            enclosed = any(scope.deliberate for scope in scopes[:1])
            found = placements(self._layout, hunk, hints) + homes(self._layout, hunk, enclosed, hints.follows)
            self._known[hunk, hints] = sorted(found, key=lambda placement: -placement.score)
        return self._known[hunk, hints]

    def _elsewhere(
        self, hunk: Hunk, hints: Hints, scopes: Sequence[Scope], rivals: Sequence[Placement]
    ) -> list[Placement]:
        """The placements that keep clear of `rivals`. What those delete, this hunk may have moved."""
        layout = self._layout
        taken = frozenset(place for rival in rivals for place in range(rival.start, rival.stop))
        freed = taken.difference(place for rival in rivals for _, place in rival.pairs)
        moved = {layout.keys[place] for place in freed} & {line.key for line in hunk.lines}
        bonus = weights.MOVED * sum(exact_gain(layout, key) for key in sorted(moved))
        found = self._placements(hunk, replace(hints, taken=taken), scopes)
        return [replace(placement, score=placement.score + bonus) for placement in found]

    def _unplaced_cost(self, hunk: Hunk, scopes: Sequence[Scope]) -> float:
        layout, keys = self._layout, [line.key for line in hunk.lines]
        if any(scope.closer is not None for scope in scopes) or all(key in layout.places for key in keys):
            return weights.UNPLACED_CONTEXT
        return weights.UNPLACED_FRAGMENT if layout.is_fragment(keys) else weights.UNPLACED

    def _grow(self, plan: Plan, hunk: Hunk, placement: Placement, scopes: Sequence[Scope]) -> Plan:
        cost = self._order_cost(plan.last, hunk, placement)
        if placement.shift and not (plan.last and plan.last.shift == placement.shift):
            cost += (
                weights.DEDENTED
                if hunk.depth == 0 < placement.shift
                else weights.MISINDENTED + bool(plan.last)
            )
        if left := [scope.deliberate for scope in scopes if self._leaves(plan, scope, placement)]:
            cost += weights.OUTSIDE_SIGNPOST if any(left) else weights.OUTSIDE_CONTEXT
        return Plan(
            score=plan.score + placement.score - cost,
            placements=(*plan.placements, placement),
            imbalance=plan.imbalance + placement.imbalance,
            effect=hash((plan.effect, placement.start, placement.stop, placement.shift))
            if placement.changes
            else plan.effect,
            last=placement,
            reach=max(plan.reach, placement.stop),
        )

    def _order_cost(self, previous: Placement | None, hunk: Hunk, placement: Placement) -> float:
        if previous and placement.start < previous.stop:
            follows = placement.start > previous.start and placement.stop > previous.stop
            return weights.OVERLAPPING if follows else weights.OUT_OF_ORDER
        if previous and placement.start == previous.stop:
            is_body = hunk.before and hunk.before.depth > hunk.lines[0].depth
            return weights.NOTHING_INSIDE if is_body else weights.NOTHING_BETWEEN
        at_end = (hunk.before and placement.start == 0) or (
            hunk.after and placement.stop == self._layout.size
        )
        return weights.NOTHING_BEYOND if at_end else 0

    def _leaves(self, plan: Plan, scope: Scope, placement: Placement) -> bool:
        header = plan.placements[scope.hunk]
        if header is None or (end := scope.end(self._layout, header)) is None:
            return False
        may_start_at_end = scope.closer is not None or not placement.pairs or placement.pairs[0][0] > 0
        return not header.stop <= placement.start < end + may_start_at_end


def _likeliest(options: Sequence[Placement]) -> list[Placement]:
    return [placement for placement in options[:BEAM] if placement.score > options[0].score - 2]


def _with_unplaced(plan: Plan, cost: float) -> Plan:
    effect = hash((plan.effect, len(plan.placements)))
    return replace(plan, score=plan.score - cost, placements=(*plan.placements, None), effect=effect)


def _collides(plan: Plan, placement: Placement) -> bool:
    return placement.start < plan.reach and any(
        other and _collide(other, placement) for other in reversed(plan.placements)
    )


def _collide(one: Placement, other: Placement) -> bool:
    """Two hunks may share a few lines of context at their ends, and nothing else."""
    if one.start >= other.stop or other.start >= one.stop:
        return False
    shared = set(range(max(one.start, other.start), min(one.stop, other.stop)))
    if not shared or (len(shared) > SHARED_CONTEXT and one.changes and other.changes):
        return True
    return not all(shared <= {place for _, place in placement.pairs} for placement in (one, other))


def _closed(plan: Plan) -> Plan:
    if plan.imbalance and None not in plan.placements:
        return replace(plan, score=plan.score - weights.LEFT_UNBALANCED)
    return plan


def _leading(plans: Iterable[Plan]) -> list[Plan]:
    """The best plans. One of each effect is enough, which leaves room for real rivals."""
    ranked = sorted(plans, key=lambda plan: -plan.score)
    distinct: dict[tuple[int, int], Plan] = {}
    for plan in ranked:
        if len(distinct) == BEAM or plan.score < ranked[0].score - weights.SPREAD - weights.LEFT_UNBALANCED:
            break
        distinct.setdefault((plan.effect, plan.last.stop if plan.last else 0), plan)
    return list(distinct.values())
