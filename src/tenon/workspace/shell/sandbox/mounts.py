"""What a sandboxed command sees of the file system."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tenon.core.paths import make_private, project_state, tenon_home
from tenon.core.rules import Rule
from tenon.workspace.journal.rebuildable import is_rebuildable
from tenon.workspace.shell.sandbox.repository import git_folders

PRIVATE = (
    "/dev",
    "/proc",
    "/run",
    "/var/tmp",
)  # the sandbox has its own: the host's hold sockets and devices

_NEEDED = (
    "/run/current-system",
    "/run/systemd/resolve",
    "/run/resolvconf",
    "/run/NetworkManager/resolv.conf",
)
_SHARED_STATE = ("skills", "packages")  # these hold scripts that the model is told to run
_HOME_DEPTH = 3


def layout(
    folders: Sequence[Path], caches: list[str], cache_places: list[str]
) -> tuple[list[str], dict[str, bool]]:
    """Bubblewrap's options, each mount covering those before it, and which places stay writable."""
    home = str(Path.home().resolve())
    own = os.path.realpath(tenon_home())
    tools = [each.removesuffix("/bin") for each in os.get_exec_path() if os.path.isabs(each)]
    tools = [each + "/bin" if each in (*PRIVATE, "/tmp") else each for each in tools]
    tenon = [os.path.realpath(sys.base_prefix), str(Path(__file__).resolve().parents[2])]
    repositories = [each for folder in folders for each in git_folders(folder)]
    needed = [*_NEEDED, home, *tools, *tenon, *repositories, *(str(folder.parent) for folder in folders)]
    needed = outermost(each for each in needed if is_under(os.path.dirname(each), (*PRIVATE, "/tmp")))
    shared = [
        make_private(project_state(folders[0]) / "output"),
        *(tenon_home() / each for each in _SHARED_STATE),
    ]
    shown = [
        *map(os.path.realpath, shared),
        *(each for each in tenon + repositories if is_under(each, [own])),
    ]
    options = ["--bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", *_bound(["/tmp"])]
    options += ["--tmpfs", "/var/tmp"] if os.path.isdir("/var/tmp") else []
    options += _bound(needed) + caches
    around = [str(folder) for folder in folders if is_under(own, [str(folder)])]
    options += [*_bound(around), "--tmpfs", own, *_bound(shown)]
    options += _bound(str(folder) for folder in folders if str(folder) not in around)
    writable = [*PRIVATE, "/tmp", *cache_places, *map(str, folders)]
    return options, dict.fromkeys([*needed, own], False) | dict.fromkeys(writable, True)


def is_under(path: str, folders: Iterable[str]) -> bool:
    """Whether it is one of the folders, or lies in one."""
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))


def outermost(paths: Iterable[str]) -> list[str]:
    """Those that exist and are not inside another."""
    kept: list[str] = []
    for path in sorted(set(paths), key=lambda each: each + "/"):
        if not is_under(path, kept[-1:]) and os.path.exists(path):
            kept.append(path)
    return kept


def named_by(rules: Iterable[Rule], root: Path) -> Iterator[str]:
    """What the rules name outright, which takes no search of the project."""
    for rule in rules:
        pattern = re.sub(r"\\(.)", lambda found: glob.escape(found[1]), rule.anchored(root))
        found = glob.glob(pattern, include_hidden=True) if rule.pattern else [str(root)]
        yield from map(os.path.realpath, found)


def host_sockets() -> list[str]:
    """A socket accepts connections even on a read-only mount. The sandbox's own are not in this list."""
    with open("/proc/net/unix", "rb") as table:
        names = map(os.fsdecode, set(re.findall(rb"(?m) (/.*)$", table.read())))
    return [os.path.realpath(name) for name in names if os.path.exists(name) and Path(name).is_socket()]


def rebuildable_in(folders: Iterable[Path]) -> list[str]:
    """The caches and installers' folders at the top of these."""
    found: list[str] = []
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            inside = [each.path for each in entries if each.is_dir(follow_symlinks=False)]
            found += filter(is_rebuildable, inside)
    return found


def everything_in(folder: str | Path, depth: int = sys.maxsize) -> Iterator[os.DirEntry[str]]:
    """Every entry, ignored or not. Links, `.git` and what a tool can make again are not entered."""
    pending = [(os.fspath(folder), depth)]
    while pending:
        current, levels = pending.pop()
        with suppress(OSError), os.scandir(current) as entries:
            for entry in entries:
                yield entry
                is_folder = levels > 1 and entry.is_dir(follow_symlinks=False)
                if is_folder and entry.name != ".git" and not is_rebuildable(entry.path):
                    pending.append((entry.path, levels - 1))


def everything_near(folders: Sequence[Path]) -> Iterator[os.DirEntry[str]]:
    """Where secrets are looked for when no listener can tell what a command opens."""
    for folder in folders:
        yield from everything_in(folder)
    yield from everything_in(Path.home().resolve(), _HOME_DEPTH)
    yield from everything_in(folders[0].parent, 2)


def _bound(paths: Iterable[str]) -> list[str]:
    return [word for path in paths if os.path.exists(path) for word in ("--bind", path, path)]
