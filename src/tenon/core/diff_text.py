"""Reading the unified diffs that Tenon writes."""

import re
from collections.abc import Iterator

from msgspec import Struct

HUNK_HEADER = r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@"


class DiffLine(Struct, frozen=True, gc=False):
    """`sign + text` is the line, without its ending."""

    sign: str  # "+", "-", " " or "\\" in a hunk, "@" at its start, and "" for text outside the hunks
    text: str
    old: int = 0  # the line's number on each side, or that of the next line where it has none
    new: int = 0

    @property
    def is_change(self) -> bool:
        return self.sign in ("+", "-")


def diff_lines(diff: str) -> Iterator[DiffLine]:
    """A hunk's counts tell where it ends, since a removed `-- comment` looks like a file's header."""
    old = new = old_left = new_left = 0
    for source in diff.removesuffix("\n").split("\n") if diff else ():
        line = source.removesuffix("\r")
        sign = line[:1] or " "
        if (sign == "-" and old_left > 0) or (sign in "+ " and new_left > 0):
            yield DiffLine(sign, line[1:], max(old, 1), max(new, 1))
            if sign != "+":
                old += 1
                old_left -= 1
            if sign != "-":
                new += 1
                new_left -= 1
        elif found := re.match(HUNK_HEADER, line):
            old, old_left, new, new_left = (int(number or 1) for number in found.groups())
            yield DiffLine("@", line[1:], old, new)
        elif line.startswith("\\ No newline"):
            yield DiffLine(sign, line[1:])
        else:
            yield DiffLine("", line)


def signed_lines(diff: str, sign: str) -> list[str]:
    """The text of the lines that a diff adds ("+") or removes ("-")."""
    return [line.text for line in diff_lines(diff) if line.sign == sign]
