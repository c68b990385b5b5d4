"""Chooses a placement for every hunk, so that together they follow the snippet's order and nesting."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from tenon.mapper import shape
from tenon.mapper.snippet.align import SPREAD, placements
from tenon.mapper.snippet.homes import homes
from tenon.mapper.snippet.hunk import Hunk, Placement
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import Hints, exact_gain

BEAM = 24
SHARED_CONTEXT = 3

UNPLACED = -2.0
UNPLACED_FRAGMENT = -3.5
UNPLACED_CONTEXT = -8.0
MOVED = 0.8  # of a line's gain, if one hunk deletes it and another adds it
OUT_OF_ORDER = 3.5
OVERLAPPING = 2.0
NOTHING_ELIDED = 0.7
NOTHING_BETWEEN = 1.5
NO_BODY_ELIDED = 4.0
OUTSIDE_SIGNPOST = 4.0
OUTSIDE_CONTEXT = 1.3
DEDENTED = 0.5
MISINDENTED = 2.5
IDLE = 4.5  # a hunk that changes nothing and is no signpost
LEFT_UNBALANCED = 4.0


class Plan(msgspec.Struct, frozen=True):
    """A placement for each hunk so far; None where a hunk has none."""

    score: float
    placements: tuple[Placement | None, ...] = ()
    imbalance: int = 0
    effect: int = 0  # a hash of the placements that change something


class Scope(msgspec.Struct, frozen=True):
    """A block whose header an earlier hunk shows, and that a hunk appears to be in."""

    hunk: int
    depth: int
    cost: float  # of placing the hunk outside it
    is_last: bool  # whether the header ends its hunk
    closer: int | None  # the hunk's line that ends it


class Planner:
    def __init__(self, layout: Layout, hunks: Sequence[Hunk]) -> None:
        self._layout = layout
        twins = (layout.places.get(line.former, ()) for hunk in hunks for line in hunk.lines)
        self._near = tuple(places[0] for places in twins if len(places) == 1)
        self._known: dict[tuple[Hunk, Hints], list[Placement]] = {}

    def plans(self, hunks: Sequence[Hunk]) -> list[Plan]:
        """The best ways to place all the hunks, best first."""
        scopes = [
            [] if self._layout.prose else _scopes(self._layout, hunks, number) for number in range(len(hunks))
        ]
        beam = [Plan(0)]
        for hunk, around, options in zip(hunks, scopes, self._options(hunks, scopes), strict=True):
            unplaced = self._unplaced(hunk, around)
            grown: dict[tuple[int, int], Plan] = {}
            for plan in beam:
                effect = hash((plan.effect, len(plan.placements)))
                grown.setdefault(
                    (effect, -1),
                    Plan(plan.score + unplaced, (*plan.placements, None), plan.imbalance, effect),
                )
                for placement in options:
                    if not any(other and _collide(other, placement) for other in plan.placements):
                        longer = self._grow(plan, hunk, placement, around)
                        state = longer.effect, placement.stop
                        if state not in grown or longer.score > grown[state].score:
                            grown[state] = longer
            beam = _leading(list(grown.values()))
        return _leading([_closed(plan) for plan in beam])

    def _options(self, hunks: Sequence[Hunk], scopes: Sequence[Sequence[Scope]]) -> list[list[Placement]]:
        """Each hunk's placements: first as if it were alone, then leaving other hunks' lines to them."""
        options: list[list[Placement]] = []
        hints = []
        for hunk, around in zip(hunks, scopes, strict=True):
            closers = frozenset(
                (scope.closer, self._layout.scope_end(header.stop, scope.depth + header.shift))
                for scope in around
                for header in options[scope.hunk][:BEAM]
                if scope.closer is not None
                and not (header.wraps and scope.is_last)
                and header.score > options[scope.hunk][0].score - 2
            )
            hints.append(Hints(self._near, closers))
            options.append(self._placements(hunk, hints[-1], around))
        best = [found[0] if found else None for found in options]
        for number, own in enumerate(best):
            rivals = [other for other in best if own and other and other is not own and _collide(own, other)]
            if rivals:
                taken = frozenset(place for rival in rivals for place in range(rival.start, rival.stop))
                freed = taken.difference(place for rival in rivals for _, place in rival.pairs)
                moved = {self._layout.keys[place] for place in freed} & {
                    line.key for line in hunks[number].lines
                }
                bonus = MOVED * sum(exact_gain(self._layout, key) for key in moved)
                elsewhere = self._placements(
                    hunks[number], replace(hints[number], taken=taken), scopes[number]
                )
                options[number] = options[number] + [
                    replace(found, score=found.score + bonus) for found in elsewhere
                ]
        return options

    def _placements(self, hunk: Hunk, hints: Hints, scopes: Sequence[Scope]) -> list[Placement]:
        if (hunk, hints) not in self._known:
            enclosed = any(scope.cost == OUTSIDE_SIGNPOST for scope in scopes[:1])
            found = placements(self._layout, hunk, hints) + homes(self._layout, hunk, enclosed)
            self._known[hunk, hints] = sorted(found, key=lambda placement: -placement.score)
        return self._known[hunk, hints]

    def _unplaced(self, hunk: Hunk, scopes: Sequence[Scope]) -> float:
        """What a placement has to beat: the odds that the hunk is new code with nothing to place it by."""
        keys = [line.key for line in hunk.lines]
        if any(scope.closer is not None for scope in scopes) or all(
            key in self._layout.places for key in keys
        ):
            return UNPLACED_CONTEXT
        is_fragment = not self._layout.prose and (
            self._layout.balance(keys) or shape.opens(keys[-1]) or shape.closes(keys[0])
        )
        return UNPLACED_FRAGMENT if is_fragment else UNPLACED

    def _grow(self, plan: Plan, hunk: Hunk, placement: Placement, scopes: Sequence[Scope]) -> Plan:
        previous = next((placed for placed in reversed(plan.placements) if placed), None)
        cost = self._order_cost(previous, hunk, placement) + IDLE * (placement.idle and not is_signpost(hunk))
        if placement.shift and not (previous and previous.shift == placement.shift):
            cost += DEDENTED if hunk.depth == 0 < placement.shift else MISINDENTED
        cost += max((scope.cost for scope in scopes if self._leaves(plan, scope, hunk, placement)), default=0)
        effect = (
            hash((plan.effect, placement.start, placement.stop, placement.shift))
            if placement.changes
            else plan.effect
        )
        return Plan(
            plan.score + placement.score - cost,
            (*plan.placements, placement),
            plan.imbalance + placement.imbalance,
            effect,
        )

    def _order_cost(self, previous: Placement | None, hunk: Hunk, placement: Placement) -> float:
        done = previous.stop if previous else 0
        if previous and placement.start < done:
            return OVERLAPPING if placement.stop > done and placement.start > previous.start else OUT_OF_ORDER
        if previous and placement.start == done and hunk.before and hunk.before.depth > hunk.lines[0].depth:
            return NO_BODY_ELIDED
        if previous and placement.start == done:
            return NOTHING_BETWEEN
        empty = (hunk.before and placement.start == 0) or (hunk.after and placement.stop == self._layout.size)
        return NOTHING_ELIDED if empty else 0

    def _leaves(self, plan: Plan, scope: Scope, hunk: Hunk, placement: Placement) -> bool:
        header = plan.placements[scope.hunk]
        if header is None or (header.wraps and scope.is_last):
            return False
        end = self._layout.scope_end(header.stop, scope.depth + header.shift)
        inside = placement.start < end or (
            placement.start == end and (scope.closer is not None or not placement.pairs)
        )
        return placement.start < header.stop or not inside


def _collide(one: Placement, other: Placement) -> bool:
    """Two hunks may share a few lines of context at their ends, and nothing else."""
    if one.start >= other.stop or other.start >= one.stop:
        return False
    shared = set(range(max(one.start, other.start), min(one.stop, other.stop)))
    if not shared or (len(shared) > SHARED_CONTEXT and one.changes and other.changes):
        return True
    return not all(shared <= {place for _, place in placement.pairs} for placement in (one, other))


def is_signpost(hunk: Hunk) -> bool:
    """Whether the hunk may be there only to show where the next one goes, or to close a block."""
    keys = [line.key for line in hunk.lines]
    goes_on = hunk.after is not None and hunk.after.depth > hunk.depth
    return goes_on or len(keys) == 1 or shape.opens(keys[-1]) or all(map(shape.closes, keys))


def _scopes(layout: Layout, hunks: Sequence[Hunk], number: int) -> list[Scope]:
    """The blocks that the snippet, read as it stands, has open at this hunk; innermost first."""
    hunk = hunks[number]
    limit = hunk.lines[0].depth + shape.closes(hunk.lines[0].key)
    scopes = []
    for earlier in range(number - 1, -1, -1):
        after = hunks[earlier].after
        for line in reversed(hunks[earlier].lines):
            if line.depth < limit and line.sign != "-":
                limit = line.depth
                if shape.opens(line.key) or (
                    line is hunks[earlier].lines[-1] and shape.defined_name(line.key)
                ):
                    end = next(
                        (
                            index
                            for index, own in enumerate(hunk.lines)
                            if own.depth <= limit and own.sign != "-"
                        ),
                        None,
                    )
                    closed = (
                        end is not None
                        and hunk.lines[end].depth == limit
                        and shape.closes(hunk.lines[end].key)
                    )
                    marked = after is not None and after.depth > limit
                    last = (
                        line is hunks[earlier].lines[-1]
                        and all(own.key in layout.places for own in hunks[earlier].lines)
                        and len(hunks[earlier].lines) < 4
                    )
                    cost = OUTSIDE_SIGNPOST if closed or marked or last else OUTSIDE_CONTEXT
                    scopes.append(
                        Scope(earlier, limit, cost, line is hunks[earlier].lines[-1], end if closed else None)
                    )
        if limit == 0:
            break
    return scopes


def _closed(plan: Plan) -> Plan:
    if plan.imbalance and None not in plan.placements:
        return replace(plan, score=plan.score - LEFT_UNBALANCED)
    return plan


def _leading(plans: list[Plan]) -> list[Plan]:
    plans.sort(key=lambda plan: -plan.score)
    return [plan for plan in plans[:BEAM] if plan.score > plans[0].score - SPREAD - LEFT_UNBALANCED]
