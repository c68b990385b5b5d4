"""A command's output in bounded memory: its start and end are kept, and a file takes the rest."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from tenon.core.paths import make_private
from tenon.core.text import as_displayed

HEAD_BYTES = 8_000
TAIL_BYTES = 24_000
SPILL_BYTES = 64 * 2**20  # of one command
_FOLDER_BYTES = 256 * 2**20  # of all earlier commands together


class Output:
    def __init__(self, spill_folder: Path) -> None:
        self.size = 0
        self.spill: Path | None = None
        self._folder = spill_folder
        self._file: BinaryIO | None = None
        self._spilled = 0
        self._head = b""
        self._tail = bytearray()  # everything, until the output overflows

    @property
    def is_flood(self) -> bool:
        return self.size > SPILL_BYTES

    def add(self, data: bytes) -> None:
        """No data means the end."""
        if not data:
            self.close()
            return
        self.size += len(data)
        self._tail += data
        if self._head:
            self._write(data)
        elif self.size > HEAD_BYTES + TAIL_BYTES:
            self._head = bytes(self._tail[:HEAD_BYTES])
            self._open_spill()
            self._write(bytes(self._tail))
        if self._head:
            del self._tail[:-TAIL_BYTES]

    def text(self, since: int = 0) -> str:
        """What came after the first `since` bytes, as plain text, with a note where some is left out."""
        tail_start = self.size - len(self._tail)
        if since >= tail_start:
            return plain_text(self._tail[since - tail_start :])
        head = self._head[since:]
        tail = bytes(self._tail)
        # Cut between lines, unless that would lose much.
        head = head[: head.rfind(b"\n", -500) + 1 or None]
        tail = tail[tail.find(b"\n", 0, 500) + 1 :]
        note = f"[{self.size - since - len(head) - len(tail):,} bytes left out.{self._whereabouts()}]"
        return "\n".join(filter(None, [plain_text(head).removesuffix("\n"), note, plain_text(tail)]))

    def recent(self) -> str:
        return plain_text(self._tail[-4_000:])

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _whereabouts(self) -> str:
        if not self.spill:
            return ""
        part = "Full output" if self._spilled == self.size else f"The first {self._spilled:,} bytes"
        return f" {part}: {self.spill}"

    def _open_spill(self) -> None:
        with suppress(OSError):  # a full disk costs the copy, not the command
            path = new_log_path(self._folder)
            self._file = open(path, "xb", buffering=0)  # noqa: SIM115
            self.spill = path

    def _write(self, data: bytes) -> None:
        if not self._file:
            return
        try:
            self._spilled += self._file.write(data[: SPILL_BYTES - self._spilled])
        except OSError:
            self.close()
        if self._spilled >= SPILL_BYTES:
            self.close()


def new_log_path(folder: Path) -> Path:
    """An unused name in `folder`, from which the oldest files are removed to make room."""
    room = _FOLDER_BYTES
    for path in sorted(make_private(folder).iterdir(), reverse=True):
        room -= path.stat().st_size
        if room < 0:
            path.unlink()
    return folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}.log"


def plain_text(data: bytes | bytearray) -> str:
    return as_displayed(data.decode(errors="replace")).replace("\0", "\\0")
