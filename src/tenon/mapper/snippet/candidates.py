"""Finds the places that each line of a hunk may take. Rare lines are sought first, and the rest near them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import msgspec
from rapidfuzz import fuzz, process

from tenon.mapper import shape
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.clones import discount_clones
from tenon.mapper.snippet.hunk import Hunk, Line, Pair
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import changed_gain, exact_gain, letters
from tenon.mapper.snippet.reflow import unwrapped

Gains = dict[int, float]  # by place

RARE = 6  # a line with more twins than this is sought only near rarer ones
MOST_SEEDS = 120
REACH = 150  # how far beyond its hunk's unique lines a changed line is sought
LOOSE_LINES = 25  # at each end of a hunk, the lines sought as changed copies; further in, it decides nothing
MOST_PAIRS = 4_000
NEARLY_THE_SAME = 0.8
LOOSE_COMPARISONS = 600_000


class Hints(msgspec.Struct, frozen=True):
    """What the rest of the snippet says about where a hunk's lines can be."""

    near: tuple[int, ...]  # the places of the snippet's unique lines
    closers: frozenset[Pair] = frozenset()  # the lines that end blocks which earlier hunks began
    follows: frozenset[int] = frozenset()  # the end of a sibling that the snippet shows just above
    taken: frozenset[int] = frozenset()  # places that other hunks cover


def candidates(layout: Layout, hunk: Hunk, hints: Hints) -> list[Gains]:
    """For each line of the hunk, the gain at each place that it may take."""
    lines = hunk.lines
    ends = {place for _, place in hints.closers if layout.keys[place : place + 1] == [lines[0].key]}
    if len(lines) == 1 and ends:  # it only closes a block, so no other place could mean anything
        return [dict.fromkeys(sorted(ends), weights.CLOSES_SIGNPOST)]
    twins = [() if line.sign == "+" else layout.places.get(line.former, ()) for line in lines]
    unique = [(index, places[0]) for index, places in enumerate(twins) if len(places) == 1]
    is_alone = bool(len(lines) <= 2 and not any(twins))
    found: list[Gains] = []
    for index, (line, places) in enumerate(zip(lines, twins, strict=True)):
        if places:
            found.append(
                dict.fromkeys(places if len(places) <= RARE else (), exact_gain(layout, line.former))
            )
        else:
            window = _window(layout, hunk, index, unique)
            found.append(_changed_copies(layout, line, window, hints.near, is_alone))
    _add_common_lines(layout, lines, twins, found, hints.near)
    _add_neighbours(layout, lines, found)
    for index in set(_outer_context(layout, hunk)):
        for place in found[index]:
            if shape.gist(layout.keys[place]) == shape.gist(lines[index].former):
                found[index][place] += weights.OUTER_CONTEXT
    discount_clones(layout, hunk, found, hints.taken)
    _add_one_line_forms(layout, hunk, found, unique, hints.near)
    for index, place in hints.closers:
        if place < layout.size and layout.keys[place][0] == lines[index].key[0]:
            found[index][place] = exact_gain(layout, layout.keys[place]) + weights.CLOSES_SIGNPOST
    # A line that the hunk quotes as it stands has not also been changed.
    barred = hints.taken.union(place for _, place in unique)
    return [
        {
            place: gain
            for place, gain in sorted(gains.items())
            if place not in barred or (place not in hints.taken and layout.keys[place] == line.former)
        }
        for line, gains in zip(lines, found, strict=True)
    ]


def _window(layout: Layout, hunk: Hunk, index: int, unique: Sequence[Pair]) -> range:
    """Where the old version of a changed line can be, given the hunk's unique lines."""
    split = bisect_left(unique, (index, 0))
    around = [place for _, place in unique[max(split - 2, 0) : split + 2]]
    window = range(layout.size)
    if 0 < split < len(unique) and around == sorted(around):
        window = range(around[0], around[-1])
    elif len(around) > 1 or (around and layout.size > 10 * REACH):
        window = range(max(min(around) - REACH, 0), min(max(around) + REACH, layout.size))
    inwards = min(index, len(hunk.lines) - 1 - index)
    if inwards * len(window) * 2 >= LOOSE_COMPARISONS:
        return range(0)
    return window if inwards < LOOSE_LINES or shape.defined_name(hunk.lines[index].key) else range(0)


def _add_one_line_forms(
    layout: Layout, hunk: Hunk, found: list[Gains], unique: Sequence[Pair], near: Sequence[int]
) -> None:
    """The first line of a wrapped statement may stand for a line that is like the whole of it."""
    for index, line in enumerate(hunk.lines):
        if not layout.is_unique(line.key) and not layout.prose and (whole := unwrapped(hunk, index)):
            for place, gain in _changed_copies(
                layout, whole, _window(layout, hunk, index, unique), near
            ).items():
                old = layout.keys[place]
                is_alike = old[:3] == line.key[:3] and old != line.key
                if gain > 0 and is_alike and shape.opens(old) == shape.opens(whole.key):
                    found[index][place] = max(gain + weights.WRAPPED, found[index].get(place, gain))


