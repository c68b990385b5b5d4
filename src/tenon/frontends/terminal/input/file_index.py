"""The names that `@` completes."""

import os
from heapq import nsmallest
from itertools import islice
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.workspace.file_system import LOCAL_FILES, FileSystem

_MOST_FILES = 500_000
_CANDIDATES = 500  # of each kind of match; the shortest paths come first, and are the ones ranked


class FileIndex:
    """Folders end in a slash."""

    def __init__(self, cwd: Path, root: Path, files: FileSystem = LOCAL_FILES) -> None:
        skip = len(os.path.join(cwd, ""))
        names = {
            str(path)[skip:].replace(os.sep, "/") for path in islice(files.entries(cwd, root), _MOST_FILES)
        }
        folders = {name.rpartition("/")[0] for name in names}
        marked = (f"{name}/" if name in folders else name for name in names if name and name.isprintable())
        self._cwd = cwd
        self._files = files
        self._folders = folders
        self._names = sorted(sorted(marked), key=len)
        self._folded = [name.lower() for name in self._names]
        self._bases = [name[name.rfind("/", 0, -1) + 1 :] for name in self._folded]

    def search(self, query: str, limit: int) -> list[str]:
        """Best first. What is ignored is offered too, but only to a query that spells out its path."""
        folder = query.removeprefix("./").rpartition("/")[0]
        inside = list_folder(self._cwd, query, limit, self._files) if folder not in self._folders else []
        return inside or self._matches(query, limit) or list_folder(self._cwd, query, limit, self._files)

    def _matches(self, query: str, limit: int) -> list[str]:
        """Those that hold the query's letters in order."""
        from rapidfuzz.distance import LCSseq
        from rapidfuzz.process import extract

        query = query.lower().removeprefix("./")
        folded = self._folded
        if not query:
            top = (name for name in self._names if "/" not in name[:-1])
            return nsmallest(limit, top, key=lambda name: (name.startswith("."), name.lower()))
        starting = (i for i, base in enumerate(self._bases) if base.startswith(query))
        found = set(islice(starting, _CANDIDATES))
        found.update(islice((i for i, name in enumerate(folded) if query in name), _CANDIDATES))
        for pool in (self._bases, folded) if len(found) < limit else ():
            scattered = extract(
                query, pool, scorer=LCSseq.similarity, score_cutoff=len(query), limit=_CANDIDATES
            )
            found.update(index for _, _, index in scattered)

        def rank(index: int) -> tuple[bool | int, ...]:
            name = folded[index]
            base = self._bases[index]
            in_base = LCSseq.similarity(query, base) == len(query)
            starts = base.startswith(query) or name.startswith(query)
            return not starts, query not in base, query not in name, not in_base, index

        candidates = (index for index in found if not (folded[index] == query and query.endswith("/")))
        return [self._names[index] for index in nsmallest(limit, candidates, key=rank)]


def list_folder(cwd: Path, query: str, limit: int, files: FileSystem = LOCAL_FILES) -> list[str]:
    """As a shell would, for a path that the index does not hold."""
    folder, slash, start = query.rpartition("/")
    try:
        place = files.real_path(folder + slash, cwd)
        found = [name for name in files.names(place)[:10_000] if name.lower().startswith(start.lower())]
        names = [name + "/" * files.is_folder(place / name) for name in found if name.isprintable()]
    except (OSError, ValueError, TenonError):
        return []
    return [folder + slash + name for name in nsmallest(limit, names, key=lambda n: (n.startswith("."), n))]
