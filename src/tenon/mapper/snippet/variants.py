"""What a snippet may have left unsaid: a marker, a deletion, or that it is the whole file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from tenon.mapper import shape
from tenon.mapper.markers import abbreviates, hints_at_elision, is_aside
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.anchors import Anchor
from tenon.mapper.snippet.hunk import Hunk, HunkLine, Marker
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import is_telling, redone_share
from tenon.mapper.snippet.placement import Gap, Placement

MOST_REPEATED = 2  # rare lines of the file that an addition may have again
TRIED_LINES = 150  # of hunks that are cut in just one place, since each cut means aligning them again


class Cut(msgspec.Struct, frozen=True):
    """A marker that may be missing above the line at `index`, or that this line is in other words."""

    hunk: Hunk
    index: int
    cost: float
    is_reworded: bool = False
    is_evident: bool = False  # the line says that code stays


def with_markers(
    placements: Sequence[Placement], gaps: Sequence[tuple[Placement, Gap]]
) -> Iterator[tuple[float, list[Hunk]]]:
    """The snippet with a marker added in all of these gaps or in one of them, and the cost of that."""
    hunks = [placement.hunk for placement in placements]
    per_gap = [cuts for placement, gap in dict.fromkeys(gaps) if (cuts := _cuts(placement, gap))]
    if len(per_gap) > 1:  # a snippet that leaves out one marker is likely to leave out more
        firsts = {(cuts[0].hunk, cuts[0].index): cuts[0] for cuts in per_gap}.values()
        yield 0.8 * sum(cut.cost for cut in firsts), _split(hunks, list(firsts))
    tried = 0
    for cut in sorted((cut for cuts in per_gap for cut in cuts), key=lambda cut: cut.cost)[:3]:
        if tried < TRIED_LINES:
            tried += len(cut.hunk.lines)
            yield cut.cost, _split(hunks, [cut])


def _cuts(placement: Placement, gap: Gap) -> list[Cut]:
    """At a comment that may be a marker; or else where the gap's old definitions and paragraphs begin."""
    layout = placement.layout
    hunk = placement.hunk
    lines = hunk.lines
    is_hint = hints_at_elision if len(gap.new) == 1 and gap.gone else is_aside
    for index in gap.new:
        if is_hint(lines[index].key) and lines[index].key not in layout.places and not lines[index].is_note:
            below = lines[index + 1 : index + 2]
            runs_on = any(shape.is_comment(line.key) and not line.blanks for line in below) and not gap.gone
            return [Cut(hunk, index, -weights.FORGOTTEN_MARKER / 2, is_reworded=True, is_evident=not runs_on)]
    for index in gap.new if not layout.prose else ():
        is_short = gap.gone and (abbreviates(lines[index].key) or sums_up(placement, gap, index))
        if lines[index].key not in layout.places and (is_short or hunk.dangles(index)):
            return [Cut(hunk, index, weights.FORGOTTEN_MARKER / 3, is_reworded=True)]
    inner = [index for index in range(gap.new.start, gap.new.stop + 1) if 0 < index < len(lines)]
    inner = [index for index in inner if not any(index in block[1:] for block in placement.loose)]
    inner = [index for index in inner if not shape.is_decorator(lines[index - 1].key)]
    breaks = [index for index in inner if lines[index].blanks] or inner[:1] + inner[-1:]
    floor = min((lines[index].depth for index in breaks), default=0)
    level = [index for index in breaks if lines[index].depth == floor]
    known = [index for index in level if layout.named(shape.defined_name(hunk.subject(index)))]
    indices = dict.fromkeys(known[:1] + level[-1:] + level[:1])
    return [Cut(hunk, index, _cost(placement, gap, index)) for index in indices]


def sums_up(placement: Placement, gap: Gap, index: int) -> bool:
    """Whether a line is a longer docstring's first, or a comment on lines that go and that nothing redoes."""
    layout = placement.layout
    line = placement.hunk.lines[index]
    lost = layout.keys_at(gap.gone)
    if index != gap.new.start or len(lost) < 2 or line.is_note or line.key in layout.places:
        return False
    if line.key.startswith('"""'):
        return lost[0] != line.key and lost[0].startswith(line.key.rstrip('". ')) and line.key.endswith('"""')
    if not shape.is_comment(line.key) or shape.is_comment(lost[0]):
        return False
    said = {word for word in shape.words(line.key) if len(word) > 3}
    code = [each.key for each in placement.hunk.lines_at(gap.new[1:])]
    return (
        not said.isdisjoint(shape.split_words(" ".join(lost))) and redone_share(layout, code, gap.gone) < 0.15
    )