def _changed_copies(
    layout: Layout, line: Line, window: range, near: Sequence[int], is_alone: bool = False
) -> Gains:
    if not window or (line.sign == "+" and not shape.words(line.key)):
        return {}
    keys = list(
        layout.places
        if len(window) == layout.size
        else dict.fromkeys(layout.keys[window.start : window.stop])
    )
    probe = shape.uncommented(line.key)[: 4 * shape.WIDEST]
    alike = [key for key, _, _ in process.extract(probe, keys, scorer=fuzz.ratio, score_cutoff=45, limit=5)]
    alike += layout.beginning_with(probe) + layout.beginning_alike(probe)
    places = {place for key in alike for place in layout.places[key]}.union(
        layout.named(shape.name(line.key))
    )
    gains = {
        place: changed_gain(layout, line.key, place, is_alone)
        for place in _some(sorted(filter(window.__contains__, places)), near)
    }
    if is_alone and gains:  # with no context, a line is most likely a change to the one that it is most like
        likeness = {place: letters(probe, shape.uncommented(layout.keys[place])) for place in gains}
        if (best := max(likeness.values())) > NEARLY_THE_SAME:
            gains = {at: gain - weights.LESS_ALIKE * (best - likeness[at]) for at, gain in gains.items()}
    if line.sign == "+":  # new by its own account, unless it plainly restates a line
        return {
            place: gain - 4 for place, gain in gains.items() if gain > 4 and layout.keys[place] != line.key
        }
    return {place: gain for place, gain in gains.items() if gain > -1.5}


def _add_common_lines(
    layout: Layout,
    lines: Sequence[Line],
    twins: Sequence[Sequence[int]],
    found: list[Gains],
    near: Sequence[int],
) -> None:
    """Seek lines such as `}` only next to where the rarer lines around them could be."""
    common = [index for index, places in enumerate(twins) if len(places) > RARE]
    seeds = [index for index, gains in enumerate(found) if gains and max(gains.values()) > 1]
    if common and not any(twins[index] for index in seeds):
        rarest = min(common, key=lambda index: len(twins[index]))
        found[rarest] = dict.fromkeys(_some(twins[rarest], near), exact_gain(layout, lines[rarest].former))
        common.remove(rarest)
        seeds = sorted([*seeds, rarest])
    if (
        sum(len(places) > RARE for places in twins) * min((len(found[seed]) for seed in seeds), default=0)
        > MOST_PAIRS
    ):
        reason = (
            "This hunk is too like many other parts of the file. Quote fewer lines, and ones that occur once."
        )
        raise MergeRefused(reason, "\n".join(line.text for line in lines))
    for index in common:
        gain, places = exact_gain(layout, lines[index].former), twins[index]
        if index == 0:  # as in a last `}`, with new code after it
            found[index][places[-1]] = gain
        split = bisect_left(seeds, index)
        for seed in seeds[max(split - 2, 0) : split + 2]:
            for seed_place in found[seed]:
                depth = lines[index].depth + layout.depths[seed_place] - lines[seed].depth
                at = bisect_left(places, seed_place)
                side = places[at : at + 40] if seed < index else places[max(at - 40, 0) : at][::-1]
                level = [place for place in side if layout.depths[place] == depth]
                found[index].update(dict.fromkeys([*side[:1], *level[:3]], gain))


def _some(places: Sequence[int], near: Sequence[int]) -> Sequence[int]:
    """All the places, or if they are too many, those at either end and around the snippet's unique lines."""
    if len(places) <= MOST_SEEDS:
        return places
    centres = {0, len(places), *(bisect_left(places, place) for place in near)}
    radius = max(MOST_SEEDS // len(centres) // 2, 3)
    return sorted(
        {place for centre in centres for place in places[max(centre - radius, 0) : centre + radius]}
    )


def _add_neighbours(layout: Layout, lines: Sequence[Line], found: list[Gains]) -> None:
    """Try each line right next to where the line above or below it could be, whatever else it matches."""
    for step, indices in ((1, range(1, len(lines))), (-1, range(len(lines) - 2, -1, -1))):
        for index in indices:
            line, gains = lines[index], found[index]
            for place in [at + step for at, gain in found[index - step].items() if gain > 1]:
                if place in gains or not 0 <= place < layout.size or line.sign == "+":
                    continue
                if layout.keys[place] == line.former:
                    gains[place] = exact_gain(layout, line.former)
                elif (
                    shape.closes(line.key)
                    or layout.keys[place] == "<>"
                    or letters(line.key, layout.keys[place]) > 0.5
                ):
                    gain = changed_gain(layout, line.key, place)
                    gains.update({place: gain} if gain > 0 else {})


def _outer_context(layout: Layout, hunk: Hunk) -> Iterator[int]:
    """The outermost telling line at each end of the hunk, if the file has it and all beyond it."""
    indices = range(len(hunk.lines))
    for marker, inwards in ((hunk.before, indices), (hunk.after, indices[::-1])):
        for index in inwards[:4] if not marker or marker.text else ():
            key = hunk.lines[index].former
            if key not in layout.places:
                break
            if exact_gain(layout, key) > weights.STOCK_LINE:
                yield index
                break
