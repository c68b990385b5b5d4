"""Recognises an edit's format and merges it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tenon.core.debug import save_traceback
from tenon.mapper.certainty.explanation import explain_verdict
from tenon.mapper.certainty.verdict import Verdict
from tenon.mapper.checks import check_markers, check_merge
from tenon.mapper.hunks import apply_hunks
from tenon.mapper.markers import hints_at_elision, is_marker
from tenon.mapper.patches import FilePatch, split_patch
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.replace import replace
from tenon.mapper.rewrite import rewrite
from tenon.mapper.source import BOM, Source, check_size, split_lines
from tenon.mapper.syntax import missing_grammar

LONG_EDIT = 200
FEW_LINES = 3

_FENCE = re.compile(r"(`{3,}|~{3,}) *([^\s`]*)[^`]*")
_FILEPATH = re.compile(r"\s*(?://|#|--|;|%|/\*|<!--|\{/\*)\s*filepath:", re.IGNORECASE)
_SEARCH = re.compile(r"<{5,9} ?SEARCH>?\s*")
_DIVIDER = re.compile(r"={5,9}\s*")
_REPLACE = re.compile(r">{5,9} ?REPLACE\s*")


def merge(original: str, edit: str, path: str = "") -> str:
    """The text of `original` after `edit`, if that is certain. Otherwise it raises `MergeRefused`.

    `edit` may be a snippet with `... existing code ...` markers, a whole file, SEARCH/REPLACE blocks,
    a unified diff or a V4A patch. `path` only names the language. Untouched lines keep every byte.
    """
    with _refusing_on_error():
        outcome = _read(original, edit, path)
        return outcome.text() if isinstance(outcome, Verdict) else outcome


def explain(original: str, edit: str, path: str = "") -> str:
    """Lines for a person that say how `merge` reads this edit: why one reading won, or what is in doubt."""
    try:
        with _refusing_on_error():
            outcome = _read(original, edit, path)
            if isinstance(outcome, Verdict):
                return "\n".join(filter(None, [explain_verdict(outcome), missing_grammar(path)]))
    except MergeRefused as refusal:
        return f"Refused: {refusal}"
    return "Certain: the edit quotes the lines that it replaces, or is the whole file."


@contextmanager
def _refusing_on_error() -> Iterator[None]:
    """A fault in the mapper costs one edit, which the model can send in another form."""
    try:
        yield
    except MergeRefused:
        raise
    except Exception as error:
        saved = save_traceback(error)
        where = f" The traceback is in {saved}." if saved else ""
        reason = f"Tenon failed on this edit ({type(error).__name__}: {error}).{where}"
        raise MergeRefused(f"{reason} Send the change as a diff instead.") from error


def _read(original: str, edit: str, path: str) -> str | Verdict:
    """The merged text; or for a snippet, the verdict on it."""
    check_size(original, edit)
    source = Source(original)
    edit = _unwrap(edit.removeprefix(BOM), source, path)
    lines = split_lines(edit)
    if not path.endswith((".diff", ".patch")):
        if patches := split_patch(edit):
            return _merge_patch(source, _patch_for(patches, path), path)
        if edit.lstrip("\r\n").startswith("@@") and re.match(r"\s*@@(?:\s|$)", edit):
            return _merge_patch(source, FilePatch(path, "update", edit.lstrip("\r\n")), path)
    if pairs := _search_replace_pairs(lines):
        return replace(original, pairs, path)
    if not source.rows:
        return _new_file(source, edit, path)
    if not edit.strip():
        raise MergeRefused("The edit is empty.")
    if _is_whole_file(source, Source(edit)):
        ending = "\n" if original.endswith(("\n", "\r")) else ""
        merged = rewrite(original, "\n".join(lines) + ending, path)
        check_merge(original, merged, path)
        return merged
    return Verdict(source, lines, path)


def _new_file(source: Source, content: str, path: str) -> str:
    try:
        return rewrite(source.bom, content, path)
    except MergeRefused as refusal:
        raise MergeRefused(f"The file is new or empty. {refusal.reason}") from None


def _is_whole_file(source: Source, edit: Source) -> bool:
    """Whether a long edit plainly retypes the file, so that there is nothing to align."""
    if len(edit.lines) < LONG_EDIT or edit.keys == source.keys:
        return False
    if any(source.lines[source.rows[end]] != edit.lines[edit.rows[end]] for end in (0, -1)):
        return False
    novel = [key for key in edit.places if key not in source.places]
    is_plain = not any(
        key[0] in "+-" or "..." in key or "…" in key or hints_at_elision(key) or is_marker(key)
        for key in novel
    )
    return (
        is_plain
        and len(edit.keys) >= len(source.keys) - FEW_LINES
        and len(source.places.keys() - edit.places.keys()) <= len(novel) + FEW_LINES
    )


def _unwrap(edit: str, source: Source, path: str) -> str:
    """Drop a fence around the edit, and a `filepath:` comment at its top."""
    lines = edit.strip().split("\n")
    if len(lines) > 1 and (fence := _FENCE.fullmatch(lines[0].rstrip())) and lines[-1].strip() == fence[1]:
        # In Markdown, a fence may be the content.
        is_content = path.lower().endswith((".md", ".mdx")) and fence[2] not in (
            "md",
            "mdx",
            "markdown",
            "diff",
        )
        if not is_content or len(fence[1]) > 3 or _FILEPATH.match(lines[1]):
            edit = "".join(f"{line}\n" for line in lines[1:-1])
    first, _, rest = edit.lstrip("\r\n").partition("\n")
    if _FILEPATH.match(first) and source.lines[:1] != [first.rstrip("\r")]:
        return re.sub(r"\A\r?\n", "", rest)
    return edit


def _patch_for(patches: list[FilePatch], path: str) -> FilePatch:
    if len({patch.path for patch in patches}) > 1:
        raise MergeRefused(f"The patch changes several files. Send only the part for {path or 'this file'}.")
    return FilePatch(path, patches[-1].action, "".join(patch.edit for patch in patches))


def _merge_patch(source: Source, patch: FilePatch, path: str) -> str:
    original = source.bom + source.text
    if patch.action == "delete":
        raise MergeRefused("The patch deletes the file, which a merge cannot do.")
    if patch.action == "add":
        if source.rows:
            raise MergeRefused("The patch adds a file that already exists. Update it instead.")
        return _new_file(source, patch.edit, path)
    merged = apply_hunks(source, split_lines(patch.edit))
    check_markers(original, merged, path)
    return merged


def _search_replace_pairs(lines: list[str]) -> list[tuple[str, str]]:
    """The SEARCH/REPLACE blocks, if the edit is made of them rather than about them."""
    starts = [index for index, line in enumerate(lines) if _SEARCH.fullmatch(line)]
    if not starts or sum(bool(line.strip()) for line in lines[: starts[0]]) > 3:
        return []
    pairs = []
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        block = lines[start + 1 : stop]
        dividers = [index for index, line in enumerate(block) if _DIVIDER.fullmatch(line)]
        end = next((index for index, line in enumerate(block) if _REPLACE.fullmatch(line)), None)
        dividers = [index for index in dividers if end is not None and index < end]
        if len(dividers) > 1:  # the others are text, such as a heading's underline
            dividers = [index for index in dividers if block[index].rstrip() == "======="]
        if len(dividers) != 1:
            reason = "A SEARCH block needs one ======= line and then a >>>>>>> REPLACE line."
            raise MergeRefused(reason, "\n".join(lines[start:stop]))
        old, new = (
            "".join(f"{line}\n" for line in part)
            for part in (block[: dividers[0]], block[dividers[0] + 1 : end])
        )
        pairs.append((old, new))
    return pairs
