"""Judges whether two lines can follow one another, from their depth and shape."""

import re
from collections.abc import Iterable, Sequence

from tenon.mapper import shape
from tenon.mapper.snippet.hunk import Hunk, HunkLine
from tenon.mapper.snippet.layout import Layout

Row = tuple[str, int]  # a line's key and depth

END_OF_FILE: Row = ("", -1)
LOOK_BACK = 30
LONGEST_LOOK = 300

_DECORATOR = re.compile(r"@[\w.]+(?:\(.*\))?")
_CASES = ("case ", "default")


def rows_of(lines: Iterable[HunkLine], shift: int) -> list[Row]:
    return [
        (line.key, line.depth + shift)
        for line in lines
        if line.sign != "-" and not shape.is_directive(line.key)
    ]


def rows_at(layout: Layout, start: int, stop: int) -> list[Row]:
    return list(zip(layout.keys[start:stop], layout.depths[start:stop], strict=True))


def rows_above(layout: Layout, place: int) -> list[Row]:
    return rows_at(layout, max(place - LOOK_BACK, 0), place)


def row_below(layout: Layout, place: int) -> Row:
    """The line at `place`, or the one that the comment there is about."""
    for at in range(place, min(place + LOOK_BACK, layout.size)):
        if layout.depths[at] == layout.depths[place] and not shape.is_comment(layout.keys[at]):
            return layout.keys[at], layout.depths[at]
    return (layout.keys[place], layout.depths[place]) if place < layout.size else END_OF_FILE


def misfit(above: Sequence[Row], below: Row) -> bool:
    """Whether `below` cannot follow the lines `above` it."""
    next_key, next_depth = below
    if not above:
        return next_depth > 0
    key, depth = above[-1]
    if next_key[:1] == "." and next_depth >= depth and key[0] == "." and key[-1] == ";":
        return True  # the chain of calls has ended
    if shape.opens(key):
        may_be_level = key[-1] == "`" or next_key.startswith(("- ", "{", *_CASES))
        return next_depth < depth or (next_depth == depth and not may_be_level)
    if next_depth > depth:
        return not (next_key[:1] in ".?:&|+" or shape.code(key).endswith(tuple("=\\&|+?")) or key[:2] == "- ")
    if next_depth < depth:
        return bool(_DECORATOR.fullmatch(key))
    if shape.closes(next_key):
        return True
    return ends_in_exit(above) and not shape.is_comment(next_key) and not next_key.startswith(_CASES)


def crosses(layout: Layout, hunk: Hunk, new: range, gone: range, shift: int) -> bool:
    """Whether the lines that go run out of the block that the lines `new` and their neighbours are in."""
    depths = [line.depth + shift for line in hunk.lines_at(new)]
    for index, place, inwards in (
        (new.start - 1, gone.start - 1, shape.opens),
        (new.stop, gone.stop, shape.closes),
    ):
        if 0 <= index < len(hunk.lines):
            line = hunk.lines[index]
            depths.append(min(line.depth + shift, layout.depths[place]) + inwards(line.key))
    floor = min(depths)
    if layout.prose or min(layout.depths[gone.start : gone[:LONGEST_LOOK].stop]) >= floor:
        return False
    return any(layout.depths[at] < floor and not shape.continues(layout.keys[at]) for at in gone)


def regroups(layout: Layout, new: Sequence[Row], old: Sequence[Row], below: Row) -> bool:
    """Whether putting `new` for `old` leaves the line `below` under another header or heading."""
    if not new:
        return False
    headings = [sum(layout.is_heading(key) for key, _ in rows) for rows in (new, old)]
    if headings[0] > headings[1] and below != END_OF_FILE and not layout.is_heading(below[0]):
        return True
    level = max(_level(below), 0)
    new_floor = min(map(_level, new))
    old_floor = min(map(_level, old), default=max(level, new_floor))
    return not layout.prose and (min(level, new_floor) != min(level, old_floor) or old_floor < new_floor)


def _level(row: Row) -> int:
    """A line that ends a block, or a branch of it, belongs to that block."""
    return row[1] + shape.closes(row[0])


def ends_in_exit(rows: Sequence[Row]) -> bool:
    """Whether the last statement, however many lines it has, is one like `return`."""
    level = rows[-1][1]
    key, depth = next(
        ((key, depth) for key, depth in reversed(rows) if depth <= level and not shape.closes(key)),
        END_OF_FILE,
    )
    return depth == level and shape.exits(key)
