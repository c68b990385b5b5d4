"""Applies one file's hunks from a unified diff or a V4A patch."""

import re
from itertools import pairwise

import msgspec

from tenon.mapper.matcher import Match, find, found_twice, not_found, splices_for
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.source import Source, Splice, squeeze

_NUMBERS = re.compile(r"@@+ *-(\d+)(?:,\d+)? +\+\d+(?:,\d+)? *@@+")
_WHAT = "The text that this hunk keeps and removes"


class DiffHunk(msgspec.Struct):
    anchors: list[str] = []  # lines, named after `@@`, that stand somewhere above the hunk
    number: int | None = None  # the line that the header claims
    body: list[str] = []
    at_end: bool = False

    def side(self, without: str) -> list[str]:
        # A context line may have lost its leading space.
        lines = (line for line in self.body if not line.startswith((without, "\\ No newline")))
        return [line[1:] if line.startswith(("+", "-", " ")) else line for line in lines]


def apply_hunks(source: Source, lines: list[str]) -> str:
    """Apply hunks that each begin with `@@`. Their text places them; numbers only break ties."""
    splices: list[Splice] = []
    refusals = []
    cursor = drift = 0
    hunks = _read(lines)
    for hunk in hunks:
        old, new = hunk.side(without="+"), hunk.side(without="-")
        try:
            match = _place(source, hunk, old, cursor, drift)
        except MergeRefused as refusal:
            if old != new:
                refusals.append(refusal)
            continue
        splices += splices_for(source, match, old, new)
        cursor = match.stop
        drift = match.start + 1 - hunk.number if hunk.number else drift
    if refusals:
        raise MergeRefused.of_all(refusals)
    for first, second in pairwise(sorted(splices, key=lambda splice: (splice.start, splice.stop))):
        if second.start < first.stop or first == second:
            raise MergeRefused("Two hunks change the same lines. Join them.", candidates=[second.start + 1])
    return _with_final_newline(source.spliced(splices), hunks[-1].body)


def _read(lines: list[str]) -> list[DiffHunk]:
    hunks = [DiffHunk()]
    for line in lines:
        if line.startswith("@@"):
            if hunks[-1].body:
                hunks.append(DiffHunk())
            if numbers := _NUMBERS.match(line):
                hunks[-1].number = int(numbers[1])
            if anchor := line[numbers.end() if numbers else 0 :].strip("@ ").removeprefix("..."):
                hunks[-1].anchors.append(anchor)
        elif line.rstrip() == "*** End of File":
            hunks[-1].at_end = True
        else:
            hunks[-1].body.append(line)
    for hunk in hunks:
        while hunk.body and not hunk.body[-1]:
            hunk.body.pop()
    return hunks


def _place(source: Source, hunk: DiffHunk, old: list[str], cursor: int, drift: int) -> Match:
    anchor = _anchor_row(source, hunk.anchors, cursor)
    if not any(line.strip() for line in old):
        return _place_without_context(source, hunk, old, anchor)
    matches = find(source, old)
    if not matches:
        raise not_found(source, old, _WHAT)
    if hunk.at_end and matches[-1].stop > source.rows[-1]:
        return matches[-1]
    if hunk.number and (
        numbered := [m for m in matches if m.start + 1 in (hunk.number, hunk.number + drift)]
    ):
        return numbered[-1 if drift > 0 else 0]
    if anchor is not None and (below := [match for match in matches if match.start >= anchor]):
        return next((match for match in below if match.start >= cursor), below[0])
    matches = [match for match in matches if match.start >= cursor] or matches
    if len(matches) > 1:
        raise found_twice([match.start for match in matches], "\n".join(hunk.body), _WHAT)
    return matches[0]


def _anchor_row(source: Source, anchors: list[str], cursor: int) -> int | None:
    """The line that the anchors single out, each one below the last."""
    found = None
    for depth, anchor in enumerate(map(squeeze, anchors)):
        places = source.places.get(anchor) or [at for at, key in enumerate(source.keys) if anchor in key]
        rows = [source.rows[place] for place in places if found is None or source.rows[place] > found]
        if depth == 0 or found is None:
            rows = [row for row in rows if row >= cursor] or rows
        if len(rows) == 1 or (rows and found is not None):
            found = rows[0]
    return found


def _place_without_context(source: Source, hunk: DiffHunk, old: list[str], anchor: int | None) -> Match:
    if hunk.at_end or not source.rows:
        row = len(source.lines)
    elif hunk.number is not None and hunk.number <= len(source.lines):
        row = hunk.number - bool(old and hunk.number)
    elif anchor is not None:
        row = anchor + 1
    elif not hunk.anchors and hunk.number is None:
        row = len(source.lines)  # V4A's way to append
    else:
        raise MergeRefused("This hunk has no context. Add the lines around it.", "\n".join(hunk.body))
    blanks = source.lines[row : row + len(old)]
    if len(blanks) < len(old) or any(line.strip() for line in blanks):
        return Match(row, row, {})
    return Match(row, row + len(old), {index: row + index for index in range(len(old))})


def _with_final_newline(text: str, body: list[str]) -> str:
    """Follow a diff's "No newline at end of file" notes."""
    signs = {line[:1] for line, note in pairwise(body) if note.startswith("\\ No newline")}
    if signs == {"+"}:
        return text.removesuffix("\n").removesuffix("\r")
    if signs == {"-"} and text and not text.endswith("\n"):
        return text + ("\r\n" if "\r\n" in text else "\n")
    return text
