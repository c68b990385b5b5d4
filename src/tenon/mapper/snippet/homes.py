"""Places a hunk that quotes nothing from the file, such as a new import or method."""

import re
from collections.abc import Iterator
from itertools import accumulate

from tenon.mapper import shape
from tenon.mapper.markers import removal_subject
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import similarity
from tenon.mapper.snippet.placement import Placement
from tenon.mapper.snippet.seams import misfit, row_below, rows_above, rows_of

Home = tuple[int, float, str]  # a place, its score, and what shows that it is the one, if anything does

MOST_SIBLINGS = 400

_PROLOGUE = re.compile(
    r"#!|['\"]use \w+['\"]|package \S+$|<\?(?:php|xml)|from __future__ |#pragma once|#.*coding[:=]"
)
_CONTAINER = re.compile(r"\b(?:class|impl|describe)\b|^\{$")
_EPILOGUE = re.compile(
    r"if __name__|module\.exports|export default \w+;?$|export \{|return\b|default:|#endif"
)


def homes(layout: Layout, hunk: Hunk, above: Placement | None, below: Placement | None) -> list[Placement]:
    """`above` and `below` are the likeliest placements of the nearest hunks that have any."""
    lines = hunk.lines
    if len(lines) == 1 and lines[0].is_note:
        return list(_removals(layout, hunk))
    is_branch = layout.language == "python" and shape.continues(hunk.subject()) and hunk.whole_block(0)
    is_whole = lines[0].depth == hunk.depth and not layout.is_fragment([line.key for line in lines])
    if not (is_whole or is_branch) or any(line.sign == "-" for line in lines):
        return []
    is_method = layout.language == "python" and re.match(
        r"(?:async )?def \w+\((?:self|cls)\b", hunk.subject()
    )
    shift = layout.step if is_method and hunk.depth == 0 else above.shift if above else 0
    found = _import_homes(layout, hunk) or _member_homes(layout, hunk, hunk.depth + shift, above, below)
    best = {place: (score, sign) for place, score, sign in sorted(found, key=lambda home: home[1])}
    rows = rows_of(lines, shift)
    # A statement without context is more often an old one changed than a new one.
    doubt = 0 if shape.opens(hunk.subject()) or layout.prose else weights.OTHER_NAME
    return [
        Placement(layout, hunk, score if sign else score - doubt, place, place, shift, shown_by=sign)
        for place, (score, sign) in best.items()
        if layout.prose
        or not rows
        or not (misfit(rows_above(layout, place), rows[0]) or misfit(rows, row_below(layout, place)))
    ]


def names_removal(layout: Layout, note: str, gone: range) -> bool:
    """Whether `note` is a comment which says that the code at `gone` was removed."""
    header = next((layout.keys[place] for place in gone if not shape.is_preamble(layout.keys[place])), "")
    named = shape.words(shape.name(header)) or shape.words(shape.code(header)) - {"if"}
    return bool(named) and named <= shape.words(removal_subject(note) or "")


def _removals(layout: Layout, hunk: Hunk) -> Iterator[Placement]:
    note = hunk.lines[0].key
    for name in dict.fromkeys(re.findall(r"[\w$-]+", removal_subject(note) or "")):
        for place in layout.named(name):
            gone = range(layout.block_start(place), layout.block_stop(place))
            declared = shape.defined_name(layout.keys[place]) or layout.depths[place] == 0
            if declared and names_removal(layout, note, gone):
                sign = "a comment names what it removes"
                yield Placement(layout, hunk, 2 * weights.EVIDENT_HOME, gone.start, gone.stop, shown_by=sign)


def _import_homes(layout: Layout, hunk: Hunk) -> list[Home]:
    """The homes of a hunk that belongs at the top of the file, or right after its imports."""
    first = hunk.subject()
    is_import = shape.is_import(first)
    starts_the_file = hunk.after is not None and hunk.before is None
    if hunk.depth or not (is_import or (starts_the_file and (not first or _PROLOGUE.match(first)))):
        return []
    top = _top(layout, skip_comments=is_import)
    end = _imports_end(layout) or top
    outer = [line.key for line in hunk.lines if not shape.is_comment(line.key)]
    in_brackets = accumulate(map(shape.balance, outer), initial=0)
    if is_import and not all(
        opened or shape.is_import(key) for key, opened in zip(outer, in_brackets, strict=False)
    ):
        return [(end, 1, ""), (top, 0, "")]  # its other code may belong further down
    if starts_the_file or first.startswith("from __future__"):
        return [(top, weights.EVIDENT_HOME, "no marker stands above it"), (end, 0, "")]
    return [(end, weights.EVIDENT_HOME, "imports go after the others"), (top, 0, "")]


