"""Finds a hunk's lines in the file: the runs that it quotes, and the lines that it may have changed."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

import msgspec
from msgspec.structs import replace
from rapidfuzz import fuzz, process

from tenon.mapper import shape
from tenon.mapper.languages import OVERLOADING
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import SAMPLE, changed_gain, exact_gain, is_rewrite, is_telling

Pair = tuple[int, int]  # the index of a hunk's line, and the place of the file's line that it stands for

RARE = 6  # a line with more twins than this is found only next to a rarer one
MOST_TWINS = 24
REACH = 150  # how far beyond its hunk's unique lines a changed line is sought
OUTER_LINES = 8  # at each end of a hunk, the lines sought as changed copies; further in, it decides nothing

_NO_SIBLING = re.compile(r"\W*(?:else\W*$|finally\b)|[})\]](?! ?(?:else|catch))")


class Anchor(msgspec.Struct, frozen=True, order=True):
    """So many lines of the hunk, from `index`, stand for those of the file from `place`."""

    index: int
    place: int
    length: int
    gain: float


class Hints(msgspec.Struct, frozen=True):
    """What the rest of the snippet says about where a hunk can be."""

    after: int = 0  # where the previous hunk most likely stops
    closers: frozenset[Pair] = frozenset()  # the lines that end the blocks which that hunk is in
    taken: frozenset[int] = frozenset()  # places that other hunks cover


def loose_blocks(layout: Layout, hunk: Hunk) -> list[range]:
    """The hunk's whole blocks that may be new, however many of their lines an old sibling has too."""
    blocks: list[range] = []
    new_names: set[str] = set()
    for index, line in enumerate(hunk.lines):
        done = blocks[-1].stop if blocks else 0
        is_known = layout.is_unique(line.key) and line.key != shape.name(line.key)  # a bare tag says little
        if index < done or is_known or line.sign or shape.is_comment(line.key) or _NO_SIBLING.match(line.key):
            continue
        if block := None if layout.prose else hunk.whole_block(index):
            start = max(hunk.block_start(index), done)
            # An old comment above it may be context; but the lines of a `/** */` comment are often copied.
            quoted = [at for at in range(start, index) if _is_rare(layout, hunk.lines[at].key)]
            if _may_be_new(layout, hunk, block, bool(quoted), new_names):
                is_context = quoted and not hunk.lines[quoted[-1]].key.startswith("*")
                blocks.append(range(quoted[-1] + 1 if is_context else start, block.stop))
        if layout.language in OVERLOADING and not layout.named(name := shape.defined_name(line.key)):
            new_names.add(name)
    return blocks


def _is_rare(layout: Layout, key: str) -> bool:
    return layout.is_unique(key) and is_telling(key)


def _may_be_new(layout: Layout, hunk: Hunk, block: range, has_old_comment: bool, new_names: set[str]) -> bool:
    """Whether it has a name that the file lacks, overloads a function for a new type, or has nothing rare."""
    keys = [line.key for line in hunk.lines_at(block)]
    name = shape.name(keys[0])
    if name and name[0] != "<":
        return not layout.namesakes(keys[0]) or not new_names.isdisjoint(shape.names(keys[0]))
    if _swaps_a_word(layout, keys):
        return True
    telling = [key for key in keys if is_telling(key)]
    rare = sum(map(layout.is_unique, telling))
    is_quoted = all(key in layout.places for key in keys)
    is_mostly_old = 3 * sum(key in layout.places for key in telling) >= 2 * len(telling)
    if (rare or is_mostly_old) and keys[0] in layout.places and len(block) == len(hunk.lines):
        return False  # nothing else would say where it goes
    return not is_quoted and not has_old_comment and rare < min(3, len(telling) / 3)


