"""The parts of one file that a query is about."""

import math
from collections.abc import Iterable, Sequence

from msgspec import Struct

from tenon.mapper.outline import Symbol
from tenon.workspace.search.words import Term, lines_with, spell

_LONGEST_DEFINITION = 80  # lines; a longer one is split
_PIECE = 25
_LEAD_IN = ("@", "#", "//", "/*", "*")  # decorators and comments belong to the definition below them


class Passage(Struct):
    first: int  # lines, from 1
    last: int
    symbol: Symbol | None = None  # the innermost one that it is in
    score: float = 0.0


def passages(lines: Sequence[str], symbols: Sequence[Symbol], terms: Sequence[Term]) -> list[Passage]:
    """The whole file in passages that follow its definitions, the most relevant first."""
    pieces = _divide(lines, symbols)
    texts = ("\t".join(lines[piece.first - 1 : piece.last]) for piece in pieces)
    bodies = spell("\n".join(texts).encode(errors="replace"))
    names = "\n".join(piece.symbol.name.replace("\n", " ") if piece.symbol else "" for piece in pieces)
    spelled_names = spell(names.encode(errors="replace"))
    for term in terms:
        holders = list(lines_with(bodies, term.needle))
        weight = term.weight * math.log(1 + len(pieces) / (len(holders) or 1))
        for index in (*holders, *lines_with(spelled_names, term.needle)):
            pieces[index].score += weight
    return sorted(pieces, key=lambda piece: -piece.score)


def merged(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Line ranges in order, with those that touch joined."""
    joined: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = (joined[-1][0], max(last, joined[-1][1]))
        else:
            joined.append((first, last))
    return joined


def _divide(lines: Sequence[str], symbols: Sequence[Symbol]) -> list[Passage]:
    owners: list[Symbol | None] = [None] * len(lines)
    for symbol in symbols:
        start = symbol.line - 1
        while start > max(symbol.line - _PIECE, 0) and lines[start - 1].lstrip().startswith(_LEAD_IN):
            start -= 1
        owners[start : symbol.end_line] = [symbol] * (symbol.end_line - start)
    pieces: list[Passage] = []
    for number, (line, owner) in enumerate(zip(lines, owners, strict=True), 1):
        short = owner and owner.end_line - owner.line < _LONGEST_DEFINITION
        goes_on = pieces and pieces[-1].symbol is owner and (short or number - pieces[-1].first < _PIECE)
        if goes_on or (pieces and not line.strip()):
            pieces[-1].last = number
        else:
            pieces.append(Passage(number, number, owner))
    return pieces
