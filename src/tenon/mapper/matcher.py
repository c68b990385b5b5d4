"""The matcher: finds lines quoted from a file, and turns a change to them into splices."""

from collections.abc import Sequence
from itertools import count

import msgspec

from tenon.mapper.indent import Reindenter
from tenon.mapper.lookalikes import as_in_file
from tenon.mapper.refusal import MergeRefused, quote
from tenon.mapper.source import Source, Splice, squeeze

LARGEST_TABLE = 10**8
NEAREST_SIMILARITY = 55
NEAREST_PROBES = 8
PROBE_WIDTH = 300


class Match(msgspec.Struct, frozen=True):
    """Where quoted lines stand in the file."""

    start: int
    stop: int
    rows: dict[int, int]  # the file's line for each quoted line that has one


def find(source: Source, quoted: Sequence[str]) -> list[Match]:
    """Every place that has these lines, under the strictest reading that finds any.

    The loosest reading ignores spacing, blank lines and typographic look-alikes.
    """
    solid = [index for index, line in enumerate(quoted) if line.strip()]
    keys = [squeeze(quoted[index]) for index in solid]
    if not keys:
        return []
    rarest = min(range(len(keys)), key=lambda index: len(source.places.get(keys[index], ())))
    starts = [place - rarest for place in source.places.get(keys[rarest], ()) if place >= rarest]
    starts = [start for start in starts if source.keys[start : start + len(keys)] == keys]
    matches = [
        _match(source, quoted, dict(zip(solid, source.rows[start : start + len(keys)], strict=True)))
        for start in starts
    ]
    trimmed = [line.rstrip() for line in quoted]
    exact = [m for m in matches if [line.rstrip() for line in source.lines[m.start : m.stop]] == trimmed]
    return exact or matches


def _match(source: Source, quoted: Sequence[str], rows: dict[int, int]) -> Match:
    """Pair the quoted blank lines too, wherever the file has them."""
    taken = set(rows.values())
    for step, indices in ((1, range(len(quoted))), (-1, reversed(range(len(quoted))))):
        for index in indices:
            if index not in rows and index - step in rows:
                row = rows[index - step] + step
                if 0 <= row < len(source.lines) and row not in taken and not source.lines[row].strip():
                    rows[index] = row
                    taken.add(row)
    return Match(min(taken), max(taken) + 1, rows)


def common_lines(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The index pairs of the lines that both have, in order."""
    return [
        (left + offset, right + offset)
        for left, right, size in common_runs(old, new)
        for offset in range(size)
    ]


def common_runs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    """Where each run of lines that both have starts in `old` and in `new`, and its length."""
    from rapidfuzz.distance import Indel, Levenshtein

    numbers = dict(zip([*old, *new], count()))
    left, right = (list(map(numbers.__getitem__, side)) for side in (old, new))
    # Indel finds the most pairs, but needs a bit of memory for every two lines.
    is_small = len(old) * len(new) < LARGEST_TABLE
    opcodes = Indel.opcodes(left, right) if is_small else Levenshtein.opcodes(left, right, score_hint=100)
    return [(block.a, block.b, block.size) for block in opcodes.as_matching_blocks() if block.size]


def splices_for(source: Source, match: Match, old: Sequence[str], new: Sequence[str]) -> list[Splice]:
    """Turn `old`, found at `match`, into `new`. Lines that both have stay as the file has them."""
    pairs = [
        (old[index], source.lines[row]) for index, row in sorted(match.rows.items()) if old[index].strip()
    ]
    reindent = Reindenter(pairs, [*old, *new], source.style)
    splices = []
    row, done_old, done_new = match.start, 0, 0
    for index_old, index_new in [*common_lines(old, new), (len(old), len(new))]:
        stop = match.rows.get(index_old, match.stop if index_old == len(old) else None)
        added = [reindent(line) for line in new[done_new:index_new]]
        if stop is None:  # a blank line that the file lacks
            stop = max([row, *(match.rows.get(index, -1) + 1 for index in range(done_old, index_old))])
        if added or index_old > done_old:
            # Blank lines that the quotation skipped on either side stay.
            quoted = [index for index in range(done_old, index_old) if index in match.rows]
            replaced = [match.rows[index] for index in quoted]
            added = as_in_file(
                [old[index] for index in quoted], [source.lines[row] for row in replaced], added
            )
            splices.append(
                Splice(replaced[0], replaced[-1] + 1, added) if replaced else Splice(row, row, added)
            )
        row, done_old, done_new = stop + (index_old in match.rows), index_old + 1, index_new + 1
    return splices


def not_found(source: Source, quoted: Sequence[str], what: str) -> MergeRefused:
    """A refusal that shows the part of the file most like the quoted lines."""
    start = _nearest(source, quoted)
    reason = f"{what} is not in the file."
    if start is None:
        return MergeRefused(f"{reason} Read the file again and copy the lines exactly.", "\n".join(quoted))
    region = quote("\n".join(source.lines[start : start + len(quoted)]))
    reason += f" Copy the lines exactly. The nearest text, from line {start + 1}, is:\n{region}"
    return MergeRefused(reason, "\n".join(quoted), [start + 1])


def found_twice(rows: Sequence[int], quoted: str, what: str) -> MergeRefused:
    reason = f"{what} occurs more than once. Add neighbouring lines that single out one place."
    return MergeRefused(reason, quoted, [row + 1 for row in rows])


def _nearest(source: Source, quoted: Sequence[str]) -> int | None:
    from rapidfuzz import fuzz, process

    keys = [key[:PROBE_WIDTH] for key in source.keys]
    votes: dict[int, float] = {}
    for index in sorted(range(len(quoted)), key=lambda index: -len(quoted[index].strip()))[:NEAREST_PROBES]:
        probe = squeeze(quoted[index])[:PROBE_WIDTH]
        for _, score, place in process.extract(
            probe, keys, scorer=fuzz.ratio, score_cutoff=NEAREST_SIMILARITY
        ):
            start = max(source.rows[place] - index, 0)
            votes[start] = votes.get(start, 0) + score
    return max(votes, key=votes.__getitem__, default=None)
