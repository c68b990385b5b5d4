"""Listing the files of a tree as git would see them."""

from collections.abc import Callable, Iterator
from pathlib import Path

from tenon.core.paths import is_in_repository


def walk(folder: Path, root: Path) -> Iterator[Path]:
    """The files under `folder` that no `.gitignore` excludes, in no set order.

    Hidden files are included, `.git` is not. A link to a file is listed; a link to a folder is not entered.
    """
    return (path for path in entries(folder, root) if path.is_file())


def entries(folder: Path, root: Path, depth: int | None = None) -> Iterator[Path]:
    """Like `walk`, but with folders, links and special files too, for callers that stat each path anyway."""
    in_repository = is_in_repository(folder)
    if not in_repository and root in folder.parents:
        # The project's rules apply but none from above it, so the walk starts at its root.
        way = set(folder.parents)
        limit = None if depth is None else depth + len(folder.parts) - len(root.parts)
        found = _entries(root, False, limit, lambda path: path not in way and not path.is_relative_to(folder))
        if folder in found:  # otherwise it is ignored itself, but was asked for by name
            return found
    return _entries(folder, in_repository, depth)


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
