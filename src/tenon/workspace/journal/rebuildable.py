"""Folders that declare that a tool can make them again. Only these may go unsaved."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tenon.workspace.journal.reach import is_inside_any

CACHE_TAG = "CACHEDIR.TAG"
NODE_PACKAGES = "node_modules"
SAVED_ANYWAY = 200  # this many files of such a folder cost little, so a patch or a small cache comes back

_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"
_BYTECODE = "__pycache__"
_NODE_RECEIPTS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


def is_rebuildable(folder: str | Path) -> bool:
    """Whether it has a cache directory tag, or is where an installer says that it puts packages."""
    name = os.path.basename(folder)
    if name == NODE_PACKAGES:
        return any(os.path.isfile(f"{folder}/{receipt}") for receipt in _NODE_RECEIPTS)
    if name == "site-packages":  # of a virtual environment, whose top folder may hold the user's files too
        return any(os.path.isfile(f"{folder}/{up}/pyvenv.cfg") for up in ("../..", "../../.."))
    return _is_tagged(folder)


def caches_among(root: Path, names: Iterable[str]) -> set[str]:
    """The caches that hold any of these paths. They are saved, but not worth listing file by file."""
    folders = set()
    for name in names:
        while (name := name.rpartition("/")[0]) and name not in folders:
            folders.add(name)
    caches = {name for name in folders if os.path.basename(name) == _BYTECODE or _is_tagged(root / name)}
    return {name for name in caches if not is_inside_any(name, caches)}


def _is_tagged(folder: str | Path) -> bool:
    tag = f"{folder}/{CACHE_TAG}"
    if os.path.isfile(tag):
        with suppress(OSError), open(tag, "rb") as file:
            return file.read(len(_CACHE_SIGNATURE)) == _CACHE_SIGNATURE
    return False
