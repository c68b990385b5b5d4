"""The rules for what a reading deletes."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tenon.mapper import shape
from tenon.mapper.certainty.evidence import Evidence
from tenon.mapper.certainty.reading import (
    MOST_NAMES,
    Criterion,
    Objection,
    Reading,
    count_uses,
)
from tenon.mapper.markers import abbreviates, reports_removal
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.likeness import redone_share
from tenon.mapper.snippet.placement import Gap, Placement
from tenon.mapper.snippet.variants import sums_up

LONG_OMISSION = 10  # lines that go, over and above three times the new ones
OWN_BODY = 4  # rare lines that tell a renamed definition from a sibling

_PRAGMA = re.compile(r"\W+(?:type:|noqa|pragma|pylint|pyright|eslint|nolint|ts-|nosec)", re.IGNORECASE)
_CALL = re.compile(r"(?:await )?[\w$.]+\(.*\);?")
_NEW_OR_CHANGED = "This hunk may add a block, or change an old one. Quote a line on both sides of it."
_UNCLEAR = "It is unclear which lines this hunk replaces. Start and end it on unchanged lines."


def _blocks_are_witnessed(reading: Reading) -> Iterator[Objection]:
    """A named block goes only if the snippet shows that it does."""
    layout = reading.layout
    for change, gap in reading.gaps():
        names = [shape.name(key) for key in layout.outermost(gap.gone) if shape.opens(key)]
        is_lost = any(name[:1] not in "<" and not reading.defines(name) for name in names[:MOST_NAMES])
        if is_lost and not change.is_witnessed(gap):
            yield Objection(change.placement, [gap.gone.start], gap=gap)


def _lines_are_witnessed(reading: Reading) -> Iterator[Objection]:
    """A line goes only if it is struck out, rewritten, moved, framed by context, or in a retyped block."""
    for change, gap in reading.gaps():
        if gap.gone and not change.is_witnessed(gap):
            yield Objection(change.placement, [gap.gone.start], gap=gap)


def _siblings_are_told_apart(reading: Reading) -> Iterator[Objection]:
    """A block that may be new takes the place of an old one only between two lines of context."""
    for change in reading.changes:
        placement = change.placement
        changed = [pair for pair in placement.pairs if not placement.is_quoted(pair)]
        for block in placement.loose:
            places = [place for index, place in changed if index in block]
            if places and not _is_pinned(change, block):
                yield Objection(placement, places[:1], gap=Gap(block, range(places[0], places[-1] + 1)))


def _is_pinned(change: Evidence, block: range) -> bool:
    return min(change.firm, default=block.stop) < block.start and max(change.firm) >= block.stop


def _nameless_blocks_are_told_apart(reading: Reading) -> Iterator[Objection]:
    """A nameless block, such as a callback or a tag, gets a wholly new body only between lines of context."""
    layout = reading.layout
    for change in reading.changes:
        for header, place in change.witnesses:
            key = layout.keys[place]
            name = shape.name(key)
            is_nameless = name[0] == "<" if name else shape.balance(key) > 1 and not shape.exits(key)
            block = change.hunk.whole_block(header) if is_nameless and not change.hunk.is_diff else None
            if not block or _is_pinned(change, block):
                continue
            old = range(place + 1, layout.block_stop(place) - 1)
            new = [line.key for line in change.hunk.lines_at(block[1:-1])]
            is_kept = any(
                pair[1] in old and change.placement.is_quoted(pair) for pair in change.telling.items()
            )
            if old and not is_kept and redone_share(layout, new, old) < 2 / 3:
                yield Objection(change.placement, [place], gap=Gap(block, old))


def _calls_are_told_apart(reading: Reading) -> Iterator[Objection]:
    """A call at a hunk's end does not replace one with another first argument: it may be one more."""
    layout = reading.layout
    for change in reading.changes if not layout.prose else ():
        lines = change.hunk.lines
        for index, place in change.witnesses:
            if index in (0, len(lines) - 1) and not lines[index].sign:
                new = _CALL.fullmatch(shape.uncommented(lines[index].key))
                old = _CALL.fullmatch(shape.uncommented(layout.keys[place]))
                if new and old and _differ_both_ways(new[0].partition(",")[0], old[0].partition(",")[0]):
                    gap = Gap(range(index, index + 1), range(place, place + 1))
                    yield Objection(change.placement, [place], gap=gap)


