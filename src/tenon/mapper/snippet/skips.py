"""Proposes markers that a snippet may have left out, where it seems to delete or repeat lines."""

from collections.abc import Iterator, Sequence

from tenon.mapper import shape
from tenon.mapper.markers import hints_at_elision
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.clones import new_blocks
from tenon.mapper.snippet.hunk import Gap, Hunk, Line, Marker, Placement, gaps_of
from tenon.mapper.snippet.layout import Layout

Cut = tuple[int, int]  # a hunk, and the line of it above which a marker goes

MOST_TRIED = 3
SHORT_RUN = 8


def rereadings(
    layout: Layout, hunks: Sequence[Hunk], placements: Sequence[Placement | None]
) -> Iterator[tuple[float, list[Hunk]]]:
    """The snippet with one such marker added, or with all of them, and the cost of that."""
    costs = {
        (number, index): _cost(layout, hunk, placement, gap, index)
        for number, (hunk, placement) in enumerate(zip(hunks, placements, strict=True))
        if placement
        for gap in gaps_of(hunk, placement)
        for index in _cuts(layout, hunk, gap)
    }
    ranked = sorted(costs, key=costs.__getitem__)
    for cut in ranked[:MOST_TRIED]:
        yield costs[cut], _split(layout, hunks, [cut])
    if len(ranked) > 1:  # a snippet that leaves out one marker is likely to leave out more
        yield (costs[ranked[-1]] + sum(costs.values())) / 2, _split(layout, hunks, ranked)


def _is_hint(layout: Layout, line: Line) -> bool:
    return line.key not in layout.places and hints_at_elision(line.key)


def _cuts(layout: Layout, hunk: Hunk, gap: Gap) -> list[int]:
    """Where in a gap a marker could be missing."""
    lines = hunk.lines
    if any(lines[index].is_note for index in gap.new):
        return []
    if len(gap.gone) > 1 and (hints := [index for index in gap.new if _is_hint(layout, lines[index])]):
        return hints[:1]
    is_inner = gap.new.start > 0 and gap.new.stop < len(lines)
    if is_inner and gap.gone and hunk.is_outline:
        return [gap.new.stop]
    if not is_inner or len(gap.gone) < len(gap.new) + (1 if hunk.is_diff else 3):
        return list(_old_definitions(layout, hunk, gap))
    if not gap.new:
        return [gap.new.start]
    breaks = [index for index in range(gap.new.start, gap.new.stop + 1) if lines[index].blanks]
    floor = min((lines[index].depth for index in breaks), default=0)
    level = [index for index in breaks if lines[index].depth == floor]
    return level[:1] + level[-1:]


def _old_definitions(layout: Layout, hunk: Hunk, gap: Gap) -> Iterator[int]:
    """A definition that looks new here, though the file has it, may begin a hunk of its own elsewhere."""
    lines = hunk.lines
    known = [
        index
        for index in gap.new
        if not lines[index].sign and layout.named(shape.defined_name(lines[index].key))
    ]
    blocks = new_blocks(layout, hunk) if known else []
    for index in known:
        if any(index in block for block in blocks):
            continue
        while index and not lines[index].blanks and shape.is_preamble(lines[index - 1].key):
            index -= 1
        if index and lines[index].blanks:
            yield index
        elif not index and gap.new.stop < len(lines):
            yield gap.new.stop


def _cost(layout: Layout, hunk: Hunk, placement: Placement, gap: Gap, index: int) -> float:
    if _is_hint(layout, hunk.lines[index]) or hunk.is_outline:
        return weights.SKIP_EVIDENT
    has_no_markers = not hunk.before and not hunk.after
    if has_no_markers and placement.stop - placement.start == layout.size:
        return weights.SKIP_IN_WHOLE_FILE
    to_definition = bool(shape.defined_name(hunk.subject(index)))
    if to_definition and has_no_markers:
        return weights.SKIP_WITHOUT_MARKERS
    over_definitions = not gap.gone or any(map(shape.defined_name, layout.outermost(gap.gone)))
    if hunk.is_diff or (to_definition and (over_definitions or shape.opens(hunk.lines[index - 1].key))):
        return weights.SKIP_TO_DEFINITION
    return weights.SKIP + weights.SKIP_UNLIKELY * (bool(gap.new) + (len(gap.gone) < SHORT_RUN))


def _split(layout: Layout, hunks: Sequence[Hunk], cuts: Sequence[Cut]) -> list[Hunk]:
    result = []
    for number, hunk in enumerate(hunks):
        before, done = hunk.before, 0
        for index in sorted(index for cut, index in cuts if cut == number):
            line = hunk.lines[index]
            is_hint = _is_hint(layout, line)
            marker = Marker(line.key if is_hint else "", line.depth, line.blanks)
            result.append(Hunk(hunk.lines[done:index], before, marker))
            before, done = marker, index + is_hint
        result.append(Hunk(hunk.lines[done:], before, hunk.after))
    return [hunk for hunk in result if hunk.lines]
