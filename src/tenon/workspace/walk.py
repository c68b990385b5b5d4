"""Listing the files of a tree as git would see them."""

import os
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.paths import is_in_repository
from tenon.workspace.git import git


def entries(folder: Path, root: Path, depth: int | None = None) -> Iterator[Path]:
    """The files, folders and links under `folder` that git would not ignore, in no set order.

    Hidden files are included, `.git` is not. A link to a folder is not entered.
    """
    if is_in_repository(folder):
        return _with_tracked(_entries(folder, True, depth), folder, root, depth)
    if root in folder.parents:
        # The project's rules apply but none from above it, so the walk starts at its root.
        way = set(folder.parents)
        limit = None if depth is None else depth + len(folder.parts) - len(root.parts)
        found = _entries(root, False, limit, lambda path: path not in way and not path.is_relative_to(folder))
        if folder in found:  # otherwise it is ignored itself, but was asked for by name
            return found
    return _entries(folder, False, depth)


def tracked_though_ignored(folder: Path, root: Path) -> list[Path]:
    """An ignore pattern does not apply to a file that git tracks. Only git's index tells which those are."""
    if not (
        os.path.isfile(root / ".git/index") or os.path.isfile(root / ".git")
    ) or not folder.is_relative_to(root):
        return []
    try:
        listed = git(root, "-C", str(folder), "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    except TenonError:
        return []
    paths = (folder / name for name in os.fsdecode(listed).split("\0") if name)
    return [path for path in paths if os.path.lexists(path)]


def _with_tracked(walked: Iterator[Path], folder: Path, root: Path, depth: int | None) -> Iterator[Path]:
    deepest = len(folder.parts) + (depth or 10**6)
    missed = {
        each
        for path in tracked_though_ignored(folder, root)
        for each in (path, *path.parents)
        if len(folder.parts) < len(each.parts) <= deepest
    }
    yield from chain(missed, (path for path in walked if path not in missed)) if missed else walked


def _entries(
    folder: Path, in_repository: bool, depth: int | None, skip: Callable[[Path], bool] | None = None
) -> Iterator[Path]:
    import rignore

    walker = rignore.walk(
        folder,
        ignore_hidden=False,
        read_ignore_files=False,
        read_parents_ignores=in_repository,
        require_git=in_repository,
        overrides=["!.git"],
        max_depth=depth,
        should_exclude_entry=skip,
    )
    while True:
        try:
            yield from walker
            return
        except (OSError, ValueError):  # an unreadable folder, or a name that is not Unicode
            continue
