"""Proposes markers that a snippet may have left out, where it seems to delete or repeat lines."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tenon.mapper import shape
from tenon.mapper.markers import hints_at_elision, is_aside
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.clones import new_blocks
from tenon.mapper.snippet.hunk import Gap, Hunk, Marker, Placement, gaps_of
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import SAMPLE

Cut = tuple[int, int, bool]  # a hunk, the line of it where a marker goes, and whether that line is the marker

MOST_TRIED = 3
SHORT_RUN = 8


def rereadings(
    layout: Layout, hunks: Sequence[Hunk], placements: Sequence[Placement | None]
) -> Iterator[tuple[float, list[Hunk]]]:
    """The snippet with one such marker added, or with all of them, and the cost of that."""
    vanishing = _vanishing_names(layout, hunks, placements)
    costs = {
        (number, index, _is_hint(layout, hunk, gap, index)): _cost(layout, hunk, placement, gap, index)
        + weights.SKIP_UNLIKELY * bool(vanishing & _names(layout, gap.gone))
        for number, (hunk, placement) in enumerate(zip(hunks, placements, strict=True))
        if placement
        for gap in gaps_of(hunk, placement)
        for index in _cuts(layout, hunk, gap)
        if _is_hint(layout, hunk, gap, index) or not _follows_its_comment(hunk, index)
    }
    ranked = sorted(costs, key=costs.__getitem__)
    is_long = any(len(hunks[number].lines) > SAMPLE for number, _, _ in ranked)
    for cut in ranked[: 1 if is_long else MOST_TRIED]:
        yield costs[cut], _split(hunks, [cut])
    if len(ranked) > 1:  # a snippet that leaves out one marker is likely to leave out more
        yield (costs[ranked[-1]] + sum(costs.values())) / 2, _split(hunks, ranked)


def _names(layout: Layout, places: range) -> set[str]:
    return {name for place in places[:SAMPLE] for name in shape.names(layout.keys[place])}


def _vanishing_names(
    layout: Layout, hunks: Sequence[Hunk], placements: Sequence[Placement | None]
) -> set[str]:
    """The rare names that the snippet drops in several places, which shows that it means to."""
    counts: Counter[str] = Counter()
    for hunk, placement in zip(hunks, placements, strict=True):
        if placement and placement.changes:
            changed = [
                range(at, at + 1) for index, at in placement.pairs if hunk.lines[index].key != layout.keys[at]
            ]
            for places in [
                *changed,
                *(gap.gone for gap in gaps_of(hunk, placement) if len(gap.gone) < SAMPLE),
            ]:
                counts.update(_names(layout, places))
    dropped = {name for name, count in counts.items() if count > 1}
    dropped.difference_update(
        *(shape.names(line.key) for hunk in hunks for line in hunk.lines if dropped and not line.is_note)
    )
    return {
        name for name in sorted(dropped)[:SAMPLE] if shape.uses(name, layout.source.text) <= 2 * counts[name]
    }


def _is_hint(layout: Layout, hunk: Hunk, gap: Gap, index: int) -> bool:
    """Whether a new comment is a marker in other words."""
    key = hunk.lines[index].key
    if not gap.gone or index not in gap.new or key in layout.places:
        return False
    return hints_at_elision(key) if len(gap.new) == 1 < len(gap.gone) - 1 else is_aside(key)


def _follows_its_comment(hunk: Hunk, index: int) -> bool:
    line = hunk.lines[index]
    return (
        not line.blanks
        and shape.is_preamble(hunk.lines[index - 1].key)
        and bool(shape.defined_name(line.key))
    )


def _heads_a_selection(hunk: Hunk, gap: Gap) -> bool:
    """Whether lines are missing at the top of a block whose other lines are left to a marker below."""
    header = hunk.lines[gap.new.start - 1]
    is_open = hunk.goes_on(header.depth) and hunk.block_end(gap.new.start - 1) == len(hunk.lines)
    return not gap.new and shape.opens(header.key) and is_open


def _cuts(layout: Layout, hunk: Hunk, gap: Gap) -> list[int]:
    """Where in a gap a marker could be missing."""
    lines = hunk.lines
    if any(lines[index].is_note for index in gap.new):
        return []
    if hints := [index for index in gap.new if _is_hint(layout, hunk, gap, index)]:
        return hints[:1]
    is_inner = gap.new.start > 0 and gap.new.stop < len(lines)
    if is_inner and gap.gone and (hunk.is_outline or _heads_a_selection(hunk, gap)):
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
    if _is_hint(layout, hunk, gap, index) or hunk.is_outline:
        return weights.SKIP_EVIDENT
    has_no_markers = not hunk.before and not hunk.after
    if has_no_markers and placement.stop - placement.start == layout.size:
        return weights.SKIP_IN_WHOLE_FILE
    to_definition = bool(shape.defined_name(hunk.subject(index)))
    if to_definition and has_no_markers:
        return weights.SKIP_WITHOUT_MARKERS
    over_definitions = not gap.gone or any(map(shape.defined_name, layout.outermost(gap.gone)))
    if hunk.is_diff or _heads_a_selection(hunk, gap):
        return weights.SKIP_TO_DEFINITION / 2
    if to_definition and (over_definitions or shape.opens(hunk.lines[index - 1].key)):
        return weights.SKIP_TO_DEFINITION
    is_rewrite = hunk.whole_block(index - 1) is not None and hunk.lines[index].key not in layout.places
    return (
        weights.SKIP
        + weights.SKIP_IN_REWRITE * is_rewrite
        + weights.SKIP_UNLIKELY * (bool(gap.new) + (len(gap.gone) < SHORT_RUN))
    )


def _split(hunks: Sequence[Hunk], cuts: Sequence[Cut]) -> list[Hunk]:
    result = []
    for number, hunk in enumerate(hunks):
        before, done = hunk.before, 0
        for _, index, is_hint in sorted(cut for cut in cuts if cut[0] == number):
            line = hunk.lines[index]
            marker = Marker(line.key if is_hint else "", line.depth, line.blanks)
            result.append(Hunk(hunk.lines[done:index], before, marker))
            before, done = marker, index + is_hint
        result.append(Hunk(hunk.lines[done:], before, hunk.after))
    return [hunk for hunk in result if hunk.lines]
