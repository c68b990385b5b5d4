"""What the tools that look for files share."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from threading import Event

from tenon.core.errors import TenonError
from tenon.core.globs import compile_glob
from tenon.core.threads import in_thread
from tenon.workspace.workspace import Workspace

_MOST_PLACES = 4
_MOST_NAMES = 2000


async def existing(workspace: Workspace, path: str) -> Path:
    resolved = await workspace.authorise_read(path or ".")
    if not workspace.files.exists(resolved):
        raise TenonError(f"{path} does not exist.")
    return resolved


async def sorted_paths(
    paths: Callable[[], Iterable[str | Path]], wanted: Callable[[str], object]
) -> list[str]:
    """Walk off the event loop, and give up at an interrupt. Strings, as `Path`s are slow by the thousand."""
    abandoned = Event()

    def collect() -> Iterator[str]:
        for path in map(str, paths()):
            if abandoned.is_set():
                return
            if wanted(path):
                yield path

    return await in_thread(lambda: sorted(collect()), abandoned)


async def files_where(workspace: Workspace, folder: Path, wanted: Callable[[str], object]) -> list[str]:
    """The files under `folder` whose paths are `wanted`. Only those cost a look at the disk."""
    files = workspace.files
    return await sorted_paths(
        lambda: files.entries(folder, workspace.root), lambda path: wanted(path) and files.is_file(Path(path))
    )


def glob_filter(pattern: str, folder: Path, workspace: Workspace) -> Callable[[str], bool]:
    """Models write a glob from the searched folder or from the working directory: either may match."""
    if pattern.endswith("/"):
        pattern += "**"
    negated = pattern.startswith("!")
    matches = compile_glob(pattern.removeprefix("!")).fullmatch
    start = len(os.path.join(folder, ""))
    prefixes = {"", workspace.name(folder) + "/", folder.as_posix() + "/"}
    if workspace.remote and folder.is_relative_to(workspace.cwd):
        prefixes.add(f"{workspace.remote.folder / folder.relative_to(workspace.cwd)}/")

    def wanted(path: str) -> bool:
        inner = path[start:].replace(os.sep, "/")
        if "/" not in pattern:
            return bool(matches(inner.rpartition("/")[2])) != negated
        return any(matches(prefix + inner) for prefix in prefixes) != negated

    return wanted


async def readable(workspace: Workspace, paths: list[str], limit: int) -> tuple[list[Path], int]:
    """The first `limit` paths that may be read, and how many paths were looked at to find them."""
    found: list[Path] = []
    for index, path in enumerate(map(Path, paths)):
        if len(found) == limit:
            return found, index
        if await workspace.may_read(path):
            found.append(path)
        if index % 100 == 99:
            await asyncio.sleep(0)
    return found, len(paths)


def withheld_note(count: int) -> list[str]:
    return [f"[{count} left out: secret, or closed by a rule.]"] if count else []


async def meant_instead(workspace: Workspace, missing: Path) -> str:
    """A sentence on files that the path may have been meant for: a like name, or the name elsewhere."""
    if not missing.is_relative_to(workspace.root):
        return ""
    ending = os.sep + missing.name.lower()
    paths = _like_names(workspace, missing) or await files_where(
        workspace, workspace.root, lambda path: path.lower().endswith(ending)
    )
    found, _ = await readable(workspace, paths, _MOST_PLACES)
    return f" Did you mean {' or '.join(map(workspace.name, found))}?" if found else ""


def _like_names(workspace: Workspace, missing: Path) -> list[str]:
    from difflib import get_close_matches

    try:
        names = {name.lower(): name for name in workspace.files.names(missing.parent)[:_MOST_NAMES]}
    except OSError:
        return []
    nearest = get_close_matches(missing.name.lower(), names, n=1, cutoff=0.75)
    return [str(missing.with_name(names[name])) for name in nearest]
