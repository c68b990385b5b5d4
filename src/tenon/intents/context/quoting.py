"""A file's text, or part of it, as a prompt quotes it."""

import re
from collections.abc import Iterable

from tenon.core.fences import code_block
from tenon.prompt.tokens import count_text
from tenon.workspace.working_set import Lines


def fenced(text: str) -> str:
    return code_block(text.removesuffix("\n"), shortest=4)


def fitted_excerpt(text: str, path: str, query: str, tokens: int) -> str:
    """`text` if it fits in `tokens`; else its outline and the lines that `query` is about."""
    from tenon.workspace.search.excerpt import excerpt

    shown = text
    while (size := count_text(shown)) > tokens:
        shown = excerpt(text, path, query, int(len(shown) * tokens / size * 0.95))
    return shown


def quote_ranges(text: str, ranges: Iterable[Lines]) -> str:
    lines = text.removesuffix("\n").split("\n")
    return "".join(
        "\n".join([f"[Lines {first}-{min(last, len(lines))}]", *lines[first - 1 : last], ""])
        for first, last in ranges
        if first <= len(lines)
    )


def ranges_in(quoted: str) -> list[Lines]:
    """The ranges of `quote_ranges`' text, or an excerpt's."""
    return [(int(first), int(last)) for first, last in re.findall(r"(?m)^\[Lines (\d+)-(\d+)\]$", quoted)]


def without(ranges: Iterable[Lines], held: Iterable[Lines]) -> list[Lines]:
    """The parts of `ranges` that `held` does not cover, each once."""
    covered = list(held)
    parts: list[Lines] = []
    for first, last in sorted(ranges):
        for start, end in sorted(covered + parts):
            if start <= last and end >= first:
                parts += [(first, start - 1)] * (start > first)
                first = end + 1
        parts += [(first, last)] * (first <= last)
    return parts
