"""Replaces a file's whole content."""

from tenon.mapper.checks import check_markers, check_stand_ins
from tenon.mapper.matcher import common_lines
from tenon.mapper.source import BOM, Source, Splice, check_size, split_lines


def rewrite(original: str, content: str, path: str = "") -> str:
    """`content` with the line endings of `original`. Refuses content that leaves code out."""
    check_size(original, content)
    check_markers(original, content, path)
    check_stand_ins(original, content)
    return with_endings_of(original, content)


def with_endings_of(original: str, content: str) -> str:
    """Each line that both have keeps its ending, and a new one takes its neighbour's."""
    if "\n" not in original and "\r" not in original:
        return BOM + content.removeprefix(BOM) if original.startswith(BOM) else content
    source = Source(original if original.endswith(("\n", "\r")) else original + _last_ending(original))
    lines = split_lines(content.removeprefix(BOM))
    mixed = 0 < original.count("\r\n") < original.count("\n")
    kept = common_lines(source.lines, lines) if mixed else []
    splices = []
    row = done = 0
    for kept_row, index in [*kept, (len(source.lines), len(lines))]:
        splices.append(Splice(row, kept_row, lines[done:index]))
        row, done = kept_row + 1, index + 1
    text = source.spliced(splices)
    return text if content.endswith(("\n", "\r")) else text.removesuffix("\n").removesuffix("\r")


def _last_ending(text: str) -> str:
    if "\n" not in text:
        return "\r"
    return "\r\n" if text[: text.rindex("\n")].endswith("\r") else "\n"
