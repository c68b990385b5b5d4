"""Drawing a component over the window's other rows."""

import re

from tenon.extensions.components import Component, Overlay
from tenon.tui.cells import CONTINUES, CURSOR, pad, visible_width


def cover(rows: list[str], component: Component, place: Overlay, width: int) -> list[str]:
    """`rows` are the whole window's."""
    room_across = max(1, width - 2 * place.margin)
    room_down = max(1, len(rows) - 2 * place.margin)
    inner = min(_cells(place.width, width), room_across)
    lines = component.render(inner)[: min(_cells(place.max_height, len(rows)), room_down)]
    left = _start(place, ("left", "right"), place.offset_x, width - inner)
    top = _start(place, ("top", "bottom"), place.offset_y, len(rows) - len(lines))
    covered = list(rows)
    for index, line in enumerate(lines, top):
        covered[index] = _splice(rows[index], pad(line, inner), left, left + inner, width)
    return [row.removesuffix(CONTINUES) for row in covered]


def _cells(size: int | str, whole: int) -> int:
    return max(1, size if isinstance(size, int) else whole * int(size.removesuffix("%")) // 100)


def _start(place: Overlay, sides: tuple[str, str], offset: int, spare: int) -> int:
    """Along one axis, where `spare` cells are not covered. It never leaves the window."""
    near, far = (side in place.anchor for side in sides)
    anchored = place.margin if near else spare - place.margin if far else spare // 2
    return max(0, min(anchored + offset, spare))


def _splice(row: str, line: str, start: int, end: int, width: int) -> str:
    import wcwidth

    before, mark, _ = row.partition(CURSOR)
    column = visible_width(before)
    under = re.sub("|".join(map(re.escape, (CURSOR, CONTINUES))), "", row)
    cuts = [(0, start), (end, width)]
    left, right = (wcwidth.clip(under, *cut) for cut in cuts)
    if mark and column < start:
        left = pad(wcwidth.clip(under, 0, column), column) + CURSOR + wcwidth.clip(under, column, start)
    elif mark and column >= end:
        right = wcwidth.clip(under, end, column) + CURSOR + wcwidth.clip(under, column, width)
    return f"{pad(left, start)}{line}\x1b[0m{right}"
