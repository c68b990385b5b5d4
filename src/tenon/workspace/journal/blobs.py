"""File contents, each kept once under its version."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from tenon.core.paths import private_opener
from tenon.workspace.file_system import read_pieces, version_of
from tenon.workspace.journal.access import insisting
from tenon.workspace.journal.request import new_id

SMALL_BYTES = 1_000_000


class Blobs:
    """Adding needs no lock: a blob appears whole, by a rename."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.added_bytes = 0
        self._prefix = f"{folder}{os.sep}"

    def __contains__(self, version: str) -> bool:
        return version.isalnum() and os.path.exists(self._prefix + version)

    def pieces(self, version: str) -> Iterator[bytes]:
        place = self._prefix + version
        return insisting(place, lambda: _opened(place))  # a linked file keeps its mode

    def read(self, version: str) -> bytes:
        return b"".join(self.pieces(version))

    def size(self, version: str) -> int:
        return os.path.getsize(self._prefix + version) if version in self else 0

    def has_room_to_spare(self, size: int) -> bool:
        """Whether a copy that undo can do without is worth making."""
        return size * 20 < shutil.disk_usage(self.folder).free

    def add(self, data: bytes) -> str:
        version = version_of([data])
        return version if self._holds_copy(version) else self._add_pieces([data])

    def add_file(self, path: str | Path) -> str:
        def add() -> str:
            version = version_of(read_pieces(path))
            return version if self._holds_copy(version) else self._add_pieces(read_pieces(path))

        return insisting(path, add)

    def link_file(self, path: str | Path) -> str:
        """Keep a file without copying it. That lasts only for as long as nothing writes to it in place."""
        with self._partial() as partial:
            insisting(path, lambda: os.link(path, partial))
            version = insisting(partial, lambda: version_of(read_pieces(partial)))
            if not self._holds_copy(version):
                self._publish(partial, version)
        return version

    def _holds_copy(self, version: str) -> bool:
        """Whether the blob is sound, and is no second name of a file that may yet change."""
        place = self._prefix + version
        try:
            if os.stat(place).st_nlink > 1 or version_of(read_pieces(place)) != version:
                return False
            os.utime(place)  # pruning spares what is in use
        except OSError:
            return False
        return True

    def _add_pieces(self, pieces: Iterable[bytes]) -> str:
        with self._partial() as partial:
            with open(partial, "wb", opener=private_opener) as file:
                version = version_of(piece for piece in pieces if file.write(piece))
            self._publish(partial, version)
        return version

    def _publish(self, partial: str, version: str) -> None:
        self.added_bytes += os.path.getsize(partial)
        os.replace(partial, self._prefix + version)

    @contextmanager
    def _partial(self) -> Iterator[str]:
        partial = f"{self._prefix}partial-{new_id()}"
        try:
            yield partial
        finally:
            with suppress(FileNotFoundError):
                os.unlink(partial)


def _opened(place: str) -> Iterator[bytes]:
    """The pieces of a file that is opened now, not when they are first asked for."""
    pieces = read_pieces(place)
    return chain([next(pieces, b"")], pieces)
