"""File contents, each kept once under its version."""

import os
import shutil
from collections.abc import Iterator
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
        if not self._holds_copy(version):
            with self._partial() as partial:
                with open(partial, "wb", opener=private_opener) as file:
                    file.write(data)
                self._publish(partial, version, len(data))
        return version

    def add_file(self, path: str | Path) -> str:
        return insisting(path, lambda: self._add_file(path))

    def link_file(self, path: str | Path) -> str:
        """Keep a file without copying it. That lasts only for as long as nothing writes to it in place."""
        version = insisting(path, lambda: version_of(read_pieces(path)))
        if not self._holds_copy(version):
            with self._partial() as partial:
                insisting(path, lambda: os.link(path, partial))
                self._publish(partial, version, os.path.getsize(partial))
                with suppress(FileNotFoundError):  # a rename between two names of one file does nothing
                    os.unlink(partial)
        return version

    def _add_file(self, path: str | Path) -> str:
        with open(path, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size <= SMALL_BYTES:
                return self.add(file.readall())
        version = version_of(read_pieces(path))
        if not self._holds_copy(version):
            with self._partial() as partial:
                with open(partial, "wb", opener=private_opener) as copy:
                    version = version_of(piece for piece in read_pieces(path) if copy.write(piece))
                self._publish(partial, version, os.path.getsize(partial))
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

    def _publish(self, partial: str, version: str, size: int) -> None:
        os.replace(partial, self._prefix + version)
        self.added_bytes += size

    @contextmanager
    def _partial(self) -> Iterator[str]:
        partial = f"{self._prefix}partial-{new_id()}"
        try:
            yield partial
        except BaseException:
            with suppress(FileNotFoundError):
                os.unlink(partial)
            raise


def _opened(place: str) -> Iterator[bytes]:
    """The pieces of a file that is opened now, not when they are first asked for."""
    pieces = read_pieces(place)
    return chain([next(pieces, b"")], pieces)
