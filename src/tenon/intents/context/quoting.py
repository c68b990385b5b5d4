"""A file's text, or part of it, as a prompt quotes it."""

import os
import re
from collections.abc import Iterable

from tenon.core.fences import code_block
from tenon.mapper.languages import language_of
from tenon.prompt.tokens import count_text
from tenon.workspace.working_set import Lines

_COMMENTS = {"markup": "<!-- {} -->", "prose": "<!-- {} -->", "css": "/* {} */"}
_HASH_COMMENTED = ("python", "bash", "toml", "yaml", "make", "ini", "")


def fenced(text: str) -> str:
    return code_block(text.removesuffix("\n"), shortest=4)


def quote_file(name: str, text: str, *, as_an_edit: bool) -> str:
    """Models copy the form that they are shown, so one that edits by code blocks is shown just that."""
    language = language_of(name)
    label = os.path.splitext(name)[1][1:] if language in ("prose", "markup", "ini") else language
    body = text.removesuffix("\n")
    if as_an_edit:
        comment = _COMMENTS.get(language, "# {}" if language in _HASH_COMMENTED else "// {}")
        return code_block(f"{comment.format(f'filepath: {name}')}\n{body}", label)
    return f"{name}\n{code_block(body, label)}"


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
                if start > first:
                    parts.append((first, start - 1))
                first = end + 1
        if first <= last:
            parts.append((first, last))
    return parts
