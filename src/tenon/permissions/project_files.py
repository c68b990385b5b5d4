"""Walking all of a project, ignored files too, except what a build can make again."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MADE_FOLDERS = {
    *("node_modules", "bower_components", "vendor", "Pods", "venv", ".venv", "site-packages", "__pycache__"),
    *(
        "build",
        "_build",
        "dist",
        "out",
        "target",
        "bin",
        "obj",
        "coverage",
        "htmlcov",
        "_site",
        "DerivedData",
    ),
    *(".tox", ".nox", ".eggs", ".hypothesis", ".gradle", ".next", ".nuxt", ".svelte-kit", ".turbo", ".vite"),
    *(".nyc_output", ".dart_tool", ".build", "CMakeFiles", "test-results", "playwright-report"),
}
_MADE_FOLDER_ENDINGS = ("_cache", "-cache", ".cache", ".egg-info", ".dSYM")
_MADE_FILE_ENDINGS = (
    *(".pyc", ".pyo", ".o", ".obj", ".a", ".so", ".dylib", ".dll", ".exe", ".class", ".jar", ".whl", ".map"),
    *(".log", ".tmp", ".out", ".tsbuildinfo", ".coverage", "coverage.xml", "cache", ".DS_Store"),
)


def is_made_folder(name: str) -> bool:
    return name in _MADE_FOLDERS or name.endswith(_MADE_FOLDER_ENDINGS) or name.startswith("cmake-build-")


def is_build_output(path: Path, root: Path) -> bool:
    folders = (path if path.is_dir() else path.parent).relative_to(root).parts
    return any(map(is_made_folder, folders)) or (path.name.endswith(_MADE_FILE_ENDINGS) and not path.is_dir())


def scan(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    """Every entry, without following links or entering `.git` and the folders that builds make."""
    pending = [os.fspath(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                yield entry
                if (
                    entry.is_dir(follow_symlinks=False)
                    and entry.name != ".git"
                    and not is_made_folder(entry.name)
                ):
                    pending.append(entry.path)
