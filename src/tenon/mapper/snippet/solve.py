"""Merges a snippet: ranks the ways to read and place it, and accepts the best only if it has no close rival."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec

from tenon.mapper.checks import check_merge
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.snippet.doubts import doubts, rereadings
from tenon.mapper.snippet.hunk import Hunk, Placement
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.plan import Plan, Planner
from tenon.mapper.snippet.read import read_hunks
from tenon.mapper.snippet.render import splices_of
from tenon.mapper.source import Source

MARGIN = 1.0  # by which the chosen reading must beat every other
FALLBACK = 6.0  # how far below a reading that fails the checks another may stand in
MOST_CHECKED = 6


class Reading(msgspec.Struct):
    score: float
    hunks: Sequence[Hunk]
    placements: Sequence[Placement | None]

    @property
    def placed(self) -> list[Placement]:
        return [placement for placement in self.placements if placement]

    @property
    def complete(self) -> bool:
        return None not in self.placements


def merge_snippet(source: Source, lines: list[str], path: str) -> str:
    layout = Layout(source, path)
    hunks = read_hunks(layout, lines)
    if not hunks:
        raise MergeRefused("The snippet has only markers, so it changes nothing.")
    readings = _readings(layout, hunks)
    valid = _valid(layout, readings)
    best, merged = next(valid)
    if merged is None:
        raise _unplaced(layout, best, readings)
    for rival, other in valid:
        if rival.score < best.score - MARGIN:
            break
        if other is None or _essence(other) != _essence(merged):
            raise _ambiguous(layout, best, [r for r in readings if r.score >= best.score - MARGIN])
    if merged == source.bom + source.text:
        raise MergeRefused("The snippet changes nothing. To delete lines, quote them with a leading '-'.")
    return merged


def _readings(layout: Layout, hunks: list[Hunk]) -> list[Reading]:
    planner = Planner(layout, hunks)
    plans = planner.plans(hunks)
    readings = [_reading(layout, hunks, plan, 0) for plan in plans]
    for cost, split in rereadings(layout, hunks, plans[0].placements):
        readings += [_reading(layout, split, plan, cost) for plan in planner.plans(split)]
    return sorted(readings, key=lambda reading: -reading.score)


def _reading(layout: Layout, hunks: Sequence[Hunk], plan: Plan, cost: float) -> Reading:
    return Reading(plan.score - cost - doubts(layout, hunks, plan.placements), hunks, plan.placements)


def _valid(layout: Layout, readings: list[Reading]) -> Iterator[tuple[Reading, str | None]]:
    """The readings that pass the checks, as far as they matter, with their text if every hunk is placed."""
    failures: dict[str, MergeRefused] = {}
    passed: set[str] = set()
    floor = readings[0].score - FALLBACK
    for reading in readings:
        if reading.score < floor:
            break
        merged = _text(layout, reading) if reading.complete else None
        if reading.complete and merged is None:
            failures.setdefault("", MergeRefused("Two hunks change the same lines. Join them into one."))
            continue
        if merged is not None and merged not in passed:
            if merged not in failures and len(failures) < MOST_CHECKED:
                try:
                    check_merge(layout.source.text, merged, layout.path)
                    passed.add(merged)
                except MergeRefused as refusal:
                    failures[merged] = refusal
            if merged not in passed and not (passed and merged not in failures):
                continue
        if not passed and failures:
            break
        floor = max(floor - MARGIN, reading.score - MARGIN) if floor == readings[0].score - FALLBACK else floor
        yield reading, merged
    if not passed:
        reason = next(iter(failures.values())).reason
        raise MergeRefused(f"{reason} Start and end each hunk on unchanged lines, and close what it opens.")


def _text(layout: Layout, reading: Reading) -> str | None:
    """The merged text, or None if two hunks collide."""
    splices = sorted(splices_of(layout, reading.hunks, reading.placed), key=lambda s: (s.start, s.stop))
    if any(second.start < first.stop or first == second for first, second in pairwise(splices)):
        return None
    return layout.source.spliced(splices)


def _essence(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _unplaced(layout: Layout, best: Reading, readings: list[Reading]) -> MergeRefused:
    return _ambiguous(layout, best, [reading for reading in readings if reading.score >= best.score - MARGIN])


def _ambiguous(layout: Layout, best: Reading, close: list[Reading]) -> MergeRefused:
    """Tell of each hunk that has no placement, or on which the close readings disagree."""
    refusals = []
    for number, (hunk, chosen) in enumerate(zip(best.hunks, best.placements, strict=True)):
        options = [reading.placements[number] for reading in close if reading.hunks is best.hunks]
        placed = [option for option in options if option]
        spans = sorted({(option.start, option.stop) for option in placed})
        if chosen is None or None in options:
            reason = "Nothing in this hunk shows where it goes. Quote unchanged lines above and below it, exactly as the file has them."
        elif len(spans) < 2 or not any(option.changes for option in placed):
            continue
        elif spans[0][1] <= spans[-1][0]:
            reason = "This hunk fits more than one place. Add unchanged lines that single out one of them."
        else:
            reason = "It is unclear which lines this hunk replaces. Start and end it on unchanged lines."
        refusals.append(MergeRefused(reason, hunk.text, sorted({layout.line_number(start) for start, _ in spans})))
    if refusals:
        return MergeRefused.of_all(refusals)
    return MergeRefused(
        "The snippet leaves out lines without a marker, and it is unclear whether they should go. "
        "Put a marker where lines stay, or quote the lines to delete with a leading '-'."
    )
