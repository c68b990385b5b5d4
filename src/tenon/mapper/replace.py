"""Replaces quoted text: the `edit` tool's (old, new) pairs, and SEARCH/REPLACE blocks."""

import re
from collections.abc import Sequence
from itertools import accumulate, islice, pairwise

from tenon.mapper import shape
from tenon.mapper.checks import check_markers
from tenon.mapper.indent import Reindenter, indent_of
from tenon.mapper.lookalikes import as_in_file, lookalike_pattern
from tenon.mapper.matcher import find, found_twice, not_found, splices_for
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.rewrite import with_endings_of
from tenon.mapper.source import BOM, Source, check_size, split_lines

Span = tuple[int, int, str]  # the characters from, up to, and their replacement

MOST_REPORTED = 50
_WHAT = "The text to replace"


def replace(original: str, edits: Sequence[tuple[str, str]], path: str = "") -> str:
    """Make every replacement or none. Each old text must stand at exactly one place in `original`.

    Pairs that only make sense one after another, each on the result of the last, work too.
    """
    check_size(original, *(text for edit in edits for text in edit))
    if not edits:
        raise MergeRefused("No replacement was given.")
    try:
        merged = _replace_together(original, edits)
    except MergeRefused as refusal:
        if len(edits) == 1:
            raise
        merged = _replace_in_turn(original, edits, refusal)
    if merged == original:
        raise MergeRefused("The replacements change nothing: the file already reads that way.")
    check_markers(original, merged, path)
    return merged


def _replace_together(original: str, edits: Sequence[tuple[str, str]]) -> str:
    source = Source(original)
    spans, refusals = [], []
    for old, new in edits:
        try:
            spans.append(_locate(source, _plain(old), _plain(new)))
        except MergeRefused as refusal:
            refusals.append(refusal)
    if refusals:
        raise MergeRefused.of_all(refusals)
    spans.sort()
    for (_, stop, _), (start, _, _) in pairwise(spans):
        if start < stop:
            line = source.text.count("\n", 0, start) + 1
            raise MergeRefused("Two replacements overlap. Join them into one.", candidates=[line])
    pieces, done = [source.bom], 0
    for start, stop, text in spans:
        pieces += [source.text[done:start], text]
        done = stop
    return "".join([*pieces, source.text[done:]])


def _replace_in_turn(original: str, edits: Sequence[tuple[str, str]], refusal: MergeRefused) -> str:
    """Accepts only pairs that quote what an earlier pair wrote; anything else keeps `refusal`."""
    source, text = Source(original), original
    for edit in edits:
        if len(_occurrences(source.text, _plain(edit[0]))) > 1:
            raise refusal
        try:
            text = _replace_together(text, [edit])
        except MergeRefused:
            raise refusal from None
    return text


def _plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def _locate(source: Source, old: str, new: str) -> Span:
    if old == new:
        raise MergeRefused("The old and the new text are the same.", old)
    if not old.strip() and not source.text.strip():
        return 0, len(source.text), new
    if not old:
        raise MergeRefused("The text to replace is empty. Quote a line next to where the new text goes.", new)
    found = _occurrences(source.text, old)
    if old.endswith("\n") and len(found) < MOST_REPORTED:  # whole lines were quoted, so prefer whole lines
        found = [span for span in found if source.text[max(span[0] - 1, 0) : span[0]] in "\n"] or found
    if len(found) > 1:
        raise found_twice([source.text.count("\n", 0, start) for start, _ in found], old, _WHAT)
    if found and not _lost_its_indentation(source.text, found[0][0], old, new):
        return _span(source.text, *found[0], new)
    return _locate_lines(source, old, new) or _locate_words(source, old, new)


def _occurrences(text: str, old: str) -> list[tuple[int, int]]:
    """Exact matches but for line endings, overlapping ones included."""
    if "\r" in text and "\n" in old:
        pattern = r"(?:\r\n|(?<!\r)\n|\r(?!\n))".join(map(re.escape, old.split("\n")))
        return [match.span(1) for match in islice(re.finditer(f"(?=({pattern}))", text), MOST_REPORTED)]
    found: list[tuple[int, int]] = []
    start = text.find(old)
    while start >= 0 and len(found) < MOST_REPORTED:
        found.append((start, start + len(old)))
        start = text.find(old, start + 1)
    return found


