"""What a merged text must pass, whoever merged it."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from tenon.mapper import shape
from tenon.mapper.indent import width_of
from tenon.mapper.languages import language_of
from tenon.mapper.markers import embedded_marker, hints_at_elision, is_marker, removal_subject
from tenon.mapper.matcher import common_lines
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.source import Source, check_size, split_lines, squeeze
from tenon.mapper.syntax import new_syntax_errors

SMALL_LOSS = 10  # lines that an edit may replace over and above its own length
MOST_NAMES_CHECKED = 200

_NO_OVERLOADS = ("python", "javascript", "typescript", "tsx", "go", "rust", "bash")


def check_merge(original: str, merged: str, path: str, edit: str = "") -> None:
    """Raise `MergeRefused` if `merged` shows a sign of a bad merge.

    The signs are a leaked marker, a doubled definition, a new syntax error and, given the `edit`,
    a large loss that it does not account for.
    """
    check_size(original, merged, edit)
    check_markers(original, merged, path)
    _check_definitions(original, merged, language_of(path, original))
    if edit:
        _check_loss(Source(original), Source(merged), edit)
    if errors := new_syntax_errors(original, merged, path):
        raise MergeRefused(f"The result would have a syntax error ({errors[0]}).")


def check_markers(original: str, merged: str, path: str = "") -> None:
    """Refuse a text that has gained a comment standing for code left out."""
    for line in map(str.strip, _added_lines(original, merged)):
        is_new_marker = (is_marker(line) or embedded_marker(line)) and merged.count(line) > original.count(
            line
        )
        if is_new_marker and not (language_of(path) == "prose" and _is_in_an_example(line, merged)):
            raise _placeholder(line)


def check_stand_ins(original: str, merged: str) -> None:
    """Refuse a comment that is a marker in other words: it is all that is left where several lines were."""
    hints = {squeeze(line) for line in _added_lines(original, merged) if hints_at_elision(line)}
    if not hints or not original:
        return
    old, new = Source(original).keys, Source(merged).keys
    place = index = 0
    for kept_place, kept_index in [*common_lines(old, new), (len(old), len(new))]:
        is_lone_hint = kept_index == index + 1 and new[index] in hints
        if is_lone_hint and sum(not shape.is_comment(key) for key in old[place:kept_place]) > 2:
            raise _placeholder(new[index])
        place, index = kept_place + 1, kept_index + 1


def _placeholder(line: str) -> MergeRefused:
    return MergeRefused(
        f"The new text has the placeholder {line!r}, which would be written into the file "
        "in place of code. Write that code out in full, or reword the comment if it is a real one."
    )


def _is_in_an_example(line: str, text: str) -> bool:
    """A document's fenced examples leave code out for the reader."""
    return not any(line in prose for prose in re.split(r"(?m)^ *```", text)[::2])


@lru_cache(maxsize=1)  # each check asks
def _added_lines(original: str, merged: str) -> Counter[str]:
    return Counter(Source(merged).lines) - Counter(Source(original).lines)


def _check_definitions(original: str, merged: str, language: str) -> None:
    if language in ("prose", "markup", "css", "make", "ini"):
        return
    added = {_identity(line.strip(), language) for line in _added_lines(original, merged)} - {""}
    lines = split_lines(merged)
    for identity in sorted(added)[:MOST_NAMES_CHECKED]:
        doubled = merged.count(identity) > 1 and sum(_doubles(lines, identity, language))
        if doubled and doubled > sum(_doubles(split_lines(original), identity, language)):
            raise MergeRefused(f"The result would have `{identity}` twice in one block.")


def _identity(key: str, language: str) -> str:
    """What no two lines of one block may share."""
    if language in ("json", "yaml"):
        return "" if key.startswith("-") or not re.match(r"\S+:(?: |$)", key) else shape.name(key)
    if shape.is_import(key):
        return key if not shape.opens(key) and not shape.closes(key) else ""
    if language not in _NO_OVERLOADS or re.match(r"(?:get |set |func \(|describe\b|app\.|router\.)", key):
        return key if shape.defined_name(key) and shape.balance(key) < 2 and key[-1] == "{" else ""
    if language in ("javascript", "typescript", "tsx"):
        is_overload = "function" in key and not key.endswith("{")
        return (
            ""
            if is_overload or key.startswith(("interface", "export interface"))
            else shape.declared_name(key)
        )
    return shape.defined_name(key)


def _doubles(lines: list[str], identity: str, language: str) -> Iterator[bool]:
    """For each line with this identity after the first, whether it is in the same block as the last."""
    last = None
    for row, line in enumerate(lines):
        if identity in line and _identity(line.strip(), language) == identity:
            if row and lines[row - 1].lstrip().startswith(("@", "#[cfg")) and _is_variant(lines[row - 1]):
                continue
            if last is not None and width_of(lines[last]) == width_of(line):
                between = (
                    other
                    for other in lines[last:row]
                    if other.strip() and not shape.is_comment(other.strip())
                )
                yield all(
                    width_of(other) >= width_of(line) and other[:3] not in ("---", "#el") for other in between
                )
            last = row


def _is_variant(decorator: str) -> bool:
    return bool(re.search(r"overload|\.(?:setter|deleter|getter|register)|cfg", decorator))


def _check_loss(original: Source, merged: Source, edit: str) -> None:
    written = [line for line in split_lines(edit) if line.strip()]
    if any(removal_subject(line) is not None for line in written):
        return
    keys = [squeeze(line) for line in written]
    quoted = {*keys, *(squeeze(line.lstrip()[1:]) for line in written if line.lstrip()[0] in "+-")}
    neighbours = set(zip(["", *keys], [*keys, ""], strict=True))
    old = ["", *original.keys, ""]
    start = 1
    for place, _ in [*common_lines(original.keys, merged.keys), (len(original.keys), 0)]:
        lost = [key for key in old[start : place + 1] if key not in quoted]
        if len(lost) > SMALL_LOSS + 2 * len(written) and not _is_omitted(old, start, place + 1, neighbours):
            line = original.rows[start - 1] + 1
            reason = f"The result would lose {len(lost)} lines that the edit does not mention."
            raise MergeRefused(reason, candidates=[line])
        start = place + 2


def _is_omitted(old: list[str], start: int, stop: int, neighbours: set[tuple[str, str]]) -> bool:
    """Whether the edit sets the lines around a loss side by side. A diff may slide it by a few lines."""
    slides = range(max(-3, 1 - start), min(3, len(old) - stop - 1) + 1)
    return any((old[start - 1 + slide], old[stop + slide]) in neighbours for slide in slides)
