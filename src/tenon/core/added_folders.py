"""The folders that `--add-dir` opens to the tools, the sandbox and undo, beside the project."""

import os
from pathlib import Path

from tenon.core.errors import UsageError
from tenon.core.settings import Settings


def added_folders(root: Path, settings: Settings) -> list[Path]:
    """Their real paths. What is inside the project is open already, and what is unfit is left out."""
    folders = dict.fromkeys(_resolved(root, name) for name in settings.add_dirs)
    return [folder for folder in folders if not folder.is_relative_to(root) and not _fault(folder)]


def check_added_folders(root: Path, settings: Settings) -> None:
    for name in settings.add_dirs:
        if fault := _fault(_resolved(root, name)):
            raise UsageError(f"Cannot add the folder {name}: {fault}.")


def _resolved(root: Path, name: str) -> Path:
    return Path(os.path.realpath(root / os.path.expanduser(name.replace("\0", ""))))


def _fault(folder: Path) -> str | None:
    if not os.path.isdir(folder):
        return "it is a file" if os.path.exists(folder) else "it does not exist"
    if Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(folder):
        return "it takes in your home folder, whose hidden files run programs. Name a folder inside it"
    return None