def _differ_both_ways(new: str, old: str) -> bool:
    return bool(shape.own_names(new) - shape.own_names(old) and shape.own_names(old) - shape.own_names(new))


def _renames_are_shown(reading: Reading) -> Iterator[Objection]:
    """A definition takes another's place only under context, with its long body, or as its uses change."""
    layout = reading.layout
    for change, gap in reading.gaps():
        old = {*map(shape.defined_name, layout.outermost(gap.gone))} - {""}
        new = {*map(shape.defined_name, change.new_keys(gap))} - {""}
        if not old or not new or not old.isdisjoint(new) or change.hunk.is_diff:
            continue
        code = [index for index in change.firm if not shape.is_preamble(change.hunk.lines[index].key)]
        is_shown = min(code, default=gap.new.stop) < gap.new.start or len(code) >= OWN_BODY
        if not is_shown and not all(
            reading.uses(name) == 0 < count_uses(name, layout.keys) - 1 for name in old
        ):
            yield Objection(change.placement, [gap.gone.start], gap=gap)


def _omissions_are_meant(reading: Reading) -> Iterator[Objection]:
    """A hunk that does something else too leaves out no comment, no uncalled definition and no long run."""
    for change, gap in reading.gaps():
        placement = change.placement
        hunk = change.hunk
        if not gap.gone or any(line.is_note for line in hunk.lines_at(gap.new)):
            continue
        shows_no_deletion = hunk.is_diff or (hunk.is_outline and not gap.new)
        if shows_no_deletion or (not _is_all_it_does(change, gap) and _may_be_skipped(reading, change, gap)):
            yield Objection(placement, [gap.gone.start], gap=gap)


def _is_all_it_does(change: Evidence, gap: Gap) -> bool:
    """Whether the hunk would have no purpose but for this deletion. Signposts have one."""
    hunk = change.hunk
    if hunk.goes_on(hunk.depth) and all(
        shape.closes(line.key) or shape.opens(line.key) for line in hunk.lines
    ):
        return False
    return len(change.gaps) == 1 and not gap.new and all(map(change.placement.is_quoted, change.witnesses))


def _may_be_skipped(reading: Reading, change: Evidence, gap: Gap) -> bool:
    layout = reading.layout
    new = change.new_keys(gap)
    lost = layout.keys_at(gap.gone)
    if _drops_a_comment(change, gap):
        # Models drop one comment by accident about as often as on purpose.
        return sum(_drops_a_comment(change, other) for other in change.gaps) == 1
    if not new and _borders_a_selection(change.hunk, gap):
        return True
    is_summed_up = len(new) == 1 < len(lost) - 1 and shape.is_comment(new[0])
    if is_summed_up:
        return True
    if sum(key not in reading.written for key in lost) > 3 * len(new) + LONG_OMISSION:
        return True
    if change.swaps_a_header(gap):
        return False
    # A definition whose callers the snippet also changes is meant to go.
    names = [name for key in layout.outermost(gap.gone) if (name := shape.defined_name(key))]
    return any(not reading.defines(name) and count_uses(name, layout.keys) < 2 for name in names[:MOST_NAMES])


