"""The rules for what a reading adds."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from tenon.mapper import shape
from tenon.mapper.certainty.evidence import Evidence
from tenon.mapper.certainty.reading import (
    MOST_NAMES,
    Criterion,
    Objection,
    Reading,
    count_uses,
    declared_names,
)
from tenon.mapper.languages import OVERLOADING
from tenon.mapper.markers import is_aside, speaks_of_replacing
from tenon.mapper.snippet.ends import DOWN, UP
from tenon.mapper.snippet.hunk import HunkLine
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import BY_CHANCE, SAMPLE, is_rewrite, is_telling, names_in, redone_share
from tenon.mapper.snippet.placement import Gap, Placement

NEARBY = 12  # lines within which a name that is set twice was more likely changed
IMPORTS_WITHIN = 300  # lines from the top


def _ends_add_something_new(reading: Reading) -> Iterator[Objection]:
    """The old statement beside a hunk's end is not redone by the new lines there, nor left without a use."""
    renames = _renames(reading)
    for change in map(Evidence.of, reading.placements):
        for step in (UP, DOWN):
            old = _statement_beside(change.placement, step)
            if not old or old.start in reading.covered:
                continue
            new = _open_end(change, step)
            if _is_stranded(reading, old) or (new and _redoes(change.placement, new, old, renames)):
                yield Objection(change.placement, [old.start], surplus=old)


def _open_end(change: Evidence, step: int) -> Sequence[HunkLine]:
    """The lines beyond the outermost witness."""
    lines = change.hunk.lines
    if not change.witnesses:
        return lines
    return lines[change.witnesses[-1][0] + 1 :] if step == DOWN else lines[: change.witnesses[0][0]]


def _statement_beside(placement: Placement, step: int) -> range:
    layout = placement.layout
    if step == UP:
        depth = placement.hunk.lines[0].depth + placement.shift
        header = layout.header_of(max(placement.start - 1, 0), depth)
        return range(header, placement.start) if layout.depths[header] == depth else range(0)
    if placement.stop == layout.size or shape.closes(layout.keys[layout.subject(placement.stop)]):
        return range(0)
    return range(placement.stop, layout.block_stop(layout.subject(placement.stop)))


def _is_stranded(reading: Reading, statement: range) -> bool:
    """Whether the statement loses every use of what it defines, or the definition of what it uses."""
    layout = reading.layout
    header = layout.keys[layout.subject(statement.start)]
    names = declared_names(header)
    if any(name in shape.own_names(header) for name, _, _ in reading.undefined):
        return True
    return bool(names) and all(map(reading.orphans, names))


def _variables_stay_read(reading: Reading) -> Iterator[Objection]:
    """No old statement is left to set a local variable whose last reader the snippet takes away."""
    layout = reading.layout
    for change, gap in ((each, loss) for each in reading.changes for loss in each.losses):
        dropped = names_in(layout.keys_at(gap.gone)) - names_in(line.key for line in change.hunk.lines)
        function = _function_around(layout, gap.gone.start) if dropped else range(0)
        for name in sorted(dropped)[:MOST_NAMES] if function else ():
            kept = [at for at in function if at not in reading.covered and shape.uses(name, layout.keys[at])]
            kept = [at for at in kept if not shape.is_comment(layout.keys[at])]
            if not kept or kept[-1] > gap.gone.start or count_uses(name, reading.written):
                continue
            if all(_sets(name, layout.keys[at]) for at in kept):
                stop = layout.block_stop(layout.header_of(kept[-1], layout.depths[kept[0]]))
                surplus = range(layout.block_start(kept[0]), stop)
                yield Objection(change.placement, kept[:1], name, surplus=surplus)


def _function_around(layout: Layout, place: int) -> range:
    """The body of the innermost function that has this place."""
    while place and layout.depths[place]:
        place = layout.header_of(place, layout.depths[place] - 1)
        if shape.defined_name(layout.keys[place]):
            return (
                range(0)
                if "class" in layout.keys[place].split()
                else range(place + 1, layout.block_stop(place))
            )
    return range(0)


def _sets(name: str, key: str) -> bool:
    return shape.name(key) == name and not key.endswith(",") and shape.uses(name, key) == 1


