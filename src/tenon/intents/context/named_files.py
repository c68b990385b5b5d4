"""The files that a prompt names without `@`. Sending them at once saves the round in which they are read."""

import asyncio
import os
import re
from itertools import islice
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.mapper.reply.titles import looks_like_path
from tenon.workspace.instructions import is_instruction_file
from tenon.workspace.workspace import Workspace

_MOST_FILES = 5  # a prompt that names more is a list or a log
_SHORT_BYTES = 16_000
_CHARACTERS_READ = 4_000
_ENTRIES_WALKED = 3_000  # in search of a file that is named without its folder
_WORD = r"(?<![\w@:/.\\-])[\w./\\-]+"


async def named_files(workspace: Workspace, prompt: str, *, short_only: bool) -> list[Path]:
    """Only text files of the project that are not ignored, and that a search could have found."""
    words = (word.rstrip(".").replace("\\", "/") for word in re.findall(_WORD, prompt[:_CHARACTERS_READ]))
    names = [word for word in dict.fromkeys(words) if "/" in word or looks_like_path(word)]
    paths = await asyncio.to_thread(_locate, workspace, names) if names else []
    if len(paths) > _MOST_FILES:
        return []
    return [path for path in paths if await _may_be_sent(workspace, path, short_only)]


def _locate(workspace: Workspace, names: list[str]) -> list[Path]:
    found: list[Path] = []
    elsewhere: list[str] = []
    for name in names:
        path = Path(os.path.normpath(workspace.cwd / name))
        if not workspace.files.is_file(path):
            elsewhere += filter(looks_like_path, [name])
        elif path.is_relative_to(workspace.root) and path in workspace.files.entries(
            path.parent, workspace.root, depth=1
        ):
            found.append(path)
    return list(dict.fromkeys(found + _only_matches(workspace, elsewhere)))


def _only_matches(workspace: Workspace, names: list[str]) -> list[Path]:
    """For each name, the file whose path ends so, if there is known to be just one."""
    if not names:
        return []
    paths = list(islice(workspace.files.entries(workspace.cwd, workspace.root), _ENTRIES_WALKED))
    if len(paths) == _ENTRIES_WALKED:
        return []
    matches = ([path for path in paths if path.as_posix().endswith(f"/{name}")] for name in names)
    return [each[0] for each in matches if len(each) == 1]


async def _may_be_sent(workspace: Workspace, path: Path, short_only: bool) -> bool:
    # "Do not touch .env" names a file too, so what needs approval stays out even where all is approved.
    is_plain = workspace.resolve(str(path)) == path and not workspace.policy.objection_to_reading(path)
    if not is_plain or workspace.secrets.holds(path) or is_instruction_file(path):
        return False
    if not await workspace.may_read(path):
        return False
    try:
        if short_only and workspace.files.status(path).st_size > _SHORT_BYTES:
            return False
        await workspace.peek(path)
    except (TenonError, OSError):
        return False
    return True