def _swaps_a_word(layout: Layout, keys: Sequence[str]) -> bool:
    """Whether one word runs through these lines where another runs through the block that they resemble."""
    place = next((layout.places[key][0] for key in keys if layout.is_unique(key)), None)
    if place is None or len(keys) > SAMPLE:
        return False
    header = place if layout.keys[place] == keys[0] else layout.header_of(place, layout.depths[place] - 1)
    old_keys = layout.keys[header : min(layout.block_stop(header), header + SAMPLE)]
    new, old = (Counter(word for key in side for word in shape.words(key)) for side in (keys, old_keys))
    return all(
        any(count > 1 and word not in other for word, count in one.items())
        for one, other in ((new, old), (old, new))
    )


class Finder:
    def __init__(self, layout: Layout, hunk: Hunk, hints: Hints) -> None:
        self._layout = layout
        self._hunk = hunk
        self._hints = hints
        self._keys = ["" if line.sign == "+" else line.key for line in hunk.lines]
        self.loose = loose_blocks(layout, hunk)
        self._borders = {edge for block in self.loose for edge in (block.start, block.stop)}
        self._shares = self._discounts()
        firm = (key for key, share in zip(self._keys, self._shares, strict=True) if share == 1)
        self.rare = {key for key in firm if _is_rare(layout, key)}
        self.gains = [self._gain(index) for index in range(len(self._keys))]
        self._sums = [0, *accumulate(self.gains)]

    def _discounts(self) -> list[float]:
        """The share of its gain that each line keeps. Finding the lines of a loose block proves little."""
        layout = self._layout
        shares = [1.0] * len(self._keys)
        for block in self.loose:
            keys = self._keys[block.start : block.stop]
            total = sum(exact_gain(layout, key) for key in keys if key in layout.places)
            rare = sum(map(layout.is_unique, keys)) / max(sum(map(is_telling, filter(None, keys))) - 1, 1)
            share = min(0.5, (1 + weights.RENAMED_BLOCK * min(rare, 1)) / (total or 1))
            shares[block.start : block.stop] = [share] * len(block)
        return shares

    def _gain(self, index: int) -> float:
        key = self._keys[index]
        if key not in self._layout.places:
            return 0
        gain = exact_gain(self._layout, key)
        markers = {0: self._hunk.before, len(self._keys) - 1: self._hunk.after}
        if index in markers and is_telling(key) and getattr(markers[index], "text", True):
            gain += weights.OUTER_CONTEXT
        return gain * self._shares[index] + weights.UNMATCHED_MINUS * (self._hunk.lines[index].sign == "-")

    def anchors(self) -> list[Anchor]:
        """In the order of the hunk's lines."""
        runs = self._runs(list(self._seeds()))
        changed = self._changed_copies(runs)
        beside = [(each.index + step, each.place + step) for each in changed for step in (-1, 1)]
        closers = [
            Anchor(index, place, 1, self.gains[index] * self._matches(index, place) + weights.EXPECTED_CLOSER)
            for index, place in self._hints.closers
        ]
        return sorted(map(self._wary, {*runs, *changed, *self._runs(beside), *closers}))

    def may_be_sibling(self, index: int) -> bool:
        """Whether the line is in a loose block that has context beside it."""
        return any(index in block and len(block) < len(self._keys) for block in self.loose)

    def _wary(self, anchor: Anchor) -> Anchor:
        begins = anchor.index in self._borders and self.may_be_sibling(anchor.index)
        return replace(anchor, gain=anchor.gain - weights.LIKELY_SIBLING) if begins else anchor

    def _seeds(self) -> Iterator[Pair]:
        twins = [self._layout.places.get(key, ()) for key in self._keys]
        found = [index for index, places in enumerate(twins) if places]
        for index in found:
            if len(twins[index]) <= RARE:
                yield from ((index, place) for place in twins[index])
        firm = [index for index in found if self._shares[index] == 1] or found
        if firm and all(len(twins[index]) > 1 for index in firm):
            rarest = min(firm, key=lambda index: len(twins[index]))
            yield from ((rarest, place) for place in self._some(rarest, twins[rarest]))

    def _some(self, index: int, places: Sequence[int]) -> Sequence[int]:
        """Of too many places for a line: those where it has the same neighbours and depth, and soonest."""
        if len(places) <= MOST_TWINS:
            return places
        after = bisect_left(places, self._hints.after)
        nearest = [*places[after : after + 20 * MOST_TWINS], *places[:after][-20 * MOST_TWINS :]]

        def misfit(place: int) -> tuple[int, bool]:
            shared = sum(self._matches(index + step, place + step) for step in (-2, -1, 1, 2))
            return -shared, self._layout.depths[place] != self._hunk.lines[index].depth

        return [*sorted(nearest, key=misfit)[:MOST_TWINS], places[-1]]

    def _is_free(self, index: int, place: int) -> bool:
        in_range = 0 <= index < len(self._keys) and 0 <= place < self._layout.size
        return in_range and place not in self._hints.taken

    def _matches(self, index: int, place: int) -> bool:
        return self._is_free(index, place) and self._keys[index] == self._layout.keys[place]

    def _runs(self, seeds: Sequence[Pair]) -> list[Anchor]:
        """The longest runs of equal lines through the seeds, cut where a loose block begins or ends."""
        runs = []
        seen: set[Pair] = set()
        for index, place in seeds:
            if (index, place) in seen or not self._matches(index, place):
                continue
            offset = place - index
            start = stop = index
            while self._matches(start - 1, start - 1 + offset):
                start -= 1
            while self._matches(stop, stop + offset):
                stop += 1
            seen.update((at, at + offset) for at in range(start, stop))
            for cut in [*sorted(edge for edge in self._borders if start < edge < stop), stop]:
                runs.append(Anchor(start, start + offset, cut - start, self._sums[cut] - self._sums[start]))
                start = cut
        return runs

    def _changed_copies(self, runs: Sequence[Anchor]) -> list[Anchor]:
        layout = self._layout
        lines = self._hunk.lines
        unique = {layout.places[key][0] for key in self.rare}
        window = range(layout.size)
        if len(unique) > 1:
            window = range(max(min(unique) - REACH, 0), min(max(unique) + REACH, layout.size))
        pairs = {(run.index + step, run.place + step) for run in runs for step in (-1, run.length)}
        quoted = [run for run in runs if not unique.isdisjoint(range(run.place, run.place + run.length))]
        pinned = {index for run in quoted for index in range(run.index, run.index + run.length)}
        choices = list(dict.fromkeys(layout.keys_at(window)))
        for index, key in enumerate(self._keys):
            is_outer = min(index, len(lines) - 1 - index) < OUTER_LINES and index not in pinned
            if len(namesakes := layout.named(shape.defined_name(key))) == 1:
                pairs.add((index + 1, namesakes[0] + 1))
            if key and not layout.is_unique(key) and (is_outer or shape.defined_name(key)):
                pairs.update((index, place) for place in self._look_alikes(index, choices) if place in window)
        anchors = []
        for index, place in pairs:
            if self._is_free(index, place) and place not in unique and not self._matches(index, place):
                key = self._keys[index]
                if not key or (layout.is_unique(key) and not is_rewrite(layout, key, place)):
                    continue
                gain = changed_gain(layout, key, place) - 2 * (key in layout.places)
                if gain > (-1 if runs else -4):
                    anchors.append(Anchor(index, place, 1, min(gain, gain * self._shares[index])))
        return anchors

    def _look_alikes(self, index: int, choices: Sequence[str]) -> Sequence[int]:
        layout = self._layout
        key = self._keys[index]
        if not is_telling(key):
            return ()
        places = set(layout.named(shape.name(key)))
        if not (places and shape.defined_name(key)):
            probe = shape.uncommented(key)[: shape.WIDEST]
            for alike, _, _ in process.extract(probe, choices, scorer=fuzz.ratio, score_cutoff=45, limit=4):
                places.update(layout.places[alike])
        return self._some(index, sorted(places))