def _borders_a_selection(hunk: Hunk, gap: Gap) -> bool:
    """Whether lines are missing at one end of a block, whose other end is left to a marker."""
    index = gap.new.start
    if not 0 < index < len(hunk.lines):
        return False
    above = hunk.lines[index - 1]
    below = hunk.lines[index]
    if (
        shape.opens(above.key)
        and hunk.goes_on(above.depth)
        and all(line.depth > above.depth for line in hunk.lines[index:])
    ):
        return True
    is_inside = hunk.before is not None and hunk.before.depth > below.depth
    return (
        is_inside and shape.closes(below.key) and all(line.depth > below.depth for line in hunk.lines[:index])
    )


def _drops_a_comment(change: Evidence, gap: Gap) -> bool:
    """Whether comments alone go, from between two lines that do not change."""
    if gap.new or change.layout.prose or not all(map(shape.is_comment, change.layout.keys_at(gap.gone))):
        return False
    around = [(gap.new.start - 1, gap.gone.start - 1), (gap.new.stop, gap.gone.stop)]
    return all(pair in change.witnesses and change.placement.is_quoted(pair) for pair in around)


def _names_stay_defined(reading: Reading) -> Iterator[Objection]:
    """No name that the result still uses loses its definition or its import."""
    for name, place, placement in reading.undefined:
        yield Objection(
            placement, [place], name, next((gap for gap in placement.gaps if place in gap.gone), None)
        )


def _nothing_is_abbreviated(reading: Reading) -> Iterator[Objection]:
    """Old text does not give way to dots, to a remark that it is unchanged, or to its own summary."""
    layout = reading.layout
    for placement in (change.placement for change in reading.changes if not layout.prose):
        lines = placement.hunk.lines
        for gap in placement.gaps_between(
            [pair for pair in placement.pairs if lines[pair[0]].key == layout.keys[pair[1]]]
        ):
            lost = layout.keys_at(gap.gone)
            for index in gap.new if lost and not any(map(abbreviates, lost)) else ():
                if not lines[index].sign and (
                    abbreviates(lines[index].key) or sums_up(placement, gap, index)
                ):
                    yield Objection(placement, [gap.gone.start], lines[index].key, gap)


def _context_is_context(reading: Reading) -> Iterator[Objection]:
    """A hunk's outermost line, if the file has it just once, is not deleted there and added again."""
    layout = reading.layout
    for change, gap in reading.gaps():
        for index in {0, len(change.hunk.lines) - 1}.intersection(gap.new):
            places = layout.places.get(change.hunk.lines[index].key, [])
            if (
                len(places) == 1
                and change.placement.start <= places[0] < change.placement.stop
                and not change.hunk.lines[index].sign
                and index not in change.loose
            ):
                yield Objection(change.placement, places)


def _pragmas_are_quoted(reading: Reading) -> Iterator[Objection]:
    """A line is not quoted without the comment at its end that instructs a tool, such as `# noqa`."""
    layout = reading.layout
    for change in reading.changes:
        for index, place in change.placement.pairs:
            key = change.hunk.lines[index].key
            old = layout.keys[place]
            if key != old and key == shape.uncommented(old) and _PRAGMA.match(old, len(key)):
                yield Objection(change.placement, [place], old[len(key) :].strip(), may_be_meant=True)


def _removals_happen(reading: Reading) -> Iterator[Objection]:
    """Each line with a '-' is found, and a comment that reports a removal stands where lines go."""
    for change, gap in reading.gaps():
        for line in change.hunk.lines_at(gap.new):
            if line.sign == "-" or (line.is_note and not gap.gone and reports_removal(line.key)):
                yield Objection(change.placement, [gap.gone.start])


def _definitions_end_plainly(reading: Reading) -> Iterator[Objection]:
    """A function that a hunk seems to write to its end does not go on with old lines."""
    layout = reading.layout
    for change in reading.changes:
        placement = change.placement
        hunk = change.hunk
        for header in hunk.open_headers() if not hunk.is_diff else ():
            line = hunk.lines[header]
            name = shape.defined_name(line.key)
            if not name or re.match(r"class\b", line.key) or not hunk.whole_block(header):
                continue
            rest = range(placement.stop, layout.scope_end(placement.stop, line.depth + placement.shift))
            ends_on_context = (len(hunk.lines) - 1, placement.stop - 1) in change.witnesses
            goes_on = hunk.after and ends_on_context and layout.named(name)
            if rest and not goes_on and rest.start not in reading.covered:
                yield Objection(placement, [placement.stop], surplus=rest)


