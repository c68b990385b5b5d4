"""Weighs what a reading deletes and repeats, which only shows once every hunk is placed."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tenon.mapper import shape
from tenon.mapper.markers import reports_removal
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.hunk import Gap, Hunk, Line, Placement, gaps_of
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import SAMPLE, exact_gain
from tenon.mapper.snippet.reflow import leftover

Placed = Sequence[tuple[Hunk, Placement]]

WITNESS = 4.5  # the gain of lines that is enough to vouch for a deletion
MOST_NAMES = 12

_PROSE_COMMENT = re.compile(r"(?:#|//|--) [^=;{}]*[^=;{}()]")


def doubts(layout: Layout, placed: Placed) -> float:
    """What a reading as a whole adds to the cost of its parts."""
    changing = [(hunk, placement) for hunk, placement in placed if placement.changes]
    gaps = [(hunk, placement, gap) for hunk, placement in changing for gap in gaps_of(hunk, placement)]
    cost = sum(_unwitnessed(layout, hunk, placement) for hunk, placement in changing)
    cost += weights.SKIP_TO_NOTHING * sum(
        _is_stranded(hunk) for hunk, placement in placed if not placement.changes
    )
    cost += weights.NOTED * sum(
        _removes_nothing(hunk, gap) for hunk, _, gap in gaps if 0 < gap.new.start < len(hunk.lines) - 1
    )
    cost -= _moved(layout, [(hunk, gap) for hunk, _, gap in gaps])
    if not layout.prose:
        for hunk, placement, gap in gaps:
            restated = sum(_restates(layout, line, placement, placed) for line in _outer_lines(hunk, gap))
            cost += weights.RESTATED * min(restated, 2)
        gone = [key for _, _, gap in gaps for key in layout.outermost(gap.gone)]
        cost += weights.STILL_USED * min(_still_used(layout, gone, changing), 2)
        cost += weights.LOST_BLOCK * min(_lost_blocks(layout, changing), 2)
    return cost


def _removes_nothing(hunk: Hunk, gap: Gap) -> bool:
    """Whether a comment reports a removal where no line goes."""
    if len(gap.new) != 1 or gap.gone:
        return False
    return hunk.lines[gap.new.start].is_note and reports_removal(hunk.lines[gap.new.start].key)


def _is_stranded(hunk: Hunk) -> bool:
    """Whether a hunk that changes nothing is only there because a marker was added beside it."""
    skipped_to, skipped_from = (bool(marker and not marker.text) for marker in (hunk.before, hunk.after))
    is_signpost = shape.opens(hunk.lines[-1].key) and (skipped_from or hunk.is_outline)
    return (skipped_to or skipped_from) and not is_signpost


def _moved(layout: Layout, gaps: Sequence[tuple[Hunk, Gap]]) -> float:
    """The gain of the lines that go from one gap and come back in another."""
    gone: set[str] = set()
    new: set[str] = set()
    for hunk, gap in gaps:
        old = layout.keys[gap.gone.start : gap.gone.stop]
        gone.update(old)
        new |= {hunk.lines[index].key for index in gap.new if 0 < index < len(hunk.lines) - 1}.difference(old)
    return (
        weights.MOVED
        / 2
        * sum(exact_gain(layout, key) for key in sorted(gone & new) if layout.is_unique(key))
    )


def _unwitnessed(layout: Layout, hunk: Hunk, placement: Placement) -> float:
    """The cost of lines going with little on their far side to vouch for that, such as a lone `}`."""
    if any(line.is_note for line in hunk.lines):
        return 0
    cost = 0.0
    for step, ordered in ((1, placement.pairs), (-1, placement.pairs[::-1])):
        witness = 0.0
        for (index, place), (_, following) in pairwise(ordered):
            key, depth = layout.keys[place], layout.depths[place]
            witness += exact_gain(layout, key) * (1 if key == hunk.lines[index].former else 0.4)
            gone = range(place + step, following, step)
            if any(layout.keys[at] == key and layout.depths[at] == depth for at in gone):
                return weights.PAST_A_TWIN if witness > WITNESS else weights.UNWITNESSED
            if witness > WITNESS:
                break
            if step == 1 and (rest := leftover(layout, hunk, index, place)):
                gone = range(rest.stop, following)
            is_changed = key != hunk.lines[index].former
            if len(gone) > (0 if is_changed else 2) and min(layout.depths[at] for at in gone) <= depth:
                cost = weights.UNWITNESSED / 2
    return cost


def _outer_lines(hunk: Hunk, gap: Gap) -> Iterator[Line]:
    """The gap's new lines that are not inside another of them."""
    floor = None
    for line in hunk.lines[gap.new.start : gap.new.stop][:SAMPLE]:
        if floor is None or line.depth <= floor:
            floor = line.depth
            yield line


