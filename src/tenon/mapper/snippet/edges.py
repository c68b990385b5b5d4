"""Decides how much of the file the new lines at either end of a hunk replace: perhaps nothing."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import log

from rapidfuzz import fuzz

from tenon.mapper import shape
from tenon.mapper.markers import removal_subject
from tenon.mapper.snippet.hunk import Hunk, Line, Pair
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import overlap

Row = tuple[str, int]  # a line's key and depth
Option = tuple[float, int]  # a score, and the number of lines replaced

MISFIT = 4.0  # lines that cannot follow one another
ADOPTION = 3.5  # old lines that end up under another header
UNREACHABLE = 5.0
DELETING = 1.3
REPLACING = 2.0
RESTATED = 3.0
REFLOWED = 3.0
WHOLE_BLOCK = 3.0
WRAPPING = 2.5
NOTED = 4.0
KEPT_OPTIONS = 4
SAMPLE = 40

_DECORATOR = re.compile(r"@[\w.]+(?:\(.*\))?")
_STUB = re.compile(r"pass|\.\.\.|raise NotImplementedError.*|(?:#|//) ?TODO.*|todo!\(\)|unimplemented!\(\)")


def rows_of(lines: Iterable[Line], shift: int) -> list[Row]:
    return [
        (line.key, line.depth + shift) for line in lines if line.sign != "-" and not is_directive(line.key)
    ]


def is_directive(key: str) -> bool:
    """The C preprocessor's conditions stand outside the indentation."""
    return key.startswith(("#if", "#el", "#endif"))


def file_rows(layout: Layout, start: int, stop: int) -> list[Row]:
    start = max(start, 0)
    return list(zip(layout.keys[start:stop], layout.depths[start:stop], strict=True))


def misfit(above: Sequence[Row], below: Row | None) -> float:
    """How ill `below` follows the lines `above` it; None is the end of the file."""
    if not above:
        return MISFIT if below and below[1] > 0 else 0
    (key, depth), (next_key, next_depth) = above[-1], below or ("", -1)
    if shape.opens(key):
        level = shape.closes(next_key) or next_key.startswith(("- ", "case ", "default", "{"))
        return 0 if next_depth > depth or (next_depth == depth and level) else MISFIT
    if next_depth > depth:
        carried_on = next_key[:1] in ".?:&|+" or shape.code(key)[-1:] in tuple("=\\&|+?") or key[:2] == "- "
        return 0 if carried_on else MISFIT
    if next_depth == depth and shape.closes(next_key):
        return MISFIT
    if _DECORATOR.fullmatch(key) and next_depth < depth:
        return MISFIT
    if (
        next_depth == depth
        and not shape.is_comment(next_key)
        and not next_key.startswith(("case ", "default"))
    ):
        for earlier, earlier_depth in reversed(above):
            if earlier_depth <= depth and not shape.closes(earlier):
                return UNREACHABLE if earlier_depth == depth and shape.exits(earlier) else 0
    return 0


def seam(layout: Layout, above: Sequence[Row], below: Row | None, place: int) -> float:
    """The misfit of a new join at `place`, beyond what the file's own join there shows."""
    if layout.prose or not (found := misfit(above, below)):
        return 0
    return max(0, found - misfit(file_rows(layout, place - 30, place), _row_below(layout, place)))


def _row_below(layout: Layout, place: int) -> Row | None:
    """The line at `place`, or the one that the comment there is about."""
    rows = file_rows(layout, place, place + 10)
    return next(
        (row for row in rows if not shape.is_comment(row[0]) and row[1] == rows[0][1]),
        rows[0] if rows else None,
    )


