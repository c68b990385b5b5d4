"""A file that is too large to send, as its outline and the lines that a request is about."""

import re
from collections.abc import Sequence

from tenon.mapper.outline import Symbol, outline
from tenon.mapper.source import BOM, split_lines
from tenon.workspace.search.passages import Passage, merged, passages
from tenon.workspace.search.words import terms

_OUTLINE_SHARE = 0.4  # of the room, when the outline and the relevant lines compete for it
_WEAKEST = 0.25  # of the best score; a passage below it is not relevant
_LABEL = 32  # characters for the line that introduces a range, or that ends the outline


def excerpt(text: str, path: str, query: str, max_chars: int) -> str:
    """`text` if it fits; else its outline and the ranges that match `query`, in at most `max_chars`."""
    if len(text) <= max_chars:
        return text
    lines = split_lines(text.removeprefix(BOM))
    symbols = outline(text, path)
    ranked = passages(lines, symbols, terms(query))
    _favour_named_lines(ranked, query)
    relevant = [each for each in ranked if each.score and each.score >= ranked[0].score * _WEAKEST]
    header = f"[Excerpt: the file has {len(lines)} lines, and only some are shown.]\n"
    room = max_chars - len(header)
    reserved = min(sum(len(_entry(symbol)) for symbol in symbols) + 2 * _LABEL, int(room * _OUTLINE_SHARE))
    # The top has the imports, which an edit often needs. With no match, it is all there is to show.
    top = sorted(ranked, key=lambda each: each.first)[: 1 if relevant else None]
    body = _ranges(lines, [*relevant[:3], *top, *relevant[3:]], room - (reserved if symbols else 0))
    return (header + _outline(symbols, relevant, room - len(body)) + body)[: max(max_chars, 0)]


def _favour_named_lines(ranked: list[Passage], query: str) -> None:
    numbers = re.findall(r"(?i)(?:\blines? |\bL|\w:)(\d{1,9})(?:(?:-| to )(\d{1,9}))?", query)[:20]
    best = ranked[0].score + 1 if ranked else 0
    for first, last in numbers:
        for each in ranked:
            if each.first <= int(last or first) and int(first) <= each.last:
                each.score += best
    ranked.sort(key=lambda each: -each.score)


def _ranges(lines: Sequence[str], wanted: Sequence[Passage], room: int) -> str:
    """As many of the passages as fit, in the file's order. The first is shortened if it must be."""
    chosen: set[tuple[int, int]] = set()
    for each in wanted:
        if (each.first, each.last) in chosen:
            continue
        size = len(_quote(lines, each.first, each.last))
        if size > room and not chosen:
            return _quote(lines, each.first, each.last)[: max(room - _LABEL, 0)] + " [the rest is cut]\n"
        if size <= room:
            chosen.add((each.first, each.last))
            room -= size
        elif not each.score and not wanted[0].score:
            break  # the top of the file is shown without holes
    return "".join(_quote(lines, first, last) for first, last in merged(chosen))


def _quote(lines: Sequence[str], first: int, last: int) -> str:
    # The lines carry no numbers of their own, so that the model can copy them into an edit.
    return "\n".join([f"[Lines {first}-{last}]", *lines[first - 1 : last], ""])


def _entry(symbol: Symbol) -> str:
    return f"{symbol.line}: {'  ' * symbol.depth}{symbol.signature}\n"


def _outline(symbols: Sequence[Symbol], relevant: Sequence[Passage], room: int) -> str:
    """The symbols that fit: those around the best passages, then the outermost, spread over the file."""

    def importance(index: int) -> tuple[bool, int, int]:
        symbol = symbols[index]
        apart = not any(symbol.line <= each.last and each.first <= symbol.end_line for each in relevant[:5])
        return apart, symbol.depth, -(index & -index or len(symbols))

    room -= 2 * _LABEL
    chosen = []
    for index in sorted(range(len(symbols)), key=importance):
        if (room := room - len(_entry(symbols[index]))) < 0:
            break
        chosen.append(index)
    if not chosen:
        return ""
    part = f": {len(chosen)} of {len(symbols)} definitions" if len(chosen) < len(symbols) else ""
    return "".join([f"[Outline{part}]\n", *(_entry(symbols[index]) for index in sorted(chosen))])
