"""Finding the files and symbols that a request is about, with no model and no server."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from threading import Event

from msgspec import Struct

from tenon.mapper.outline import outline
from tenon.mapper.source import split_lines
from tenon.workspace.search.passages import merged, passages
from tenon.workspace.search.ranking import Shortlist, best_first, reread, shortlist
from tenon.workspace.search.words import Term, terms
from tenon.workspace.workspace import Workspace

_REREAD_FILES = 50
_REREAD_BYTES = 1_500_000
_PASSAGES = 4  # a file


class CodeMatch(Struct):
    path: Path
    score: float  # orders the matches of one search; it means nothing across searches
    ranges: list[tuple[int, int]]  # the most relevant lines, from 1, both ends included
    symbols: list[str]  # the definitions that those lines are in, the most relevant first


async def search_code(workspace: Workspace, query: str, limit: int = 5) -> list[CodeMatch]:
    """The project's readable files that best match `query`, the best first."""
    wanted = terms(query)
    if not wanted or limit < 1:
        return []
    stop = Event()
    try:
        found = await asyncio.to_thread(shortlist, workspace, query, wanted, stop)
        allowed = []
        for candidate in found.candidates:
            if await workspace.may_read(workspace.root / candidate.name):
                allowed.append(candidate)
            if len(allowed) == max(limit, _REREAD_FILES):
                break
        return await asyncio.to_thread(
            _best, workspace, Shortlist(allowed, found.weights), wanted, limit, stop
        )
    finally:
        stop.set()  # a cancelled search leaves no thread at work


def _best(
    workspace: Workspace, found: Shortlist, wanted: Sequence[Term], limit: int, stop: Event
) -> list[CodeMatch]:
    texts: dict[str, bytes] = {}
    for candidate in found.candidates:
        if stop.is_set() or (len(texts) >= limit and sum(map(len, texts.values())) > _REREAD_BYTES):
            break
        if (data := reread(workspace, candidate, wanted, found.weights)) is not None:
            texts[candidate.name] = data
    best = best_first([candidate for candidate in found.candidates if candidate.name in texts])[:limit]
    return [
        _match(workspace.root / each.name, each.score, texts[each.name], wanted)
        for each in best
        if not stop.is_set()
    ]


def _match(path: Path, score: float, data: bytes, wanted: Sequence[Term]) -> CodeMatch:
    text = data.decode()
    ranked = passages(split_lines(text), outline(text, path.name), wanted)[:_PASSAGES]
    close = [each for each in ranked if each.score > ranked[0].score / 2] or ranked[:1]
    symbols = dict.fromkeys(each.symbol.name for each in close if each.symbol and each.score)
    return CodeMatch(path, score, merged((each.first, each.last) for each in close), list(symbols))
