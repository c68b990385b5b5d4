"""Listing the files of a tree as git would see them."""

from collections.abc import Iterator
from pathlib import Path

import rignore


def walk(folder: Path, root: Path) -> Iterator[Path]:
    """The files under `folder` that no `.gitignore` excludes, in no set order.

    Hidden files are included and `.git` is not. A link to a file is listed; a link to a folder is not entered.
    """
    return (path for path in entries(folder, root) if path.is_file())


def entries(folder: Path, root: Path) -> Iterator[Path]:
    """Like `walk`, but with folders, links and special files too, for callers that stat each path anyway."""
    in_repository = (root / ".git").exists() and folder.is_relative_to(root)
    walker = rignore.walk(
        folder,
        ignore_hidden=False,
        read_ignore_files=False,
        # Rules from above the project (a home folder that ignores `*`) must not hide it.
        read_parents_ignores=folder != root or in_repository,
        require_git=in_repository,
        additional_ignores=[".git"],
    )
    while True:
        try:
            yield next(walker)
        except StopIteration:
            return
        except OSError:  # an unreadable folder does not end the walk
            continue
