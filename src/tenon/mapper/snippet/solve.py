"""Ranks the ways to read and place a snippet, and accepts the best only if it has no close rival."""

from collections.abc import Sequence
from itertools import pairwise

import msgspec

from tenon.mapper.checks import check_merge
from tenon.mapper.languages import FREE_FORM
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.doubts import Placed, check_intent, doubts
from tenon.mapper.snippet.hunk import Hunk, Placement
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.plan import Planner
from tenon.mapper.snippet.read import read_hunks
from tenon.mapper.snippet.render import splices_of
from tenon.mapper.snippet.skips import rereadings
from tenon.mapper.source import Source

MAX_SNIPPET_LINES = 5_000
MOST_FAILURES = 5


class Reading(msgspec.Struct):
    score: float
    hunks: Sequence[Hunk]
    placements: Sequence[Placement | None]
    text: str | None = None  # once it has been worked out

    @property
    def complete(self) -> bool:
        return None not in self.placements

    @property
    def placed(self) -> Placed:
        return [
            (hunk, placement)
            for hunk, placement in zip(self.hunks, self.placements, strict=True)
            if placement
        ]


def merge_snippet(source: Source, lines: list[str], path: str) -> str:
    if len(lines) > MAX_SNIPPET_LINES:
        raise MergeRefused(
            f"The snippet is over the limit of {MAX_SNIPPET_LINES:,} lines. Leave out what stays the same."
        )
    layout = Layout(source, path)
    hunks = read_hunks(layout, lines)
    if not hunks:
        raise MergeRefused("The snippet has only markers, so it changes nothing.")
    readings = _readings(layout, hunks)
    judge = _Judge(layout)
    best = judge.first_allowed(readings)
    close = [reading for reading in readings[readings.index(best) :] if _is_close(best, reading)]
    merged = _text(layout, best)
    if merged is None or any(
        _differs(layout, merged, _text(layout, rival)) and judge.allows(rival) for rival in close[1:]
    ):
        refusal = _undecided(layout, close)
        texts = (_text(layout, reading) for reading in close[:3] if judge.allows(reading))
        refusal.readings = list(dict.fromkeys(filter(None, texts)))
        raise refusal
    for hunk, placement in best.placed:
        check_intent(layout, hunk, placement)
    if merged == source.bom + source.text:
        raise MergeRefused("The snippet changes nothing. To delete lines, quote them with a leading '-'.")
    return merged


def _readings(layout: Layout, hunks: list[Hunk]) -> list[Reading]:
    """The readings worth a look, best first."""
    planner = Planner(layout, hunks)
    readings = [Reading(plan.score, hunks, plan.placements) for plan in planner.plans(hunks)]
    for cost, split in rereadings(layout, hunks, readings[0].placements):
        readings += [Reading(plan.score - cost, split, plan.placements) for plan in planner.plans(split)]
    weighed: list[Reading] = []
    for reading in sorted(readings, key=lambda reading: -reading.score):
        if any(
            reading.score < better.score - weights.FALLBACK - weights.MARGIN_OVER_LITERAL
            for better in weighed
        ):
            break
        reading.score -= doubts(layout, reading.placed)
        weighed.append(reading)
    return sorted(weighed, key=lambda reading: -reading.score)


def _is_close(best: Reading, rival: Reading) -> bool:
    if best.complete and not rival.complete and not all(pair in best.placed for pair in rival.placed):
        return False  # it cannot be checked, and the reading that leaves only that hunk out is ranked too
    adds_markers = len(best.hunks) > len(rival.hunks)
    return best.score - rival.score < (weights.MARGIN_OVER_LITERAL if adds_markers else weights.MARGIN)


class _Judge:
    """Rules out the readings whose result fails the checks."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._failures: dict[str | None, str] = {}

    def first_allowed(self, readings: Sequence[Reading]) -> Reading:
        for reading in readings:
            if reading.score < readings[0].score - weights.FALLBACK or (
                self._failures and not reading.complete
            ):
                break
            if self.allows(reading):
                return reading
        raise self._refusal()

    def allows(self, reading: Reading) -> bool:
        if not reading.complete:
            return True
        merged = _text(self._layout, reading)
        if merged is None:
            self._failures[None] = "Two hunks change the same lines."
        elif merged not in self._failures:
            if len(self._failures) >= MOST_FAILURES:
                raise self._refusal()
            try:
                check_merge(self._layout.source.text, merged, self._layout.path)
            except MergeRefused as refusal:
                self._failures[merged] = refusal.reason
        return merged not in self._failures

    def _refusal(self) -> MergeRefused:
        reason = next(iter(self._failures.values()))
        return MergeRefused(f"{reason} Check the new code, and start and end each hunk on unchanged lines.")


def _text(layout: Layout, reading: Reading) -> str | None:
    """The merged text, or None if a hunk is unplaced or two collide."""
    if reading.text is not None or not reading.complete:
        return reading.text
    splices = sorted(splices_of(layout, reading.placed), key=lambda splice: (splice.start, splice.stop))
    if any(second.start < first.stop or first == second for first, second in pairwise(splices)):
        return None
    reading.text = layout.source.spliced(splices)
    return reading.text


def _differs(layout: Layout, merged: str, other: str | None) -> bool:
    """Whether two results differ in more than blank lines, and indentation that has no meaning."""
    if other is None or other == merged:
        return other is None
    trim = str.strip if layout.language in FREE_FORM else str.rstrip
    ours, theirs = ([*filter(None, map(trim, text.splitlines()))] for text in (merged, other))
    return ours != theirs


def _undecided(layout: Layout, close: list[Reading]) -> MergeRefused:
    """Tell of each hunk that has no placement, or on which the close readings disagree."""
    refusals = []
    for number, hunk in enumerate(close[0].hunks):
        options = [reading.placements[number] for reading in close if reading.hunks is close[0].hunks]
        spans = sorted({(option.start, option.stop) for option in options if option})
        if None in options:
            reason = "Nothing in this hunk shows where it goes. Quote unchanged lines above and below it."
        elif len(spans) < 2 or not any(option and option.changes for option in options):
            continue
        elif spans[0][1] <= spans[-1][0]:
            reason = "This hunk fits more than one place. Add unchanged lines that single out one of them."
        else:
            reason = "It is unclear which lines this hunk replaces. Start and end it on unchanged lines."
        refusals.append(
            MergeRefused(reason, hunk.text, sorted({layout.line_number(start) for start, _ in spans}))
        )
    return MergeRefused.of_all(refusals) if refusals else _unclear_omission(layout, close)


def _unclear_omission(layout: Layout, close: list[Reading]) -> MergeRefused:
    """Point at the lines that one reading deletes and another keeps."""
    literal, split = (pick(close, key=lambda reading: len(reading.hunks)) for pick in (min, max))
    hunk = next((hunk for hunk in literal.hunks if hunk not in split.hunks), literal.hunks[0])
    stops = [placement.stop for part, placement in split.placed if part.after and not part.after.text]
    return MergeRefused(
        "This hunk leaves out lines without a marker, and it is unclear whether they should go. "
        "Put a marker where lines stay, or quote the lines to delete with a leading '-'.",
        hunk.text,
        [layout.line_number(stop) for stop in stops],
    )
