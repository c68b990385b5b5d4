"""Which lines of the file a hunk's line may stand for, and how strong the evidence is.

Every score in this package is a rough log-odds: a point more is about three times as likely.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from math import log

import msgspec
from rapidfuzz import fuzz, process

from tenon.mapper import shape
from tenon.mapper.matcher import find
from tenon.mapper.snippet.hunk import Hunk, Line, Pair
from tenon.mapper.snippet.layout import Layout

RARE = 6  # a line with more twins than this is sought only near rarer ones
MOST_SEEDS = 400
REACH = 150  # how far from its hunk's unique lines a changed line is sought
SERIES = 7
FUZZY_LINES = 40  # lines at each end of a hunk that may match loosely; further in, it decides nothing

LEAST_GAIN = 1.3
STOCK_GAIN = 3.0
LINE_GAIN = 4.0
TWINS = 1.0
SAME_NAME = 3.6
IN_SERIES = 3.0
CHANGED = 1.4
TOP_GAIN = 8.0
AT_EDGE = 2.0  # a hunk's first or last line, if the file has it, is nearly always context
CLOSES_SIGNPOST = 3.0
SIBLING = 0.35
UNRELATED = -5.0
SAME_DEFINITION = 3.0
OTHER_NAME = 2.0

_KEYWORDS = shape.words(
    "return break continue pass else try finally end fi done default none null nil true false div"
)

_BARE_TAG = re.compile(r"</[\w.:-]+>\W*|<[a-z]+>?")
_TRAILING_COMMENT = re.compile(r"\s+(?:#|//|--) .*|\s*/\*.*\*/$")


class Hints(msgspec.Struct, frozen=True):
    """What the rest of the snippet says about where a hunk's lines can be."""

    near: tuple[int, ...]  # the places of the snippet's unique lines
    closers: frozenset[Pair] = frozenset()  # the lines that end blocks which earlier hunks began
    taken: frozenset[int] = frozenset()  # places that other hunks cover


def gist(key: str) -> str:
    """A line without what models misremember: quotes, spacing and the comment at its end."""
    return re.sub(r"[\s\"'`]", "", uncommented(key)).rstrip(";,")


def uncommented(key: str) -> str:
    match = None if shape.is_comment(key) else _TRAILING_COMMENT.search(key[: shape.WIDEST])
    head = key[: match.start()] if match else key
    return key if any(head.count(mark) % 2 for mark in "\"'`") else head


def exact_gain(layout: Layout, key: str) -> float:
    """The evidence in finding this very line: more for a long, rare one."""
    words = shape.words(key)
    if not words:
        return 3.0 if layout.prose and len(key) > 2 else min(0.5 + 0.3 * len(key), 1.5)
    is_stock = words <= _KEYWORDS or _BARE_TAG.fullmatch(key)
    gain = STOCK_GAIN if is_stock else min(TOP_GAIN, LINE_GAIN + 0.4 * layout.weight(words))
    return max(LEAST_GAIN, gain - TWINS * log(len(layout.places.get(key, ())) or 1))


def overlap(layout: Layout, new: frozenset[str], old: frozenset[str]) -> float:
    """From 0 to 1. An edit tends to keep the old words and add others, so lost words count most."""
    shared = layout.weight(new & old)
    return shared and 0.7 * shared / layout.weight(old) + 0.3 * shared / layout.weight(new)


def similarity(layout: Layout, new: str, old: str) -> float:
    new, old = uncommented(new), uncommented(old)
    letters = fuzz.ratio(new[: shape.WIDEST], old[: shape.WIDEST]) / 100
    return 0.7 * overlap(layout, shape.words(new), shape.words(old)) + 0.3 * letters


