"""Finding extensions, without running any."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from tenon.core.paths import tenon_home

Setup = Callable[[Any], Any]
ENTRY_POINT_GROUP = "tenon.extensions"
FOLDER_ENTRIES = ("__init__.py", "extension.py")


class Source(Struct, frozen=True):
    """Where an extension comes from: a path, an importable `module[:function]`, or a function."""

    name: str
    path: Path | None = None
    module: str | None = None
    setup: Setup | None = None
    bundled: bool = False
    explicit: bool = False  # the user named it, so its failure stops a headless run


def named_source(given: str | os.PathLike[str] | Setup) -> Source:
    if callable(given):
        return Source(getattr(given, "__name__", "extension"), setup=given, explicit=True)
    path = Path(given).expanduser().resolve()
    return Source(path.stem if path.suffix.lower() == ".py" else path.name, path, explicit=True)


def folder_entry(folder: Path) -> Path | None:
    return next((folder / name for name in FOLDER_ENTRIES if (folder / name).is_file()), None)


def sources_in(folder: Path) -> list[Source]:
    """Files, and folders with an entry file. Names that begin with `_` or `.` are for helpers."""
    if not folder.is_dir():
        return []
    sources = []
    for item in sorted(os.scandir(folder.resolve()), key=lambda item: item.name):
        if item.name.startswith(("_", ".")):
            continue
        path = Path(os.path.realpath(item) if item.is_symlink() else item.path)
        if item.name.lower().endswith(".py") and item.is_file():
            sources.append(Source(item.name[:-3], path))
        elif item.is_dir() and folder_entry(path):
            sources.append(Source(item.name, path))
    return sources


def packages_folder() -> Path:
    """Each thing that `tenon install` brought has a folder here, with the libraries that it needs."""
    return tenon_home() / "packages"


def add_installed_libraries() -> None:
    """They go last on the path, so that they cannot replace what Tenon itself depends on."""
    if packages_folder().is_dir():
        folders = (str(path) for path in sorted(packages_folder().iterdir()) if not path.name.startswith("."))
        sys.path += [folder for folder in folders if folder not in sys.path]


def package_sources() -> Iterator[Source]:
    """Entry points, read directly: importing `importlib.metadata` would add a third to start-up."""
    for place in filter(os.path.isabs, sys.path):
        for name in sorted(n for n in _names(place) if n.endswith(".dist-info")):
            yield from _entry_points(f"{place}/{name}/entry_points.txt")


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _entry_points(file: str) -> Iterator[Source]:
    if os.access(file, os.R_OK):
        with open(file, "rb", buffering=0) as stream:
            group = stream.read().partition(f"[{ENTRY_POINT_GROUP}]".encode())[2].partition(b"\n[")[0]
        for line in group.decode().splitlines():
            name, equals, target = line.partition("=")
            if equals:
                yield Source(name.strip(), module=target.strip())
