"""What an error must show for the model to put a call right without another look."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from tenon.tools.listing import readable, sorted_paths
from tenon.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tenon.mapper.refusal import MergeRefused

_MOST_PLACES = 4
_BEFORE, _AFTER = 3, 3
_MOST_NAMES = 2000


def with_places(refusal: "MergeRefused", text: str) -> str:
    """`read` gives no line numbers, so a bare list of candidate lines tells a model little."""
    from tenon.mapper.refusal import quote
    from tenon.mapper.source import split_lines

    if not 1 < len(refusal.candidates) <= _MOST_PLACES:
        return str(refusal)
    lines = split_lines(text)
    places = (
        f"Around line {number}:\n" + quote("\n".join(lines[max(number - 1 - _BEFORE, 0) : number + _AFTER]))
        for number in refusal.candidates
    )
    return "\n".join([str(refusal), *places])


async def meant_instead(workspace: Workspace, missing: Path) -> str:
    """A sentence on files that the path may have been meant for: a like name, or the name elsewhere."""
    from tenon.workspace.walk import walk

    if not missing.is_relative_to(workspace.root):
        return ""
    ending = os.sep + missing.name.lower()
    paths = _like_names(missing) or await sorted_paths(
        lambda: walk(workspace.root, workspace.root), lambda path: path.lower().endswith(ending)
    )
    found, _ = await readable(workspace, paths, _MOST_PLACES)
    return f" Did you mean {' or '.join(map(workspace.name, found))}?" if found else ""


def _like_names(missing: Path) -> list[str]:
    from difflib import get_close_matches

    try:
        names = {name.lower(): name for name in os.listdir(missing.parent)[:_MOST_NAMES]}
    except OSError:
        return []
    nearest = get_close_matches(missing.name.lower(), names, n=1, cutoff=0.75)
    return [str(missing.with_name(names[name])) for name in nearest]
