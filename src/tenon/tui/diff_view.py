"""A unified diff with line numbers, and the words that changed marked."""

import re
from collections.abc import Iterator
from itertools import groupby

from tenon.core.diff_text import HUNK_HEADER, diff_lines
from tenon.extensions.components import Theme
from tenon.tui.cells import Span, fold_spans, pad, printable, truncate

_LONGEST_COMPARED = 2000  # characters in a line whose words are compared
_COLORS = {"+": "added", "-": "removed"}

_DiffRow = tuple[str, int, str]  # its sign ("@" between hunks, "" for text around them), number and text


class Diff:
    """Text around the hunks is shown as it is; the files' names only with `names`."""

    def __init__(
        self,
        diff: str,
        theme: Theme,
        *,
        names: bool = True,
        limit: int | None = None,
        whole_lines: bool = True,
    ) -> None:
        self._theme = theme
        self._limit = limit
        self._whole_lines = whole_lines
        self._lines = list(_parse(diff, names))
        self.added = sum(sign == "+" for sign, _, _ in self._lines)
        self.removed = sum(sign == "-" for sign, _, _ in self._lines)
        self.hidden = max(0, len(self._lines) - limit) if limit else 0  # lines that `limit` leaves out

    def render(self, width: int) -> list[str]:
        lines = self._lines[: self._limit]
        if not self._whole_lines:  # a summary has no room for a minified file's line
            lines = [(sign, number, truncate(text[: 9 * width], 3 * width)) for sign, number, text in lines]
        digits = len(str(max((number for _, number, _ in lines), default=0)))
        return [
            row
            for (sign, number, _), spans in zip(lines, _marked(lines), strict=True)
            for row in self._draw(sign, number, spans, digits, width)
        ]

    def _draw(self, sign: str, number: int, spans: list[Span], digits: int, width: int) -> list[str]:
        theme = self._theme
        color = _COLORS.get(sign)
        if sign == "@":
            return [theme.fg("dim", "⋮".rjust(digits))]
        if not sign:
            return fold_spans(spans, width, lambda _, text: theme.bold(text))
        rows = fold_spans(spans, width - digits - 3, lambda _, text: theme.bg(f"{color}_word", text))
        gutters = [f"{number:>{digits}} ", *[" " * (digits + 1)] * (len(rows) - 1)]
        if color is None:
            return [
                theme.fg("dim", g) + "  " + theme.fg("muted", r) for g, r in zip(gutters, rows, strict=True)
            ]
        return [
            theme.bg(f"{color}_line", pad(f"{theme.fg(color, gutter + sign)} {row}", width))
            for gutter, row in zip(gutters, rows, strict=True)
        ]


def has_diff(text: str) -> bool:
    return bool(re.search(f"^{HUNK_HEADER}", text, re.MULTILINE))


def _parse(diff: str, names: bool) -> Iterator[_DiffRow]:
    follows_hunk = False
    removed_name = ""
    for line in diff_lines(diff):
        text = printable(line.text)
        if line.sign == "@":
            if (remark := text.rpartition("@@ ")[2]).startswith("hunk "):  # /accept and /reject take these
                yield "", 0, remark
            elif follows_hunk:
                yield "@", 0, ""
            follows_hunk = True
        elif line.sign == "\\":
            yield "", 0, line.sign + text
        elif line.sign:
            yield line.sign, line.old if line.sign == "-" else line.new, text
        elif text.startswith("--- "):
            follows_hunk = False
            removed_name = text[4:].removeprefix("a/")
        elif text.startswith("+++ "):
            if names:
                yield "", 1, removed_name if text == "+++ /dev/null" else text[4:].removeprefix("b/")
        elif text:
            yield "", 0, text


def _marked(lines: list[_DiffRow]) -> list[list[Span]]:
    """Each line's pieces. The lines of a removal are compared, in order, with those that replace it."""
    spans = [[("name" if number and not sign else "", text)] for sign, number, text in lines]
    removed: list[int] = []
    for sign, group in groupby(range(len(lines)), lambda index: lines[index][0]):
        indexes = list(group)
        for old, new in zip(removed, indexes if sign == "+" else (), strict=False):
            if changes := _changed_words(lines[old][2], lines[new][2]):
                spans[old], spans[new] = changes
        removed = indexes if sign == "-" else []
    return spans


def _changed_words(old: str, new: str) -> tuple[list[Span], list[Span]] | None:
    """None if the lines have too little in common for marks to help."""
    if len(old) + len(new) > _LONGEST_COMPARED:
        return None
    from rapidfuzz.distance import Indel

    before, after = (re.findall(r"[A-Za-z0-9_]+|\s+|.", line) for line in (old, new))
    left: list[Span] = []
    right: list[Span] = []
    for step in Indel.opcodes(before, after):
        style = "" if step.tag == "equal" else "changed"
        left.append((style, "".join(before[step.src_start : step.src_end])))
        right.append((style, "".join(after[step.dest_start : step.dest_end])))
    kept = sum(len(text.strip()) for style, text in left if not style)
    return (left, right) if 2 * kept >= min(len(old.strip()), len(new.strip())) else None
