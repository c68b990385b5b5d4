"""A session's file: locked while open, only appended to, and patient with a failing disk."""

import os
from collections.abc import Iterator
from io import FileIO
from pathlib import Path

from tenon.core.entries import MessageEntry, UnknownEntry
from tenon.core.errors import TenonError
from tenon.core.locks import lock_descriptor
from tenon.core.paths import make_private, private_opener, project_state
from tenon.session import record_format
from tenon.session.record_format import Header, Record

_BUFFER = 1 << 18


class SessionInUse(TenonError):
    """Another process, or another `Agent` in this one, has the session open."""


class NotASession(TenonError):
    """The file has neither a header nor an entry that can be read."""


def sessions_folder(root: Path) -> Path:
    return project_state(root) / "sessions"


class SessionFile:
    def __init__(self, path: Path, warnings: list[str]) -> None:
        self.path = path
        self._warnings = warnings
        self._file: FileIO | None = None
        # A write that stops halfway is later resumed at the same byte, so records never fuse.
        self._unwritten = bytearray()
        self._failing = False
        self._closed = False

    def lock(self) -> None:
        """Take an existing file for this process."""
        self._file = _open_locked(self.path, 0)

    def read(self) -> Iterator[Record]:
        """Every record that can be read. With the lock held, a torn end is cut off afterwards."""
        damaged = []
        recognised = False
        line = b""
        record = None
        with open(self.path, "rb", buffering=_BUFFER) as lines:
            for number, line in enumerate(lines, 1):
                record = record_format.decode(line)
                if number == 1 and not (
                    isinstance(record, Header) and record.version == record_format.VERSION
                ):
                    record_format.check_version(line, self.path)
                if record is None:
                    if line.strip() and line.endswith(b"\n"):
                        damaged.append(number)
                    continue
                recognised = recognised or isinstance(record, Header | MessageEntry)
                if line[0] == 0 or (isinstance(record, UnknownEntry) and record_format.is_misshapen(record)):
                    damaged.append(number)
                yield record
        if not recognised:
            raise NotASession(f"{self.path} is not a Tenon session, or nothing of it can be read.")
        if damaged:
            listed = ", ".join(map(str, damaged[:5])) + (f" and {len(damaged) - 5} more" * (len(damaged) > 5))
            self._warnings.append(f"Skipped damaged line {listed} of {self.path}; the rest was loaded.")
        if self._file and not line.endswith(b"\n"):
            self._mend_end(self._file, torn=line if record is None and line.strip() else b"")

    def _mend_end(self, file: FileIO, torn: bytes) -> None:
        if torn:
            file.truncate(file.seek(0, os.SEEK_END) - len(torn))
            self._warnings.append(f"Removed the incomplete last line of {self.path}; the rest was loaded.")
        else:
            self._unwritten += b"\n"

    def append(self, data: bytes) -> None:
        if self._closed:
            raise TenonError("This session is closed.")
        self._unwritten += data
        try:
            self._catch_up()
        except OSError as error:
            if not self._failing:
                self._warnings.append(
                    f"The session cannot be saved to {self.path}: {error.strerror}. "
                    "It goes on in memory, and is saved as soon as that is possible."
                )
            self._failing = True
        else:
            self._failing = False

    def _catch_up(self) -> None:
        if self._file is None:
            make_private(self.path.parent)
            self._file = _open_locked(self.path, os.O_CREAT)
        while self._unwritten:
            del self._unwritten[: os.write(self._file.fileno(), self._unwritten)]

    def close(self) -> None:
        if self._unwritten and not self._closed:
            self.append(b"")
            if self._unwritten:
                self._warnings.append(f"The end of the session could not be saved to {self.path}.")
        self._closed = True
        if self._file:
            self._file.close()


def _open_locked(path: Path, flags: int) -> FileIO:
    file = FileIO(private_opener(path, os.O_RDWR | os.O_APPEND | flags), "r+")
    try:
        taken = not lock_descriptor(file.fileno())
    except OSError:
        taken = False  # a file system without locks is no reason to keep nothing
    if taken:
        file.close()
        raise SessionInUse(f"Session {path.stem} is in use by another Tenon. Close that one first.")
    return file
