"""Decides how much of the file the new lines at either end of a hunk replace: perhaps nothing."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate

from tenon.mapper import shape
from tenon.mapper.markers import removal_subject
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.hunk import Hunk, Line, Pair
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import SAMPLE, deletion_cost, kept_share, letters
from tenon.mapper.snippet.reflow import leftover, shortening_cost
from tenon.mapper.snippet.rewrites import End
from tenon.mapper.snippet.seams import Row, row_below, rows_above, rows_at, rows_of, seam_cost

Option = tuple[float, int]  # a score, and the number of lines replaced

KEPT_OPTIONS = 3
LINE_FOR_LINE = 8  # replacements up to this long are tried at every length, and longer ones at block ends
REACH = 200

_IMPORT_WORDS = {"import", "from", "as", "type", "use", "const", "require"}
_STUB = re.compile(r"pass|\.\.\.|raise NotImplementedError.*|(?:#|//) ?TODO.*|todo!\(\)|unimplemented!\(\)")


def head_options(layout: Layout, hunk: Hunk, first: Pair, shift: int, is_file: bool) -> list[Option]:
    """`is_file` says that the hunk looks like the whole file."""
    index, place = first
    new = hunk.lines[:index]
    written, fresh = rows_of(hunk.lines[: index + 1], shift), rows_of(new, shift)
    if not written:
        return [(0, 0)]
    rewrites = End(layout, hunk, first, shift, -1).scores()
    counts = _short_counts(new) | rewrites.keys()
    if fresh:
        floor = min(depth for _, depth in fresh)
        level = [at for at in range(place - 1, max(place - REACH, -1), -1) if layout.depths[at] <= floor]
        counts |= {place - at for at in level[:3]}
    wrapped = hunk.lines[index].depth + shift > layout.depths[place]
    top = hunk.lines[0]
    ends_a_wrap = (new or wrapped) and shape.closes(top.key) and hunk.before and hunk.before.depth > top.depth
    options = []
    for count in sorted(count for count in counts if count <= place):
        gone = range(place - count, place)
        score = _replacing(layout, new, gone, rewrites) - seam_cost(
            layout, rows_above(layout, gone.start), written[0], gone.start
        )
        score -= _stutter(layout, new[:1], gone.start - 1)
        if not wrapped:
            score -= _regrouping(layout, fresh, gone, (layout.keys[place], layout.depths[place]))
        options.append((max(score, -weights.WRAPPING) if ends_a_wrap and not count else score, count))
    if not new and (count := _opening_lines(layout, hunk.lines[0], place)):
        options.append(
            (weights.REFLOWED * kept_share(layout, hunk.lines[:1], range(place - count, place + 1)), count)
        )
    if count := _reordered(layout, hunk, shift, range(place - 1, -1, -1)):
        start = place - count
        options.append(
            (-weights.REORDERED - seam_cost(layout, rows_above(layout, start), written[0], start), count)
        )
    if is_file and (count := _unused_imports_above(layout, hunk, place)):
        options.append((weights.WHOLE_BLOCK, count))
    return _best(options)


def _opening_lines(layout: Layout, line: Line, place: int) -> int:
    """If a whole statement stands for the last line of a wrapped one: the number of lines above that."""
    if not shape.closes(layout.keys[place]) or shape.closes(line.key) or layout.balance([line.key]):
        return 0
    level = (
        at
        for at in range(place - 1, max(place - SAMPLE, -1), -1)
        if layout.depths[at] <= layout.depths[place]
    )
    return place - next(level, place)


def covers_the_file(layout: Layout, hunk: Hunk, pairs: Sequence[Pair]) -> bool:
    covered = pairs[-1][1] + 1 - pairs[0][1]
    begins_like_it = pairs[0][1] == 0 or (shape.is_import(hunk.subject()) and covered > 0.6 * layout.size)
    return not hunk.before and not hunk.after and begins_like_it


def _unused_imports_above(layout: Layout, hunk: Hunk, place: int) -> int:
    """How many lines above `place` are imports, if the hunk uses nothing that they bring in."""
    start = next((at for at in range(place) if shape.is_import(layout.keys[at])), place)
    if not all(shape.is_import(key) or shape.closes(key) for key in layout.outermost(range(start, place))):
        return 0
    names = {name for key in layout.keys[start:place] for name in shape.names(shape.code(key))}
    imports, rest = (
        "\n".join(line.key for line in hunk.lines if shape.is_import(line.key) == side)
        for side in (True, False)
    )
    needed = any(shape.uses(name, rest) and not shape.uses(name, imports) for name in names - _IMPORT_WORDS)
    return 0 if needed or not names - _IMPORT_WORDS else place - start


def tail_options(layout: Layout, hunk: Hunk, last: Pair, shift: int, whole: int) -> list[Option]:
    """`whole` is the place where a block ends that the hunk may have written out in full, or 0."""
    index, place = last
    new, start = hunk.lines[index + 1 :], place + 1
    if not new and hunk.lines[index].sign == "-":
        return [(0, 0)]
    written, fresh = rows_of(hunk.lines, shift), rows_of(new[_rest_of_header(layout, hunk, last) :], shift)
    rewrites, rest = End(layout, hunk, last, shift, 1).scores(), leftover(layout, hunk, index, place)
    counts = _short_counts(new) | {whole - start} | rewrites.keys()
    if fresh and start < layout.size:
        floor = min(depth for _, depth in fresh)
        ends = [layout.scope_end(start, depth) + closer for depth in (floor - 1, floor) for closer in (0, 1)]
        counts |= {end - start for end in (*ends, layout.block_stop(start))}
    options = []
    for count in sorted(count for count in counts if 0 <= count <= layout.size - start):
        gone = range(start, start + count)
        below = row_below(layout, gone.stop)
        score = _replacing(layout, new, gone, rewrites) - seam_cost(layout, written, below, gone.stop)
        score -= _regrouping(layout, fresh, gone, below) + _resectioning(layout, new, gone)
        score -= _stutter(layout, new[-1:], gone.stop)
        if not count and wraps_elided(layout, hunk, last, shift):
            score = -weights.WRAPPING
        if rest:
            score -= (
                shortening_cost(layout, hunk.lines[index], rest) if count >= len(rest) else weights.MISFIT
            )
        if count and gone.stop == whole:
            score = _whole_block_score(layout, hunk, new, gone, score)
        options.append((score, count))
    if count := _reordered(layout, hunk, shift, range(start, layout.size)):
        below = row_below(layout, start + count)
        options.append((-weights.REORDERED - seam_cost(layout, written, below, start + count), count))
    return _best(options)


def _reordered(layout: Layout, hunk: Hunk, shift: int, outwards: range) -> int:
    """How many of the lines beside a hunk's end it quotes out of their order, so that they must go."""
    quoted, count = {line.key: line.depth + shift for line in hunk.lines}, 0
    for number, place in enumerate(outwards[:SAMPLE] if not hunk.is_diff else (), 1):
        key = layout.keys[place]
        if key in quoted and layout.is_unique(key) and not shape.closes(key[0]):
            if quoted[key] > layout.depths[place]:  # copied into a branch, as clean-up before an exit is
                break
            count = number
        elif key not in quoted and shape.own_names(key):
            break
    while count and count < len(outwards) and _is_open(layout, outwards[:count]):
        count += 1
    return count


