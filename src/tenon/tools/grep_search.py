"""Choosing the files for `grep`. ripgrep only narrows them down, so results are the same without it."""

import asyncio
import os
import subprocess
from functools import partial
from pathlib import Path
from threading import Event

from tenon.core.threads import in_thread
from tenon.tools.grep_report import Query, Report
from tenon.tools.listing import existing, glob_filter, readable, sorted_paths
from tenon.workspace.shell.programs import find_program
from tenon.workspace.walk import walk
from tenon.workspace.workspace import Workspace

_FILES_AT_ONCE = 200
# Bytes that UTF-8 cannot hold. ripgrep would misread such a file, so it always passes it on.
_OTHER_ENCODING = r"(?-u:[\x00-\x09\x0b\x0c\x0e-\x7f][\x80-\xc1\xf5-\xff]|[\xc2-\xf4](?:[^\x80-\xbf]|$))"


async def search(workspace: Workspace, query: Query, path: str, glob: str) -> str:
    report = Report(query, workspace.name)
    target = await existing(workspace, path)
    if not target.is_dir():
        await _scan(report, [target], named=True)
        return report.text()
    in_glob = glob_filter(glob, target, workspace) if glob else lambda _: True
    narrowed = await _ripgrep(report.expression.pattern, query.ignore_case, target, workspace.root)
    paths = await sorted_paths(
        lambda: walk(target, workspace.root) if narrowed is None else narrowed, in_glob
    )
    for start in range(0, len(paths), _FILES_AT_ONCE):
        names = paths[start : start + _FILES_AT_ONCE]
        if narrowed is None:
            names = await sorted_paths(names.copy, report.may_match)
        # How many files were withheld is not told: it would give away whether they match.
        batch, _ = await readable(workspace, names, _FILES_AT_ONCE)
        await _scan(report, batch)
        if report.full:
            break
    return report.text()


async def _scan(report: Report, paths: list[Path], named: bool = False) -> None:
    abandoned = Event()
    await in_thread(partial(report.scan, paths, abandoned, named), abandoned)


async def _ripgrep(pattern: str, ignore_case: bool, folder: Path, root: Path) -> list[str] | None:
    """The files that may match, or None if ripgrep is absent or cannot do this search."""
    program = find_program("rg", root)
    in_repository = any((parent / ".git").exists() for parent in (folder, *folder.parents))
    if not program or "\0" in pattern or (not in_repository and root in folder.parents):
        return None
    options = ["--no-config", "--files-with-matches", "--null", "--hidden", "--no-ignore-dot", "--crlf"]
    options += ["--glob=!.git", f"--regexp={_OTHER_ENCODING}", f"--regexp=(?{'i' * ignore_case}:{pattern})"]
    options += [] if in_repository else ["--no-require-git", "--no-ignore-parent"]
    process = await asyncio.create_subprocess_exec(
        program,
        *options,
        ".",
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    try:
        listed, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode not in (0, 1):
        return None
    # Each name starts with "./".
    return [os.path.join(folder, name[2:]) for name in os.fsdecode(listed).split("\0") if name]