def _nothing_is_copied(reading: Reading) -> Iterator[Objection]:
    """No block is written again within the function that still has it, since it may have moved."""
    layout = reading.layout
    for change, gap in reading.gaps() if not layout.prose else ():
        new = change.new_keys(gap)
        for offset, key in enumerate(new):
            if not layout.is_unique(key) or not shape.opens(key) or shape.closes(key):
                continue
            place = layout.places[key][0]
            old = range(place, layout.block_stop(place))
            if place in reading.covered or new[offset : offset + len(old)] != layout.keys_at(old):
                continue
            if gap.gone.start in _function_around(layout, place):
                surplus = range(layout.block_start(place), old.stop)
                yield Objection(change.placement, [place], key, surplus=surplus)


def _renames(reading: Reading) -> dict[str, str]:
    """Each name that a changed line has in place of one other."""
    renames = {}
    for change in reading.changes:
        for index, place in change.placement.pairs:
            if change.hunk.lines[index].key != reading.layout.keys[place]:
                new = shape.own_names(change.hunk.lines[index].key)
                old = shape.own_names(reading.layout.keys[place])
                if len(new - old) == len(old - new) == 1:
                    renames[min(old - new)] = min(new - old)
    return renames


def _redoes(placement: Placement, new: Sequence[HunkLine], old: range, renames: dict[str, str]) -> bool:
    layout = placement.layout
    header = min(layout.subject(old.start), old[-1])
    key = layout.keys[header]
    floor = min(line.depth for line in new)
    if layout.depths[header] < floor + placement.shift and not layout.prose:
        return False
    if shape.is_decorator(layout.keys[old.start]) and old.stop == placement.start:
        return shape.is_decorator(new[0].key)  # the hunk may show all that the definition is to have
    if shape.is_comment(key) and not layout.prose:  # two comments would stand over one line
        return shape.is_comment(new[0].key) and not new[0].blanks and not layout.blanks_before(old.stop)
    level = [line.key for line in new if line.depth == floor and line.key != key][:SAMPLE]
    outer = [each for each in level if not shape.is_preamble(each) and not shape.closes(each)]
    renamed = shape.NAME.sub(lambda name: renames.get(name[0], name[0]), key)
    if renamed in outer or any(is_rewrite(layout, each, header, BY_CHANCE) for each in outer):
        return True
    name = shape.name(key)
    has_other_names = name[:1] not in "<" and all(shape.name(each) not in ("", name) for each in outer)
    if has_other_names or any(map(shape.defined_name, outer)) or all(line.sign for line in new):
        return False
    return redone_share(layout, [line.key for line in new], old) > 0.45


def _new_statements(reading: Reading) -> Iterator[tuple[Evidence, Gap, int]]:
    """Each new line that is not inside another new one, by its index."""
    for change in reading.changes if not reading.layout.prose else ():
        for gap in change.placement.gaps:
            floor = None
            for index in gap.new:
                line = change.hunk.lines[index]
                if line.sign != "-" and (floor is None or line.depth <= floor):
                    floor = line.depth
                    yield change, gap, index


def _nothing_is_doubled(reading: Reading) -> Iterator[Objection]:
    """No new line defines, imports, exports or repeats what an old line that stays in its block does."""
    layout = reading.layout
    for change, gap, index in _new_statements(reading):
        line = change.hunk.lines[index]
        depth = line.depth + change.placement.shift
        is_overload = layout.language in OVERLOADING and index in change.loose
        namesakes = () if is_overload else _namesakes(layout, line.key)
        nearest = bisect_left(namesakes, gap.gone.start)
        for place in namesakes[max(nearest - 2, 0) : nearest + 3]:
            between = range(min(place, gap.gone.stop), max(place + 1, gap.gone.start))
            is_near = len(between) < NEARBY or depth == 0 or shape.declared_name(line.key)
            if not is_near or place in reading.covered or layout.depths[place] != depth:
                continue
            headings = [*layout.keys_at(between), *change.new_keys(gap)]
            if min(layout.depths[between.start : between.stop]) == depth and not any(
                map(layout.is_heading, headings)
            ):
                start = layout.block_start(place) if shape.defined_name(line.key) else place
                yield Objection(
                    change.placement, [place], line.key, gap, range(start, layout.block_stop(place))
                )