def _member_homes(
    layout: Layout, hunk: Hunk, depth: int, above: Placement | None, below: Placement | None
) -> list[Home]:
    """After the previous hunk, before the next, after the likest sibling, and last in the block."""
    found: list[Home] = []
    start = above.stop if above else 0
    stop = below.start if below and below.start >= start else layout.size
    if above and start:
        header = layout.header_of(start - 1, depth)
        if layout.depths[header] < depth or layout.prose:
            found.append((start, -1, ""))
        elif above.hunk.goes_on(hunk.depth) and above.hunk.after is hunk.before and header >= above.start:
            found.append(
                (layout.block_stop(header), weights.EVIDENT_HOME, "it follows a block that the snippet shows")
            )
        else:
            found.append((layout.block_stop(header), 0, ""))
    if below and stop < layout.size:
        header = layout.header_of(stop, depth)
        closes = shape.closes(layout.keys[stop]) and layout.depths[stop] < depth
        if closes and below.hunk.before is hunk.after:
            found.append((stop, 0.5, ""))
        elif layout.depths[header] == depth:
            found.append((layout.block_start(header), 0.3, ""))
    if depth == 0 and (end := _imports_end(layout)) and start <= end:
        after_imports = hunk.before is not None and "import" in hunk.before.text
        found.append(
            (
                end,
                weights.EVIDENT_HOME if after_imports else -0.5,
                "the marker above stands for the imports" * after_imports,
            )
        )
    if depth == 0 and hunk.after and not hunk.before:
        found.append((_top(layout, skip_comments=True), -0.7, ""))
    for place in hunk.before.named[-1:] if hunk.before else ():
        if layout.depths[place] == depth:
            found.append((layout.block_stop(place), weights.EVIDENT_HOME + 0.1, ""))
    for place in hunk.after.named[:1] if hunk.after else ():
        if layout.depths[place] == depth:
            found.append((layout.block_start(place), weights.EVIDENT_HOME, ""))
    found += _after_likest(layout, hunk, depth, range(start, stop))
    return found + list(_block_ends(layout, hunk, depth, above))


def _after_likest(layout: Layout, hunk: Hunk, depth: int, between: range) -> list[Home]:
    """After the run of statements that is most like the hunk's first, such as other `case`s or hooks."""
    subject = hunk.subject()
    level = [place for place in between if layout.depths[place] == depth][:MOST_SIBLINGS]
    alike = {place: similarity(subject, layout.keys[place]) for place in level if subject}
    bar = max(max(alike.values(), default=0) - 0.15, 0.35)
    stops = {layout.block_stop(place) for place, share in alike.items() if share >= bar}
    last = sorted(stop for stop in stops if alike.get(stop, 0) < bar)[-2:]
    return [(stop, 0.2 if shape.defined_name(subject) else 1, "") for stop in last]


def _block_ends(layout: Layout, hunk: Hunk, depth: int, above: Placement | None) -> Iterator[Home]:
    """The end of the file, of the block that the previous hunk is in, or of each class."""
    is_definition = bool(shape.defined_name(hunk.subject()))
    if depth == 0:
        ends = [layout.size]
    elif above and above.stop < layout.size and layout.depths[above.stop] >= depth:
        ends = [layout.scope_end(above.stop, depth - 1)]
    else:
        headers = [at for at in range(layout.size - 1) if layout.depths[at] < depth == layout.depths[at + 1]]
        containers = [at for at in headers if is_definition and _CONTAINER.search(layout.keys[at])]
        ends = [layout.scope_end(at + 1, depth - 1) for at in containers[:MOST_SIBLINGS]]
    comes_last = hunk.after is None or (
        hunk.before is not None and hunk.after.depth < hunk.depth == hunk.before.depth
    )
    for end in ends:
        last = layout.header_of(end - 1, depth)
        if _EPILOGUE.match(layout.keys[last]):
            yield layout.block_start(last), 1.5 * comes_last + 0.1, ""
            yield end, comes_last, ""
        elif comes_last and hunk.before:
            yield end, weights.EVIDENT_HOME - 0.1, "nothing follows it in its block"
        else:
            yield end, 0.1 + comes_last, ""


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
    end = 0
    place = _top(layout, skip_comments=True)
    while place < layout.size:
        if shape.is_import(layout.keys[place]):
            end = layout.block_stop(place)
        elif end and not shape.is_comment(layout.keys[place]):
            break
        place = layout.block_stop(place)
        if not end and place > 30:
            break
    return end
