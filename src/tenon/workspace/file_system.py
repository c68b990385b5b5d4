"""A file's bytes, and the version that names them."""

import os
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from tenon.core.errors import TenonError

MAX_FILE_BYTES = 50_000_000
_LOOKALIKES: dict[int, str | int] = {
    **dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F], " "),
    **dict.fromkeys([0x200B, 0x200E, 0x200F, 0x2060, 0xFE0F, 0xFEFF], ""),
    **str.maketrans("‘’ʼ“”‐‑–−", "'''\"\"----"),
}


class MissingFile(TenonError):
    """There is no file at the path."""


class FileTooLarge(TenonError):
    """The file is past the size that Tenon holds in memory."""


def read_bytes(path: Path, name: str) -> bytes:
    try:
        found = path.stat()
        if stat.S_ISDIR(found.st_mode):
            raise TenonError(f"{name} is a folder, not a file.")
        if not stat.S_ISREG(found.st_mode):
            raise TenonError(f"{name} is a pipe, socket or device, not a regular file.")
        check_size(found.st_size, name)
        return path.read_bytes()
    except FileNotFoundError:
        raise MissingFile(f"{name} does not exist.") from None
    except OSError as error:
        raise TenonError(f"Cannot read {name}: {error.strerror}.") from None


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
    from hashlib import blake2b

    digest = blake2b(digest_size=16)
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def version_on_disk(path: Path) -> str | None:
    try:
        return version_of(read_pieces(path)) if os.path.isfile(path) else None
    except OSError:
        return None


def lookalike_of(path: Path) -> Path:
    """The path, in which each missing name gives way to the only one in its folder that looks the same."""
    if os.path.lexists(path) or path == path.parent:
        return path
    folder = lookalike_of(path.parent)
    try:
        names = os.listdir(folder)
    except OSError:
        return folder / path.name
    wanted = _appearance(path.name)
    alike = [name for name in names if _appearance(name) == wanted]
    return folder / (alike[0] if len(alike) == 1 else path.name)


def _appearance(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", name).translate(_LOOKALIKES)


def relative_to(folder: Path, path: Path) -> str:
    """`path` from `folder` with forward slashes, or absolute if it is not inside."""
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
