"""Statements that a snippet writes on more lines than the file does, or on fewer."""

from msgspec.structs import replace

from tenon.mapper import shape
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.hunk import Hunk, Line
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import SAMPLE, kept_share

LONGEST_WRAPPED = 14


def unwrapped(hunk: Hunk, index: int) -> Line | None:
    """The statement or header that begins at `index`, as one line, if it is wrapped over several."""
    line, lines = hunk.lines[index], hunk.lines[index + 1 : index + LONGEST_WRAPPED]
    is_wrapped = _is_cut_short(line.key) or (shape.opens(line.key) and not shape.closes(line.key))
    has_body = shape.code(line.key).endswith((") {", "> {", ":")) or any(each.sign for each in (line, *lines))
    if not is_wrapped or has_body or not lines or lines[0].depth <= line.depth:
        return None
    for count, last in enumerate(lines, 1):
        if last.depth <= line.depth and not (shape.continues(last.key) and last.key.endswith("(")):
            joined = " ".join(part.key for part in (line, *lines[: count - (not shape.closes(last.key))]))
            return replace(line, key=joined.replace("( ", "(").replace(", )", ")").replace(" >", ">"))
    return None


def leftover(layout: Layout, hunk: Hunk, index: int, place: int) -> range:
    """The rest of the statement or header at `place`, if the hunk's changed line stands for all of it."""
    line, following, old = hunk.lines[index], hunk.lines[index + 1 : index + 2], layout.keys[place]
    is_longer = layout.depths[place + 1 : place + 2] > [layout.depths[place]]
    if not is_longer or line.former == old or line.sign or layout.prose:
        return range(0)
    if shape.opens(line.key):
        is_header = _is_cut_short(old) and not _is_cut_short(line.key)
        return range(place + 1, _header_stop(layout, place)) if is_header else range(0)
    goes_on = following[0].depth > line.depth if following else hunk.goes_on(line.depth)
    is_whole = not goes_on and shape.balance(line.key) <= 0 and shape.closes(line.key) == shape.closes(old)
    return (
        range(place + 1, layout.block_stop(place))
        if is_whole and _has_ended(layout, line.key, place)
        else range(0)
    )


def shortening_cost(layout: Layout, line: Line, rest: range) -> float:
    return weights.SHORTENED * (1 - 2 * kept_share(layout, [line], rest)) + 0.1 * len(rest)


def _has_ended(layout: Layout, new: str, place: int) -> bool:
    """Whether `new` plainly ends where the old line goes on. Deeper lines alone may be the body of both."""
    old, following = layout.keys[place : place + 2]
    end, old_end = shape.code(new)[-1:], shape.code(old)[-1:]
    if shape.opens(old) or shape.balance(old) > max(shape.balance(new), 0):
        return True
    return end != old_end and (old_end in set("|&+.=\\") or (end == ";" and following[0] in ".?:&|+"))


def _is_cut_short(key: str) -> bool:
    """Whether the line stops inside a list of parameters or attributes."""
    return shape.code(key).endswith(("(", "({", "[")) or (key[0] == "<" and key == shape.name(key))


def _header_stop(layout: Layout, place: int) -> int:
    """The place after the line that ends a wrapped header and opens its block; or else just after `place`."""
    for at in range(place + 1, min(place + SAMPLE, layout.size)):
        key = layout.keys[at]
        if layout.depths[at] <= layout.depths[place] and not (
            shape.continues(key) and key.startswith("}: {")
        ):
            return at + 1 if shape.continues(key) else place + 1
    return place + 1
