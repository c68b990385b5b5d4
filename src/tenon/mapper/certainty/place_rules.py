"""The rules for where a hunk goes."""

from collections.abc import Iterator
from itertools import pairwise

from tenon.mapper import shape
from tenon.mapper.certainty.evidence import Evidence
from tenon.mapper.certainty.reading import MOST_NAMES, Criterion, Objection, Reading
from tenon.mapper.snippet.likeness import is_telling
from tenon.mapper.snippet.placement import Placement
from tenon.mapper.snippet.plan import signpost_depth, strays
from tenon.mapper.snippet.variants import may_be_whole_file

CLOSE_RIVALS = 8
SAME_SUPPORT = 0.1  # of a line


def _is_shown(reading: Reading) -> Iterator[Objection]:
    """Each hunk quotes or plainly rewrites a telling line, or the snippet shows where else it goes."""
    for change in reading.changes:
        if not change.telling and not change.placement.shown_by:
            yield Objection(change.placement)


def _is_unique(reading: Reading) -> Iterator[Objection]:
    """No other place has as many of a hunk's lines and follows the snippet's order as well."""
    for number, (own, others) in enumerate(zip(reading.placements, reading.options, strict=False)):
        is_relied_on = any(below.shown_by for below in reading.placements[number + 1 : number + 2])
        if own.is_idle and not is_relied_on:
            continue
        support = _support(own)
        strays_here = _strays(reading, number, own)
        rivals = set()
        for other in others:
            is_apart = other.stop <= own.start or other.start >= own.stop
            is_apart = is_apart and (other.start, other.stop) != (own.start, own.stop)
            if is_apart and support and _is_sound(other, own) and not other.is_idle:
                strays_there = _strays(reading, number, other) + (other.shift not in (0, own.shift))
                needed = support / 2 if strays_there < strays_here else support - SAME_SUPPORT
                if strays_there <= strays_here and _support(other) >= needed:
                    rivals.add(other.start)
        if rivals:
            yield Objection(own, sorted({own.start, *rivals}))


def _is_least(reading: Reading) -> Iterator[Objection]:
    """No other way to line a hunk up quotes as much of the file and deletes less."""
    for own, others in zip(reading.placements, reading.options, strict=False):
        evidence = Evidence.of(own)
        lost = 0 if own.is_idle else evidence.lost
        for other in others[:CLOSE_RIVALS] if lost else ():
            if other.stop - other.start < own.stop - own.start and _is_sound(other, own) and other.anchors:
                rival = Evidence.of(other)
                is_as_closed = _closed_ends(rival) >= _closed_ends(evidence)
                if (
                    rival.lost < lost
                    and rival.support() >= evidence.support() - SAME_SUPPORT
                    and is_as_closed
                ):
                    yield Objection(own, sorted({own.start, other.start}), rival=other)
                    break


def _is_sound(other: Placement, own: Placement) -> bool:
    return not other.misfits and other.imbalance == own.imbalance


def _support(placement: Placement) -> float:
    return Evidence.of(placement).support() or 0.15 * bool(placement.shown_by)


def _closed_ends(evidence: Evidence) -> int:
    return sum(index in (0, len(evidence.hunk.lines) - 1) for index, _ in evidence.witnesses)


def _strays(reading: Reading, number: int, placement: Placement) -> int:
    """From how many of its two neighbours a hunk would stray, if it were placed so."""
    hunks = [each.hunk for each in reading.placements]
    placements = [*reading.placements[:number], placement, *reading.placements[number + 1 :]]
    seams = [at for at in (number, number + 1) if 0 < at < len(placements)]
    return sum(strays(placements[at - 1], placements[at], signpost_depth(hunks, at)) > 0 for at in seams)


def _follows_nesting(reading: Reading) -> Iterator[Objection]:
    """A hunk is inside the block whose header the snippet shows above it, or closes that very block."""
    hunks = [each.hunk for each in reading.placements]
    for number, (upper, lower) in enumerate(pairwise(reading.placements), 1):
        signpost = signpost_depth(hunks, number)
        is_shown = signpost is not None and upper.hunk.goes_on(signpost)
        if is_shown and not lower.is_idle and strays(upper, lower, signpost) > strays(upper, lower, None):
            yield Objection(lower, [lower.start])


def _fits(reading: Reading) -> Iterator[Objection]:
    """Both ends of each hunk fit the lines beyond them, and its first line keeps its depth."""
    layout = reading.layout
    is_wrapping = any(placement.wraps for placement in reading.placements)
    for placement in (change.placement for change in reading.changes):
        depth = placement.hunk.lines[0].depth + placement.shift
        is_moved = (0, placement.start) in placement.pairs[:1] and depth != layout.depths[placement.start]
        if (placement.misfits and not is_wrapping) or (is_moved and layout.language in ("python", "yaml")):
            yield Objection(placement, [placement.start])


def _skips_evidently(reading: Reading) -> Iterator[Objection]:
    """A missing marker is taken as read only before a changed definition, over ones that keep their uses."""
    layout = reading.layout
    is_whole = reading.placements[0].start == 0 and reading.placements[-1].stop == layout.size
    for upper, lower in pairwise(reading.placements):
        if lower.hunk.before and not lower.hunk.before.text:
            skipped = [
                *filter(None, map(shape.defined_name, layout.outermost(range(upper.stop, lower.start))))
            ]
            is_changed_definition = (
                shape.defined_name(lower.hunk.subject()) and lower.pairs and not lower.is_idle
            )
            if (
                is_whole
                or not is_changed_definition
                or not skipped
                or any(map(reading.orphans, skipped[:MOST_NAMES]))
            ):
                yield Objection(lower, [upper.stop])


def _is_whole_or_part(reading: Reading) -> Iterator[Objection]:
    """A text without markers is plainly a part of the file, or plainly all of it."""
    layout = reading.layout
    placement = reading.placements[0]
    if placement.hunk.before or placement.hunk.after or placement.hunk.is_diff:
        return
    if placement.stop - placement.start < layout.size:
        if may_be_whole_file(placement):
            yield Objection(placement)
        return
    code = [key for key in layout.keys if is_telling(key) and not shape.is_comment(key)]
    names = {shape.name(key) for key in reading.written} - {""}
    kept = sum(key in reading.written or shape.name(key) in names for key in code)
    if 2 * kept < len(code) and names.isdisjoint(map(shape.defined_name, code)):
        yield Objection(placement)


PLACE_RULES = (
    Criterion(
        _is_shown, "Nothing in this hunk shows where it goes. Quote unchanged lines above and below it."
    ),
    Criterion(
        _is_unique, "This hunk fits more than one place. Add unchanged lines that single out one of them."
    ),
    Criterion(
        _is_least, "This hunk lines up with the file in more than one way. Quote more lines around it."
    ),
    Criterion(_follows_nesting, "This hunk is not in the block that the snippet shows it in."),
    Criterion(_fits, "This hunk does not fit the lines around it. Start and end it on unchanged lines."),
    Criterion(
        _skips_evidently, "This hunk seems to skip lines without a marker. Put a marker where lines stay."
    ),
    Criterion(
        _is_whole_or_part,
        "It is unclear whether this is the whole file or a part. Put markers where lines stay.",
    ),
)
