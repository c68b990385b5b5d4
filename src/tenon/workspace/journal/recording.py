"""What the code that runs a command sees of the journal."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from tenon.workspace.journal.call import SystemCall

T = TypeVar("T")


class Done(Exception):
    """Raised by a supervisor that has done a call's work itself, so that the call succeeds unmade."""


class Supervisor:
    """Judges a command's calls while they wait, where there is a listener.

    The methods run on the listener's thread and may block. Raising `OSError` fails the call with its errno.
    Paths are absolute, with links resolved as the call would resolve them.
    """

    watches_reads = True
    """Whether `reading` is called. Without it, opening a file to read costs nothing."""

    unwatched: tuple[str, ...] = ()
    """Folders, each with its final slash, whose files are opened for reading without a call to `reading`."""

    def reading(self, call: SystemCall, path: str) -> None:
        """A file, which may not exist, is about to be opened for reading."""

    def writing(self, call: SystemCall, path: str, source: str | None) -> None:
        """A path anywhere is about to change. For the new end of a rename or link, `source` is the old."""

    def connecting(self, call: SystemCall) -> int | None:
        """A `connect`, or a `sendto` with an address. None lets it go on; a number is its result instead."""
        return None

    def may_lose(self, path: Path, reason: str) -> bool:
        """Whether a file that cannot be saved may change all the same. False fails the call with EPERM."""
        return True


class Recording:
    """How one command is made undoable. This base class, for a command outside any request, saves nothing."""

    def __init__(self) -> None:
        self.filter: bytes | None = None
        """A BPF program. A sandbox installs it for the command, and passes the result to `listen`."""
        self.read_only: list[Path] = []
        """What could not be saved beforehand, so that a sandbox must not let the command change it."""

    def listen(self, descriptor: int) -> None:
        """Take over the listener of `filter`, and answer it until its last process has gone."""
        raise NotImplementedError("This recording has no filter.")

    def spawn(self, start: Callable[[], T]) -> T:
        """Call `start`, which starts the command without a sandbox."""
        return start()

    def finish(self) -> None:
        """The shell has exited, or has become a background job."""

    async def settled(self) -> None:
        """The shell has exited. After this, a change to a file that it has closed is somebody else's."""

    def close(self) -> None:
        """Nothing that the command started is running any more, or it never started."""
