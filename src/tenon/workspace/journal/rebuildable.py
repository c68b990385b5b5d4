"""Folders that declare that a tool can make them again. Only these may go unsaved."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from tenon.workspace.journal.reach import Reach, is_inside_any

_CACHE_TAG = "CACHEDIR.TAG"
_NODE_PACKAGES = "node_modules"
SAVED_ANYWAY = 200  # this many files of such a folder cost little, so a patch or a small cache comes back

_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"
_BYTECODE = "__pycache__"
_NODE_RECEIPTS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_CACHE_NAME = rf"(?:^|/)(?:{_BYTECODE}|[^/]+\.egg-info|{_NODE_PACKAGES}/\.(?:cache|vite|vite-temp))$"
_PYTHON_RECEIPT = r"(.+)/(?:pyvenv\.cfg$|[Ll]ib(?:64)?/(?:[^/]+/)?site-packages(?:$|/[^/]+\.dist-info/))"
_ENVIRONMENT_PARTS = ("bin", "scripts", "lib", "lib64", "include", "share", "etc", "pyvenv.cfg", ".gitignore")


def is_rebuildable(folder: str | Path) -> bool:
    """Whether it has a cache directory tag, or is where an installer says that it puts packages."""
    name = os.path.basename(folder)
    if name == _NODE_PACKAGES:
        return any(os.path.isfile(f"{folder}/{receipt}") for receipt in _NODE_RECEIPTS)
    if name == "site-packages":  # of a virtual environment, whose top folder may hold the user's files too
        return any(os.path.isfile(f"{folder}/{up}/pyvenv.cfg") for up in ("../..", "../../.."))
    return _is_tagged(folder)


class RebuildableFolders:
    """Those that running commands write in. Each is judged as it was first seen, before any change to it."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._declared: dict[str, bool] = {}
        self._created: set[str] = set()
        self._counts: Counter[str] = Counter()  # of the paths touched in each

    def above(self, name: str) -> str | None:
        """The outermost one that holds the path."""
        end = name.find("/", 1)
        while end > 0:
            if self._is_declared(name[:end]):
                return name[:end]
            end = name.find("/", end + 1)
        return None

    def admits(self, folder: str, is_new: bool) -> bool:
        """Whether so little of it has changed, with this path, that it is still followed file by file."""
        self._counts[folder] += is_new
        return self._counts[folder] <= SAVED_ANYWAY

    def note_creation(self, name: str) -> None:
        """A new folder holds nothing to lose, so it is believed before its tag or receipt is complete."""
        self._created.add(name)
        folder, _, last = name.rpartition("/")
        if last == _CACHE_TAG and folder in self._created:
            self._declared[folder] = True
        elif last == _NODE_PACKAGES:
            self._declared[name] = True

    def note_rename(self, old: str, new: str | None) -> None:
        """Under its new name a folder may declare nothing, so then all of it is saved."""
        if self._is_declared(old) and not (new and self.above(new)):
            self._declared[old] = False

    def _is_declared(self, folder: str) -> bool:
        declared = self._declared.get(folder)
        if declared is None:
            path = self._reach.path(folder)
            is_top = self._reach.name(os.path.dirname(path)) is None  # a whole project, or above one
            declared = not is_top and is_rebuildable(path)
            if declared or os.path.isdir(path):
                self._declared[folder] = declared
        return declared


def caches_among(root: Path, names: Iterable[str]) -> set[str]:
    """The caches that hold any of these paths. They are saved, but not worth listing file by file."""
    folders = set()
    for name in names:
        while (name := name.rpartition("/")[0]) and name not in folders:
            folders.add(name)
    caches = {name for name in folders if re.search(_CACHE_NAME, name) or _is_tagged(root / name)}
    return {name for name in caches if not is_inside_any(name, caches)}


def installations_among(names: Collection[str]) -> set[str]:
    """The folders into which packages were installed, going by the receipts among the paths that changed.

    Nobody reviews those file by file. An environment does not count if other files changed in its top folder.
    """
    folders = set()
    environments = set()
    for name in names:
        folder, _, last = name.rpartition("/")
        if last in _NODE_RECEIPTS and os.path.basename(folder) == _NODE_PACKAGES:
            folders.add(folder)
        elif receipt := re.match(_PYTHON_RECEIPT, name):
            environments.add(receipt[1])
    for top in environments:
        parts = {name[len(top) + 1 :].partition("/")[0] for name in names if name.startswith(f"{top}/")}
        own = {part for part in parts if part.lower() in _ENVIRONMENT_PARTS}
        folders |= {top} if own == parts else {f"{top}/{part}" for part in own}
    return folders


def _is_tagged(folder: str | Path) -> bool:
    tag = f"{folder}/{_CACHE_TAG}"
    if os.path.isfile(tag):
        with suppress(OSError), open(tag, "rb") as file:
            return file.read(len(_CACHE_SIGNATURE)) == _CACHE_SIGNATURE
    return False