def _namesakes(layout: Layout, key: str) -> Sequence[int]:
    if key.startswith("export default"):
        return [place for place, old in enumerate(layout.keys) if old.startswith("export default")]
    if shape.is_import(key) and not shape.opens(key):
        names = set(declared_names(key))
        top = [(place, old) for place, old in enumerate(layout.keys[:IMPORTS_WITHIN]) if shape.is_import(old)]
        return [place for place, old in top if old == key or names.intersection(declared_names(old))]
    name = shape.name(key)
    if name[:1] not in "<" and "(" not in name:
        is_overloaded = shape.defined_name(key) and len(layout.named(name)) > 2
        return () if is_overloaded else layout.namesakes(key)
    return layout.places[key] if layout.is_unique(key) and is_telling(key) and not shape.closes(key) else ()


def _new_lines_belong(reading: Reading) -> Iterator[Objection]:
    """No import lands among other code, and no definition comes between another and its comment."""
    layout = reading.layout
    for change, gap, index in _new_statements(reading):
        key = change.hunk.lines[index].key
        place = gap.gone.start
        if not change.placement.pairs or not 0 < place < layout.size:
            continue
        if shape.is_import(key) and index == 0 == change.hunk.depth:
            follows_code = not shape.is_import(layout.keys[layout.header_of(place - 1, 0)])
            is_stray = follows_code and any(map(shape.is_import, layout.keys[:place]))
        elif shape.defined_name(key):
            has_own = gap.new.start > 0 and not shape.is_decorator(layout.keys[place - 1])
            is_restored = shape.is_decorator(change.hunk.lines[gap.new[-1]].key)
            parts_comment = not (has_own or is_restored or gap.gone) and layout.block_start(place) < place
            is_stray = parts_comment or (
                index not in change.loose and _is_elsewhere(reading, change, gap, key)
            )
        else:
            continue
        if is_stray:
            yield Objection(change.placement, [place], key, gap)


def _comments_are_code(reading: Reading) -> Iterator[Objection]:
    """No new comment says that code stays, or stands over no code: it may be a marker in other words."""
    layout = reading.layout
    for change, gap in reading.gaps():
        for index in gap.new:
            line = change.hunk.lines[index]
            is_dangling = not layout.prose and change.hunk.dangles(index) and not (line.is_note and gap.gone)
            if line.key not in layout.places and (is_aside(line.key) or is_dangling):
                yield Objection(change.placement, [gap.gone.start], line.key, gap)


def _replacements_happen(reading: Reading) -> Iterator[Objection]:
    """No definition stays as it is that a new comment says is replaced or renamed."""
    layout = reading.layout
    for change, gap in reading.gaps() if not layout.prose else ():
        for comment in filter(speaks_of_replacing, change.new_keys(gap)):
            for name in shape.names(comment) if comment not in layout.places else ():
                for place in layout.named(name):
                    old = range(layout.block_start(place), layout.block_stop(place))
                    if shape.defined_name(layout.keys[place]) and reading.covered.isdisjoint(old):
                        yield Objection(change.placement, [place], name, surplus=old)


def _is_elsewhere(reading: Reading, change: Evidence, gap: Gap, key: str) -> bool:
    """Whether the file has this definition in another block, with a rare line of the same body."""
    layout = reading.layout
    rare = set(filter(layout.is_unique, change.new_keys(gap)))
    olds = [place for place in layout.namesakes(key) if place not in reading.covered]
    return any(not rare.isdisjoint(layout.keys[old + 1 : layout.block_stop(old)]) for old in olds[:2])


ADDITION_RULES = (
    Criterion(_comments_are_code, "`{}` may be a marker. If it is, write `... existing code ...`."),
    Criterion(
        _ends_add_something_new,
        "This hunk may add lines, or replace those beside it. Start and end it on unchanged lines.",
    ),
    Criterion(
        _replacements_happen, "A comment says that `{}` is replaced, but it would stay. Show whether it goes."
    ),
    Criterion(_variables_stay_read, "The result would set `{}` and never read it. Show whether that stays."),
    Criterion(_nothing_is_copied, "`{}` may be moved or copied. Show whether the old one stays."),
    Criterion(
        _nothing_is_doubled,
        "The result would have `{}` as well as the line that it restates.",
        is_harmful=True,
    ),
    Criterion(
        _new_lines_belong,
        "It is unclear whether `{}` belongs here. Put a marker between changes that are apart.",
        is_harmful=True,
    ),
)
