"""Reads a snippet into hunks: finds its markers and diff signs, and restyles its indentation."""

import re
from collections import Counter

from tenon.mapper import shape
from tenon.mapper.indent import indent_of, indented, scale_of, style_of, width_of
from tenon.mapper.markers import (
    embedded_marker,
    is_aside,
    is_marker,
    is_terse_marker,
    removal_subject,
)
from tenon.mapper.snippet.hunk import Hunk, HunkLine, Marker, Sign
from tenon.mapper.snippet.layout import Layout, depth_of
from tenon.mapper.snippet.signs import Signed, read_signs
from tenon.mapper.source import squeeze

MARKER = "// ... existing code ..."
REMOVED = "// removed"

_INLINE_DOTS = re.compile(r"(.*[{(\[>]) ?(?:\.\.\.|…)(?: [\w ]+ \.\.\.)? ?((?:[})\]]|</).*)")
_MARKER_WORDS = set(shape.names("existing code rest of the and other previous same unchanged is"))
_HUNK_HEADER = re.compile(r"@@(?: .*)?")


def read_hunks(layout: Layout, texts: list[str]) -> list[Hunk]:
    signed = [(sign, part) for sign, text in read_signs(layout, texts) for part in _expand(layout, text)]
    solid = [index for index, (_, text) in enumerate(signed) if text.strip()]
    keys = [squeeze(signed[index][1]) for index in solid]
    elided = [False] * len(signed)
    for number, index in enumerate(solid):
        if _elides(layout, keys, number):
            if _is_struck_out(
                [signed[at] for at in solid[max(number - 1, 0) : number + 2]], signed[index][0]
            ):
                signed[index] = "", indent_of(signed[index][1]) + REMOVED
            else:
                elided[index] = True
    restyled = _restyle(layout, [text for _, text in signed], elided)
    hunks = []
    lines: list[HunkLine] = []
    before = None
    blanks = 0
    for (sign, _), text, elides in zip(signed, restyled, elided, strict=True):
        if not text.strip():
            blanks += sign != "-"
            continue
        if elides:
            marker = Marker(text.strip(), width_of(text), blanks, _named_in(layout, text.strip()))
            if lines:
                hunks.append(Hunk(tuple(lines), before, marker))
            lines, before = [], marker
        else:
            key = squeeze(text)
            is_note = key not in layout.places and removal_subject(key) is not None
            lines.append(HunkLine(text, key, depth_of(text), sign, blanks, is_note))
        blanks = 0
    return [*hunks, Hunk(tuple(lines), before, None)] if lines else hunks


def _expand(layout: Layout, text: str) -> list[str]:
    """Give a marker within a line, as in `f() { ... }`, a line of its own."""
    if ("..." not in text and "…" not in text) or squeeze(text) in layout.places or is_marker(text):
        return [text]
    parts = embedded_marker(text)
    dots = None if parts or layout.prose or len(text) > shape.WIDEST else _INLINE_DOTS.fullmatch(text)
    if dots and "..." in shape.code(text.strip()).replace("…", "..."):
        parts = dots[1], dots[2]
    if not parts:
        return [text]
    head, tail = parts
    start, end = squeeze(head), squeeze(tail)
    whole = {key for key in layout.places if key.startswith(start) and key.endswith(end) and key != start}
    if end and len(whole) == 1:
        return [indent_of(text) + whole.pop()]
    if dots and start not in layout.places and (start[-1] != "{" or layout.language == "python"):
        return [text]  # real code, such as `Callable[...]` or `<p>...</p>`
    inner = indent_of(text) + " " * layout.step * bool(end or shape.opens(start)) + MARKER
    return [head, inner, indent_of(text) + tail] if end else [head, inner]


def _elides(layout: Layout, keys: list[str], index: int) -> bool:
    """Whether one of the snippet's lines is a marker."""
    key = keys[index]
    above = keys[index - 1] if index else ""
    below = "".join(keys[index + 1 : index + 2])
    is_bare = key in ("...", "…", "...,", "{{ ... }}", "[...]") or (
        key == "* ..." and layout.is_unique(above) and not layout.prose
    )
    if key not in layout.places:
        if key.startswith("* ... ") and not layout.prose and is_marker(f"//{key[1:]}"):
            return True
        is_remark = is_aside(key) and removal_subject(key) is None
        if is_remark and (not above or not below or is_marker(below) or _named_in(layout, key)):
            return True
        if is_terse_marker(key) or _HUNK_HEADER.fullmatch(key):
            return True
    if not is_bare and not is_marker(key):
        return False
    in_an_example = layout.prose and sum(line.startswith("```") for line in keys[:index]) % 2
    if in_an_example and above not in layout.places and "existing" not in key:
        return False
    for place in layout.places.get(key, ()):
        if layout.keys[max(place - 1, 0) : place] == [above] or layout.keys[place + 1 : place + 2] == [below]:
            return False  # the file has this very line here
    return not (is_bare and layout.language == "python" and _is_stub_body(layout, keys[:index]))


def _named_in(layout: Layout, marker: str) -> tuple[int, ...]:
    """The places of the definitions that a marker names, as `// ... parse and Token unchanged` does."""
    places = []
    for name in set(shape.names(marker)) - _MARKER_WORDS if not layout.prose else ():
        found = [
            at for at in layout.named(name) if shape.defined_name(layout.keys[at]) or not layout.depths[at]
        ]
        places += found if len(found) == 1 else []
    return tuple(sorted(places))


def _is_struck_out(around: list[Signed], sign: Sign) -> bool:
    """Whether a marker between `-` lines is deleted with them, as the body of a deleted definition is."""
    between = len(around) == 3 and around[0][0] == around[2][0] == "-"
    return between and (
        sign == "-" or bool(shape.defined_name(around[0][1].strip()) and shape.closes(around[2][1].strip()))
    )


def _is_stub_body(layout: Layout, earlier: list[str]) -> bool:
    """Whether a bare `...` is Python's own: the body of a definition that has no other."""
    header = next((key for key in reversed(earlier) if shape.defined_name(key)), "")
    if not header or not earlier[-1].endswith((":", '"""', "'''")):
        return False
    for place in layout.named(shape.defined_name(header)):
        last = layout.keys[layout.block_stop(place) - 1]
        if not last.endswith(("...", "pass")) and not last.startswith("raise NotImplemented"):
            return False
    return True


def _restyle(layout: Layout, texts: list[str], elided: list[bool]) -> list[str]:
    """Turn the snippet's tabs or spaces, and their number a level, into the file's."""
    source = layout.source
    code = [text for text, elides in zip(texts, elided, strict=True) if text.strip() and not elides]
    pairs = [
        (text, source.lines[source.rows[layout.places[key][0]]])
        for text in code
        if layout.is_unique(key := squeeze(text))
    ]
    if source.style is None or layout.prose:
        return texts
    blanks = Counter(text[0] for text in code)
    faithful = all(indent_of(written) == indent_of(actual) for written, actual in pairs)
    foreign = blanks[" "] > blanks["\t"] if source.style.tabs else blanks["\t"] > 0
    if faithful and (not foreign or any(indent_of(written) for written, _ in pairs)):
        return texts
    scale = scale_of(pairs, style_of(code), source.style)
    if scale == 1 and not foreign:
        return texts
    return [
        indented(text, round(depth_of(text) * scale) + width_of(text) - depth_of(text), source.style)
        for text in texts
    ]
