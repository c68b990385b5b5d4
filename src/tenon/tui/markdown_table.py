"""A Markdown table, fitted to the width."""

import re
from itertools import zip_longest

from tenon.extensions.components import Theme
from tenon.tui.cells import visible_width, wrap
from tenon.tui.inline import styled

_GAP = 2
_NARROWEST = 8  # below this, columns give way to one "name: value" line a cell


def cells_of(line: str) -> list[str]:
    inner = re.sub(r"^\||(?<!\\)\|$", "", line.strip())
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]


def is_divider(line: str) -> bool:
    return "|" in line and all(re.fullmatch(r":?-+:?", cell) for cell in cells_of(line))


class Table:
    def __init__(self, head: str, divider: str, body: list[str], theme: Theme) -> None:
        self._lines = [head, *body]
        self._marks = cells_of(divider)
        self._theme = theme

    def render(self, width: int) -> list[str]:
        theme = self._theme
        head, *body = (
            [styled(re.sub(r"<br ?/?>", " ", cell), theme) for cell in cells_of(line)] for line in self._lines
        )
        natural = [max(1, *map(visible_width, column)) for column in zip_longest(head, *body, fillvalue="")]
        widths = _fitted(natural, width - _GAP * (len(natural) - 1))
        if any(fitted < min(wanted, _NARROWEST) for fitted, wanted in zip(widths, natural, strict=True)):
            return self._as_records(head, body or [[]], width)
        rule = theme.fg("border", (" " * _GAP).join("─" * each for each in widths))
        rows = [*self._row([theme.bold(cell) for cell in head], widths), rule]
        return rows + [row for cells in body for row in self._row(cells, widths)]

    def _row(self, cells: list[str], widths: list[int]) -> list[str]:
        columns = [wrap(cell, width) for cell, width in zip(cells, widths, strict=False)]
        return [
            (" " * _GAP).join(self._aligned(text, i, widths[i]) for i, text in enumerate(parts)).rstrip()
            for parts in zip_longest(*columns, fillvalue="")
        ]

    def _aligned(self, text: str, column: int, width: int) -> str:
        mark = self._marks[column] if column < len(self._marks) else ""
        spare = width - visible_width(text)
        before = 0 if not mark.endswith(":") else spare // 2 if mark.startswith(":") else spare
        return " " * before + text + " " * (spare - before)

    def _as_records(self, head: list[str], body: list[list[str]], width: int) -> list[str]:
        rows: list[str] = []
        for cells in body:
            for name, cell in zip_longest(head, cells, fillvalue=""):
                rows += wrap(f"{self._theme.bold(name)}: {cell}", width)
            rows.append("")
        return rows[:-1]


def _fitted(natural: list[int], room: int) -> list[int]:
    """Narrow columns keep their width, and the wide ones share the rest."""
    widths = list(natural)
    for done, index in enumerate(sorted(range(len(natural)), key=natural.__getitem__)):
        widths[index] = min(natural[index], room // (len(natural) - done))
        room -= widths[index]
    return widths
