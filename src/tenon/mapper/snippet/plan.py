"""Chooses a placement for every hunk, so that together they follow the snippet's order and nesting."""

from collections.abc import Sequence

import msgspec

from tenon.mapper import shape
from tenon.mapper.snippet.align import SPREAD, placements
from tenon.mapper.snippet.homes import homes
from tenon.mapper.snippet.hunk import Hunk, Placement
from tenon.mapper.snippet.layout import Layout

BEAM = 24

UNPLACED = -1.0  # what a hunk's best placement has to beat
UNPLACED_IN_CONTEXT = -8.0
OUT_OF_ORDER = 3.5
OVERLAPPING = 2.0
NOTHING_ELIDED = 0.7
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
    closed: bool  # whether the hunk shows its end


class Planner:
    def __init__(self, layout: Layout, hunks: Sequence[Hunk]) -> None:
        self._layout = layout
        twins = (layout.places.get(line.key, ()) for hunk in hunks for line in hunk.lines)
        self._near = [places[0] for places in twins if len(places) == 1]
        self._known: dict[Hunk, list[Placement]] = {}

    def plans(self, hunks: Sequence[Hunk]) -> list[Plan]:
        """The best ways to place all the hunks, best first."""
        beam = [Plan(0)]
        for number, hunk in enumerate(hunks):
            scopes = [] if self._layout.prose else _scopes(self._layout, hunks, number)
            if hunk not in self._known:
                enclosed = any(scope.cost == OUTSIDE_SIGNPOST for scope in scopes[:1])
                self._known[hunk] = placements(self._layout, hunk, self._near) + homes(self._layout, hunk, enclosed)
            anchored = any(scope.closed for scope in scopes) or all(line.key in self._layout.places for line in hunk.lines)
            grown: dict[tuple[int, int], Plan] = {}
            for plan in beam:
                unplaced = plan.score + (UNPLACED_IN_CONTEXT if anchored else UNPLACED)
                options = [Plan(unplaced, (*plan.placements, None), plan.imbalance, hash((plan.effect, number)))]
                options += [self._grow(plan, hunk, placement, scopes) for placement in self._known[hunk]]
                for option in options:
                    last = option.placements[-1]
                    state = option.effect, last.stop if last else -1
                    if state not in grown or option.score > grown[state].score:
                        grown[state] = option
            beam = _leading(list(grown.values()))
        return _leading([_closed(plan) for plan in beam])

    def _grow(self, plan: Plan, hunk: Hunk, placement: Placement, scopes: Sequence[Scope]) -> Plan:
        previous = next((placed for placed in reversed(plan.placements) if placed), None)
        cost = self._order_cost(previous, hunk, placement) + IDLE * (not placement.changes and not is_signpost(hunk))
        if placement.shift and not (previous and previous.shift == placement.shift):
            cost += DEDENTED if hunk.depth == 0 < placement.shift else MISINDENTED
        cost += max((scope.cost for scope in scopes if self._leaves(plan, scope, hunk, placement)), default=0)
        effect = hash((plan.effect, placement.start, placement.stop, placement.shift)) if placement.changes else plan.effect
        return Plan(plan.score + placement.score - cost, (*plan.placements, placement), plan.imbalance + placement.imbalance, effect)

    def _order_cost(self, previous: Placement | None, hunk: Hunk, placement: Placement) -> float:
        done = previous.stop if previous else 0
        if previous and placement.start < done:
            return OVERLAPPING if placement.stop > done and placement.start > previous.start else OUT_OF_ORDER
        if previous and placement.start == done and hunk.before and hunk.before.depth > hunk.lines[0].depth:
            return NO_BODY_ELIDED
        empty = (hunk.before and placement.start == done) or (hunk.after and placement.stop == self._layout.size)
        return NOTHING_ELIDED if empty else 0

    def _leaves(self, plan: Plan, scope: Scope, hunk: Hunk, placement: Placement) -> bool:
        header = plan.placements[scope.hunk]
        if header is None:
            return False
        end = self._layout.scope_end(header.stop, scope.depth + header.shift)
        inside = placement.start < end or (placement.start == end and (scope.closed or not placement.pairs))
        return placement.start < header.stop or not inside


def is_signpost(hunk: Hunk) -> bool:
    """Whether the hunk may be there only to show where the next one goes, or to close a block."""
    keys = [line.key for line in hunk.lines]
    return len(keys) == 1 or shape.opens(keys[-1]) or all(map(shape.closes, keys))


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
                if shape.opens(line.key) or line is hunks[earlier].lines[-1] and shape.defined_name(line.key):
                    end = next((own for own in hunk.lines if own.depth <= limit), None)
                    closed = bool(end and end.depth == limit and shape.closes(end.key))
                    marked = after is not None and after.depth > limit
                    last = line is hunks[earlier].lines[-1] and all(own.key in layout.places for own in hunks[earlier].lines) and len(hunks[earlier].lines) < 4
                    cost = OUTSIDE_SIGNPOST if closed or marked or last else OUTSIDE_CONTEXT
                    scopes.append(Scope(earlier, limit, cost, closed))
        if limit == 0:
            break
    return scopes


def _closed(plan: Plan) -> Plan:
    if plan.imbalance and None not in plan.placements:
        return msgspec.structs.replace(plan, score=plan.score - LEFT_UNBALANCED)
    return plan


def _leading(plans: list[Plan]) -> list[Plan]:
    plans.sort(key=lambda plan: -plan.score)
    return [plan for plan in plans[:BEAM] if plan.score > plans[0].score - SPREAD - LEFT_UNBALANCED]
