"""Finds the evident home of a hunk that quotes nothing from the file, such as a new import or method."""

import re
from collections.abc import Iterator

from tenon.mapper import shape
from tenon.mapper.markers import removal_subject
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.candidates import MOST_SEEDS
from tenon.mapper.snippet.edges import names_removal
from tenon.mapper.snippet.hunk import Hunk, Placement
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.seams import misfit, row_below, rows_above, rows_of

_PROLOGUE = re.compile(
    r"#!|['\"]use \w+['\"]|package \S+$|<\?(?:php|xml)|from __future__ |#pragma once|#.*coding[:=]"
)
_CASE = re.compile(r"case (?!_\b)")
_CONTAINER = re.compile(r"\b(?:class|impl|describe)\b|^\{$")
_STOCK_WORDS = shape.words("existing code rest of the other previous remaining unchanged and same as")
_LIST_OF_THINGS = re.compile(
    r"\b(?:methods|functions|tests|cases|fields|properties|props|entries|items|options)\b"
)


def homes(layout: Layout, hunk: Hunk, enclosed: bool, follows: frozenset[int]) -> list[Placement]:
    """`enclosed` says that the snippet shows the header of the block that the hunk is in.

    `follows` holds the end of a sibling that the snippet shows just above the hunk.
    """
    lines, first = hunk.lines, hunk.subject()
    if len(lines) == 1 and lines[0].is_note:
        return list(_removals(layout, lines[0].key))
    if follows and layout.language == "python" and shape.continues(first) and hunk.whole_block(0):
        return [Placement(weights.HOME, place, place) for place in sorted(follows)]  # one more branch
    is_whole = lines[0].depth == hunk.depth and not layout.is_fragment([line.key for line in lines])
    is_old = any(layout.depths[place] == hunk.depth or not enclosed for place in layout.places.get(first, ()))
    is_remark = not first and hunk.before and not layout.prose
    if not is_whole or is_old or is_remark or any(line.sign == "-" for line in lines):
        return []
    is_method = layout.language == "python" and re.match(r"(?:async )?def \w+\((?:self|cls)\b", first)
    shift = layout.step if is_method and hunk.depth == 0 else 0
    places = sorted(follows or set(_evident_places(layout, hunk, hunk.depth + shift, enclosed)))[:MOST_SEEDS]
    return [
        Placement(weights.HOME, place, place, shift=shift)
        for place in places
        if _fits(layout, hunk, place, shift)
    ]


def _removals(layout: Layout, note: str) -> Iterator[Placement]:
    for name in dict.fromkeys(re.findall(r"[\w$-]+", removal_subject(note) or "")):
        for place in layout.named(name):
            start, stop = layout.block_start(place), layout.block_stop(place)
            declared = shape.defined_name(layout.keys[place]) or layout.depths[place] == 0
            if declared and names_removal(layout, note, range(start, stop)):
                yield Placement(weights.NOTED, start, stop)


def _evident_places(layout: Layout, hunk: Hunk, depth: int, enclosed: bool) -> Iterator[int]:
    first, before, after = hunk.subject(), hunk.before, hunk.after
    if depth == 0 and (place := _among_the_imports(layout, hunk)) is not None:
        yield place
    elif first.startswith("case ") and layout.language != "bash":
        yield from _after_last_case(layout, depth)
    elif before and after and (kind := _kind_named(before.text, first)):
        yield from _after_runs(layout, kind, depth)
    elif _comes_last(hunk) and (enclosed or shape.defined_name(first) or (before and depth == 0)):
        yield from _block_ends(layout, depth, classes_only=not enclosed)


