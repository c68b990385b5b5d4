"""Access to the project's files, and the version that names a file's bytes."""

import os
import stat
import unicodedata
from _blake2 import blake2b
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal

from tenon.core.errors import TenonError
from tenon.workspace import walk

MAX_FILE_BYTES = 50_000_000

PathKind = Literal["file", "folder", "special"]

_LOOKALIKES: dict[int, str | int] = {
    **dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F], " "),
    **dict.fromkeys([0x200B, 0x200E, 0x200F, 0x2060, 0xFE0F, 0xFEFF], ""),
    **str.maketrans("‘’ʼ“”‐‑–−", "'''\"\"----"),
}


class MissingFile(TenonError):
    """There is no file at the path."""


class FileTooLarge(TenonError):
    """The file is past the size that Tenon holds in memory."""


class FileSystem:
    """This machine's files. `RemoteMachine` replaces the first group of methods, on which the rest build."""

    def real_path(self, path: str, start: Path) -> Path:
        """`path`, taken from `start`, with `~` expanded and every link followed."""
        return Path(os.path.realpath(os.path.join(start, os.path.expanduser(path))))

    def kind(self, path: Path) -> PathKind | None:
        try:
            mode = os.stat(path).st_mode
        except (OSError, ValueError):
            return None
        return "file" if stat.S_ISREG(mode) else "folder" if stat.S_ISDIR(mode) else "special"

    def is_link(self, path: Path) -> bool:
        return os.path.islink(path)

    def status(self, path: Path) -> os.stat_result:
        return os.stat(path)

    def open(self, path: Path) -> BinaryIO:
        return open(path, "rb")

    def names(self, folder: Path) -> list[str]:
        """Everything in the folder, ignored or not."""
        return os.listdir(folder)

    def entries(self, folder: Path, root: Path, depth: int | None = None) -> Iterator[Path]:
        """The files, folders and links under `folder` that git would not ignore, in no set order."""
        return walk.entries(folder, root, depth)

    # Built on those

    def exists(self, path: Path) -> bool:
        return self.kind(path) is not None

    def is_file(self, path: Path) -> bool:
        return self.kind(path) == "file"

    def is_folder(self, path: Path) -> bool:
        return self.kind(path) == "folder"

    def files_in(self, folder: Path, root: Path) -> Iterator[Path]:
        """The files among `entries`. A link to a file is one; a link to a folder is not entered."""
        return filter(self.is_file, self.entries(folder, root))

    def read(self, path: Path, name: str) -> bytes:
        """`name` is what an error calls the file."""
        try:
            found = self.status(path)
            if stat.S_ISDIR(found.st_mode):
                raise TenonError(f"{name} is a folder, not a file.")
            if not stat.S_ISREG(found.st_mode):
                raise TenonError(f"{name} is a pipe, socket or device, not a regular file.")
            check_size(found.st_size, name)
            with self.open(path) as file:
                return file.read()
        except FileNotFoundError:
            raise MissingFile(f"{name} does not exist.") from None
        except OSError as error:
            raise TenonError(f"Cannot read {name}: {error.strerror}.") from None

    def version(self, path: Path) -> str | None:
        """None if there is no readable file."""
        if not self.is_file(path):
            return None
        try:
            with self.open(path) as file:
                return version_of(iter(partial(file.read, 1 << 18), b""))
        except OSError:
            return None

    def lookalike_of(self, path: Path) -> Path:
        """The path, with each missing name replaced by the only one in its folder that looks the same."""
        if self.exists(path) or path == path.parent:
            return path
        folder = self.lookalike_of(path.parent)
        try:
            names = self.names(folder)
        except OSError:
            return folder / path.name
        wanted = _appearance(path.name)
        alike = [name for name in names if _appearance(name) == wanted]
        return folder / (alike[0] if len(alike) == 1 else path.name)


LOCAL_FILES = FileSystem()


def _appearance(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", name).translate(_LOOKALIKES)


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise FileTooLarge(
            f"{name} is too large ({size / 1e6:,.0f} MB; the limit is {MAX_FILE_BYTES // 10**6} MB). "
            "Use a shell command on it."
        )


def read_pieces(path: str | Path) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        yield from iter(partial(file.read, 1 << 18), b"")


def version_of(pieces: Iterable[bytes]) -> str:
    digest = blake2b(digest_size=16)
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def relative_to(folder: Path, path: Path) -> str:
    """`path` from `folder` with forward slashes, or absolute if it is not inside."""
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
