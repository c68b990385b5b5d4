"""Turns placed hunks into splices."""

from collections.abc import Sequence
from itertools import pairwise

from tenon.mapper import shape
from tenon.mapper.indent import indent_of, indented, width_of
from tenon.mapper.snippet.hunk import HunkLine
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.placement import Gap, Placement
from tenon.mapper.snippet.slips import is_misremembered, is_realigned, is_rewrapped, missing_comma
from tenon.mapper.source import Splice

MOST_SLIPS = 2  # a hunk that restyles more lines than this, or does nothing else, means to


def merged_text(layout: Layout, placements: Sequence[Placement]) -> str | None:
    """The file with the hunks in their places, or None if two of them change the same lines."""
    splices = []
    for number, placement in enumerate(placements):
        if not placement.is_idle:
            splices += _Renderer(placement).splices()
        if placement.wraps and number + 1 < len(placements):
            splices += _deepened(layout, range(placement.stop, placements[number + 1].start))
    splices.sort(key=lambda splice: (splice.start, splice.stop))
    if any(second.start < first.stop or first == second for first, second in pairwise(splices)):
        return None
    return layout.source.spliced(splices)


def _deepened(layout: Layout, elided: range) -> list[Splice]:
    """Indent the elided lines that a new header, such as `try:`, now encloses."""
    source = layout.source
    if not elided or min(layout.depths[elided.start : elided.stop]) < layout.depths[elided.start]:
        return []
    rows = source.rows[elided.start : elided.stop]
    return [
        Splice(
            row,
            row + 1,
            [indented(source.lines[row], width_of(source.lines[row]) + layout.step, source.style)],
        )
        for row in rows
    ]