def tail_options(layout: Layout, hunk: Hunk, pairs: Sequence[Pair], shift: int) -> list[Option]:
    index, place = pairs[-1]
    new, start = hunk.lines[index + 1 :], place + 1
    written = rows_of(hunk.lines, shift)
    if not new and hunk.lines[index].key == layout.keys[place] and hunk.lines[index].sign == "-":
        return [(0, 0)]
    fresh = rows_of(new, shift)
    floor = min((depth for _, depth in fresh), default=hunk.lines[index].depth + shift)
    ends = {layout.scope_end(start, depth) - start for depth in (floor - 1, floor)}
    whole = _open_block_end(layout, hunk, pairs) - start
    counts = {*range(len(new) + 3 if new else 1), whole, min(layout.size - start, 3) * (pairs[0][1] == 0)}
    if new and start < layout.size:
        counts |= {*ends, *(end + 1 for end in ends), layout.block_stop(start) - start}
    options = []
    for count in sorted(count for count in counts if 0 <= count <= layout.size - start):
        stop = start + count
        old = file_rows(layout, start, stop)
        below = _row_below(layout, stop)
        score = _replacing(layout, new, range(start, stop)) - seam(layout, written, below, stop)
        if fresh and not layout.prose:
            score -= _regrouping(fresh, old, below[1] + shape.closes(below[0]) if below else 0)
        if stop < layout.size and not layout.is_heading(layout.keys[stop]):
            score -= ADOPTION * (_headings(layout, fresh) > _headings(layout, old))
        if not count and wraps_elided(layout, hunk, pairs, stop, shift):
            score = -WRAPPING
        if whole > 0 and count == whole and fresh and hunk.after is None:
            score += WHOLE_BLOCK
        elif count and stop == layout.size and pairs[0][1] == 0 and not hunk.before and not hunk.after:
            score += WHOLE_BLOCK  # the snippet is the whole file
        options.append((score, count))
    return _best(options)


def head_options(layout: Layout, hunk: Hunk, pairs: Sequence[Pair], shift: int) -> list[Option]:
    index, place = pairs[0]
    new = hunk.lines[:index]
    written, fresh = rows_of(hunk.lines, shift), rows_of(new, shift)
    if not written or (not new and hunk.lines[0].sign == "-"):
        return [(0, 0)]
    floor = min((depth for _, depth in fresh), default=0)
    counts = set(range(len(new) + 3 if new else 1))
    if new:
        level = [at for at in range(place - 1, max(place - 200, -1), -1) if layout.depths[at] <= floor]
        counts |= {place - at for at in level[:3]}
    wrapped = hunk.lines[index].depth + shift > layout.depths[place]
    options = []
    for count in sorted(count for count in counts if count <= place):
        start = place - count
        score = _replacing(layout, new, range(start, place))
        score -= seam(layout, file_rows(layout, start - 30, start), written[0], start)
        if fresh and not layout.prose and not wrapped:
            anchor = layout.depths[place] + shape.closes(layout.keys[place])
            score -= _regrouping(fresh, file_rows(layout, start, place), anchor)
        if (
            not count
            and new
            and shape.closes(new[0].key)
            and hunk.before
            and hunk.before.depth > new[0].depth
        ):
            score = max(score, -WRAPPING)
        options.append((score, count))
    return _best(options)


def wraps_elided(layout: Layout, hunk: Hunk, pairs: Sequence[Pair], stop: int, shift: int) -> bool:
    """Whether the hunk ends on a new header, such as `try:`, level with the lines that its marker stands for."""
    last = hunk.lines[-1]
    if (
        layout.prose
        or pairs[-1][0] == len(hunk.lines) - 1
        or not hunk.after
        or hunk.after.depth <= last.depth
    ):
        return False
    return shape.opens(last.key) and layout.depths[stop : stop + 1] == [last.depth + shift]


def _best(options: list[Option]) -> list[Option]:
    return sorted(options, key=lambda option: -option[0])[:KEPT_OPTIONS]


