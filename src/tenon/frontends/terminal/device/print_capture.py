"""Catching what extensions and their subprocesses print, which would otherwise land in the editor."""

import os
import sys
from collections.abc import Callable
from threading import Lock, Thread

_KEPT = 8000  # bytes, between two looks


class PrintCapture:
    def __init__(self, on_output: Callable[[], None]) -> None:
        self._on_output = on_output
        self._caught = b""
        self._lock = Lock()
        self._originals = [os.dup(fd) for fd in (0, 1, 2)]
        reading, writing = os.pipe()
        self._stand_ins = [os.open(os.devnull, os.O_RDONLY), writing, writing]
        # A thread, since a long print on the loop's own would wait forever for the loop to read it.
        self._reader = Thread(target=self._read, args=(reading,), daemon=True)
        self._reader.start()

    def divert(self) -> None:
        _install(self._stand_ins)

    def restore(self) -> None:
        _install(self._originals)

    def close(self) -> None:
        self.restore()
        for fd in {*self._stand_ins, *self._originals}:
            os.close(fd)
        self._reader.join(0.05)  # a subprocess may still hold the pipe

    def take(self) -> str:
        with self._lock:
            caught = self._caught
            self._caught = b""
        return caught.decode(errors="replace")

    def _read(self, fd: int) -> None:
        while data := os.read(fd, 1 << 16):
            with self._lock:
                self._caught = (self._caught + data)[-_KEPT:]
            self._on_output()
        os.close(fd)


def _install(fds: list[int]) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    for target, fd in enumerate(fds):
        os.dup2(fd, target)
