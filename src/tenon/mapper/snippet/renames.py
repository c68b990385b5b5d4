"""Notices that a snippet renames something, so that its lines can be found under the old name."""

from collections.abc import Sequence

import msgspec

from tenon.mapper import shape
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout

MOST_NAMES = 12
MOST_SUSPECTS = 100
SHARE_RENAMED = 0.6  # of the old name's lines, which the snippet must show under the new one


def with_former_keys(layout: Layout, hunks: list[Hunk]) -> list[Hunk]:
    """The hunks, with each renamed line's `former` set to its text in the file."""
    if len(hunks) < 2:
        return hunks
    users: dict[str, set[int]] = {}
    for number, hunk in enumerate(hunks):
        for line in hunk.lines:
            for name in shape.names(line.key):
                users.setdefault(name, set()).add(number)
    novel = [
        name
        for name, numbers in users.items()
        if len(numbers) > 1 and not shape.uses(name, layout.source.text)
    ]
    renames = {
        new: old for new in novel[:MOST_NAMES] if (old := _old_name(layout, hunks, new)) and old not in users
    }
    if not renames:
        return hunks
    replace = msgspec.structs.replace
    return [
        replace(
            hunk, lines=tuple(replace(line, former=_former(layout, line.key, renames)) for line in hunk.lines)
        )
        for hunk in hunks
    ]


def _former(layout: Layout, key: str, renames: dict[str, str]) -> str:
    former = shape.NAME.sub(lambda name: renames.get(name[0], name[0]), key)
    return former if former in layout.places else key


def _old_name(layout: Layout, hunks: Sequence[Hunk], new: str) -> str | None:
    """The one name that, put for `new`, turns most of its lines into lines of the file."""
    uses = [
        (hunk, index)
        for hunk in hunks
        for index, line in enumerate(hunk.lines)
        if new in line.key and shape.uses(new, line.key)
    ]
    # Lines that could as well be added beside their look-alikes prove nothing on their own.
    telling = [
        hunk.lines[index].key
        for hunk, index in uses
        if shape.opens(hunk.lines[index].key) or len(hunk.lines) == 1
    ]
    suspects = set()
    for key in telling[:3]:
        before, after = key.partition(new)[0], key.rpartition(new)[2]
        for old in layout.places:
            if (
                old.startswith(before)
                and old.endswith(after)
                and (name := shape.NAME.match(old, len(before)))
            ):
                suspects.add(name[0])
    fitting = []
    for old in sorted(suspects)[:MOST_SUSPECTS]:
        standing = [hunk for hunk, index in uses if _stands_in_file(layout, hunk, index, {new: old})]
        found = len(standing)
        # Within one hunk, a copy under a new name looks just the same.
        if len(set(standing)) > 1 and found >= SHARE_RENAMED * len(uses):
            old_uses = sum(old in key and shape.uses(old, key) > 0 for key in layout.keys)
            fitting += [old] * (found >= SHARE_RENAMED * old_uses)
    return fitting[0] if len(fitting) == 1 else None


def _stands_in_file(layout: Layout, hunk: Hunk, index: int, renames: dict[str, str]) -> bool:
    """Whether the file has this line under the old name, with the same lines next to it."""
    start = max(index - 1, 0)
    keys = [_former(layout, line.key, renames) for line in hunk.lines[start : index + 2]]
    places = layout.places.get(keys[index - start], ())
    return any(
        layout.keys[place - index + start : place - index + start + len(keys)] == keys
        for place in places[:MOST_SUSPECTS]
    )
