"""Finding the programs that Tenon itself runs."""

import os
import sys
from pathlib import Path

from tenon.core.settings import Settings


def find_program(name: str, root: Path) -> str | None:
    """Like `shutil.which`, but never from the project at `root`, where the model could have put one."""
    suffix = ".exe" if os.name == "nt" else ""
    project = os.path.join(root, "") if root != root.parent else None
    for folder in os.get_exec_path():
        path = os.path.join(folder, name + suffix)
        usable = os.path.isabs(path) and os.access(path, os.X_OK) and os.path.isfile(path)
        if usable and not (project and os.path.join(os.path.realpath(folder), "").startswith(project)):
            return path
    return None


def sandbox_obstacle(settings: Settings, root: Path) -> str | None:
    """Why there can be no sandbox, as far as that can be told without starting one."""
    if not settings.sandbox:
        return "it is turned off in the settings"
    if sys.platform != "linux":
        return "it needs Linux"
    if not find_program("bwrap", root):
        return "bubblewrap is not installed"
    if Path.home().resolve().is_relative_to(root) or Path("/tmp").is_relative_to(root):
        return "the project takes in the home folder or /tmp"
    return None
