"""What a snippet shows of the lines that one of its hunks replaces."""

import re
from functools import cached_property, lru_cache

from tenon.mapper import shape
from tenon.mapper.snippet.anchors import Pair
from tenon.mapper.snippet.ends import DOWN, UP, is_stub
from tenon.mapper.snippet.homes import names_removal
from tenon.mapper.snippet.likeness import SAMPLE, is_rewrite, is_telling, redone_share, similarity
from tenon.mapper.snippet.placement import Gap, Placement
from tenon.mapper.snippet.seams import Row, crosses, ends_in_exit, rows_at, rows_of

_BRANCH = re.compile(r"\}? ?(?:else|elif|catch|except|finally)\b")


class Evidence:
    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self.layout = placement.layout
        self.hunk = placement.hunk
        self.loose = {index for block in placement.loose for index in block}

    @classmethod
    @lru_cache(maxsize=64)  # the readings of a snippet share most placements
    def of(cls, placement: Placement) -> "Evidence":
        return cls(placement)

    @cached_property
    def witnesses(self) -> list[Pair]:
        """The pairs in which the old line is quoted, or plainly rewritten."""
        lines = self.hunk.lines
        return [
            pair
            for pair in self.placement.pairs
            if self.placement.is_quoted(pair) or is_rewrite(self.layout, lines[pair[0]].key, pair[1])
        ]

    @cached_property
    def gaps(self) -> list[Gap]:
        """What changes between the witnesses."""
        return self.placement.gaps_between(self.witnesses)

    @cached_property
    def losses(self) -> list[Gap]:
        """Where old lines go or are rewritten."""
        quoted = list(filter(self.placement.is_quoted, self.witnesses))
        return [gap for gap in self.placement.gaps_between(quoted) if gap.gone]

    @cached_property
    def telling(self) -> dict[int, int]:
        """By index, the place of each witness that says something, outside the blocks that may be new."""
        keys = self.layout.keys
        return {
            index: place
            for index, place in self.witnesses
            if index not in self.loose and (is_telling(keys[place]) or self.layout.is_unique(keys[place]))
        }

    @cached_property
    def firm(self) -> dict[int, int]:
        """Those of them that new code would not have by chance: rare lines, definitions, and runs."""
        return {index: place for index, place in self.telling.items() if self._is_firm(index, place)}

    def _is_firm(self, index: int, place: int) -> bool:
        key = self.layout.keys[place]
        if not self.placement.is_quoted((index, place)) and not shape.name(key):
            return False
        if self.layout.is_unique(key) or self.hunk.lines[index].sign or shape.defined_name(key):
            return True
        return any(self.telling.get(index + step) == place + step for step in (UP, DOWN))

    @cached_property
    def _quoted(self) -> set[int]:
        return {
            pair[0]
            for pair in self.witnesses
            if self.placement.is_quoted(pair) or shape.closes(self.layout.keys[pair[1]])
        }

    def support(self) -> float:
        """How many telling lines it quotes. A rewritten one counts for less, the more it is changed."""
        lines = self.hunk.lines
        return sum(
            1
            if self.placement.is_quoted(pair)
            else 0.7 * similarity(lines[pair[0]].key, self.layout.keys[pair[1]])
            for pair in self.telling.items()
        )

    @cached_property
    def lost(self) -> int:
        """How many lines go for which only context vouches, or nothing."""
        return sum(len(gap.gone) for gap in self.gaps if gap.gone and not self.is_stated(gap))

    def new_keys(self, gap: Gap) -> list[str]:
        return [line.key for line in self.hunk.lines_at(gap.new)]

    def is_witnessed(self, gap: Gap) -> bool:
        """Whether the snippet shows that the lines of this gap go."""
        frames = self._is_framed(gap, UP) + self._is_framed(gap, DOWN) + self.swaps_a_header(gap)
        if frames > 1 and not crosses(self.layout, self.hunk, gap.new, gap.gone, self.placement.shift):
            return True
        return self.is_stated(gap)

    def is_stated(self, gap: Gap) -> bool:
        """Whether it shows that by what it writes in their place, and not only by context."""
        tests = (self._is_noted, self._is_retyped, self._is_cut_off, self._is_reflowed, self._is_moved)
        return is_stub(self.layout.keys_at(gap.gone)) or any(test(gap) for test in tests)

    def _is_noted(self, gap: Gap) -> bool:
        """Whether a comment in their place names what is removed."""
        notes = [line.key for line in self.hunk.lines_at(gap.new) if line.is_note]
        return any(names_removal(self.layout, note, gap.gone) for note in notes)

    def _is_moved(self, gap: Gap) -> bool:
        """Whether the hunk has each of these lines in another order."""
        lost = rows_at(self.layout, gap.gone.start, gap.gone.stop)
        return all(self.layout.is_unique(row[0]) and row in self._written for row in lost)

    @cached_property
    def _written(self) -> set[Row]:
        lines = [line for index, line in enumerate(self.hunk.lines) if index not in self.loose]
        return set(rows_of(lines, self.placement.shift))

    def _is_framed(self, gap: Gap, step: int) -> bool:
        """Whether a firm line stands on this side of the gap, or else context up to the hunk's end."""
        layout = self.layout
        beyond = range(gap.new.stop, len(self.hunk.lines)) if step == DOWN else range(gap.new.start)[::-1]
        if not beyond or self._may_be_new_code(gap, beyond):
            return False
        if not self.firm.keys().isdisjoint(beyond):
            return True
        if beyond[0] in self.telling and len(gap.gone) <= len(gap.new) + 1:
            return True
        if not self._quoted.issuperset(beyond) or beyond[-1] in self.loose:
            return False
        if not self.telling.keys().isdisjoint(beyond) or all(map(shape.is_comment, layout.keys_at(gap.gone))):
            return True
        return len(gap.gone) <= 2 or redone_share(layout, self.new_keys(gap), gap.gone) > 0.5

    def _may_be_new_code(self, gap: Gap, beyond: range) -> bool:
        """Whether the lines beyond the gap are common ones, and make whole statements with its new lines."""
        layout = self.layout
        if not gap.new or any(
            layout.is_unique(layout.keys[place]) for index, place in self.telling.items() if index in beyond
        ):
            return False
        lines = self.hunk.lines[min(gap.new.start, beyond[-1]) : max(gap.new.stop, beyond[-1] + 1)]
        if lines[0].depth > lines[-1].depth or layout.is_fragment([line.key for line in lines]):
            return False
        return redone_share(layout, self.new_keys(gap), gap.gone) < 0.5

    def swaps_a_header(self, gap: Gap) -> bool:
        """Whether all that goes is the header of a block which carries on under a new one."""
        layout = self.layout
        lost = layout.keys_at(gap.gone)
        new = self.new_keys(gap)
        if not new or gap.new[-1] in self.loose or not shape.opens(new[-1]) or not shape.opens(lost[-1]):
            return False
        header = layout.header_of(gap.gone[-1], self.hunk.lines[gap.new[-1]].depth + self.placement.shift)
        return header <= layout.subject(gap.gone.start) and layout.balance(lost) == layout.balance(new)

    def _is_retyped(self, gap: Gap) -> bool:
        """Whether the gap is inside a statement whose first line is firm, and whose end the hunk writes."""
        layout = self.layout
        floor = min(layout.depths[gap.gone.start : gap.gone.stop])
        for index in reversed(range(gap.new.start)):
            place = self.firm.get(index)
            if place is not None and layout.depths[place] <= floor:
                if layout.block_stop(place) >= gap.gone.stop and self._ends_statement(index, gap):
                    return True
                floor = layout.depths[place] - 1
        return False

    def _ends_statement(self, header: int, gap: Gap) -> bool:
        hunk = self.hunk
        if hunk.block_end(header) < len(hunk.lines):
            # A lone `}` does not show that a branch, such as `finally`, goes too.
            branches = filter(_BRANCH.match, self.layout.outermost(gap.gone))
            return bool(shape.defined_name(hunk.lines[header].key)) or not any(branches)
        if not hunk.whole_block(header):  # it is one line now, or only a header that had more lines
            is_header = shape.continues(self.layout.keys[gap.gone[-1]])
            return is_header if shape.opens(hunk.lines[-1].key) else header == len(hunk.lines) - 1
        rows = rows_of(hunk.lines, 0)
        returns = ends_in_exit(rows) and rows[-1][1] == hunk.lines[header].depth + self.layout.step
        return returns or (hunk.after is None and bool(gap.new))

    def _is_cut_off(self, gap: Gap) -> bool:
        """Whether both the old and the new lines leave their block, so the old could not be reached."""
        new = rows_of(self.hunk.lines_at(gap.new), self.placement.shift)
        old = rows_at(self.layout, gap.gone.start, gap.gone.stop)
        if not new or not ends_in_exit(new) or not ends_in_exit(old) or not self._is_framed(gap, UP):
            return False
        return {new[-1][1], old[-1][1]} == {min(depth for _, depth in new + old)}

    def _is_reflowed(self, gap: Gap) -> bool:
        """Whether one line became much the same statement on several lines, or the reverse."""
        if (len(gap.new) == 1) == (len(gap.gone) == 1) or len(gap.gone) > SAMPLE:
            return False
        return similarity(" ".join(self.new_keys(gap)), " ".join(self.layout.keys_at(gap.gone))) > 0.8