def changed_gain(layout: Layout, key: str, place: int) -> float:
    """The evidence that a line is a changed copy of the one at `place`, and not a new line beside it."""
    old = layout.keys[place]
    if gist(key) == gist(old):
        return exact_gain(layout, old) - (1.5 if key in layout.places else 0.3)
    if shape.is_comment(key) != shape.is_comment(old) and not layout.prose:
        commented_out = old in (key.strip("/#-{}*<>! "), key) or old.strip("/#-{}*<>! ") == key
        return 0.8 * exact_gain(layout, old) if commented_out else UNRELATED
    new_code, old_code = uncommented(key)[: shape.WIDEST], uncommented(old)[: shape.WIDEST]
    new_words, old_words = shape.words(new_code), shape.words(old_code)
    letters = fuzz.ratio(new_code, old_code) / 100
    least = 1.0 if new_code[:1] == old_code[:1] in "})]" else UNRELATED
    if not new_words or not old_words:
        return max(least, 1.0 if new_code[:2] == old_code[:2] == "</" else 4 * letters - 4)
    shared = layout.weight(new_words & old_words)
    # The weights are a logistic regression on lines that releases of real packages replaced or added.
    odds = (
        1.9 * shared / layout.weight(old_words)
        + 1.2 * shared / layout.weight(new_words)
        + 1.3 * letters
        - 2.3
    )
    odds += 0.8 * (old_words <= new_words) + 2.1 * (new_words <= old_words)
    if not layout.prose:
        names = shape.name(key), shape.name(old)
        odds -= 2.5 * (shape.opens(key) != shape.opens(old))
        if names[0] and names[0] == names[1]:
            is_definition = bool(shape.defined_name(key) and shape.defined_name(old))
            odds += max(
                0,
                SAME_NAME
                + SAME_DEFINITION * is_definition
                - log(len(layout.named(names[0]))) * (1 + key.startswith("<")),
            )
        elif all(names) and not shape.opens(key):
            odds -= OTHER_NAME
    if odds > -2:
        odds -= IN_SERIES * _anonymity(layout, key, place)
    ceiling = (
        min(exact_gain(layout, key) - 2.5, 2.5)
        if key in layout.places
        else max(exact_gain(layout, old) - 0.5, 3)
    )
    return max(least, min(CHANGED * odds, ceiling))


def _anonymity(layout: Layout, key: str, place: int) -> float:
    """In a run of look-alikes, how far the line lacks what sets the one at `place` apart: from 0 to 1."""
    old = layout.keys[place]
    nearby = range(max(place - SERIES, 0), min(place + SERIES + 1, layout.size))
    rivals = {layout.keys[at] for at in nearby if layout.depths[at] == layout.depths[place]} - {old}
    alike, rival = max(((similarity(layout, key, other), other) for other in rivals), default=(0, ""))
    own = shape.words(uncommented(old)) - shape.words(rival)
    if alike < 0.3 or not own:
        return 0
    kept = layout.weight(own & shape.words(key)) / layout.weight(own)
    return max(0, 1 - 2 * kept) * min(1, alike / max(similarity(layout, key, old), 0.1)) ** 2


def candidates(layout: Layout, hunk: Hunk, hints: Hints) -> list[dict[int, float]]:
    """For each line of the hunk, the gain at each place that it may take."""
    lines = hunk.lines
    twins = [() if line.sign == "+" else layout.places.get(line.former, ()) for line in lines]
    unique = {places[0] for places in twins if len(places) == 1}
    window = range(layout.size)
    if len(unique) > 1 or (unique and layout.size > 10 * REACH):
        window = range(max(min(unique) - REACH, 0), min(max(unique) + REACH, layout.size))
    found: list[dict[int, float]] = []
    for index, (line, places) in enumerate(zip(lines, twins, strict=True)):
        if places:
            found.append(
                dict.fromkeys(places if len(places) <= RARE else (), exact_gain(layout, line.former))
            )
        else:
            loose = min(index, len(lines) - index) < FUZZY_LINES or bool(shape.defined_name(line.key))
            found.append(_changed_copies(layout, line, window) if loose else {})
    _add_common_lines(layout, lines, twins, found, hints.near)
    _add_neighbours(layout, lines, found)
    for line, gains in zip(lines, found, strict=True):
        # A line that the hunk quotes as it stands has not also been changed.
        for place in unique.intersection(gains):
            if layout.keys[place] != line.former:
                del gains[place]
    for index in _outer_context(layout, hunk):
        for place in found[index]:
            found[index][place] += AT_EDGE * (gist(layout.keys[place]) == gist(lines[index].former))
    _discount_new_blocks(layout, hunk, found, hints.taken)
    for index, place in hints.closers:
        if place < layout.size and layout.keys[place][0] == lines[index].key[0]:
            found[index][place] = exact_gain(layout, layout.keys[place]) + CLOSES_SIGNPOST
    return [{place: gain for place, gain in gains.items() if place not in hints.taken} for gains in found]


