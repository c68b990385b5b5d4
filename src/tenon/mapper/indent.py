"""The re-indenter: carries an edit's indentation over into the file's style and depth."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import msgspec

TAB = 4
STYLE_SAMPLE = 600


class Style(msgspec.Struct, frozen=True):
    tabs: bool
    step: int  # columns a level


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def width_of(line: str) -> int:
    """The columns of indentation."""
    if "\t" in line:
        return len(indent_of(line).expandtabs(TAB))
    return len(line) - len(line.lstrip(" "))


def style_of(lines: Iterable[str]) -> Style | None:
    """How these lines are indented, or None if they do not show it."""
    steps: Counter[int] = Counter()
    tabbed = spaced = 0
    previous = None
    for line in islice(lines, STYLE_SAMPLE):
        code = line.lstrip()
        if not code or code[0] == "*":  # the stars of a block comment are aligned, not indented
            continue
        tabbed += line[0] == "\t"
        spaced += line[0] == " "
        width = width_of(line)
        if previous is not None and 1 < width - previous <= 8:
            steps[width - previous] += 1
        previous = width
    if tabbed > spaced:
        return Style(tabs=True, step=TAB)
    return Style(tabs=False, step=max(sorted(steps), key=steps.__getitem__)) if steps else None


def indented(line: str, width: int, style: Style | None) -> str:
    """`line` at `width` columns, written in `style`."""
    if not line.strip():
        return ""
    tabs = style.tabs if style else line.startswith("\t")
    levels, rest = divmod(max(width, 0), TAB)
    return ("\t" * levels + " " * rest if tabs else " " * width) + line.lstrip(" \t")


def scale_of(pairs: Sequence[tuple[str, str]], edit: Style | None, file: Style | None) -> float:
    """File columns to one edit column. `pairs` holds lines as the edit has them and as the file does."""
    if edit is None or file is None:
        return 1
    widths = [(width_of(written), width_of(actual)) for written, actual in pairs]

    def fit(scale: float) -> tuple[int, int, bool]:
        shifts = Counter(actual - written * scale for written, actual in widths)
        likely = edit.tabs != file.tabs or edit.step < file.step
        return max(shifts.values(), default=0), shifts[0], (scale != 1) == likely

    return max((1, file.step / edit.step), key=fit)


class Reindenter:
    """Learns from matched lines how an edit's indentation differs from the file's."""

    def __init__(self, pairs: Sequence[tuple[str, str]], edit: Sequence[str], style: Style | None) -> None:
        self._known = {indent_of(written): indent_of(actual) for written, actual in reversed(pairs)}
        self._faithful = all(indent_of(written) == indent_of(actual) for written, actual in pairs)
        self._scale = scale_of(pairs, style_of(edit), style)
        self._style = style

    def __call__(self, line: str) -> str:
        if self._faithful or not line.strip():
            return line
        if (known := self._known.get(indent_of(line))) is not None:
            return known + line.lstrip(" \t")
        width = width_of(line)
        nearest = min(self._known, key=lambda indent: abs(width_of(indent) - width))
        offset = round((width - width_of(nearest)) * self._scale)
        return indented(line, width_of(self._known[nearest]) + offset, self._style)
