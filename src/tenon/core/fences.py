"""Markdown's code fences: finding them in text, and putting one around it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_OPENER = r"([ \t]*(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}(?=[^`]*$)|~{3,})(.*)"
_SPAN = r"``[^\n]{1,999}?``|`[^`\n]*`"


class Fence(NamedTuple):
    """The line that opens a code block."""

    lead: str  # the indentation, and perhaps a list item's bullet
    marker: str  # the backticks or tildes
    info: str

    @property
    def language(self) -> str:
        return re.split(r"[^\w+#.-]", self.info, maxsplit=1)[0]

    def is_closed_by(self, line: str) -> bool:
        text = line.strip()
        return text.startswith(self.marker) and not text.strip(self.marker[0])


def opening_fence(line: str) -> Fence | None:
    found = ("```" in line or "~~~" in line) and re.match(_OPENER, line)
    return Fence(found[1], found[2], found[3].strip()) if found else None


def prose_parts(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each stretch outside the code blocks. A block left open runs to the end."""
    fence = None
    start = position = 0
    for line in text.split("\n"):
        following = position + len(line) + 1
        if fence is None:
            fence = opening_fence(line)
            if fence:
                yield start, position
        elif fence.is_closed_by(line):
            fence = None
            start = min(following, len(text))
        position = following
    if fence is None:
        yield start, len(text)


def without_code_blocks(text: str) -> str:
    """Markdown text with its fenced code blocks left out."""
    return "".join(text[start:end] for start, end in prose_parts(text))


def outside_code(markdown: str) -> str:
    """The text with its code blocks and code spans blanked out, so that offsets stay as they were."""
    if "`" not in markdown and "~~~" not in markdown:
        return markdown
    pieces = []
    position = 0
    for start, end in prose_parts(markdown):
        pieces += [" " * (start - position - 1), "\n" if start > position else "", markdown[start:end]]
        position = end
    return re.sub(_SPAN, lambda found: " " * len(found[0]), "".join(pieces).ljust(len(markdown)))


def unfenced(text: str) -> str:
    """The content, if a fence opens on the text's first line and closes on its last. Otherwise the text."""
    first, _, rest = text.strip().partition("\n")
    content, _, last = rest.rpartition("\n")
    fence = opening_fence(first)
    return content if fence and fence.is_closed_by(last) else text


def code_block(body: str, language: str = "", shortest: int = 3) -> str:
    """A Markdown code block whose fence is longer than any inside it."""
    marker = "`" * max([shortest, *(len(run) + 1 for run in re.findall("`{3,}", body))])
    return f"{marker}{language}\n{body}\n{marker}"
