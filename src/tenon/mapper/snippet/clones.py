"""New blocks are often modelled on a sibling. Their likeness to it is no sign that they replace it."""

import re
from collections import Counter
from collections.abc import Iterator

from tenon.mapper import shape
from tenon.mapper.matcher import find
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import changed_gain

NAMELESS_TRUST = 0.35

_CONDITION = re.compile(r"(?:\} ?)?(?:else ?if|elif|elsif|if|except|catch)\b")


def discount_clones(layout: Layout, hunk: Hunk, found: list[dict[int, float]], taken: frozenset[int]) -> None:
    """Lower the gains in `found` of the lines in blocks that look new."""
    named = [
        block
        for block in new_blocks(layout, hunk, taken)
        # An element that keeps its attributes under another tag is the same element.
        if hunk.lines[block.start].key[0] != "<" or max(found[block.start].values(), default=0) < 3
    ]
    trusts = [(block, _trust(layout, hunk, block)) for block in named]
    if member := _added_member(layout, hunk):
        trusts.append((member, NAMELESS_TRUST))
    trusts += [(body, NAMELESS_TRUST) for body in _new_branches(layout, hunk)]
    for block, trust in trusts:
        for index in block:
            found[index] = {place: min(gain, gain * trust) for place, gain in found[index].items()}
    for block in named:
        found[block.start] = {place: gain - weights.OTHER_NAME for place, gain in found[block.start].items()}


def new_blocks(layout: Layout, hunk: Hunk, taken: frozenset[int] = frozenset()) -> list[range]:
    """The whole blocks in the hunk whose names the file does not have, outside the places `taken`."""
    blocks: list[range] = []
    for index, line in enumerate(hunk.lines):
        if not taken.issuperset(layout.places.get(line.former, ())) or (blocks and index in blocks[-1]):
            continue
        block = None
        if layout.is_heading(line.key):
            later = range(index + 1, len(hunk.lines))
            block = range(
                index, next((at for at in later if layout.is_heading(hunk.lines[at].key)), later.stop)
            )
        elif not layout.prose and shape.name(line.key):
            block = hunk.whole_block(index)
        if block and len(block) > 1 and not _has_namesake(layout, line.key, taken):
            blocks.append(block)
    return blocks


def _has_namesake(layout: Layout, key: str, taken: frozenset[int]) -> bool:
    places = [place for place in layout.named(shape.name(key)) if place not in taken]
    if key.startswith("<"):  # a tag's name alone does not tell one element from another
        return any(changed_gain(layout, key, place) > 2 for place in places[:30])
    return bool(places)


def _trust(layout: Layout, hunk: Hunk, block: range) -> float:
    """From 0 to 1: how far a block under a new name looks like one old block, renamed."""
    counts = Counter(line.key for line in hunk.lines)
    inside = [hunk.lines[index].key for index in block[1:]]
    telling = [key for key in inside if shape.words(key)]
    if len(inside) > 1 and all(counts[key] == 1 for key in telling) and len(find(layout.source, inside)) == 1:
        return 1
    own = sum(layout.is_unique(key) and counts[key] == 1 for key in telling)
    return min(1, 0.05 + 1.3 * (own / (len(telling) + 1)) ** 2)


def _new_branches(layout: Layout, hunk: Hunk) -> Iterator[range]:
    """The whole bodies under new conditions, where no line of the body singles out an old one."""
    lines = hunk.lines
    for header, line in enumerate(lines):
        if line.former in layout.places or not _CONDITION.match(line.key) or not shape.opens(line.key):
            continue
        body = range(
            header + 1,
            next((at for at in range(header + 1, len(lines)) if lines[at].depth <= line.depth), len(lines)),
        )
        quoted = {other.key for other in lines[:header] + lines[body.stop :]}
        is_whole = body.stop < len(lines) or not hunk.goes_on(line.depth)
        if is_whole and not any(
            layout.is_unique(lines[at].former) and lines[at].key not in quoted for at in body
        ):
            yield body


def _added_member(layout: Layout, hunk: Hunk) -> range | None:
    """A last block, such as a list's item, that stands beside a sibling and has no line that singles one out."""
    lines = hunk.lines
    closers = next(
        (index + 1 for index in reversed(range(len(lines))) if not shape.closes(lines[index].key)), 0
    )
    for header in range(closers - 1, 0, -1):
        line, above = lines[header], lines[header - 1]
        follows = above.depth == line.depth and shape.closes(above.key) and not shape.opens(above.key)
        precedes = line.key[0] in "<{[" and hunk.after is not None and hunk.after.depth == line.depth
        block = hunk.whole_block(header) if (follows or precedes) and line.key in layout.places else None
        if block and block.stop >= closers:
            own = {lines[index].former for index in block} - {line.key for line in lines[:header]}
            return None if any(map(layout.is_unique, own)) else block
    return None
