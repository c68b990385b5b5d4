"""File contents, each kept once under its version."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tenon.workspace.files import read_pieces, version_of


class Blobs:
    """Writers hold the journal's lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.added_bytes = 0
        self._prefix = f"{folder}{os.sep}"

    def __contains__(self, version: str) -> bool:
        return version.isalnum() and os.path.exists(self._prefix + version)

    def pieces(self, version: str) -> Iterator[bytes]:
        return read_pieces(self._prefix + version)

    def read(self, version: str) -> bytes:
        return b"".join(self.pieces(version))

    def size(self, version: str) -> int:
        return os.path.getsize(self._prefix + version) if version in self else 0

    def add(self, data: bytes) -> str:
        version = version_of([data])
        return version if self.size(version) == len(data) > 0 else self._add_pieces([data])

    def add_file(self, path: str | Path) -> str:
        return self._add_pieces(read_pieces(path))

    def _add_pieces(self, pieces: Iterable[bytes]) -> str:
        partial = self._prefix + "partial"
        try:
            with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                version = version_of(piece for piece in pieces if file.write(piece))
                size = file.tell()
            if version not in self or self.size(version) != size:
                os.replace(partial, self._prefix + version)
                self.added_bytes += size
        finally:
            with suppress(FileNotFoundError):
                os.unlink(partial)
        return version