def _lost_its_indentation(text: str, start: int, old: str, new: str) -> bool:
    """Whether one whole line was quoted too shallow, so that a literal replacement would misindent."""
    skipped, line = text[text.rfind("\n", 0, start) + 1 : start], old.rstrip("\n")
    is_whole = (
        skipped.isspace() and "\n" not in line and text[start + len(line) : start + len(line) + 1] in "\r\n"
    )
    first, *later = new.rstrip("\n").split("\n")
    if not is_whole or not later:
        return is_whole and old.endswith("\n") and not first
    # After a blank line or a closing one, the new text may well mean to leave the block.
    stays_inside = (
        all(later) and not shape.closes(later[0].strip()) and not shape.defined_name(later[0].strip())
    )
    expected = len(skipped + indent_of(old)) + shape.opens(first.strip())
    return (
        stays_inside
        and len(indent_of(old)) <= len(indent_of(later[0])) < expected
        and (shape.opens(first.strip()) or indent_of(later[0]) == indent_of(old))
    )


def _span(text: str, start: int, stop: int, new: str) -> Span:
    """Give `new` the line endings of the text that it replaces, or else of the line it is in."""
    if "\r" not in text:
        return start, stop, new
    if "\n" in text[start:stop] or "\r" in text[start:stop]:
        return start, stop, with_endings_of(text[start:stop], new)
    ending = re.compile(r"\r\n?|\n").search(text, stop) or re.search(r"\r\n?|\n", text)
    return start, stop, new.replace("\n", ending[0] if ending else "\n")


def _locate_lines(source: Source, old: str, new: str) -> Span | None:
    """Match whole lines, whatever their spacing."""
    quoted = split_lines(old)
    matches = find(source, quoted)
    if len(matches) > 1:
        raise found_twice([match.start for match in matches], old, _WHAT)
    if not matches:
        return None
    match = matches[0]
    merged = source.spliced(splices_for(source, match, quoted, split_lines(new))).removeprefix(source.bom)
    offsets = [0, *accumulate(map(len, map(str.__add__, source.lines, source.endings)))]
    start, stop = min(offsets[match.start], len(merged)), min(offsets[match.stop], len(source.text))
    return start, stop, merged[start : len(merged) - (len(source.text) - stop)]


def _locate_words(source: Source, old: str, new: str) -> Span:
    """Match text that starts or ends within a line, whatever its spacing and typography."""
    pattern = r"[^\S\n]*\n\s*".join(
        r"[^\S\r\n]+".join(map(lookalike_pattern, line.split())) for line in old.split("\n") if line.strip()
    )
    found = list(islice(re.finditer(pattern, source.text), MOST_REPORTED)) if pattern else []
    if len(found) > 1:
        raise found_twice([source.text.count("\n", 0, match.start()) for match in found], old, _WHAT)
    if not found or _splits_a_word(source.text, found[0], old):
        raise not_found(source, split_lines(old), _WHAT)
    written, actual = ([line for line in text.split("\n") if line.strip()][1:] for text in (old, found[0][0]))
    reindent = Reindenter(list(zip(written, actual, strict=True)), new.split("\n")[1:], source.style)
    lead, trail = old[: len(old) - len(old.lstrip())], old[len(old.rstrip()) :]
    new_lines = new.removeprefix(lead).removesuffix(trail).split("\n")
    first, *rest = as_in_file(old.strip().split("\n"), split_lines(found[0][0]), new_lines)
    return _span(source.text, *found[0].span(), "\n".join([first, *map(reindent, rest)]))


def _splits_a_word(text: str, match: re.Match[str], old: str) -> bool:
    """Whether `old` has space at an end where the file runs straight on."""
    before, after = text[max(match.start() - 1, 0) : match.start()], text[match.end() : match.end() + 1]
    return bool((old[0].isspace() and before.strip()) or (old[-1].isspace() and after.strip()))
