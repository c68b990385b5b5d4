"""Tells a new block that is modelled on a sibling from a change to that sibling.

Either way most of its lines are found in the file, so finding them proves little. What decides is whether
the block keeps the old one's identity: its name, its first member, or the word that runs through it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from tenon.mapper import shape
from tenon.mapper.matcher import find
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import SAMPLE

Found = list[dict[int, float]]  # for each line of a hunk, its gain at each place

TEMPLATES = 6
DOUBTFUL_GAIN = 4.5  # all that a block may gain if it may as well be an old one, renamed and changed
DOUBTFUL_SHARE = 0.35  # of its gain that a line keeps in a nameless block that may be either

_CONDITION = re.compile(r"(?:\} ?)?(?:else ?if|elif|elsif|if|except|catch)\b")
_CONTROL = re.compile(r"(?:try|do|for|while|with|async|return|switch|match|loop)\b")
_CALLBACK = re.compile(r"(?:React\.)?\w+\((?:async )?(?:\(\) =>|function ?\(\)) \{")


def discount_clones(layout: Layout, hunk: Hunk, found: Found, taken: frozenset[int]) -> None:
    """Lower the gains in `found` of the lines in blocks that look new."""
    named = new_blocks(layout, hunk, taken)
    limits = [
        (_with_preamble(hunk, block), _renamed_gain(layout, hunk, block, found[block.start]))
        for block in named
    ]
    for block in _outer_blocks(layout, hunk):
        if any(block.start in other for other, _ in limits):
            continue
        if _is_clone(layout, hunk, block, found[block.start] or _headers_over(layout, found, block)):
            limits.append((block, DOUBTFUL_GAIN / 3 if _has_a_line_of_its_own(layout, hunk, block) else 0))
        elif _is_anonymous(layout, hunk, block):
            _scale(found, block[hunk.lines[block.start].key not in layout.places :], DOUBTFUL_SHARE)
    for block, limit in limits:
        total = sum(max(0, *found[index].values(), 0) for index in block)
        _scale(found, block, limit / total if total > limit else 1)
        found[block.start] = {place: gain - weights.OTHER_NAME for place, gain in found[block.start].items()}
        for index in () if limit else block:
            found[index] = {}


def _headers_over(layout: Layout, found: Found, block: range) -> dict[int, float]:
    """For a header that is like no old one: the headers of the lines that its block's lines are like."""
    headers: dict[int, float] = {}
    for index in block[1:-1][:SAMPLE]:
        for place, gain in found[index].items():
            above = range(place - 1, max(place - SAMPLE, -1), -1)
            header = next((at for at in above if layout.depths[at] < layout.depths[place]), None)
            if gain > 1 and header is not None:
                headers[header] = headers.get(header, 0) + gain
    return dict(Counter(headers).most_common(1))


def _with_preamble(hunk: Hunk, block: range) -> range:
    start = block.start
    while start and shape.is_preamble(above := hunk.lines[start - 1].key):
        if hunk.lines[start].blanks and (above != "*/" or start < block.start):
            break
        start -= 1
    return range(start, block.stop)


def _scale(found: Found, lines: range, share: float) -> None:
    for index in lines:
        found[index] = {place: min(gain, gain * share) for place, gain in found[index].items()}


def new_blocks(layout: Layout, hunk: Hunk, taken: frozenset[int] = frozenset()) -> list[range]:
    """The whole blocks in the hunk whose names the file does not have, outside the places `taken`."""
    blocks: list[range] = []
    for index, line in enumerate(hunk.lines):
        if not taken.issuperset(layout.places.get(line.former, ())) or (blocks and index in blocks[-1]):
            continue
        block, name = None, "" if layout.prose else shape.name(line.key)
        if layout.is_heading(line.key):
            later = range(index + 1, len(hunk.lines))
            block = range(
                index, next((at for at in later if layout.is_heading(hunk.lines[at].key)), later.stop)
            )
        elif layout.prose and (term := shape.item_term(line.key)) and not layout.count(term):
            later = range(index + 1, len(hunk.lines))
            ends = (at for at in later if hunk.lines[at].blanks or hunk.lines[at].key[0] == line.key[0])
            blocks.append(range(index, next(ends, later.stop)))
        elif name and (block := hunk.whole_block(index)) and name[0] == "<":
            # A new tag with children may wrap old ones.
            block = block if line.key == name and hunk.lines[block[-1]].key == "/>" else None
        if block and len(block) > 1 and taken.issuperset(layout.named(name)):
            blocks.append(block)
    return blocks


def _renamed_gain(layout: Layout, hunk: Hunk, block: range, gains: dict[int, float]) -> float:
    """All that a block under a new name may gain, by how far it looks like one old block renamed."""
    counts = Counter(line.key for line in hunk.lines)
    inside = [hunk.lines[index].key for index in block[1:]]
    telling = [key for key in inside if shape.words(key)]
    if len(inside) > 1 and all(counts[key] == 1 for key in telling) and len(find(layout.source, inside)) == 1:
        return weights.TOP_LINE * len(block)
    own = sum(layout.is_unique(key) and counts[key] == 1 for key in telling)
    olds = _templates(layout, gains)
    is_reworked = bool(olds) and all(
        _swaps_a_word([hunk.lines[block.start].key, *inside], old) for old in olds
    )
    return DOUBTFUL_GAIN if own > 0.5 * len(telling) and not is_reworked else 0


