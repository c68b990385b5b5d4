"""AGENTS.md: what the user and the project want every agent to know."""

import os
from collections.abc import Iterator
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.paths import tenon_home
from tenon.workspace.files import read_bytes
from tenon.workspace.workspace import Workspace

_NAMES = ("agents.md", "claude.md")  # a folder's first
_DOCUMENTS = (".md", ".mdc", ".markdown", ".txt", ".rst", "rules")


def user_instructions() -> list[Path]:
    """The user's own files, which may be links to anywhere."""
    return [path for folder in (Path.home(), tenon_home()) if (path := _file_in(folder))]


def folders_to(workspace: Workspace, folder: Path) -> Iterator[Path]:
    """From the project's root down to `folder`. None if it is outside."""
    if folder.is_relative_to(workspace.root):
        depth = len(folder.parts) - len(workspace.root.parts)
        yield from reversed([folder, *folder.parents][: depth + 1])


async def folder_instructions(workspace: Workspace, folder: Path) -> Path | None:
    """A repository must not be able to have some other file sent to the model by linking to it."""
    path = _file_in(folder)
    if path is None:
        return None
    target = workspace.resolve(str(path))
    allowed = target.name.lower().endswith(_DOCUMENTS) and workspace.policy.objection(target) is None
    return path if allowed and await workspace.may_read(target) else None


def is_instruction_file(path: Path) -> bool:
    return path.name.lower() in _NAMES and path == _file_in(path.parent)


def idle_virtualenv(folders: list[Path]) -> Path | None:
    """The innermost folder's Python environment, unless it is active: a bare `pytest` would miss it."""
    places = (folder / name for folder in reversed(folders) for name in (".venv", "venv"))
    found = next((place for place in places if os.path.isfile(place / "pyvenv.cfg")), None)
    active = found and any(os.path.dirname(each) == str(found) for each in os.get_exec_path())
    return None if active else found


def read_instructions(path: Path, name: str) -> str:
    try:
        return read_bytes(path, name).decode("utf-8-sig").replace("\r\n", "\n").strip()
    except UnicodeDecodeError:
        raise TenonError(f"{name} is not UTF-8 text.") from None


def _file_in(folder: Path) -> Path | None:
    try:
        found = sorted((name.lower(), name) for name in os.listdir(folder) if name.lower() in _NAMES)
    except OSError:
        return None
    return next((folder / name for _, name in found if os.path.isfile(folder / name)), None)
