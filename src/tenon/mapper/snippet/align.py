"""Turns a hunk's best chains into placements, by settling their indentation and their two ends."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from msgspec.structs import replace

from tenon.mapper import shape
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.candidates import Hints, candidates
from tenon.mapper.snippet.chains import Chainer, Link
from tenon.mapper.snippet.edges import (
    covers_the_file,
    head_options,
    open_block_end,
    tail_options,
    wraps_elided,
)
from tenon.mapper.snippet.hunk import Hunk, Pair, Placement
from tenon.mapper.snippet.layout import Layout


def placements(layout: Layout, hunk: Hunk, hints: Hints) -> list[Placement]:
    """The plausible placements that match at least one line."""
    aligner = _Aligner(layout, hunk)
    best: dict[tuple[int, int, int], Placement] = {}
    for link in Chainer(layout, hunk).chains(candidates(layout, hunk, hints)):
        for placement in aligner.complete(link):
            span = placement.start, placement.stop, placement.shift
            if span not in best or placement.score > best[span].score:
                best[span] = placement
    found = list(best.values()) if hunk.is_signpost else _disfavouring_idleness(list(best.values()))
    top = max((placement.score for placement in found), default=0)
    return [placement for placement in found if placement.score > top - weights.SPREAD]


def _disfavouring_idleness(found: list[Placement]) -> list[Placement]:
    """A hunk more likely belongs where it changes something. That is no reason to invent a change there."""
    idle = {place for placement in found if placement.idle for _, place in placement.pairs}
    return [
        replace(placement, score=placement.score - weights.IDLE)
        if idle and 2 * sum(place in idle for _, place in placement.pairs) > len(placement.pairs)
        else placement
        for placement in found
    ]


class _Aligner:
    def __init__(self, layout: Layout, hunk: Hunk) -> None:
        self._layout = layout
        self._hunk = hunk
        self._heads = cache(partial(head_options, layout, hunk))
        self._tails = cache(partial(tail_options, layout, hunk))
        self._opened = layout.balance(line.key for line in hunk.lines if line.sign != "-")
        self._minuses = sum(line.sign == "-" for line in hunk.lines)
        self._appending = weights.APPENDING * _appends(hunk)

    def complete(self, link: Link) -> Iterator[Placement]:
        layout, hunk, pairs = self._layout, self._hunk, link.pairs()
        first, last = pairs[0], pairs[-1]
        score = link.score - weights.UNMATCHED_MINUS * self._minuses
        score -= weights.CHANGE * (link.run > 0 and link.index + 1 < len(hunk.lines))
        shifts = [layout.depths[place] - hunk.lines[index].depth for index, place in pairs]
        differing = [
            (hunk.lines[index].key, layout.keys[at])
            for index, at in pairs
            if hunk.lines[index].key != layout.keys[at]
        ]
        is_context = len(pairs) == len(hunk.lines) == last[1] + 1 - first[1] and len(set(shifts)) == 1
        is_context = (
            is_context
            and not hunk.is_diff
            and all(shape.gist(new) == shape.gist(old) for new, old in differing)
        )
        starts_changed = hunk.lines[first[0]].key != layout.keys[first[1]]
        inner = self._opened - layout.balance(layout.keys[first[1] : last[1] + 1])
        whole = open_block_end(layout, hunk, pairs)
        is_file = whole == layout.size and covers_the_file(layout, hunk, pairs)
        for shift, cost in self._shifts(pairs, shifts, is_context):
            ends = product(self._heads(first, shift, is_file), self._tails(last, shift, whole))
            for (head, above), (tail, below) in ends:
                total = score + head + tail - cost - self._appending * (above > 0 or starts_changed)
                if head + tail < -weights.SPREAD:
                    continue
                start, stop = first[1] - above, last[1] + 1 + below
                imbalance = inner - layout.balance(
                    layout.keys[start : first[1]] + layout.keys[last[1] + 1 : stop]
                )
                idle = is_context and not above and not below and shift == shifts[0]
                wraps = not below and wraps_elided(layout, hunk, last, shift)
                total -= weights.UNBALANCED * bool(imbalance and not wraps)
                if not above and not below and (len(hunk.lines) > 1 or hunk.before or hunk.after):
                    at_ends = (not hunk.before and start == 0) + (not hunk.after and stop == layout.size)
                    total += weights.AT_FILE_END * at_ends
                yield Placement(
                    total, start, stop, pairs, shift, imbalance, not idle or bool(differing), wraps, idle
                )

    def _shifts(
        self, pairs: Sequence[Pair], shifts: list[int], is_context: bool
    ) -> Iterator[tuple[int, float]]:
        """The columns by which the hunk may have to move, each with its cost."""
        if shifts[0] == 0 or self._layout.prose:
            yield 0, 0
            return
        has_new_header = any(shape.opens(line.key) for line in self._hunk.lines[: pairs[0][0]])
        for shift in sorted({0, shifts[0], shifts[-1]}):
            if shift == shifts[0] or (has_new_header and shift > shifts[0]):
                yield shift, weights.SHIFTED_PAST_CONTEXT * (shift != 0 == shifts[-1])
            elif shift in shifts or (shifts[0] > 0 and not is_context):
                yield shift, 2 * weights.REINDENTED if shift in shifts else weights.UNSHIFTED


def _appends(hunk: Hunk) -> bool:
    """Whether the hunk has the usual form of an addition: a marker, new members, the block's end."""
    first = hunk.lines[0]
    end = next((line for line in hunk.lines if line.depth < first.depth), None)
    follows_members = hunk.before is not None and hunk.before.depth == first.depth
    return follows_members and end is not None and shape.closes(end.key) and not shape.exits(first.key)
