"""Turns placed hunks into splices."""

import re
from collections.abc import Sequence

from tenon.mapper import shape
from tenon.mapper.indent import indent_of, indented, width_of
from tenon.mapper.markers import removal_subject
from tenon.mapper.snippet.hunk import Gap, Hunk, Line, Placement, gaps_of
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import uncommented
from tenon.mapper.source import Splice

MOST_SLIPS = 2  # a hunk that restyles more lines than this, or does nothing else, means to

_QUOTES = str.maketrans("'", '"')
_YAML_QUOTES = str.maketrans("", "", "'\"")
_PADDING = re.compile(r"(?<=\{) | (?=[}(])")


def splices_of(layout: Layout, hunks: Sequence[Hunk], placements: Sequence[Placement]) -> list[Splice]:
    splices = []
    for number, (hunk, placement) in enumerate(zip(hunks, placements, strict=True)):
        if placement.changes:
            splices += _hunk_splices(layout, hunk, placement)
        if number + 1 < len(hunks):
            splices += _wrapped(layout, hunk, placement, placements[number + 1])
    return splices


def _hunk_splices(layout: Layout, hunk: Hunk, placement: Placement) -> list[Splice]:
    splices = [
        splice for gap in gaps_of(hunk, placement) if (splice := _gap_splice(layout, hunk, placement, gap))
    ]
    slips = []
    for index, place in placement.pairs:
        line, row = hunk.lines[index], layout.source.rows[place]
        old, text = layout.source.lines[row], _shifted(layout, line, placement.shift)
        level = abs(line.depth + placement.shift - layout.depths[place]) < 2
        if line.sign == "-":
            splices.append(Splice(row - _struck_blanks(layout, hunk, index, place), row + 1, []))
        elif line.key != layout.keys[place]:
            is_slip = level and not line.sign and _misremembered(layout, line.key, layout.keys[place])
            (slips if is_slip else splices).append(Splice(row, row + 1, [text]))
        elif len(text.strip()) != len(old.strip()) and (layout.language == "go" or _is_realigned(text, old)):
            splices.append(Splice(row, row + 1, [text]))
        elif not level:
            splices.append(Splice(row, row + 1, [indent_of(text) + old.lstrip(" \t")]))
    splices = _joined(splices + _comma_above(layout, hunk, placement))
    slips += [splice for splice in splices if _is_rewrapped(layout, splice)]
    splices = [splice for splice in splices if splice not in slips]
    return splices if splices and len(slips) <= MOST_SLIPS else splices + slips


def _comma_above(layout: Layout, hunk: Hunk, placement: Placement) -> list[Splice]:
    """A member added after elided ones needs the comma that the last of them lacks."""
    place = placement.start - 1
    first = next((line for line in hunk.lines if not shape.is_comment(line.key)), hunk.lines[0])
    if (
        place < 1
        or (placement.pairs and placement.pairs[0][0] == 0)
        or layout.depths[place] != first.depth + placement.shift
    ):
        return []
    last = layout.keys[place]
    if (
        shape.is_comment(last)
        or uncommented(last)[-1] in ",;{[("
        or not layout.bracketed
        or shape.closes(first.key)
    ):
        return []
    header = next((at for at in range(place, -1, -1) if layout.depths[at] < layout.depths[place]), 0)
    siblings = [at for at in range(header + 1, place) if layout.depths[at] == layout.depths[place]]
    is_list = layout.language == "json" or any(layout.keys[at].endswith(",") for at in siblings)
    if (
        not is_list
        or not shape.balance(layout.keys[header])
        or layout.language == "css"
        or any(layout.keys[at].endswith(";") for at in siblings)
    ):
        return []
    row = layout.source.rows[place]
    text = layout.source.lines[row].rstrip()
    cut = (
        len(text) - len(text[text.rfind(last[len(uncommented(last)) :].strip()) :])
        if last != uncommented(last)
        else len(text)
    )
    head = text[:cut].rstrip()
    return [Splice(row, row + 1, [f"{head},{text[len(head) :]}"])]


def _joined(splices: list[Splice]) -> list[Splice]:
    joined: list[Splice] = []
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.stop)):
        if joined and joined[-1].stop == splice.start:
            joined[-1] = Splice(joined[-1].start, splice.stop, [*joined[-1].lines, *splice.lines])
        else:
            joined.append(splice)
    return joined


def _is_rewrapped(layout: Layout, splice: Splice) -> bool:
    """Whether the splice only puts a bracketed list that the file has on several lines on one."""
    old = layout.source.lines[splice.start : splice.stop]
    if len(splice.lines) != 1 or len(old) < 2 or layout.prose or not old[0].endswith("("):
        return False
    return "".join("".join(old).split()).replace(",)", ")") == "".join(splice.lines[0].split())


def _is_realigned(new: str, old: str) -> bool:
    return len(new.strip()) > len(old.strip()) and uncommented(new.strip()) != uncommented(old.strip())