def _among_the_imports(layout: Layout, hunk: Hunk) -> int | None:
    """The place of a hunk that belongs at the top of the file, or right after its imports."""
    first, before, after = hunk.subject(), hunk.before, hunk.after
    is_import, imports_end = shape.is_import(first), _imports_end(layout)
    if not before and not after and not all(shape.is_import(line.key) for line in hunk.lines):
        return None  # it may be a whole new file
    if is_import and any(shape.closes(layout.keys[place]) for place in layout.named(shape.name(first))):
        return None  # it may restate an import that the file has on several lines
    if first.startswith("from __future__"):
        return _top(layout, skip_comments=True)
    if after and not before and (not first or _PROLOGUE.match(first)):
        return _top(layout, skip_comments=False)
    if after and not before and (is_import or not imports_end):
        return _top(layout, skip_comments=True)
    if is_import:
        return imports_end or _top(layout, skip_comments=True)
    return imports_end if imports_end and after and before and "import" in before.text else None


def _kind_named(marker: str, first: str) -> str:
    """The word by which a marker such as `... existing state ...` stands for lines like this one."""
    named = {word.removesuffix("s") for word in shape.words(marker) - _STOCK_WORDS}
    return min(named & shape.words(shape.code(first)), default="")


def _after_runs(layout: Layout, kind: str, depth: int) -> Iterator[int]:
    """The place after the last line that has this word, in each block."""
    last = None
    for place, key in enumerate([*layout.keys, ""]):
        if last is not None and (place == layout.size or layout.depths[place] < depth):
            yield layout.block_stop(last)
            last = None
        elif kind in key.lower() and layout.depths[place] == depth and kind in shape.words(shape.code(key)):
            last = place


def _comes_last(hunk: Hunk) -> bool:
    """Whether the snippet shows that nothing follows the hunk in its block."""
    before, after = hunk.before, hunk.after
    if after is None or before is None:
        return after is None
    return after.depth < hunk.depth == before.depth or (
        bool(_LIST_OF_THINGS.search(before.text)) and hunk.depth > 0
    )


def _top(layout: Layout, skip_comments: bool) -> int:
    """The place after what must come first: a `#!` line, a directive, a licence or a docstring."""
    top = place = 0
    while place < layout.size:
        key = layout.keys[place]
        place += 1
        if skip_comments and key.startswith(('"""', "'''")):
            if key.count(key[:3]) == 1:
                place = next(
                    (at + 1 for at in range(place, layout.size) if key[:3] in layout.keys[at]), place
                )
            top = place
        elif _PROLOGUE.match(key):
            top = place
        elif not (skip_comments and shape.is_comment(key)):
            break
        elif place < layout.size and (layout.blanks_before(place) or shape.is_import(layout.keys[place])):
            top = place
    return top


def _imports_end(layout: Layout) -> int:
    """The place after the imports at the top of the file, or 0."""
    end, place = 0, _top(layout, skip_comments=True)
    while place < layout.size:
        if shape.is_import(layout.keys[place]):
            end = layout.block_stop(place)
        elif end and not shape.is_comment(layout.keys[place]):
            break
        place = layout.block_stop(place)
        if not end and place > 30:
            break
    return end


def _after_last_case(layout: Layout, depth: int) -> Iterator[int]:
    cases = {
        place for place, key in enumerate(layout.keys) if layout.depths[place] == depth and _CASE.match(key)
    }
    return (stop for stop in map(layout.block_stop, cases) if stop not in cases)


def _block_ends(layout: Layout, depth: int, classes_only: bool) -> Iterator[int]:
    """The ends of the blocks whose members are at `depth`."""
    if depth == 0:
        guards = [at for at in layout.places.get('if __name__ == "__main__":', ()) if layout.depths[at] == 0]
        yield layout.block_start(guards[-1]) if guards else layout.size
        return
    for place in range(layout.size - 1):
        is_header = layout.depths[place] < depth == layout.depths[place + 1] and shape.opens(
            layout.keys[place]
        )
        if is_header and (not classes_only or _CONTAINER.search(layout.keys[place])):
            yield layout.scope_end(place + 1, layout.depths[place])


def _fits(layout: Layout, hunk: Hunk, place: int, shift: int) -> bool:
    rows = rows_of(hunk.lines, shift)
    if layout.prose or not rows:
        return True
    return not misfit(rows_above(layout, place), rows[0]) and not misfit(rows, row_below(layout, place))
