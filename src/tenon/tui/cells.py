"""Measuring, cutting and wrapping styled text by the cells that it takes on screen."""

import re
from collections.abc import Callable, Iterable

from tenon.core.text import harmless

CURSOR = "\x1b_cursor\x1b\\"  # in a line, it takes no room and marks where the terminal's cursor goes
CONTINUES = "\x1b_continues\x1b\\"  # at the end of a full row: the next row is the same line
Span = tuple[str, str]  # a style's name, and text

_STYLE = re.compile(r"(\x1b\[[0-9;:]*m|\x1b_(?:cursor|continues)\x1b\\)")
# Latin, Cyrillic and the signs that Tenon draws with take one cell each, which spares loading the tables.
_NOT_SIMPLE = re.compile("[^ -~\xa1-\xac\xae-\u017f\u0400-\u045f…›─│╭╮╰╯•●↑↓✓✗]")


def unstyled(text: str) -> str:
    return _STYLE.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """Text from outside, fit to measure and show: tabs become spaces and control characters are spelt out."""
    return harmless(text.replace("\r\n", "\n").expandtabs(4))


def styles_only(text: str) -> str:
    """Like `printable`, but colours and the cursor's mark stay."""
    parts = _STYLE.split(text)
    parts[::2] = map(printable, parts[::2])
    return "".join(parts)


def visible_width(text: str) -> int:
    plain = unstyled(text)
    if not _NOT_SIMPLE.search(plain):
        return len(plain)
    import wcwidth

    return wcwidth.width(plain)


def graphemes(text: str) -> Iterable[str]:
    if not _NOT_SIMPLE.search(text):
        return text
    import wcwidth

    return wcwidth.iter_graphemes(text)


def pad(text: str, width: int) -> str:
    return text + " " * (width - visible_width(text))


def truncate(text: str, width: int) -> str:
    if visible_width(text) <= width:
        return text
    import wcwidth

    kept = wcwidth.clip(text, 0, max(width - 1, 0))
    inside = kept.removesuffix("\x1b[0m")  # so that the ellipsis has the style of what it stands for
    return f"{inside}…{kept[len(inside) :]}" if width > 0 else ""


def leading_parts(text: str, separator: str, width: int) -> str:
    """As many whole parts of a hint as fit."""
    while visible_width(text) > width and separator in text:
        text = text.rpartition(separator)[0]
    return truncate(text, width)


def wrap(text: str, width: int) -> list[str]:
    """Break prose between words, or between Chinese characters. Styles carry over to the next row."""
    rows: list[str] = []
    for line in text.split("\n"):
        if visible_width(line) <= width:
            rows.append(line)
        else:
            import wcwidth

            rows += wcwidth.wrap(line, max(width, 2), break_on_hyphens=False) or [""]
    if len(rows) > 1 and "\x1b" in text and "\n" in text:
        import wcwidth

        return list(wcwidth.propagate_sgr(rows))
    return rows


def fold(line: str, width: int, *, at_spaces: bool = False) -> list[str]:
    """Break an unstyled line into rows that, joined, are the very same line."""
    width = max(width, 2)
    simple = not _NOT_SIMPLE.search(line)
    rows: list[str] = []
    start = 0
    while True:
        end = start + (width if simple else _fitting(line[start : start + 16 * width], width))
        if end >= len(line):
            return [*rows, line[start:]]
        if at_spaces:
            end = line.rfind(" ", start + width // 4, end) + 1 or end
        rows.append(line[start:end])
        start = end


def _fitting(text: str, width: int) -> int:
    """How many of the first characters fit; at least one."""
    count = 0
    for each in graphemes(text):
        width -= visible_width(each)
        if width < 0:
            break
        count += len(each)
    return max(count, 1)


def fold_spans(
    spans: Iterable[Span], width: int, paint: Callable[[str, str], str], *, at_spaces: bool = True
) -> list[str]:
    """`fold` for a line of styled pieces, each drawn by `paint(style, text)`."""
    pieces = list(spans)
    lengths = [len(row) for row in fold("".join(text for _, text in pieces), width, at_spaces=at_spaces)]
    rows = [""] * len(lengths)
    index = 0
    room = lengths[0]
    for style, text in pieces:
        start = 0
        while start < len(text):
            if not room:
                index += 1
                room = lengths[index]
            part = text[start : start + room]
            rows[index] += paint(style, part) if style else part
            start = start + len(part)
            room = room - len(part)
    return rows


def continued(rows: list[str]) -> list[str]:
    """Mark the full rows of one line, so that the terminal wraps it and it copies in one piece."""
    return [*(row + CONTINUES for row in rows[:-1]), rows[-1]]


def hang(first: str, rows: Iterable[str]) -> list[str]:
    """Put `first` before the first row, and as much space before the others."""
    indent = " " * visible_width(first)
    return [(indent if i else first) + row for i, row in enumerate(rows)]


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