def _struck_blanks(layout: Layout, hunk: Hunk, index: int, place: int) -> int:
    """The blank lines above a `-` line that go with it."""
    follows_pair = (
        index > 0
        and hunk.lines[index - 1].key == layout.keys[place - 1]
        and hunk.lines[index - 1].sign != "+"
    )
    return max(layout.blanks_before(place) - hunk.lines[index].blanks, 0) if follows_pair else 0


def _misremembered(layout: Layout, new: str, old: str) -> bool:
    """Whether `new` is `old` but for its quotes, padding, an optional semicolon or a comment left off."""
    if uncommented(new) == new:
        old = uncommented(old)
    if layout.language in ("javascript", "typescript", "tsx"):
        new, old = new.removesuffix(";"), old.removesuffix(";")
    plain = _YAML_QUOTES if layout.language == "yaml" else _QUOTES
    return _PADDING.sub("", new).translate(plain) == _PADDING.sub("", old).translate(plain)


def _shifted(layout: Layout, line: Line, shift: int) -> str:
    return indented(line.text, width_of(line.text) + shift, layout.source.style) if shift else line.text


def _gap_splice(layout: Layout, hunk: Hunk, placement: Placement, gap: Gap) -> Splice | None:
    new = list(hunk.lines[gap.new.start : gap.new.stop])
    if not new and not gap.gone:
        return None
    if gap.gone and all(removal_subject(line.key) is not None for line in new):
        new = []
    rows, start, stop = layout.source.rows, gap.gone.start, gap.gone.stop
    joined_above = bool(placement.pairs) and gap.new.start > 0
    joined_below = bool(placement.pairs) and gap.new.stop < len(hunk.lines)
    texts = [text for line in new for text in [*[""] * line.blanks, _shifted(layout, line, placement.shift)]]
    after_above = rows[start - 1] + 1 if start else 0
    if joined_above and joined_below:
        return _keeping_blanks(
            layout, after_above, rows[stop], texts + [""] * hunk.lines[gap.new.stop].blanks
        )
    if joined_below:
        lead = new[0].blanks if new else 0
        if (
            new
            and not lead
            and not gap.gone
            and hunk.before
            and hunk.lines[gap.new.stop].blanks
            and layout.blanks_before(start)
        ):
            if layout.depths[start - 1] == new[0].depth + placement.shift and not shape.closes(
                layout.keys[start - 1]
            ):
                return Splice(after_above, after_above, texts)  # it carries on the lines above
        texts = texts[lead:] + [""] * hunk.lines[gap.new.stop].blanks * bool(new)
        spaced = lead and start and not layout.blanks_before(start)
        return Splice(rows[start], rows[stop], [""] * bool(spaced) + texts)
    if new and not joined_above:
        texts = [""] * _separation(layout, hunk, start) + texts[new[0].blanks :]
    if new and stop < layout.size and not layout.blanks_before(stop) and not shape.closes(layout.keys[stop]):
        texts += [""] * bool(
            hunk.after and hunk.after.blanks and (new[0].blanks or not shape.is_import(new[-1].key))
        )
    return Splice(after_above, rows[stop - 1] + 1 if gap.gone else after_above, texts)


def _separation(layout: Layout, hunk: Hunk, place: int) -> int:
    """The blank lines above a hunk that was put in its home."""
    first = next((line.key for line in hunk.lines if not shape.is_preamble(line.key)), "")
    if not place or (shape.is_import(first) and shape.is_import(layout.keys[place - 1])):
        return 0
    if shape.defined_name(first):
        return 2 if layout.language == "python" and hunk.depth == 0 and "(self" not in first else 1
    return hunk.lines[0].blanks


def _keeping_blanks(layout: Layout, start: int, stop: int, texts: list[str]) -> Splice:
    """Leave alone the blank lines at either end that would only be written again."""
    lines = layout.source.lines
    while texts and start < stop and not texts[0] and not lines[start].strip():
        start, texts = start + 1, texts[1:]
    while texts and start < stop and not texts[-1] and not lines[stop - 1].strip():
        stop, texts = stop - 1, texts[:-1]
    return Splice(start, stop, texts)


def _wrapped(layout: Layout, hunk: Hunk, placement: Placement, following: Placement) -> list[Splice]:
    """Indent the elided lines that a new header, such as `try:`, now encloses."""
    last, elided = hunk.lines[-1], range(placement.stop, following.start)
    if (
        not placement.wraps
        or not elided
        or min(layout.depths[elided.start : elided.stop]) < last.depth + placement.shift
    ):
        return []
    source = layout.source
    return [
        Splice(
            row,
            row + 1,
            [indented(source.lines[row], width_of(source.lines[row]) + layout.step, source.style)],
        )
        for row in source.rows[elided.start : elided.stop]
    ]
