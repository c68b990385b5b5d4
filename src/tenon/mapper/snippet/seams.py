"""Judges whether two lines can follow one another, from their depth and shape."""

import re
from collections.abc import Iterable, Sequence

from tenon.mapper import shape
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.hunk import Line
from tenon.mapper.snippet.layout import Layout

Row = tuple[str, int]  # a line's key and depth

END_OF_FILE: Row = ("", -1)
LOOK_BACK = 30

_DECORATOR = re.compile(r"@[\w.]+(?:\(.*\))?")
_CASES = ("case ", "default")


def rows_of(lines: Iterable[Line], shift: int) -> list[Row]:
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


def seam_cost(layout: Layout, above: Sequence[Row], below: Row, place: int) -> float:
    """The misfit of a new join at `place`, beyond what the file's own join there shows."""
    if layout.prose or not (found := misfit(above, below)):
        return 0
    return max(0, found - misfit(rows_above(layout, place), row_below(layout, place)))


def misfit(above: Sequence[Row], below: Row) -> float:
    """How ill `below` follows the lines `above` it."""
    next_key, next_depth = below
    if not above:
        return weights.MISFIT * (next_depth > 0)
    key, depth = above[-1]
    if next_key[:1] == "." and next_depth >= depth and key[0] == "." and key[-1] == ";":
        return weights.MISFIT  # the chain of calls has ended
    if shape.opens(key):
        may_be_level = next_key.startswith(("- ", "{", *_CASES))
        return weights.MISFIT * (next_depth < depth or (next_depth == depth and not may_be_level))
    if next_depth > depth:
        carried_on = next_key[:1] in ".?:&|+" or shape.code(key).endswith(tuple("=\\&|+?")) or key[:2] == "- "
        return weights.MISFIT * (not carried_on)
    if next_depth < depth:
        return weights.MISFIT * bool(_DECORATOR.fullmatch(key))
    if shape.closes(next_key):
        return weights.MISFIT
    reachable = shape.is_comment(next_key) or next_key.startswith(_CASES) or not _ends_in_exit(above)
    return 0 if reachable else weights.UNREACHABLE


def _ends_in_exit(rows: Sequence[Row]) -> bool:
    """Whether the last statement, however many lines it has, is one like `return`."""
    level = rows[-1][1]
    key, depth = next(
        ((key, depth) for key, depth in reversed(rows) if depth <= level and not shape.closes(key)),
        END_OF_FILE,
    )
    return depth == level and shape.exits(key)