def _is_open(layout: Layout, outwards: range) -> bool:
    return len(outwards) < SAMPLE and layout.balance(layout.keys[at] for at in outwards) * outwards.step > 0


def _rest_of_header(layout: Layout, hunk: Hunk, last: Pair) -> int:
    """If the last pair begins a header that the file has on one line: how many more lines it has now."""
    index, place = last
    first = hunk.lines[index]
    if first.key != layout.keys[place] and shape.opens(layout.keys[place]):
        for count, line in enumerate(hunk.lines[index + 1 :], 1):
            if line.depth <= first.depth:
                return count if shape.continues(line.key) and "else" not in line.key else 0
    return 0


def _whole_block_score(layout: Layout, hunk: Hunk, new: Sequence[Line], gone: range, score: float) -> float:
    """Raise the score of replacing the rest of a block, if the hunk looks as though it holds all of it."""
    if hunk.after is None and (new or gone.stop == layout.size):
        score += weights.WHOLE_BLOCK
    has_code = any(not shape.is_comment(line.key) for line in new) and not new[0].key.startswith(
        ('"""', "'''")
    )
    is_all_new = len(new) == len(hunk.lines) - 1
    stands_alone = hunk.after.blanks > 0 and is_all_new if hunk.after else is_all_new or not hunk.before
    if has_code and stands_alone and not hunk.is_diff:
        # However long the old body, what counts is whether the new one does the same work.
        return max(score, weights.RETYPED * (kept_share(layout, new, gone) - (0.3 if hunk.after else 0.2)))
    return score


def wraps_elided(layout: Layout, hunk: Hunk, last: Pair, shift: int) -> bool:
    """Whether the hunk ends on a header, such as a new `try:`, level with the lines its marker stands for."""
    line, (index, place) = hunk.lines[-1], last
    is_as_it_was = index == len(hunk.lines) - 1 and layout.depths[place] == line.depth + shift
    if layout.prose or is_as_it_was or not hunk.goes_on(line.depth):
        return False
    return shape.opens(line.key) and layout.depths[place + 1 : place + 2] == [line.depth + shift]


