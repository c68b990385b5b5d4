"""Ending the commands outside the sandbox if Tenon is killed, since nothing would record their changes."""

import asyncio
import subprocess
from contextlib import suppress

# Each line lists the process groups that run now. Its input ends when Tenon does, however that happens.
_SCRIPT = 'groups=; while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups'
_DELAY_SECONDS = 0.005


class Tether:
    def __init__(self) -> None:
        self._groups: set[int] = set()
        self._process: subprocess.Popen[bytes] | None = None
        self._telling: asyncio.TimerHandle | None = None

    def watch(self, group: int) -> None:
        self._groups.add(group)
        with suppress(OSError):  # Windows has no such shell
            self._process = self._process or subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={},
                start_new_session=True,
            )
        self._tell()

    def forget(self, group: int) -> None:
        """It is told a moment later, so that waking it does not hold up the next request."""
        self._groups.discard(group)
        self._telling = self._telling or asyncio.get_running_loop().call_later(_DELAY_SECONDS, self._tell)

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
        self._process = None

    def _tell(self) -> None:
        if self._telling:
            self._telling.cancel()
        self._telling = None
        if self._process and self._process.stdin:
            line = " ".join(f"-{group}" for group in self._groups)
            with suppress(OSError):
                self._process.stdin.write(f"{line}\n".encode())
