"""Parts a refused edit into the hunks that can be placed and those that cannot."""

import re

from msgspec import Struct

from tenon.mapper.markers import is_marker
from tenon.mapper.merge import merge
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.source import split_lines

_MOST_TRIES = 20


class Partial(Struct):
    text: str  # the file, with the hunks that could be placed
    unplaced: list[str]


def merge_partly(original: str, edit: str, path: str) -> Partial:
    """If the hunks to blame cannot be told from the rest, nothing is placed."""
    pieces = pieces_of(edit)
    unplaced: list[str] = []
    for _ in range(_MOST_TRIES):
        try:
            return Partial(merge(original, "".join(pieces), path), unplaced)
        except MergeRefused as refusal:
            lines = bare_lines(refusal.hunk)
        blamed = [piece for piece in pieces if lines and lines <= bare_lines(piece)]
        pieces = [piece for piece in pieces if piece not in blamed]
        unplaced += blamed
        if not (blamed and pieces):
            break
    return Partial(original, [edit])


def pieces_of(edit: str) -> list[str]:
    """The edit, cut before each SEARCH or `@@` line, or else around each marker."""
    lines = split_lines(edit)
    opener = re.compile(r"<{5,9} ?SEARCH|@@")
    quoted = any(map(opener.match, lines[:4]))
    pieces: list[list[str]] = [[]]
    for previous, line in zip(["", *lines], lines, strict=False):
        if (
            (opener.match(line) and not opener.match(previous))
            if quoted
            else (is_marker(line) or is_marker(previous))
        ):
            pieces.append([])
        pieces[-1].append(f"{line}\n")
    return ["".join(piece) for piece in pieces if piece]


def bare_lines(text: str) -> set[str]:
    """Without their indentation or a diff's signs."""
    return {line.lstrip("+- \t").rstrip() for line in split_lines(text)} - {""}