def _outer_blocks(layout: Layout, hunk: Hunk) -> Iterator[range]:
    """The whole nameless blocks that have no unique line beyond them, on one side, to pin them down."""
    lines = hunk.lines
    pins = [
        index
        for index, line in enumerate(lines)
        if layout.is_unique(line.former) and not shape.closes(line.key)
    ]
    for header, line in enumerate(lines if not layout.prose else ()):
        is_nameless = line.key[0] == "<" or not shape.name(line.key)
        opens = shape.opens(line.key) or [each.key for each in lines[header + 1 : header + 2]] == ["{"]
        if not is_nameless or not opens or _CONTROL.match(line.key):
            continue
        block = _branch(hunk, header) if shape.closes(line.key) else hunk.whole_block(header)
        if block and (not pins or pins[0] >= block.start or pins[-1] < block.stop):
            yield block


def _branch(hunk: Hunk, header: int) -> range | None:
    """A whole branch, such as an `elif`, of a longer statement."""
    lines, depth = hunk.lines, hunk.lines[header].depth
    stop = next((at for at in range(header + 1, len(lines)) if lines[at].depth <= depth), len(lines))
    is_whole = stop > header + 1 and (stop < len(lines) or not hunk.goes_on(depth))
    return range(header, stop) if is_whole and _CONDITION.match(lines[header].key) else None


def _is_clone(layout: Layout, hunk: Hunk, block: range, gains: dict[int, float]) -> bool:
    """Whether the block has another identity than every old block that its header could stand for."""
    new = [hunk.lines[index].former for index in block[:SAMPLE]]
    if layout.is_unique(new[0]) and not _CALLBACK.fullmatch(new[0]) and len(shape.words(new[0])) > 1:
        return False
    olds = _templates(layout, gains)
    if any(shape.extends(new[0], old[0]) for old in olds[:1]) and new[0] not in layout.places:
        return False
    in_series = any(layout.block_stop(place) in gains for place in gains)
    if len(new) <= 3 and new[0] in layout.places and new[0][0] == "<" and not in_series:
        return False  # an element whose text changed
    wraps_old_lines = any(layout.is_unique(key) and not any(key in old for old in olds) for key in new)
    return bool(olds) and not wraps_old_lines and all(_differs_in_identity(layout, new, old) for old in olds)


def _templates(layout: Layout, gains: dict[int, float]) -> list[list[str]]:
    """The old blocks that a header most likely stands for."""
    headers = sorted(gains, key=gains.__getitem__, reverse=True)[:TEMPLATES]
    return [layout.keys[place : min(layout.block_stop(place), place + SAMPLE)] for place in headers]


def _swaps_a_word(new: Sequence[str], old: Sequence[str]) -> bool:
    """Whether one word runs through `new` where another runs through `old`."""
    new_words, old_words = _line_counts(new), _line_counts(old)
    return all(max(more.values(), default=0) > 1 for more in (old_words - new_words, new_words - old_words))


def _differs_in_identity(layout: Layout, new: Sequence[str], old: Sequence[str]) -> bool:
    new_words, old_words = _line_counts(new), _line_counts(old)
    if _swaps_a_word(new, old):
        return True
    if _CALLBACK.fullmatch(new[0]):
        shared = layout.weight(frozenset(old_words.keys() & new_words.keys()))
        most = max(layout.weight(frozenset(words)) for words in (old_words, new_words))
        return shared < 0.4 * most and not any(key in old for key in new[1:-1] if shape.words(key))
    new_inside, old_inside = (
        [key for key in keys[1:] if not shape.closes(key) and shape.words(key)] for keys in (new, old)
    )
    if new[0][0] not in "<{[" or not new_inside or not old_inside:
        return False
    has_other_first_member = not shape.words(old_inside[0]) <= new_words.keys()
    return has_other_first_member and sum(key in old_inside for key in new_inside) < 0.5 * len(new_inside)


def _line_counts(keys: Iterable[str]) -> Counter[str]:
    """In how many of these lines each word stands, closing lines aside."""
    return Counter(word for key in keys if not key.startswith("</") for word in shape.words(key))


def _has_a_line_of_its_own(layout: Layout, hunk: Hunk, block: range) -> bool:
    """Whether it has a line that the file has once, and that the hunk does not quote elsewhere."""
    elsewhere = {line.key for line in hunk.lines[: block.start] + hunk.lines[block.stop :]}
    inside = [line.former for line in hunk.lines[block.start + 1 : block.stop] if not shape.closes(line.key)]
    return any(layout.is_unique(key) and key not in elsewhere for key in inside)


def _is_anonymous(layout: Layout, hunk: Hunk, block: range) -> bool:
    """Whether a block that may well be added where it stands has no line to single out an old one."""
    lines, header = hunk.lines, hunk.lines[block.start]
    if _has_a_line_of_its_own(layout, hunk, block) or layout.is_unique(header.former):
        return False
    if header.key not in layout.places:
        return bool(_CONDITION.match(header.key))
    above = lines[block.start - 1]
    return (
        block.start > 0
        and above.depth == header.depth
        and shape.closes(above.key)
        and not shape.opens(above.key)
    )
