"""A file as lines, which can be spliced without disturbing a byte of the rest."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import msgspec

from tenon.mapper.indent import Style, style_of
from tenon.mapper.refusal import MergeRefused

BOM = "\ufeff"
MAX_CHARACTERS = 20_000_000
MAX_LINES = 250_000

_TYPOGRAPHY = str.maketrans("‘’“”‐‑‒–—−", "''\"\"------")


class Splice(msgspec.Struct, frozen=True):
    """Put `lines` in place of the lines from `start` up to `stop`, counted from 0."""

    start: int
    stop: int
    lines: Sequence[str]


def check_size(*texts: str) -> None:
    if any(len(text) > MAX_CHARACTERS or text.count("\n") > MAX_LINES for text in texts):
        raise MergeRefused(
            f"The file or the edit is over the limit of {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters."
        )


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, leaves form feeds and Unicode separators inside their lines."""
    lines = text.replace("\r\n", "\n").split("\n" if "\n" in text else "\r")
    return lines if lines[-1] else lines[:-1]


def squeeze(line: str) -> str:
    """A line without the differences that a model cannot see: spacing and typographic look-alikes."""
    key = " ".join(line.split())
    if key.isascii():
        return key
    import unicodedata

    return unicodedata.normalize("NFC", key).translate(_TYPOGRAPHY)


class Source:
    def __init__(self, text: str) -> None:
        self.text = text.removeprefix(BOM)
        self.bom = BOM if text.startswith(BOM) else ""
        self.lines = split_lines(self.text)

    @cached_property
    def rows(self) -> list[int]:
        """The indices of the lines that are not blank. Matching looks at these alone."""
        return [row for row, line in enumerate(self.lines) if line and not line.isspace()]

    @cached_property
    def keys(self) -> list[str]:
        """Each of `rows`, squeezed."""
        solid = [self.lines[row] for row in self.rows]
        return list(map(" ".join, map(str.split, solid)) if self.text.isascii() else map(squeeze, solid))

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """Where in `keys` each key occurs."""
        places: dict[str, list[int]] = {}
        for place, key in enumerate(self.keys):
            places.setdefault(key, []).append(place)
        return places

    @cached_property
    def style(self) -> Style | None:
        return style_of(self.lines)

    @cached_property
    def endings(self) -> list[str]:
        """One a line, the last included even if the file lacks it."""
        if "\r" not in self.text:
            return ["\n"] * max(len(self.lines), 1)
        endings = re.findall("\r?\n" if "\n" in self.text else "\r", self.text)
        return endings + endings[-1:] * (len(self.lines) - len(endings))

    def spliced(self, splices: Iterable[Splice]) -> str:
        """The text after splices that do not overlap. New lines end as their neighbours do."""
        lines: list[str] = []
        endings: list[str] = []
        done = 0
        for splice in sorted(splices, key=lambda splice: (splice.start, splice.stop)):
            neighbour = splice.start if splice.stop > splice.start else max(splice.start - 1, 0)
            lines += [*self.lines[done : splice.start], *splice.lines]
            endings += self.endings[done : splice.start] + [self.endings[neighbour]] * len(splice.lines)
            done = splice.stop
        lines += self.lines[done:]
        endings += self.endings[done : len(self.lines)]
        if endings and self.text and not self.text.endswith(("\n", "\r")):
            endings[-1] = ""
        return self.bom + "".join(map(str.__add__, lines, endings))
