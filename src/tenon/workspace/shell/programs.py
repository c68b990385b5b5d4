"""Finding the programs that Tenon itself runs."""

import os
from pathlib import Path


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
