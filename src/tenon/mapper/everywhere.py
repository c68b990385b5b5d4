"""Replaces every occurrence of quoted text, as for a rename."""

import re
from collections.abc import Sequence

from tenon.mapper.checks import check_markers
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.source import check_size

_MOST_GROWTH = 5_000_000  # characters


def replace_everywhere(original: str, edits: Sequence[tuple[str, str]]) -> str:
    """Exact matches only, in one pass, so no new text is replaced again. The result has plain newlines."""
    text = original.replace("\r\n", "\n") if "\n" in original else original.replace("\r", "\n")
    pairs = {old.replace("\r\n", "\n"): new.replace("\r\n", "\n") for old, new in edits}
    if len(pairs) < len(edits):
        raise MergeRefused("Two replacements have the same old text.")
    for old in pairs:
        if not old or old not in text:
            raise MergeRefused("The text to replace is not in the file. Copy it exactly.", old)
    if sum(text.count(old) * len(new) for old, new in pairs.items()) > len(text) + _MOST_GROWTH:
        raise MergeRefused("The replacements would make the file too large.")
    longest_first = "|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
    merged = re.sub(longest_first, lambda found: pairs[found[0]], text)
    check_size(text, merged)
    check_markers(text, merged)
    return merged