def _restates(layout: Layout, line: Line, own: Placement, placed: Placed) -> bool:
    """Whether a line that no hunk covers, in the same block as this new one, has its name or its text."""
    name, reach = shape.name(line.key), 300 if shape.defined_name(line.key) else 30
    twins = layout.places.get(line.key, [])[:2] if exact_gain(layout, line.key) > weights.LINE else []
    for place in layout.named(name) or twins:
        between = range(place, own.start) if place < own.start else range(own.stop, place + 1)
        if not 0 < len(between) < reach or layout.depths[place] != line.depth + own.shift:
            continue
        is_reassigned = line.key.startswith(f"{name} = ") and ("." not in name or len(between) > 5)
        may_recur = is_reassigned or line.key[0] == "<" or "(" in name or shape.is_import(line.key)
        is_overloaded = bool(shape.defined_name(line.key)) and len(layout.named(name)) > 2
        if (may_recur or is_overloaded) and place not in twins:
            continue
        in_same_block = min(layout.depths[between.start : between.stop]) == layout.depths[place]
        if in_same_block and not any(other.start <= place < other.stop for _, other in placed):
            return True
    return False


def _written(placed: Placed) -> list[str]:
    return [line.key for hunk, _ in placed for line in hunk.lines if line.sign != "-" and not line.is_note]


def _still_used(layout: Layout, gone: list[str], placed: Placed) -> int:
    """How many names lose their definition though the result goes on using them."""
    declared = [name for key in gone if (name := shape.declared_name(key))]
    if not declared:
        return 0
    written = _written(placed)
    covered = "\n".join(
        key for _, placement in placed for key in layout.keys[placement.start : placement.stop]
    )
    count = 0
    for name in sorted(set(declared).difference(map(shape.declared_name, written)))[:MOST_NAMES]:
        imported = any(name in key and shape.is_import(key) for key in written)
        if not imported and len(layout.named(name)) <= declared.count(name):
            count += shape.uses(name, layout.source.text) + shape.uses(name, "\n".join(written)) > shape.uses(
                name, covered
            )
    return count


def _branch(key: str) -> str:
    return key if shape.gist(key) in ("else:", "}else{", "else") else ""


def _lost_blocks(layout: Layout, placed: Placed) -> int:
    """How many named blocks go with no `-` or note to say so. Only definitions count more than once."""
    gone = {
        key
        for hunk, placement in placed
        if not any(line.sign or line.is_note for line in hunk.lines)
        for key in layout.keys[placement.start : placement.stop]
    }
    gone.difference_update(line.former for hunk, _ in placed for line in hunk.lines)
    lost = {
        shape.name(key) or _branch(key) for key in gone if shape.opens(key) or shape.defined_name(key)
    } - {""}
    lost.difference_update(map(shape.name, _written(placed) if lost else ()))
    return max(bool(lost), len(lost.intersection(map(shape.defined_name, gone))))


def _stands_for_a_body(hunk: Hunk, gap: Gap) -> bool:
    if len(gap.new) != 1 or not 0 < gap.new.start < len(hunk.lines) - 1:
        return False
    above, line, below = hunk.lines[gap.new.start - 1 : gap.new.start + 2]
    return shape.is_comment(line.key) and not line.is_note and above.depth < line.depth > below.depth


def check_intent(layout: Layout, hunk: Hunk, placement: Placement) -> None:
    """Refuse a hunk that is placed for sure, but may not mean what it would do."""
    gaps = gaps_of(hunk, placement)
    for gap in gaps:
        if _removes_nothing(hunk, gap):
            reason = "A comment here speaks of removing code. Quote the lines to delete with a leading '-'."
            raise MergeRefused(reason, hunk.text, [layout.line_number(gap.gone.start)])
        if len(gap.gone) > 2 and _stands_for_a_body(hunk, gap):
            reason = (
                "A comment is all that this hunk leaves of a block. Use a marker if the block's code stays."
            )
            raise MergeRefused(reason, hunk.text, [layout.line_number(gap.gone.start)])
    # Models drop a comment by accident, while changing other lines, about as often as on purpose.
    changed = {index for index, place in placement.pairs if hunk.lines[index].key != layout.keys[place]}
    dropped = [
        gap.gone.start
        for gap in gaps
        if not gap.new and not changed & {gap.new.start - 1, gap.new.start}
        if all(_PROSE_COMMENT.fullmatch(layout.keys[place]) for place in gap.gone)
    ]
    if len(dropped) == 1 < len(changed) + len(gaps) and not layout.prose:
        reason = "This hunk leaves out a comment. Quote it to keep it, or quote it with a leading '-'."
        raise MergeRefused(reason, hunk.text, [layout.line_number(dropped[0])])
