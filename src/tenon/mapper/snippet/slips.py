"""The small things that models get wrong when they quote a file, or leave for the merge to see to."""

import re

from tenon.mapper import shape
from tenon.mapper.languages import JAVASCRIPT
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.placement import Placement
from tenon.mapper.source import Splice

LONGEST_LIST = 300

_QUOTES = str.maketrans("'", '"')
_YAML_QUOTES = str.maketrans("", "", "'\"")
_PADDING = re.compile(r"(?<=\{) | (?=[}(])")


def is_misremembered(layout: Layout, new: str, old: str) -> bool:
    """Whether `new` is `old` but for its quotes, padding, an optional semicolon or a comment left off."""
    if new == old or len(old) > shape.WIDEST:
        return False
    if shape.uncommented(new) == new:
        old = shape.uncommented(old)
    if layout.language in JAVASCRIPT:
        new, old = new.removesuffix(";"), old.removesuffix(";")
    plain = _YAML_QUOTES if layout.language == "yaml" else _QUOTES
    return _unpadded(new).translate(plain) == _unpadded(old).translate(plain)


def _unpadded(key: str) -> str:
    """Inside a string, a space is no padding."""
    parts = re.split(r"""("[^"]*"|'[^']*'|`[^`]*`)""", key)
    return "".join(part if index % 2 else _PADDING.sub("", part) for index, part in enumerate(parts))


def is_rewrapped(layout: Layout, splice: Splice) -> bool:
    """Whether the splice only puts a bracketed list that the file has on several lines on one."""
    old = layout.source.lines[splice.start : splice.stop]
    if len(splice.lines) != 1 or len(old) < 2 or layout.prose or not old[0].endswith("("):
        return False
    return "".join("".join(old).split()).replace(",)", ")") == "".join(splice.lines[0].split())


def is_realigned(layout: Layout, new: str, old: str) -> bool:
    """Whether a line that differs only in its inner spacing does so on purpose: in a string, or a table."""
    new, old = new.strip(), old.strip()
    if len(new) == len(old):
        return False
    in_string = shape.code(new) == shape.code(old) and shape.uncommented(new) != shape.uncommented(old)
    widened = len(shape.uncommented(new)) > len(shape.uncommented(old))
    return in_string or widened or layout.language == "go"


def missing_comma(layout: Layout, hunk: Hunk, placement: Placement) -> list[Splice]:
    """A member added after elided ones needs the comma that the last of them lacks."""
    place = placement.start - 1
    first = next((line for line in hunk.lines if not shape.is_comment(line.key)), hunk.lines[0])
    starts_new = not placement.pairs or placement.pairs[0][0] > 0
    if place < 1 or not starts_new or layout.depths[place] != first.depth + placement.shift:
        return []
    code = shape.uncommented(layout.keys[place])
    if (
        shape.is_comment(code)
        or code.endswith(tuple(",;{[("))
        or shape.closes(first.key)
        or not _is_listed(layout, place)
    ):
        return []
    row = layout.source.rows[place]
    text = layout.source.lines[row]
    head = text[: len(text) - len(text.lstrip())] + shape.uncommented(text.strip())
    return [Splice(row, row + 1, [f"{head},{text[len(head) :]}"])]


def _is_listed(layout: Layout, place: int) -> bool:
    """Whether the line is in brackets whose members are parted by commas."""
    if layout.language == "json":
        return True
    depth = layout.depths[place]
    header = next(
        (at for at in range(place, max(place - LONGEST_LIST, -1), -1) if layout.depths[at] < depth), None
    )
    if header is None:
        return False
    siblings = [layout.keys[at] for at in range(header + 1, place) if layout.depths[at] == depth]
    endings = {shape.code(key)[-1:] for key in siblings}
    is_bracket = layout.bracketed and layout.language != "css" and shape.balance(layout.keys[header]) > 0
    return is_bracket and "," in endings and endings <= {*",{[(", ""}
