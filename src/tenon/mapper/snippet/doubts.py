"""Weighs what a plan deletes and repeats, and proposes markers that the snippet may have left out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tenon.mapper import shape
from tenon.mapper.markers import hints_at_elision, removal_subject
from tenon.mapper.snippet.hunk import Gap, Hunk, Line, Marker, Placement, gaps_of
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import exact_gain, new_blocks

SKIP = 5.0  # a marker left out
SKIP_BETWEEN_DEFINITIONS = 3.0
SKIP_BESIDE_NEW = 2.0
SKIP_SHORT = 2.0
SKIP_EVIDENT = -4.0
SKIP_IN_WHOLE_FILE = 8.0
SKIP_TO_NOTHING = 2.5  # a marker left out next to lines that then change nothing
STILL_USED = 3.0
LOST_DEFINITION = 2.0
UNWITNESSED = 4.0
WITNESS = 4.5  # the gain of lines that is enough to vouch for a deletion
RESTATED = 3.0  # a new line with the name of one that stays in the same block
MOVED = 0.4  # of a line's gain, if it is added in one place and deleted in another
MOST_SKIPS_TRIED = 4


_PROSE_COMMENT = re.compile(r"(?:#|//|--) [^=;{}]*[^=;{}()]")


def doubts(layout: Layout, hunks: Sequence[Hunk], placements: Sequence[Placement | None]) -> float:
    """What the plan as a whole adds to the cost of its parts."""
    gone: list[str] = []
    new: list[str] = []
    written: list[str] = []
    dropped: list[str] = []
    unannounced: list[str] = []
    heads: list[str] = []
    cost = 0.0
    for hunk, placement in zip(hunks, placements, strict=True):
        if placement is None:
            continue
        if not placement.changes:
            skipped_to, skipped_from = (
                bool(marker and not marker.text) for marker in (hunk.before, hunk.after)
            )
            is_signpost = shape.opens(hunk.lines[-1].key) and (skipped_from or _is_outline(hunk))
            cost += SKIP_TO_NOTHING * ((skipped_to or skipped_from) and not is_signpost)
            continue
        dropped += layout.keys[placement.start : placement.stop]
        written += [line.key for line in hunk.lines if line.sign != "-" and removal_subject(line.key) is None]
        cost += _unwitnessed(layout, hunk, placement)
        if not any(line.sign or removal_subject(line.key) is not None for line in hunk.lines):
            unannounced += layout.keys[placement.start : placement.stop]
        for gap in gaps_of(hunk, placement):
            old, fresh = (
                layout.keys[gap.gone.start : gap.gone.stop],
                {hunk.lines[index].key for index in gap.new if 0 < index < len(hunk.lines) - 1},
            )
            gone += old
            floor = min(layout.depths[gap.gone.start : gap.gone.stop], default=0)
            heads += [layout.keys[place] for place in gap.gone if layout.depths[place] == floor]
            cost += RESTATED * min(
                2,
                sum(
                    _restates(layout, hunk.lines[index], placement, placements)
                    for index in gap.new[:40]
                    if hunk.lines[index].depth
                    == min(line.depth for line in hunk.lines[gap.new.start : index + 1])
                ),
            )
            new += fresh.difference(old)
    if not layout.prose:
        formers = {line.former for hunk in hunks for line in hunk.lines}
        lost = {
            shape.name(key)
            for key in set(unannounced) - formers
            if shape.opens(key) or shape.defined_name(key)
        }
        cost += LOST_DEFINITION * bool(lost - {""} and lost - {"", *map(shape.name, written)})
    moved = Counter(gone) & Counter(new)
    cost -= sum(MOVED * exact_gain(layout, key) for key in moved if len(layout.places[key]) == 1)
    return cost + STILL_USED * min(_still_used(layout, heads, dropped, written), 2)


def _unwitnessed(layout: Layout, hunk: Hunk, placement: Placement) -> float:
    """The cost of lines going with little on their far side to vouch for that, such as a lone `}`."""
    cost = 0.0
    for step, ordered in ((1, placement.pairs), (-1, placement.pairs[::-1])):
        witness = 0.0
        for (index, place), (_, following) in pairwise(ordered):
            key, depth = layout.keys[place], layout.depths[place]
            witness += exact_gain(layout, key) * (1 if key == hunk.lines[index].former else 0.4)
            if witness > WITNESS:
                break
            gone = range(place + step, following, step)
            if any(layout.keys[at] == key and layout.depths[at] == depth for at in gone):
                return UNWITNESSED
            if len(gone) > 2 and min(layout.depths[at] for at in gone) <= depth:
                cost = UNWITNESSED / 2
    return cost


def _restates(layout: Layout, line: Line, own: Placement, placements: Sequence[Placement | None]) -> bool:
    """Whether a line that no hunk covers, in the same block as this new one, has its name."""
    for place in (
        ()
        if layout.prose
        else layout.named(shape.name(line.key))
        or layout.places.get(line.key, ())[:2] * (exact_gain(layout, line.key) > 4)
    ):
        between = (
            layout.depths[place : own.start] if place < own.start else layout.depths[own.stop : place + 1]
        )
        if (
            0 < len(between) < (300 if shape.defined_name(line.key) else 30)
            and min(between) == layout.depths[place] == line.depth + own.shift
        ):
            covered = any(other and other.start <= place < other.stop for other in placements)
            reassigns = line.key.startswith(("<", shape.name(line.key) + " = ")) or shape.is_import(line.key)
            reassigns = reassigns and not (
                "." in shape.name(line.key) and len(between) < 6 and line.key[0] != "<"
            )
            if not covered and (not reassigns or line.key == layout.keys[place]):
                return True
    return False


def _still_used(layout: Layout, gone: list[str], dropped: list[str], written: list[str]) -> int:
    """How many names lose their definition though the result goes on using them."""
    if layout.prose:
        return 0
    lost = {shape.declared_name(key) for key in gone} - {"", *map(shape.declared_name, written)}
    count = 0
    for name in sorted(lost)[:20]:
        use = re.compile(rf"{re.escape(name)}(?![\w$])(?<![\w$]{re.escape(name)})")
        before, removed, added = (
            len(use.findall(text)) for text in (layout.source.text, "\n".join(dropped), "\n".join(written))
        )
        others = len(layout.named(name)) > sum(shape.declared_name(key) == name for key in gone)
        count += (
            before - removed + added > 0
            and not others
            and not any(shape.is_import(key) and name in key for key in written)
        )
    return count


def forgotten_comment(layout: Layout, hunk: Hunk, placement: Placement) -> int | None:
    """The place of a comment that the hunk drops from between unchanged lines, while changing others.

    Models drop comments by accident about as often as on purpose.
    """
    gaps = gaps_of(hunk, placement)
    exact = [hunk.lines[index].key == layout.keys[place] for index, place in placement.pairs]
    dropped = [
        gap.gone
        for number, gap in enumerate(gaps[1:-1])
        if gap.gone and not gap.new and exact[number] and exact[number + 1]
        if all(_PROSE_COMMENT.fullmatch(layout.keys[place]) for place in gap.gone)
    ]
    changes = exact.count(False) + sum(bool(gap.new or gap.gone) for gap in gaps)
    return dropped[0].start if len(dropped) == 1 < changes and not layout.prose else None


def rereadings(
    layout: Layout, hunks: list[Hunk], placements: Sequence[Placement | None]
) -> Iterator[tuple[float, list[Hunk]]]:
    """The snippet with markers added where it may skip lines rather than delete them, and their cost."""
    cuts: dict[tuple[int, int], float] = {}
    for number, (hunk, placement) in enumerate(zip(hunks, placements, strict=True)):
        for gap in gaps_of(hunk, placement) if placement else ():
            for index in _cuts(layout, hunk, gap):
                whole = (
                    placement
                    and not (hunk.before or hunk.after)
                    and placement.stop - placement.start == layout.size
                )
                cuts[number, index] = (
                    SKIP_IN_WHOLE_FILE
                    if whole and not hints_at_elision(hunk.lines[index].key)
                    else _skip_cost(layout, hunk, index, gap)
                )
    choices = [[cut] for cut in list(cuts)[:MOST_SKIPS_TRIED]] + [list(cuts)] * (len(cuts) > 1)
    for chosen in choices:
        costs = sorted(cuts[cut] for cut in chosen)
        yield costs[-1] + 0.5 * sum(costs[:-1]), _split(layout, hunks, chosen)


def _cuts(layout: Layout, hunk: Hunk, gap: Gap) -> Iterator[int]:
    """Where in a gap a marker could be missing."""
    lines = hunk.lines
    if any(removal_subject(lines[index].key) is not None for index in gap.new):
        return
    inner = gap.new.start > 0 and gap.new.stop < len(lines)
    if len(gap.gone) > 1 and (
        hinted := [
            index
            for index in gap.new
            if hints_at_elision(lines[index].key) and lines[index].key not in layout.places
        ]
    ):
        yield hinted[0]
        return
    if inner and gap.gone and _is_outline(hunk):
        yield gap.new.stop
        return
    if inner and len(gap.gone) >= (1 if any(line.sign for line in lines) else 3) + len(gap.new):
        breaks = [index for index in range(gap.new.start, gap.new.stop + 1) if lines[index].blanks]
        if not gap.new:
            yield gap.new.start
        elif breaks:
            floor = min(lines[index].depth for index in breaks)
            level = [index for index in breaks if lines[index].depth == floor]
            yield from {level[0], level[-1]}
        return
    # Lines of the file that look new here: they may begin a hunk of their own, elsewhere.
    inside_new = {index for block in new_blocks(layout, hunk) for index in block} if gap.new else set()
    for index in sorted(set(gap.new) - inside_new):
        key = lines[index].key
        if (
            not lines[index].sign
            and (len(layout.places.get(key, ())) == 1 or layout.named(shape.defined_name(key) or "\n"))
            and shape.defined_name(key)
        ):
            while index and not lines[index].blanks and shape.is_preamble(lines[index - 1].key):
                index -= 1
            if index:
                yield from [index] * bool(lines[index].blanks)
            elif gap.new.stop < len(lines):
                yield gap.new.stop


def _is_outline(hunk: Hunk) -> bool:
    """Whether the hunk is nothing but headers, each inside the last."""
    return all(outer.depth < inner.depth for outer, inner in pairwise(hunk.lines)) and bool(
        hunk.after and hunk.after.depth > hunk.lines[-1].depth
    )


def _skip_cost(layout: Layout, hunk: Hunk, index: int, gap: Gap) -> float:
    is_hint = hints_at_elision(hunk.lines[index].key) and hunk.lines[index].key not in layout.places
    if is_hint or _is_outline(hunk):
        return SKIP_EVIDENT
    first = next((line.key for line in hunk.lines[index:] if not shape.is_preamble(line.key)), "")
    is_diff = any(line.sign for line in hunk.lines)
    if shape.defined_name(first) and not hunk.before and not hunk.after:
        return SKIP_BETWEEN_DEFINITIONS / 2
    passes_definitions = not gap.gone or any(
        shape.defined_name(layout.keys[place]) for place in gap.gone[:100]
    )
    if is_diff or (
        shape.defined_name(first) and (passes_definitions or shape.opens(hunk.lines[index - 1].key))
    ):
        return SKIP_BETWEEN_DEFINITIONS
    return SKIP + SKIP_BESIDE_NEW * bool(gap.new) + SKIP_SHORT * (len(gap.gone) < 8)


def _split(layout: Layout, hunks: list[Hunk], cuts: list[tuple[int, int]]) -> list[Hunk]:
    result = []
    for number, hunk in enumerate(hunks):
        before, done = hunk.before, 0
        for index in sorted(index for cut, index in cuts if cut == number):
            line = hunk.lines[index]
            is_hint = hints_at_elision(line.key) and line.key not in layout.places
            marker = Marker(line.key if is_hint else "", line.depth, line.blanks)
            result.append(Hunk(hunk.lines[done:index], before, marker))
            before, done = marker, index + is_hint
        result.append(Hunk(hunk.lines[done:], before, hunk.after))
    return [hunk for hunk in result if hunk.lines]
