"""Where Tenon's state and the user's project are."""

import os
from _blake2 import blake2b  # hashlib's own, without the wait for OpenSSL
from pathlib import Path


def tenon_home() -> Path:
    """The user's own folder: `$TENON_HOME`, or else `~/.tenon`."""
    return Path(os.environ.get("TENON_HOME") or "~/.tenon").expanduser().absolute()


def project_root(cwd: Path) -> Path:
    """The git root above `cwd`, or else `cwd`. A repository of dotfiles does not make home one project."""
    root = next((folder for folder in (cwd, *cwd.parents) if os.path.exists(folder / ".git")), cwd)
    return cwd if str(root) == os.path.realpath(os.path.expanduser("~")) else root


def real_path_below(real_folder: str, name: str) -> str:
    """`os.path.realpath` of a name in a folder whose own links are resolved. It is several times quicker."""
    path = real_folder.rstrip("/")
    for part in name.split("/"):
        path += f"/{part}"
        if os.name != "posix" or part in ("", ".", "..") or os.path.islink(path):
            return os.path.realpath(os.path.join(real_folder, name))
    return path


def is_in_repository(folder: Path) -> bool:
    return os.path.exists(project_root(folder) / ".git")


def project_state(root: Path) -> Path:
    """The folder, outside the project, for its sessions, undo journal and remembered answers."""
    digest = blake2b(os.fsencode(root), digest_size=8).hexdigest()
    return tenon_home() / "projects" / f"{root.name[:40]}-{digest}"


def make_private(folder: Path) -> Path:
    """Create a folder, and any missing parents, that only its owner can enter."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def private_opener(path: str | Path, flags: int) -> int:
    """An `opener` for `open`: a file that it creates can be read only by its owner."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, data: bytes) -> None:
    """Replace one of Tenon's own files in one step, readable by its owner only."""
    partial = make_private(path.parent) / f".{path.name}.{os.urandom(4).hex()}"
    try:
        with open(partial, "wb", opener=private_opener) as file:
            file.write(data)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)
