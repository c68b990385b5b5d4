"""Finding extensions, without running any."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from tenon.core.paths import tenon_home

Setup = Callable[[Any], Any]
ENTRY_POINT_GROUP = "tenon.extensions"
FOLDER_ENTRIES = ("__init__.py", "extension.py")


class ExtensionSource(Struct, frozen=True):
    """Where an extension comes from: a path, an importable `module[:function]`, or a function."""

    name: str
    path: Path | None = None
    module: str | None = None
    setup: Setup | None = None
    bundled: bool = False
    explicit: bool = False  # the user named it, so its failure stops a headless run


def named_source(given: str | os.PathLike[str] | Setup) -> ExtensionSource:
    if callable(given):
        return ExtensionSource(getattr(given, "__name__", "extension"), setup=given, explicit=True)
    path = Path(given).expanduser().resolve()
    return ExtensionSource(path.stem if path.suffix.lower() == ".py" else path.name, path, explicit=True)


def folder_entry(folder: Path) -> Path | None:
    return next((folder / name for name in FOLDER_ENTRIES if (folder / name).is_file()), None)


def sources_in(folder: Path) -> list[ExtensionSource]:
    """Files, and folders with an entry file. Names that begin with `_` or `.` are for helpers."""
    if not folder.is_dir():
        return []
    sources = []
    for item in sorted(os.scandir(folder.resolve()), key=lambda item: item.name):
        if item.name.startswith(("_", ".")):
            continue
        path = Path(os.path.realpath(item) if item.is_symlink() else item.path)
        if item.name.lower().endswith(".py") and item.is_file():
            sources.append(ExtensionSource(item.name[:-3], path))
        elif item.is_dir() and folder_entry(path):
            sources.append(ExtensionSource(item.name, path))
    return sources


def packages_folder() -> Path:
    """Each thing that `tenon install` brought has a folder here, laid out like `.tenon`, plus `lib`."""
    return tenon_home() / "packages"


def installed_packages() -> list[Path]:
    folder = packages_folder()
    return [folder / name for name in sorted(_names(str(folder))) if not name.startswith(".")]


def installed_plugins() -> list[Path]:
    """A package that was a Claude plugin keeps it whole, since its hooks and skills run its other files."""
    return [package / "plugin" for package in installed_packages() if os.path.isdir(package / "plugin")]


def add_installed_libraries() -> None:
    """They go last on the path, so that they cannot replace what Tenon itself depends on."""
    folders = [str(package / "lib") for package in installed_packages()]
    sys.path += [folder for folder in folders if folder not in sys.path and os.path.isdir(folder)]


def discover(project_resources: Path | None) -> list[ExtensionSource]:
    """In load order: the project's, the user's, those installed, and last the entry points."""
    homes = filter(None, (project_resources, tenon_home(), *installed_packages()))
    return [*(each for home in homes for each in sources_in(home / "extensions")), *entry_points(sys.path)]


def entry_points(places: Iterable[str]) -> Iterator[ExtensionSource]:
    """Read directly: importing `importlib.metadata` would add a third to start-up."""
    for place in filter(os.path.isabs, places):
        for name in sorted(n for n in _names(place) if n.endswith(".dist-info")):
            yield from _entry_points(f"{place}/{name}/entry_points.txt")


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _entry_points(file: str) -> Iterator[ExtensionSource]:
    if os.access(file, os.R_OK):
        with open(file, "rb", buffering=0) as stream:
            group = stream.read().partition(f"[{ENTRY_POINT_GROUP}]".encode())[2].partition(b"\n[")[0]
        for line in group.decode().splitlines():
            name, equals, target = line.partition("=")
            if equals:
                yield ExtensionSource(name.strip(), module=target.strip())
