"""Line diffs: show them, take back some of their hunks, merge two of them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from msgspec import Struct

_EXACT_COMPARISONS = 200_000_000  # an exact alignment takes a bit of memory for each pair of lines


class Difference(Struct, frozen=True, order=True):
    """Lines `old_start:old_end` became lines `new_start:new_end`, counted from 0."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


class ShownHunk(Difference, frozen=True):
    """Nearby differences with their context. `text` is in unified form, from its `@@` line on."""

    text: str


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike `str.splitlines`, only a newline ends one."""
    *ended, last = text.split("\n")
    return [line + "\n" for line in ended] + ([last] if last else [])


def unified_diff(old: str | None, new: str | None, path: str) -> str:
    """The diff as `patch -p1` reads it, or "" for equal texts. None stands for a missing file."""
    body = "".join(hunk.text for hunk in hunks(old or "", new or ""))
    source = "/dev/null" if old is None else f"a/{path.lstrip('/')}"
    target = "/dev/null" if new is None else f"b/{path.lstrip('/')}"
    return f"--- {source}\n+++ {target}\n{body}" if body else ""


def hunks(old: str, new: str, context: int = 3) -> list[ShownHunk]:
    before, after = split_lines(old), split_lines(new)
    groups: list[list[Difference]] = []
    for each in differences(before, after):
        if groups and each.old_start - groups[-1][-1].old_end <= 2 * context:
            groups[-1].append(each)
        else:
            groups.append([each])
    return [_hunk(group, before, after, context) for group in groups]


def revert_hunks(old: str, new: str, chosen: Collection[ShownHunk]) -> str:
    """`new`, with the chosen ones of `hunks(old, new)` put back as they were."""
    before, lines = split_lines(old), split_lines(new)
    for hunk in sorted(set(chosen), reverse=True):
        lines[hunk.new_start : hunk.new_end] = before[hunk.old_start : hunk.old_end]
    return "".join(lines)


def with_line_endings(old: str, new: str) -> str:
    """Give text that was typed with plain newlines the line endings of the text that it replaces."""
    if "\r" in old and "\n" not in old and "\r" not in new:
        return new.replace("\n", "\r")
    if "\r\n" not in old or "\r\n" in new:
        return new
    originals = split_lines(old)
    plain = split_lines(old.replace("\r\n", "\n"))
    lines = split_lines(new)
    endings = ["\r\n" if line.endswith("\r\n") else "\n" for line in originals if line.endswith("\n")]
    result = []
    done = 0
    for each in differences(plain, lines):
        result += originals[done : each.old_start]
        for offset, line in enumerate(lines[each.new_start : each.new_end]):
            replaced = max(0, min(each.old_start + offset, each.old_end - 1, len(endings) - 1))
            result.append(line.replace("\n", endings[replaced]))
        done = each.old_end
    return "".join(result + originals[done:])


def merge_three(base: str, ours: str, theirs: str) -> str | None:
    """`base` with the changes of both sides, or None if they disagree about the same lines."""
    lines = split_lines(base)
    merged: list[str] = []
    done, last_span = 0, None
    for start, end, replacement in sorted({*_replacements(lines, ours), *_replacements(lines, theirs)}):
        if start < done or (start, end) == last_span:
            return None
        merged += (*lines[done:start], *replacement)
        done, last_span = end, (start, end)
    merged += lines[done:]
    return "".join(merged) if all(line.endswith("\n") for line in merged[:-1]) else None


def differences(old: list[str], new: list[str]) -> list[Difference]:
    """Where two lists of lines differ, in order, with at least one equal line between neighbours."""
    middle = _trimmed(old, new, Difference(0, len(old), 0, len(new)))
    gaps = (_trimmed(old, new, gap) for gap in _between(_anchors(old, new, middle), middle))
    return [each for gap in gaps for each in _between(_aligned(old, new, gap), gap)]


def _replacements(base: list[str], changed: str) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    lines = split_lines(changed)
    for each in differences(base, lines):
        yield each.old_start, each.old_end, tuple(lines[each.new_start : each.new_end])


def _trimmed(old: list[str], new: list[str], span: Difference) -> Difference:
    i, old_end, j, new_end = span.old_start, span.old_end, span.new_start, span.new_end
    while i < old_end and j < new_end and old[i] == new[j]:
        i, j = i + 1, j + 1
    while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    return Difference(i, old_end, j, new_end)


def _between(equal_lines: Iterable[tuple[int, int]], span: Difference) -> Iterator[Difference]:
    bounds = [(span.old_start - 1, span.new_start - 1), *equal_lines, (span.old_end, span.new_end)]
    for (i, j), (next_i, next_j) in pairwise(bounds):
        if next_i > i + 1 or next_j > j + 1:
            yield Difference(i + 1, next_i, j + 1, next_j)


def _anchors(old: list[str], new: list[str], span: Difference) -> list[tuple[int, int]]:
    """The longest run, in order on both sides, of lines that occur once on each (patience diff)."""
    in_old = Counter(old[span.old_start : span.old_end])
    in_new = Counter(new[span.new_start : span.new_end])
    places = {new[j]: j for j in range(span.new_start, span.new_end) if in_new[new[j]] == 1}
    tails: list[int] = []
    links: dict[int, tuple[int, int | None]] = {}
    for i in range(span.old_start, span.old_end):
        if in_old[old[i]] == 1 and (j := places.get(old[i])) is not None:
            length = bisect_left(tails, j)
            links[j] = (i, tails[length - 1] if length else None)
            tails[length : length + 1] = [j]
    run = []
    last = tails[-1] if tails else None
    while last is not None:
        run.append((links[last][0], last))
        last = links[last][1]
    return run[::-1]


def _aligned(old: list[str], new: list[str], span: Difference) -> list[tuple[int, int]]:
    left, right = old[span.old_start : span.old_end], new[span.new_start : span.new_end]
    if set(left).isdisjoint(right):
        return []
    from rapidfuzz.distance import Indel, Levenshtein

    codes = {line: code for code, line in enumerate({*left, *right})}
    sides = [codes[line] for line in left], [codes[line] for line in right]
    exact = len(left) * len(right) <= _EXACT_COMPARISONS
    edits = Indel.editops(*sides) if exact else Levenshtein.editops(*sides, score_hint=64)
    return [
        (span.old_start + block.a + offset, span.new_start + block.b + offset)
        for block in edits.as_matching_blocks()
        for offset in range(block.size)
    ]


def _hunk(group: list[Difference], old: list[str], new: list[str], context: int) -> ShownHunk:
    first, last = group[0], group[-1]
    lead, trail = min(context, first.old_start), min(context, len(old) - last.old_end)
    old_span = first.old_start - lead, last.old_end + trail
    new_span = first.new_start - lead, last.new_end + trail
    text, done = [f"@@ -{_range(*old_span)} +{_range(*new_span)} @@\n"], old_span[0]
    for each in group:
        text += _signed(" ", old[done : each.old_start])
        text += _signed("-", old[each.old_start : each.old_end])
        text += _signed("+", new[each.new_start : each.new_end])
        done = each.old_end
    text += _signed(" ", old[done : old_span[1]])
    return ShownHunk(*old_span, *new_span, "".join(text))


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _signed(sign: str, lines: list[str]) -> list[str]:
    return [sign + line + ("" if line[-1] == "\n" else "\n\\ No newline at end of file\n") for line in lines]
