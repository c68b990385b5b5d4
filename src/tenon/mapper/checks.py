"""What a merged text must pass, whoever merged it."""

from collections import Counter

from tenon.mapper.markers import embedded_marker, is_marker
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.source import BOM, split_lines


def check_merge(original: str, merged: str, path: str, edit: str = "") -> None:
    """Raise `MergeRefused` if `merged` shows a sign of a bad merge of `edit` into `original`."""
    from tenon.mapper.syntax import new_syntax_errors

    check_markers(original, merged, path)
    if errors := new_syntax_errors(original, merged, path):
        raise MergeRefused(f"The result would have a syntax error ({errors[0]}).")


def check_markers(original: str, merged: str, path: str) -> None:
    """Refuse a text that has gained a comment standing for code left out."""
    old, new = (Counter(map(str.strip, split_lines(text.removeprefix(BOM)))) for text in (original, merged))
    for line in new - old:
        if is_marker(line) or embedded_marker(line):
            raise MergeRefused(
                f"The new text has the placeholder {line!r}, which would be written into the file in place "
                "of code. Write that code out in full."
            )
