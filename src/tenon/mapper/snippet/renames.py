"""Notices that a snippet renames something, so that its lines can be found under the old name."""

import re
from collections.abc import Sequence

import msgspec

from tenon.mapper import shape
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout

MOST_NAMES = 12
SHARE_RENAMED = 0.6  # of the old name's lines, which the snippet must show under the new one

_NAME = re.compile(r"[A-Za-z_$][\w$]*(?:-[A-Za-z]\w*)*")


def with_former_keys(layout: Layout, hunks: list[Hunk]) -> list[Hunk]:
    """The hunks, with each renamed line's `former` set to its text in the file."""
    if len(hunks) < 2:
        return hunks
    users: dict[str, set[int]] = {}
    for number, hunk in enumerate(hunks):
        for line in hunk.lines:
            for name in _NAME.findall(line.key[: shape.WIDEST]):
                users.setdefault(name, set()).add(number)
    novel = [name for name, numbers in users.items() if len(numbers) > 1 and not _is_in(name, layout.source.text)]
    renames = {new: old for new in novel[:MOST_NAMES] if (old := _old_name(layout, hunks, new)) and old not in users}
    if not renames:
        return hunks
    replace = msgspec.structs.replace
    return [
        replace(hunk, lines=tuple(replace(line, former=_former(layout, line.key, renames)) for line in hunk.lines))
        for hunk in hunks
    ]


def _is_in(name: str, text: str) -> bool:
    return bool(re.search(rf"{re.escape(name)}(?![\w$])(?<![\w$]{re.escape(name)})", text))


def _former(layout: Layout, key: str, renames: dict[str, str]) -> str:
    former = _NAME.sub(lambda name: renames.get(name[0], name[0]), key)
    return former if former in layout.places else key


def _old_name(layout: Layout, hunks: Sequence[Hunk], new: str) -> str | None:
    """The one name that, put for `new`, turns most of its lines into lines of the file."""
    lines = [(hunk, line.key) for hunk in hunks for line in hunk.lines if new in _NAME.findall(line.key[: shape.WIDEST])]
    # Lines that could as well be added beside their look-alikes prove nothing on their own.
    telling = [key for hunk, key in lines if shape.opens(key) or len(hunk.lines) == 1]
    suspects = set()
    for key in telling[:3]:
        before, _, after = key.partition(new)
        for old in layout.places:
            if old.startswith(before) and old.endswith(after.rpartition(new)[2]) and (name := _NAME.match(old, len(before))):
                suspects.add(name[0])
    fitting = []
    for old in sorted(suspects)[:200]:
        found = sum(_former(layout, key, {new: old}) != key for _, key in lines)
        if found >= max(2, SHARE_RENAMED * len(lines)):
            uses = sum(old in key and _is_in(old, key) for key in layout.keys)
            fitting += [old] * (found >= SHARE_RENAMED * uses)
    return fitting[0] if len(fitting) == 1 else None