def open_block_end(layout: Layout, hunk: Hunk, pairs: Sequence[Pair]) -> int:
    """The end of the section, definition or whole file that the hunk begins and leaves open; or 0."""
    last = pairs[-1][1]
    if layout.size - last <= 4 and covers_the_file(layout, hunk, pairs):
        return layout.size
    if layout.prose and layout.is_heading(layout.keys[last]):
        return next(
            (at for at in range(last + 1, layout.size) if layout.is_heading(layout.keys[at])), layout.size
        )
    floor = hunk.lines[-1].depth
    for index, place in reversed(pairs):
        key, depth = layout.keys[place], hunk.lines[index].depth
        if depth >= floor or not (shape.defined_name(key) or (index == 0 and shape.opens(key))):
            continue
        if hunk.block_end(index) == len(hunk.lines):
            end = layout.scope_end(place + 1, layout.depths[place])
            has_closer = end != layout.block_stop(place)  # then the hunk, which lacks it, is not whole
            return 0 if has_closer or hunk.goes_on(depth) else end
    return 0


def names_removal(layout: Layout, note: str, gone: range) -> bool:
    """Whether `note` is a comment which says that the code at `gone` was removed."""
    header = next((layout.keys[place] for place in gone if not shape.is_preamble(layout.keys[place])), "")
    named = shape.words(shape.name(header)) or shape.words(shape.code(header)) - {"if"}
    return bool(named) and named <= shape.words(removal_subject(note) or "")


def _short_counts(new: Sequence[Line]) -> set[int]:
    return {*range(min(len(new) + 3, LINE_FOR_LINE)), len(new)} if new else {0}


def _best(options: list[Option]) -> list[Option]:
    return sorted(options, key=lambda option: -option[0])[:KEPT_OPTIONS]


def _regrouping(layout: Layout, new: Sequence[Row], gone: range, below: Row) -> float:
    """The cost of adding or dropping a header over the lines below, which the snippet shows no sign of."""
    if not new or layout.prose:
        return 0
    level, new_floor = max(_level(below), 0), min(map(_level, new))
    old_floor = min(map(_level, rows_at(layout, gone.start, gone.stop)), default=max(level, new_floor))
    return weights.ADOPTION * (min(level, new_floor) != min(level, old_floor) or old_floor < new_floor)


def _stutter(layout: Layout, outermost: Sequence[Line], place: int) -> float:
    """The cost of a hunk's outermost new line, if it has one, being the same as the old line beyond it."""
    if not outermost or not 0 <= place < layout.size or shape.closes(layout.keys[place]):
        return 0
    return weights.STUTTER * (
        outermost[0].key == layout.keys[place] and outermost[0].depth == layout.depths[place]
    )


def _level(row: Row) -> int:
    """A line that ends a block, or a branch of it, belongs to that block."""
    return row[1] + shape.closes(row[0])


def _resectioning(layout: Layout, new: Sequence[Line], gone: range) -> float:
    """The cost of a new heading taking over the rest of an old section."""
    added = sum(layout.is_heading(line.key) for line in new)
    if not added or gone.stop == layout.size or layout.is_heading(layout.keys[gone.stop]):
        return 0
    return weights.ADOPTION * (added > sum(map(layout.is_heading, layout.keys[gone.start : gone.stop])))


def _replacing(layout: Layout, new: Sequence[Line], gone: range, rewrites: Mapping[int, float]) -> float:
    """The evidence that `new` takes the place of the lines at `gone`."""
    if not gone:
        return rewrites.get(0, 0)
    old, keys = layout.keys[gone.start : gone.stop], [line.key for line in new]
    # A diff would have said so; and a line that both sides have makes a pair, not an end.
    outer = [key for key in keys[:1] + keys[-1:] if len(keys) == 1 or shape.words(key)]
    if any(line.sign for line in new) or any(key in old for key in outer):
        return -3 * weights.REPLACING - deletion_cost(len(gone))
    if len(new) == 1 and new[0].is_note and names_removal(layout, keys[0], gone):
        spans = ((layout.block_start(place), layout.block_stop(place)) for place in gone[:SAMPLE])
        return weights.NOTED if (gone.start, gone.stop) in spans else -weights.REPLACING
    if new and all(map(_STUB.fullmatch, old)):
        return weights.WHOLE_BLOCK
    if new and _is_reflowed(layout, keys, old):
        return weights.REFLOWED
    reworded = weights.REWORDED_END * kept_share(layout, new, gone)
    ragged = min(reworded - deletion_cost(len(gone)), 0) - weights.REPLACING + rewrites.get(0, 0)
    return rewrites.get(len(gone), ragged)


def _is_reflowed(layout: Layout, new: Sequence[str], old: Sequence[str]) -> bool:
    """Whether one statement became much the same statement on more lines, or on fewer."""
    if (len(new) == 1) == (len(old) == 1) or len(new) + len(old) > SAMPLE:
        return False
    is_one = all(accumulate(layout.balance([key]) for key in max(new, old, key=len)[:-1]))
    alike = letters(*("".join(keys).replace(" ", "") for keys in (new, old))) > 0.75
    old_words, new_words = (shape.words(" ".join(keys)) for keys in (old, new))
    has_grown = (
        len(old_words) > 2 and old_words <= new_words and shape.name(old[0]) == shape.name(new[0]) != ""
    )
    return is_one and (alike or has_grown) and layout.balance(new) == layout.balance(old)
