"""Listening to commands that run in no sandbox, and so may outlive Tenon."""

import asyncio
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from tenon.workspace.journal import seccomp
from tenon.workspace.journal.ledger import Ledger
from tenon.workspace.journal.listener import Listener

T = TypeVar("T")

_LINGER_SECONDS = 0.05
_RELEASE_SECONDS = 0.005  # for the kernel to notice that the filtered thread has ended


class UnconfinedListener(Listener):
    """Commands are started from a thread that is under the filter, so the rest of Tenon is not.

    Setting that up costs half as much as a small command, so those that come together share it.
    """

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger, None)
        self._filtered: ThreadPoolExecutor | None = None
        self._retirement: asyncio.TimerHandle | None = None
        self._successor: subprocess.Popen[bytes] | None = None

    def take_another(self) -> bool:
        """Whether it can record one more command. If so, it waits for that."""
        if self._retirement:
            self._retirement.cancel()
        return self._filtered is not None

    def spawn(self, start: Callable[[], T]) -> T:
        if not self._filtered:
            assert self.filter
            filtered = ThreadPoolExecutor(1, "tenon-filtered")
            self.listen(filtered.submit(seccomp.install, self.filter).result())
            self._filtered = filtered
        return self._filtered.submit(start).result()

    def finish(self) -> None:
        """Tenon may be killed with no time to prepare for it, so it prepares as soon as it is idle."""
        if self._retirement:
            self._retirement.cancel()
        self._retirement = self._loop.call_later(_LINGER_SECONDS, self.outlive)

    def close(self) -> None:
        if not self._retirement or self._retirement.cancelled():
            self.finish()

    def outlive(self) -> None:
        """Take no more commands, and see to it that what still runs can write after Tenon has gone."""
        if self._filtered:
            self._filtered.shutdown()
            self._filtered = None
        descriptor = self._descriptor
        if descriptor is None or self._successor or seccomp.is_idle(descriptor, _RELEASE_SECONDS):
            return
        with suppress(OSError):
            self._successor = subprocess.Popen(
                [sys.executable, "-I", "-S", seccomp.__file__, str(descriptor)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                pass_fds=[descriptor],
                start_new_session=True,
            )

    def _close(self) -> None:
        super()._close()
        if self._successor:
            self._successor.kill()
            self._successor.communicate()
