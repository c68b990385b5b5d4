"""Reads the `+` and `-` of diff lines that a model mixed into a snippet."""

import re
from collections import Counter
from itertools import groupby

from tenon.mapper import shape
from tenon.mapper.indent import width_of
from tenon.mapper.markers import is_marker
from tenon.mapper.snippet.hunk import Sign
from tenon.mapper.snippet.layout import Layout, depth_of
from tenon.mapper.source import squeeze

Signed = tuple[Sign, str]

_STRUCK_OUT = re.compile(
    r"(.*\S)\s+(?://|#|--) ?(?:<-+ ?)?(?:remove|delete)d?(?: this(?: line| import)?)?", re.I
)


def read_signs(layout: Layout, texts: list[str]) -> list[Signed]:
    """Each line's sign, and its text at the indentation that it would have without the sign column."""
    signs = [_sign(layout, text) for text in texts]
    if not _is_diff(layout, texts, signs):
        return [_struck_out(layout, text) for text in texts]
    margin = _margin(layout, [text for sign, text in zip(signs, texts, strict=True) if not sign])
    signed: list[Signed] = []
    for sign, text in zip(signs, texts, strict=True):
        if sign := sign or _misquoted(layout, text):
            signed.append((sign, text.replace(sign, "", 1)))
        else:
            signed.append(("", text[margin:] if _is_padded(layout, text, margin) else text))
    return _realign(layout, signed)


def _misquoted(layout: Layout, text: str) -> Sign:
    """In a diff, a dash is a sign even before a line that the file lacks, unless lines may start so."""
    may_be_text = (
        layout.language in ("prose", "yaml", "make") or text[:2] == "--" or squeeze(text) in layout.places
    )
    return "-" if text[:1] == "-" and not may_be_text else ""


def _sign(layout: Layout, text: str) -> Sign:
    stripped = text.lstrip()
    if stripped[:1] not in ("+", "-") or squeeze(text) in layout.places or is_marker(text):
        return ""
    rest = squeeze(stripped[1:])
    if stripped[0] == "-":
        bulleted = layout.language in ("prose", "yaml") and stripped != text
        return "-" if not bulleted and (rest in layout.places or not rest) else ""
    # Further in, a plus may well continue an expression.
    return "+" if text[0] == "+" or (stripped[1:3] in ("", "  ") or _never_leads(rest)) else ""


def _never_leads(rest: str) -> bool:
    return rest.endswith(("{", "}", ",")) or bool(shape.name(rest)) or shape.is_comment(rest)


def _is_diff(layout: Layout, texts: list[str], signs: list[Sign]) -> bool:
    marked = [text for sign, text in zip(signs, texts, strict=True) if sign and text.strip() != sign]
    if all(re.match(r"\+ \S", text) for text in marked) and any(
        line[:2] == "+ " for line in layout.source.lines
    ):
        return False  # bullets, or Objective-C's class methods
    if layout.language in ("prose", "yaml") and all(re.match(r"- [^\s-]", text) for text in marked):
        return False  # lines that became list items
    return len(marked) > 1 or any(text[0] == "+" or text.lstrip()[0] == "-" for text in marked)


def _struck_out(layout: Layout, text: str) -> Signed:
    match = _STRUCK_OUT.fullmatch(text) if len(text) < shape.WIDEST else None
    if match and squeeze(match[1]) in layout.places and squeeze(text) not in layout.places:
        return "-", match[1]
    return "", text


def _offsets(layout: Layout, text: str) -> set[int]:
    """How much deeper than its twins in the file a line is written."""
    return {depth_of(text) - layout.depths[place] for place in layout.places.get(squeeze(text), ())[:20]}


def _margin(layout: Layout, context: list[str]) -> int:
    """The columns by which context lines make room for the signs."""
    votes = Counter(offset for text in context for offset in _offsets(layout, text))
    votes[1] += sum(text.startswith(" \t") for text in context)
    if not any(votes[offset] for offset in range(3)):  # dedented as well
        return int(any(width_of(text) % 2 and text.lstrip()[:1] != "*" for text in context))
    return max(range(3), key=votes.__getitem__)


def _is_padded(layout: Layout, text: str, margin: int) -> bool:
    offsets = _offsets(layout, text)
    return text.startswith(" " * margin) and (margin in offsets or 0 not in offsets)


def _realign(layout: Layout, signed: list[Signed]) -> list[Signed]:
    """A sign may stand before the indentation, in place of its first space, or bring a space of its own."""
    result: list[Signed] = []
    runs = [list(run) for _, run in groupby(signed, key=lambda line: bool(line[0]))]
    for index, run in enumerate(runs):
        if run[0][0]:
            above = next((text for sign, text in reversed(result) if text.strip() and sign != "-"), "")
            below = next(
                (text for later in runs[index + 1 : index + 2] for _, text in later if text.strip()), ""
            )
            excess = min((0, 1, -1), key=lambda excess: _misfit(layout, run, excess, above, below))
            run = [(sign, _moved(text, excess)) for sign, text in run]
        result += run
    return result


def _moved(text: str, excess: int) -> str:
    if excess > 0:
        return text.removeprefix(" ")
    return " " * -excess + text if text.startswith(" ") else text


def _misfit(layout: Layout, run: list[Signed], excess: int, above: str, below: str) -> float:
    lines = [(sign, _moved(text, excess)) for sign, text in run if text.strip()]
    if not lines:
        return 0
    misfit = (
        4.0 * sum(depth_of(text) % layout.step != 0 or text[:2] == " \t" for _, text in lines) / len(lines)
    )
    misfit += 5 * any(sign == "-" and 0 not in _offsets(layout, text) for sign, text in lines)
    first = depth_of(lines[0][1])
    if above and not is_marker(above):
        misfit += first != depth_of(above) + layout.step * shape.opens(above.strip())
    if below and not is_marker(below):
        misfit += 0.8 * (
            min(depth_of(text) for _, text in lines)
            != depth_of(below) + layout.step * shape.closes(below.strip())
        )
    return misfit + 0.3 * (excess < 0)