def _outer_context(layout: Layout, hunk: Hunk) -> set[int]:
    """The outermost telling line at each end of the hunk, if the file has it and all beyond it."""
    outer = set()
    indices = range(len(hunk.lines))
    for marker, inwards in ((hunk.before, indices), (hunk.after, indices[::-1])):
        for index in inwards[:4] if not marker or marker.text else ():
            key = hunk.lines[index].former
            if key not in layout.places:
                break
            if exact_gain(layout, key) > STOCK_GAIN:
                outer.add(index)
                break
    return outer


def _add_neighbours(layout: Layout, lines: Sequence[Line], found: list[dict[int, float]]) -> None:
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
                    or fuzz.ratio(line.key[: shape.WIDEST], layout.keys[place][: shape.WIDEST]) > 50
                ):
                    gain = changed_gain(layout, line.key, place)
                    if gain > 0:
                        gains[place] = gain


def _changed_copies(layout: Layout, line: Line, window: range) -> dict[int, float]:
    if not shape.words(line.key) and line.sign == "+":
        return {}
    keys = layout.keys[window.start : window.stop]
    probe = uncommented(line.key)[: 4 * shape.WIDEST]
    close = process.extract(probe, list(dict.fromkeys(keys)), scorer=fuzz.ratio, score_cutoff=45, limit=RARE)
    places = {at for key, _, _ in close for at in layout.places[key][:MOST_SEEDS] if at in window}
    places.update([at for at, key in enumerate(keys, window.start) if key.startswith(probe)][:RARE])
    if name := shape.name(line.key):
        places.update([at for at in layout.named(name) if at in window][:MOST_SEEDS])
    gains = {place: changed_gain(layout, line.key, place) for place in sorted(places)}
    if line.sign == "+":  # new by its own account, unless it plainly restates a line
        return {
            place: gain - 4 for place, gain in gains.items() if gain > 4 and layout.keys[place] != line.key
        }
    return {place: gain for place, gain in gains.items() if gain > -1.5}


