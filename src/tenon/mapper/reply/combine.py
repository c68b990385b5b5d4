"""Joins the code blocks that one reply gives for one file, unless they are alternatives."""

import re
from collections.abc import Iterator
from itertools import groupby

from tenon.mapper.checks import check_merge
from tenon.mapper.diff import differences, merge_three, split_lines
from tenon.mapper.markers import is_marker
from tenon.mapper.merge import merge
from tenon.mapper.refusal import Alternatives, MergeRefused

_DECLARATION = re.compile(
    r"\s*(?:@|#include\b|(?:def|class|func|function|fn|import|from|use|export|pub|async|public|private)\b)"
)


def merge_next(original: str, current: str, edit: str, path: str, *, alternative: bool = False) -> str:
    """`current`, which earlier blocks made of `original`, with one more block merged in.

    The block may have been written for either text. One that only quotes the file changes nothing.
    """
    if current == original:
        return _merged(original, edit, path)
    try:
        alone = _merged(original, edit, path)
    except MergeRefused:
        merged = _merged(current, edit, path)
        if merged != current and (alternative or not _builds_on(original, current, merged, edit)):
            raise Alternatives from None
        return merged
    if alone in (original, current):
        return current
    if alternative:
        raise Alternatives
    both = merge_three(original, current, alone)
    if both is None:
        both = _with_both_declarations(original, current, alone)
    elif _contradicts(original, current, edit, path):
        both = None
    if both is None:
        raise Alternatives
    check_merge(original, both, path)
    return both


def _merged(text: str, edit: str, path: str) -> str:
    try:
        return merge(text, edit, path)
    except MergeRefused:
        whole = _squeezed(text.splitlines())
        if text and edit.strip() and all(part in whole for part in _parts(edit)):
            return text
        raise


def _parts(edit: str) -> Iterator[str]:
    return (_squeezed(list(lines)) for marks, lines in groupby(edit.splitlines(), is_marker) if not marks)


def _squeezed(lines: list[str]) -> str:
    return "".join(f"\n{line.strip()}" for line in lines if line.strip()) + "\n"


def _builds_on(original: str, current: str, merged: str, edit: str) -> bool:
    """A block that quotes what it replaces may revise an earlier one. A snippet may only add to it."""
    return bool(re.match(r"\s*(?:<{5}|@@)", edit)) or _keeps(original, current, merged)


def _keeps(original: str, current: str, merged: str) -> bool:
    """Whether `merged` leaves alone the lines that `current` changed."""
    lines = split_lines(current)
    earlier, later = differences(lines, split_lines(original)), differences(lines, split_lines(merged))
    written = {row for each in earlier for row in range(each.old_start, each.old_end) if lines[row].strip()}
    removed_at = {each.old_start for each in earlier if each.old_start == each.old_end}
    return not any(
        written.intersection(range(each.old_start, each.old_end))
        or (each.old_start == each.old_end and each.old_start in removed_at)
        for each in later
    )


def _contradicts(original: str, current: str, edit: str, path: str) -> bool:
    """Whether the block shows lines as they were, where an earlier one changed them."""
    try:
        return not _keeps(original, current, merge(current, edit, path))
    except MergeRefused:
        return False


def _with_both_declarations(original: str, one: str, other: str) -> str | None:
    """Two insertions at one place are no alternatives if each is its own import or definition."""
    base, sides = split_lines(original), []
    for lines in map(split_lines, (one, other)):
        changes = differences(base, lines)
        sides.append(
            {(each.old_start, each.old_end): lines[each.new_start : each.new_end] for each in changes}
        )
    first, second = sides
    for start, end in first.keys() & second.keys():
        heads = _head(first[start, end]), _head(second[start, end])
        if original.strip() and start == end and None not in heads and heads[0] != heads[1]:
            first[start, end] = second[start, end] = first[start, end] + second[start, end]
    texts = []
    for side in sides:
        lines = list(base)
        for (start, end), replacement in reversed(side.items()):
            lines[start:end] = replacement
        texts.append("".join(lines))
    return merge_three(original, *texts)


def _head(lines: list[str]) -> str | None:
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("@")), "")
    return first.partition("(")[0].strip() if _DECLARATION.match(first) else None