def _hunks_have_a_purpose(reading: Reading) -> Iterator[Objection]:
    """Hunks that change nothing do not stand on both sides of a marker, unless they show the nesting."""
    for upper, lower in pairwise(reading.placements):
        if upper.is_idle and lower.is_idle and upper.stop < lower.start and not _shows_nesting(upper, lower):
            depths = reading.layout.depths
            siblings = (at for at in range(upper.stop, lower.start) if depths[at] <= depths[lower.start])
            yield Objection(upper, [upper.stop], surplus=range(next(siblings, upper.stop), lower.start))
    for own, others in zip(reading.placements, reading.options, strict=False):
        if own.is_idle and not own.shown_by and not own.hunk.goes_on(own.hunk.depth):
            deleting = [other.start for other in others if _only_deletes(other)]
            if deleting:
                yield Objection(own, deleting)


def _shows_nesting(upper: Placement, lower: Placement) -> bool:
    first = lower.hunk.lines[0]
    if all(shape.closes(line.key) and not shape.opens(line.key) for line in upper.hunk.lines):
        return True
    if shape.closes(first.key) and not shape.opens(first.key):
        return True
    if upper.hunk.goes_on(first.depth):  # the marker stands for a body, unless there is more than that
        return min(upper.layout.depths[upper.stop : lower.start]) > first.depth + lower.shift
    return first.depth > upper.hunk.depth and (
        shape.opens(lower.hunk.lines[-1].key) or lower.hunk.goes_on(first.depth)
    )


def _only_deletes(placement: Placement) -> bool:
    is_quoted = sum(map(placement.is_quoted, placement.pairs)) == len(placement.hunk.lines)
    return is_quoted and len(placement.gaps) == 1 and not placement.imbalance and not placement.misfits


LOSS_RULES = (
    Criterion(
        _names_stay_defined, "The result would still use `{}`, but no longer define it.", is_harmful=True
    ),
    Criterion(_blocks_are_witnessed, _UNCLEAR, is_harmful=True),
    Criterion(_lines_are_witnessed, _UNCLEAR),
    Criterion(_pragmas_are_quoted, "This hunk leaves out `{}`, and it is unclear whether that should go."),
    Criterion(_siblings_are_told_apart, _NEW_OR_CHANGED),
    Criterion(_nameless_blocks_are_told_apart, _NEW_OR_CHANGED),
    Criterion(
        _calls_are_told_apart, "This hunk may add a call, or change one. Quote a line on both sides of it."
    ),
    Criterion(
        _renames_are_shown, "This hunk may add a definition, or rename one. Quote a line above and below it."
    ),
    Criterion(
        _nothing_is_abbreviated, "`{}` may be short for code that stays. Write it out, or use a marker."
    ),
    Criterion(_context_is_context, "This hunk may move or copy lines. Start and end it on unchanged lines."),
    Criterion(
        _omissions_are_meant,
        "This hunk leaves out lines without a marker, and it is unclear whether they should go. "
        "Put a marker where lines stay, or quote the lines to delete with a leading '-'.",
    ),
    Criterion(
        _removals_happen,
        "This hunk speaks of removing code that is not there. Quote the lines to delete with a leading '-'.",
        is_harmful=True,
    ),
    Criterion(
        _definitions_end_plainly,
        "It is unclear whether the rest of this function stays. If it does, put a marker inside it.",
    ),
    Criterion(
        _hunks_have_a_purpose, "This hunk changes nothing. To delete lines, quote them with a leading '-'."
    ),
)