class _Renderer:
    def __init__(self, placement: Placement) -> None:
        self._layout = placement.layout
        self._hunk = placement.hunk
        self._placement = placement
        self._rows = placement.layout.source.rows

    def splices(self) -> list[Splice]:
        layout, hunk, placement = self._layout, self._hunk, self._placement
        splices = [*map(self._gap, placement.gaps), *missing_comma(layout, hunk, placement)]
        slips: list[Splice] = []
        for index, place in placement.pairs:
            if splice := self._pair(index, place):
                line = hunk.lines[index]
                is_slip = (
                    self._is_level(line, place)
                    and not line.sign
                    and is_misremembered(layout, line.key, layout.keys[place])
                )
                (slips if is_slip else splices).append(splice)
        meant: list[Splice] = []
        for splice in _joined(splices):
            (slips if is_rewrapped(layout, splice) else meant).append(splice)
        is_pointer = hunk.goes_on(hunk.depth) or all(shape.closes(line.key) for line in hunk.lines)
        are_slips = (meant or is_pointer) and len(slips) <= MOST_SLIPS and not placement.is_verbatim
        return meant if are_slips else meant + slips

    def _text(self, line: HunkLine) -> str:
        shift = self._placement.shift
        return (
            indented(line.text, width_of(line.text) + shift, self._layout.source.style)
            if shift
            else line.text
        )

    def _is_level(self, line: HunkLine, place: int) -> bool:
        return abs(line.depth + self._placement.shift - self._layout.depths[place]) < 2

    def _pair(self, index: int, place: int) -> Splice | None:
        layout, line, row = self._layout, self._hunk.lines[index], self._rows[place]
        if line.sign == "-":
            follows_pair = (index - 1, place - 1) in self._placement.pairs
            struck_blanks = max(layout.blanks_before(place) - line.blanks, 0) if follows_pair else 0
            return Splice(row - struck_blanks, row + 1, [])
        old = layout.source.lines[row]
        text = self._text(line)
        if text == old:
            return None
        if line.key != layout.keys[place] or is_realigned(layout, text, old):
            return Splice(row, row + 1, [text])
        return (
            None
            if self._is_level(line, place)
            else Splice(row, row + 1, [indent_of(text) + old.lstrip(" \t")])
        )

    def _gap(self, gap: Gap) -> Splice:
        lines = self._hunk.lines
        new = [line for line in self._hunk.lines_at(gap.new) if line.sign != "-"]
        if gap.gone and all(line.is_note for line in new):
            new = []
        texts = [text for line in new for text in [*[""] * line.blanks, self._text(line)]]
        paired = bool(self._placement.pairs)
        if not paired or gap.new.stop == len(lines):
            return self._below_the_last_pair(gap, new, texts)
        if gap.new.start == 0:
            return self._above_the_first_pair(gap, new, texts)
        texts += [""] * lines[gap.new.stop].blanks
        return _keeping_blanks(
            self._layout, self._row_after(gap.gone.start), self._rows[gap.gone.stop], texts
        )

    def _row_after(self, place: int) -> int:
        """The row that follows the line before `place`."""
        return self._rows[place - 1] + 1 if place else 0

    def _above_the_first_pair(self, gap: Gap, new: Sequence[HunkLine], texts: list[str]) -> Splice:
        layout, start = self._layout, gap.gone.start
        if not new:
            return Splice(self._rows[start], self._rows[gap.gone.stop], [])
        above, below, present = (
            new[0].blanks,
            self._hunk.lines[gap.new.stop].blanks,
            layout.blanks_before(start),
        )
        if start and self._hunk.before and not above and below and present and not gap.gone:
            is_sibling = self._is_level(new[0], start - 1) and not shape.closes(layout.keys[start - 1])
            is_block = shape.defined_name(self._hunk.subject()) or shape.opens(self._hunk.subject())
            if is_sibling and not is_block:  # it carries on the run of lines that the marker stands for
                return Splice(self._row_after(start), self._row_after(start), texts)
        spacing = [""] if above and start and not present else []
        return Splice(self._rows[start], self._rows[gap.gone.stop], spacing + texts[above:] + [""] * below)

    def _below_the_last_pair(self, gap: Gap, new: Sequence[HunkLine], texts: list[str]) -> Splice:
        layout, after, stop = self._layout, self._hunk.after, gap.gone.stop
        if new and not self._placement.pairs:
            texts = [""] * self._separation(gap.gone.start) + texts[new[0].blanks :]
        runs_on = (
            stop < layout.size and not layout.blanks_before(stop) and not shape.closes(layout.keys[stop])
        )
        if (
            new
            and runs_on
            and after
            and after.blanks
            and (new[0].blanks or stop == 0)
            and not shape.is_import(new[-1].key)
        ):
            texts.append("")
        return Splice(self._row_after(gap.gone.start), self._row_after(stop), texts)

    def _separation(self, place: int) -> int:
        """The blank lines above a hunk that was put in its home."""
        subject = self._hunk.subject()
        if not place or (shape.is_import(subject) and shape.is_import(self._layout.keys[place - 1])):
            return 0
        if shape.defined_name(subject):
            at_top_level = self._hunk.depth + self._placement.shift == 0
            return 2 if self._layout.language == "python" and at_top_level else 1
        return self._hunk.lines[0].blanks


def _joined(splices: list[Splice]) -> list[Splice]:
    joined: list[Splice] = []
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.stop)):
        if joined and joined[-1].stop == splice.start:
            joined[-1] = Splice(joined[-1].start, splice.stop, [*joined[-1].lines, *splice.lines])
        else:
            joined.append(splice)
    return joined


def _keeping_blanks(layout: Layout, start: int, stop: int, texts: list[str]) -> Splice:
    """Leave alone the blank lines at either end that would only be written again."""
    lines = layout.source.lines
    while texts and start < stop and not texts[0] and not lines[start].strip():
        start, texts = start + 1, texts[1:]
    while texts and start < stop and not texts[-1] and not lines[stop - 1].strip():
        stop, texts = stop - 1, texts[:-1]
    return Splice(start, stop, texts)