def _cost(placement: Placement, gap: Gap, index: int) -> float:
    hunk = placement.hunk
    layout = placement.layout
    has_markers = hunk.before or hunk.after
    if hunk.is_outline:
        return 0
    if hunk.is_diff or not gap.gone or (not gap.new and hunk.goes_on(hunk.lines[index - 1].depth)):
        return weights.FORGOTTEN_MARKER / 3
    if not shape.defined_name(hunk.subject(index)) or placement.stop - placement.start == layout.size:
        return weights.FORGOTTEN_MARKER * 1.5
    return weights.FORGOTTEN_MARKER if has_markers else weights.FORGOTTEN_MARKER / 6


def _split(hunks: Sequence[Hunk], cuts: Sequence[Cut]) -> list[Hunk]:
    result = []
    for hunk in hunks:
        before = hunk.before
        done = 0
        for cut in sorted((cut for cut in cuts if cut.hunk is hunk), key=lambda cut: cut.index):
            line = hunk.lines[cut.index]
            marker = Marker(line.key if cut.is_evident else "", line.depth, line.blanks)
            result.append(Hunk(hunk.lines[done : cut.index], before, marker))
            before = marker
            done = cut.index + cut.is_reworded
        result.append(Hunk(hunk.lines[done:], before, hunk.after))
    return [hunk for hunk in result if hunk.lines]


def may_be_whole_file(placement: Placement) -> bool:
    """Whether a hunk without markers could stand alone, and leaves no more of the file than it has itself."""
    layout = placement.layout
    hunk = placement.hunk
    if hunk.before or hunk.after or hunk.is_diff or hunk.lines[0].depth or placement.shift:
        return False
    left = layout.size - (placement.stop - placement.start)
    begins_like_it = placement.start == 0 or shape.is_import(hunk.subject()) or not placement.anchors
    is_long_enough = left <= len(hunk.lines) * (1 if placement.anchors else 3)
    return begins_like_it and is_long_enough and not layout.is_fragment([line.key for line in hunk.lines])


def without_markers(layout: Layout, hunk: Hunk, likeliest: Placement | None) -> list[Placement]:
    """A text that could stand alone, as the whole file and as an addition at its end."""
    likeliest = likeliest or Placement(layout, hunk, 0, 0, 0)
    if not may_be_whole_file(likeliest):
        return []
    whole = replace(
        likeliest, score=likeliest.score - 1, start=0, stop=layout.size, shown_by="", misfits=False
    )
    return [whole, Placement(layout, hunk, whole.score - 1, layout.size, layout.size)]


def as_addition(placement: Placement, new: range) -> Iterator[Placement]:
    """The hunk with its lines `new`, and all on one side of them, as statements that replace nothing."""
    layout = placement.layout
    lines = placement.hunk.lines
    loose = {index for block in placement.loose for index in block}
    floor = min(line.depth for line in lines[min(new.start, len(lines) - 1) :])
    starts = [at for at, line in enumerate(lines) if line.depth <= floor and not shape.closes(line.key)]
    above = [
        pair
        for pair in placement.pairs
        if pair[0] < max((at for at in starts if at <= new.start), default=new.start)
    ]
    floor = min(line.depth for line in lines[: max(new.stop, 1)])
    stops = (
        at for at in range(new.stop, len(lines)) if lines[at].depth + shape.closes(lines[at].key) <= floor
    )
    stop = next(stops, len(lines))
    for pairs in filter(None, (above, [pair for pair in placement.pairs if pair[0] >= stop])):
        start, end = (placement.start, pairs[-1][1] + 1) if pairs is above else (pairs[0][1], placement.stop)
        dropped = [place for index, place in set(placement.pairs).difference(pairs) if index not in loose]
        rare = [key for place in dropped if layout.is_unique(key := layout.keys[place]) and is_telling(key)]
        takes_a_preamble = pairs is above and all(shape.is_preamble(lines[index].key) for index, _ in pairs)
        if len(rare) <= MOST_REPEATED and not takes_a_preamble:
            yield replace(placement, start=start, stop=end, anchors=[Anchor(*pair, 1, 0) for pair in pairs])


def deletion(layout: Layout, places: range) -> Placement:
    """A hunk that the snippet does not have, which strikes out these lines."""
    lines = tuple(HunkLine(layout.keys[at], layout.keys[at], layout.depths[at], "-") for at in places)
    anchors = [Anchor(0, places.start, len(places), 0)]
    return Placement(layout, Hunk(lines, None, None), 0, places.start, places.stop, anchors=anchors)
