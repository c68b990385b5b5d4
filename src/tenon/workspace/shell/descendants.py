"""Finding what a command started, also where it has left the command's session, as a daemon does."""

import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

MARK_VARIABLE = "TENON_COMMAND_ID"


class _Running(Struct, frozen=True):
    pid: int
    born: int  # tells it from a later process with that number
    session: int


class Descendants:
    """They inherit a mark in their environment. One that drops it is known by its parent."""

    def __init__(self) -> None:
        self.mark = os.urandom(8).hex()
        self._known: set[_Running] = set()

    def find(self) -> None:
        """Note them while their parents are alive."""
        parents = dict(_processes())
        tenon_born = next((each.born for each in parents if each.pid == os.getpid()), 0)
        younger = [each for each in parents if each.born >= tenon_born]
        found = {each for each in younger if each in self._known or self._is_marked(each)}
        self._known = set()
        while found:
            self._known |= found
            pids = {each.pid for each in found}
            found = {each for each in younger if parents[each] in pids} - self._known

    def terminate_detached(self) -> None:
        """The others have had the signal as a group, and some programs take a second one as final."""
        oldest_first = sorted(self._known, key=lambda each: (each.born, each.pid))
        for each in oldest_first:
            if each.session != oldest_first[0].session:
                with suppress(OSError):
                    os.kill(each.pid, signal.SIGTERM)

    def kill(self) -> None:
        for each in self._known:
            with suppress(OSError):
                os.kill(each.pid, signal.SIGKILL)

    def _is_marked(self, process: _Running) -> bool:
        with suppress(OSError):
            return (
                f"{MARK_VARIABLE}={self.mark}".encode() in Path(f"/proc/{process.pid}/environ").read_bytes()
            )
        return False


def _processes() -> Iterator[tuple[_Running, int]]:
    """Each with its parent's number. There are none on a system without Linux's /proc."""
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.exists("/proc/self/stat") else ()):
        with suppress(OSError, IndexError):
            fields = Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()
            yield _Running(int(name), int(fields[19]), int(fields[3])), int(fields[1])