def _open_block_end(layout: Layout, hunk: Hunk, pairs: Sequence[Pair]) -> int:
    """Where the file ends the innermost definition, or else first block, that the hunk leaves open."""
    index, place = pairs[-1]
    if layout.prose and layout.is_heading(layout.keys[place]):
        return next(
            (at for at in range(place + 1, layout.size) if layout.is_heading(layout.keys[at])), layout.size
        )
    headers = [
        (index, place)
        for index, place in pairs
        if (shape.defined_name(layout.keys[place]) or (index == 0 and shape.opens(layout.keys[place])))
        and index + 1 < len(hunk.lines)
        and all(
            line.depth > hunk.lines[index].depth or shape.continues(line.key)
            for line in hunk.lines[index + 1 :]
        )
    ]
    if not headers or (hunk.after and hunk.after.depth > hunk.lines[headers[-1][0]].depth):
        return 0
    place = headers[-1][1]
    end = layout.scope_end(place + 1, layout.depths[place])
    return (
        end if end == layout.block_stop(place) else 0
    )  # a block with a closing line is not whole without it


def _headings(layout: Layout, rows: Sequence[Row]) -> int:
    return sum(layout.is_heading(key) for key, _ in rows)


def _regrouping(new: Sequence[Row], old: Sequence[Row], depth_below: int) -> float:
    """The cost of adding or dropping a header over the lines below, which the snippet shows no sign of."""
    new_floor, old_floor = (min([depth_below, *(depth for _, depth in rows)]) for rows in (new, old))
    crossing = old and min(depth for _, depth in old) < min(depth for _, depth in new)
    return ADOPTION if new_floor != old_floor or crossing else 0


def _replacing(layout: Layout, new: Sequence[Line], gone: range) -> float:
    """The evidence that `new` takes the place of the lines at `gone`."""
    if not gone:
        return 0
    if any(line.sign for line in new):
        return -3 * REPLACING - len(gone)
    old = layout.keys[gone.start : gone.stop]
    if (
        new
        and (new[0].key in old or new[-1].key in old)
        and (len(new) == 1 or shape.words(new[0].key if new[0].key in old else new[-1].key))
    ):
        return -3 * REPLACING - deletion_cost(len(gone))  # a line that both have makes a pair, not an end
    if len(new) == 1 and names_removal(layout, new[0].key, gone):
        whole = any(
            layout.block_start(at) == gone.start and layout.block_stop(at) == gone.stop for at in gone[:30]
        )
        return NOTED if whole else -REPLACING
    if new and all(_STUB.fullmatch(key) for key in old):
        return WHOLE_BLOCK
    if new and _is_reflowed(layout, [line.key for line in new], old):
        return REFLOWED
    return min(RESTATED * kept_share(layout, new, gone) - deletion_cost(len(gone)) - REPLACING, -REPLACING)


def _is_reflowed(layout: Layout, new: Sequence[str], old: Sequence[str]) -> bool:
    """Whether one statement became much the same statement on more lines, or on fewer."""
    if (len(new) == 1) == (len(old) == 1) or len(new) + len(old) > SAMPLE:
        return False
    for keys in (new, old):
        if not all(accumulate(layout.balance([key]) for key in keys[:-1])):
            return False
    if layout.balance(new) != layout.balance(old):
        return False
    return fuzz.ratio("".join(new).replace(" ", ""), "".join(old).replace(" ", "")) > 75


def deletion_cost(count: float) -> float:
    return DELETING + log(count) + min(0.08 * count, 5)


def kept_share(layout: Layout, new: Sequence[Line], gone: range) -> float:
    """How far `new` says in other words what the lines at `gone` said, from 0 to 1."""
    new_words = frozenset().union(*(shape.words(line.key) for line in new[:SAMPLE]))
    return overlap(
        layout, new_words, frozenset().union(*(shape.words(layout.keys[at]) for at in gone[:SAMPLE]))
    )


def names_removal(layout: Layout, note: str, gone: range) -> bool:
    """Whether `note` is a comment which says that the code at `gone` was removed."""
    subject = removal_subject(note)
    if subject is None:
        return False
    header = next((key for key in layout.keys[gone.start : gone.stop] if not shape.is_preamble(key)), "")
    named = shape.words(shape.name(header)) or shape.words(shape.code(header)) - {"if"}
    return bool(named) and named <= shape.words(subject)