def _add_common_lines(
    layout: Layout,
    lines: Sequence[Line],
    twins: Sequence[Sequence[int]],
    found: list[dict[int, float]],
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
    for index in common:
        gain, places = exact_gain(layout, lines[index].former), twins[index]
        split = bisect_left(seeds, index)
        for seed in seeds[max(split - 2, 0) : split + 2]:
            for seed_place in found[seed]:
                depth = lines[index].depth + layout.depths[seed_place] - lines[seed].depth
                at = bisect_left(places, seed_place)
                side = places[at : at + 40] if seed < index else places[max(at - 40, 0) : at][::-1]
                level = [place for place in side if layout.depths[place] == depth]
                found[index].update(dict.fromkeys([*side[:2], *level[:3]], gain))


def _some(places: Sequence[int], near: Sequence[int]) -> Sequence[int]:
    """All the places, or if they are too many, those at the file's ends and around the other hunks."""
    if len(places) <= MOST_SEEDS:
        return places
    centres = [0, len(places), *(bisect_left(places, place) for place in near)]
    radius = max(MOST_SEEDS // len(centres) // 2, 3)
    return sorted(
        {place for centre in centres for place in places[max(centre - radius, 0) : centre + radius]}
    )


def _discount_new_blocks(
    layout: Layout, hunk: Hunk, found: list[dict[int, float]], taken: frozenset[int]
) -> None:
    """A whole block under a new name is often modelled on a sibling; that is no sign that it replaces it.

    It may also be an old block renamed, as far as its lines are found in one place only.
    """
    counts = Counter(line.key for line in hunk.lines)
    if sibling := _added_sibling(layout, hunk):
        for index in sibling:
            found[index] = {place: min(gain, gain * SIBLING) for place, gain in found[index].items()}
    for block in new_blocks(layout, hunk, taken):
        body = [hunk.lines[index].key for index in block[1:] if shape.words(hunk.lines[index].key)]
        own = sum(len(layout.places.get(key, ())) == 1 == counts[key] for key in body)
        trust = min(1.0, 0.05 + 1.3 * (own / (len(body) + 1)) ** 2)
        if (
            len(block) > 2
            and all(counts[key] == 1 for key in body)
            and len(find(layout.source, [hunk.lines[index].key for index in block[1:]])) == 1
        ):
            trust = 1.0
        for index in block:
            found[index] = {place: min(gain, gain * trust) for place, gain in found[index].items()}
        found[block.start] = {place: gain - OTHER_NAME for place, gain in found[block.start].items()}


def _added_sibling(layout: Layout, hunk: Hunk) -> range | None:
    """A last block, such as a list's item, that follows a sibling and shares no line with just one place."""
    lines = hunk.lines
    for header in range(len(lines) - 2, 0, -1):
        above = lines[header - 1]
        follows_sibling = (
            above.depth == lines[header].depth and shape.closes(above.key) and not shape.opens(above.key)
        )
        is_member = (
            lines[header].key[0] in "<{["
            and hunk.after is not None
            and hunk.after.depth == lines[header].depth
        )
        if follows_sibling or is_member:
            stop = whole_block_stop(hunk, header)
            if (
                stop
                and all(shape.closes(line.key) for line in lines[stop:])
                and len(layout.places.get(lines[header].key, ())) > 0
            ):
                block = range(header, stop)
                quoted = {line.key for line in lines[:header]}
                unique = any(
                    len(layout.places.get(lines[index].former, ())) == 1 and lines[index].key not in quoted
                    for index in block
                )
                return None if unique else block
    return None


def new_blocks(layout: Layout, hunk: Hunk, taken: frozenset[int] = frozenset()) -> list[range]:
    """The whole blocks in the hunk whose names the file does not have."""
    blocks: list[range] = []
    for index, line in enumerate(hunk.lines):
        if not taken.issuperset(layout.places.get(line.former, ())) or (blocks and index in blocks[-1]):
            continue
        if layout.is_heading(line.key):
            later = range(index + 1, len(hunk.lines))
            stop = next((at for at in later if layout.is_heading(hunk.lines[at].key)), len(hunk.lines))
            blocks += [range(index, stop)] * (stop > index + 1)
        elif not layout.prose and shape.name(line.key) and (end := whole_block_stop(hunk, index)):
            namesakes = [place for place in layout.named(shape.name(line.key)) if place not in taken]
            if line.key.startswith("<"):  # a tag's name alone does not tell one element from another
                namesakes = [place for place in namesakes[:30] if changed_gain(layout, line.key, place) > 2]
            is_new = not namesakes
            blocks += [range(index, end)] * is_new
    return blocks


def whole_block_stop(hunk: Hunk, header: int) -> int | None:
    """The index after the block that begins at `header`, if the hunk holds all of it."""
    lines, depth = hunk.lines, hunk.lines[header].depth
    stop = header + 1
    while stop < len(lines) and (
        lines[stop].depth > depth or (lines[stop].depth == depth and shape.continues(lines[stop].key))
    ):
        stop += 1
    if stop == header + 1:
        return None
    if stop < len(lines):
        return stop + (lines[stop].depth == depth and shape.closes(lines[stop].key))
    goes_on = hunk.after is not None and hunk.after.depth > depth
    unclosed = sum(shape.balance(line.key) for line in lines[header:]) > 0 or shape.opens(lines[-1].key)
    return None if goes_on or unclosed else stop
