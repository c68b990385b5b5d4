"""Merges a snippet: ranks the ways to read and place it, and accepts the best only if it has no close rival."""

from collections.abc import Sequence
from itertools import pairwise

import msgspec

from tenon.mapper.checks import check_merge
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.snippet.doubts import doubts, forgotten_comment, rereadings
from tenon.mapper.snippet.hunk import Hunk, Placement
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.plan import Planner
from tenon.mapper.snippet.read import read_hunks
from tenon.mapper.snippet.render import splices_of
from tenon.mapper.source import Source

MARGIN = 1.0  # by which the chosen reading must beat every other
MARGIN_OVER_LITERAL = 2.5  # by which a reading that adds markers must beat one that does not
FALLBACK = 6.0  # how far below a reading that fails the checks another may stand in for it
MOST_CHECKED = 6


class Reading(msgspec.Struct):
    score: float
    hunks: Sequence[Hunk]
    placements: Sequence[Placement | None]

    @property
    def complete(self) -> bool:
        return None not in self.placements


def merge_snippet(source: Source, lines: list[str], path: str) -> str:
    layout = Layout(source, path)
    hunks = read_hunks(layout, lines)
    if not hunks:
        raise MergeRefused("The snippet has only markers, so it changes nothing.")
    readings = _readings(layout, hunks)
    judge = _Judge(layout)
    best = next((r for r in readings if r.score > readings[0].score - FALLBACK and judge.allows(r)), None)
    if best is None or (judge.failure and not best.complete):
        raise MergeRefused(
            f"{judge.failure} Start and end each hunk on unchanged lines, and close what it opens."
        )
    close = [reading for reading in readings[readings.index(best) :] if _is_close(best, reading)]
    merged = _text(layout, best)
    if merged is None:
        raise _undecided(layout, close)
    for rival in close[1:]:
        if _essence(_text(layout, rival)) != _essence(merged) and judge.allows(rival):
            raise _undecided(layout, close)
    for hunk, placement in zip(best.hunks, best.placements, strict=True):
        if placement and (place := forgotten_comment(layout, hunk, placement)) is not None:
            reason = "This hunk leaves out a comment. Quote it to keep it, or quote it with a leading '-'."
            raise MergeRefused(reason, hunk.text, [layout.line_number(place)])
    if merged == source.bom + source.text:
        raise MergeRefused("The snippet changes nothing. To delete lines, quote them with a leading '-'.")
    return merged


def _readings(layout: Layout, hunks: list[Hunk]) -> list[Reading]:
    planner = Planner(layout, hunks)
    plans = [(0.0, hunks, plan) for plan in planner.plans(hunks)]
    for cost, split in rereadings(layout, hunks, plans[0][2].placements):
        plans += [(cost, split, plan) for plan in planner.plans(split)]
    readings = [
        Reading(plan.score - cost - doubts(layout, parts, plan.placements), parts, plan.placements)
        for cost, parts, plan in plans
    ]
    return sorted(readings, key=lambda reading: -reading.score)


def _is_close(best: Reading, rival: Reading) -> bool:
    return best.score - rival.score < (MARGIN_OVER_LITERAL if len(best.hunks) > len(rival.hunks) else MARGIN)


class _Judge:
    """Rules out the readings whose result fails the checks."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._rejected: set[str] = set()
        self.failure = ""  # why the first was ruled out

    def allows(self, reading: Reading) -> bool:
        if not reading.complete:
            return True
        merged = _text(self._layout, reading)
        if merged in self._rejected:
            return False
        if len(self._rejected) == MOST_CHECKED:
            raise MergeRefused(self.failure)
        try:
            if merged is None:
                raise MergeRefused("Two hunks change the same lines.")
            check_merge(self._layout.source.text, merged, self._layout.path)
        except MergeRefused as refusal:
            self._rejected |= {merged} - {None}
            self.failure = self.failure or refusal.reason
            return False
        return True


def _text(layout: Layout, reading: Reading) -> str | None:
    """The merged text, or None if a hunk is unplaced or two collide."""
    if not reading.complete:
        return None
    placements = [placement for placement in reading.placements if placement]
    splices = sorted(splices_of(layout, reading.hunks, placements), key=lambda s: (s.start, s.stop))
    if any(second.start < first.stop or first == second for first, second in pairwise(splices)):
        return None
    return layout.source.spliced(splices)


def _essence(text: str | None) -> list[str] | None:
    return None if text is None else [line for line in text.splitlines() if line.strip()]


def _undecided(layout: Layout, close: list[Reading]) -> MergeRefused:
    """Tell of each hunk that has no placement, or on which the close readings disagree."""
    refusals = []
    for number, hunk in enumerate(close[0].hunks):
        options = [reading.placements[number] for reading in close if reading.hunks is close[0].hunks]
        placed = [option for option in options if option]
        spans = sorted({(option.start, option.stop) for option in placed})
        if None in options:
            reason = "Nothing in this hunk shows where it goes. Quote unchanged lines above and below it."
        elif len(spans) < 2 or not any(option.changes for option in placed):
            continue
        elif spans[0][1] <= spans[-1][0]:
            reason = "This hunk fits more than one place. Add unchanged lines that single out one of them."
        else:
            reason = "It is unclear which lines this hunk replaces. Start and end it on unchanged lines."
        refusals.append(
            MergeRefused(reason, hunk.text, sorted({layout.line_number(start) for start, _ in spans}))
        )
    if refusals:
        return MergeRefused.of_all(refusals)
    return MergeRefused(
        "The snippet leaves out lines without a marker, and it is unclear whether they should go. "
        "Put a marker where lines stay, or quote the lines to delete with a leading '-'."
    )
