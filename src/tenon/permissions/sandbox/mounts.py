"""What a sandboxed command sees of the file system, as bubblewrap's options."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.paths import project_state, tenon_home
from tenon.core.rules import Effect, Rule, Rules
from tenon.permissions.files import FileGuard
from tenon.permissions.project_files import scan

GUARDED = (".git", ".tenon")

_REPLACED = ("/tmp", "/var/tmp", "/run", "/dev")  # where the host keeps its sockets and devices
_NEEDED = (
    "/run/current-system",
    "/run/systemd/resolve",
    "/run/resolvconf",
    "/run/NetworkManager/resolv.conf",
)
_SHARED_STATE = ("skills", "packages")  # these hold scripts that the model is told to run
_GIT_RUNS = ("hooks", "config", "config.worktree", "info/attributes")
_MOST_PATHS = 1_000


class Protected(Struct):
    """Paths found once a request."""

    hidden: list[str]
    read_only: list[str]
    needed: list[str]  # read-only, though they lie in a replaced folder
    repository: list[str]  # the project's git folders
    shared: list[str]  # read-only, though they lie in Tenon's own hidden folder


def find_protected(root: Path, rules: Rules, files: FileGuard) -> Protected:
    effects: tuple[Effect, ...] = ("deny", "ask")
    unreadable = [rule for effect in effects for rule in rules.of(effect, "read")]
    unwritable = [rule for effect in effects for rule in rules.of(effect, "edit")]
    hidden = [*files.secrets.places, *_named_by(unreadable, root)]
    read_only = [path for path in _named_by(unwritable, root) if Path(path).is_relative_to(root)]
    for entry in scan(root):
        is_socket = not (entry.is_symlink() or entry.is_file() or entry.is_dir()) and _is_socket(entry.path)
        if is_socket or files.secrets.is_named_so(entry.path) or _covered(unreadable, entry, root):
            hidden.append(os.path.realpath(entry))
        elif entry.name in GUARDED:
            read_only += (
                [entry.path] if os.path.dirname(entry) != str(root) and not entry.is_symlink() else []
            )
        elif _covered(unwritable, entry, root) and not entry.is_symlink():
            read_only.append(entry.path)
    hidden = [
        path for path in hidden if _covered(unreadable, path, root) or not files.allows("read", Path(path))
    ]
    hidden, read_only = _outermost(hidden), _outermost(read_only)
    if len(hidden) + len(read_only) > _MOST_PATHS or any(map(root.is_relative_to, hidden)):
        raise TenonError("the rules protect more files than it can")
    repository = _repository(root)
    shared = [project_state(root) / "output", *(tenon_home() / name for name in _SHARED_STATE)]
    return Protected(
        hidden, read_only, _needed(root, repository), repository, [str(p.resolve()) for p in shared]
    )


def mounts(
    root: Path, temporary: Path, caches: list[str], protected: Protected, access: Collection[str]
) -> list[str]:
    """In order, as each mount covers those before it."""
    # A process left running may have put a link in a path's place, and a mount would follow it.
    read_only = [path for path in protected.read_only if os.path.realpath(path) == path]
    options = ["--ro-bind", "/", "/", *_each("--ro-bind", _folders_above(protected.hidden + read_only, root))]
    options += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--bind", str(temporary), "/tmp"]
    options += ["--tmpfs", "/var/tmp"] if os.path.isdir("/var/tmp") else []
    options += _each("--ro-bind", protected.needed) + caches + _each("--bind", [str(root)])
    options += _each("--ro-bind", [*read_only, *(str(root / name) for name in GUARDED)])
    if "git" in access:
        options += _each("--bind", protected.repository)
        options += _each("--ro-bind", [f"{git}/{name}" for git in protected.repository for name in _GIT_RUNS])
    return options + _covers(root, protected)


def _folders_above(paths: list[str], root: Path) -> list[str]:
    """A mount point cannot be renamed even when covered, so these cannot carry a file out of protection."""
    inside = (Path(path) for path in paths if path.startswith(f"{root}/"))
    return sorted({str(folder) for path in inside for folder in path.parents if root in folder.parents})


def _covers(root: Path, protected: Protected) -> list[str]:
    shown = (f"{root}/", *(f"{path}/" for path in protected.needed))
    paths = _outermost([*protected.hidden, *_host_sockets()])
    paths = [path for path in paths if path.startswith(shown) or not _is_replaced(path)]
    folders = list(filter(os.path.isdir, paths))
    options = [word for path in paths if path not in folders for word in ("--ro-bind", "/dev/null", path)]
    options += [word for folder in folders for word in ("--tmpfs", folder)]
    options += _each("--ro-bind", protected.shared)
    return options + [word for folder in folders for word in ("--remount-ro", folder)]


def _each(option: str, paths: Iterable[str]) -> list[str]:
    return [word for path in paths if os.path.exists(path) for word in (option, path, path)]


def _outermost(paths: Iterable[str]) -> list[str]:
    """Those that exist and are not inside another."""
    kept: list[str] = []
    for path in sorted(set(paths), key=lambda each: each + "/"):
        if not (kept and path.startswith(kept[-1] + "/")) and os.path.exists(path):
            kept.append(path)
    return kept


def _is_replaced(path: str) -> bool:
    return any(path.startswith(folder + "/") for folder in _REPLACED)


def _covered(rules: list[Rule], path: str | os.DirEntry[str], root: Path) -> bool:
    return any(rule.covers_path(Path(path), root, ignore_case=True) for rule in rules)


def _named_by(rules: list[Rule], root: Path) -> Iterator[str]:
    """What the rules name outright, which may lie where the project's scan does not go."""
    for rule in rules:
        pattern = re.sub(r"\\(.)", lambda found: glob.escape(found[1]), rule.anchored(root))
        yield from (
            map(os.path.realpath, glob.glob(pattern, include_hidden=True)) if rule.pattern else [str(root)]
        )


def _host_sockets() -> list[str]:
    """A socket accepts connections even on a read-only mount. The sandbox's own are not in this list."""
    with open("/proc/net/unix", "rb") as table:
        names = set(re.findall(rb"(?m) (/.*)$", table.read()))
    return [os.path.realpath(name) for name in map(os.fsdecode, names) if _is_socket(name)]


def _is_socket(path: str) -> bool:
    return os.path.exists(path) and Path(path).is_socket()


def _repository(root: Path) -> list[str]:
    """`.git`, or for a worktree or submodule the folders that it points to."""
    folder = root / ".git"
    if not folder.is_file():
        return [str(folder)]
    folder = root / folder.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
    if not (folder / "HEAD").is_file():
        return []
    common = folder / "commondir"
    folders = (
        [folder, folder / common.read_text("utf-8", "replace").strip()] if common.is_file() else [folder]
    )
    return sorted(map(os.path.realpath, folders))


def _needed(root: Path, repository: list[str]) -> list[str]:
    """The home folder, the repository and the programs on PATH, where they lie in a replaced folder."""
    tools = [folder.removesuffix("/bin") for folder in os.get_exec_path() if os.path.isabs(folder)]
    tools = [each + "/bin" if each in _REPLACED else each for each in tools]
    paths = [*_NEEDED, *repository, str(Path.home().resolve()), *tools]
    return _outermost(path for path in paths if _is_replaced(path) and not Path(path).is_relative_to(root))
