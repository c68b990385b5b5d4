"""Getting at the user's own files whatever their modes, and telling whether one is being written."""

import os
import signal
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def unlocked(path: str | Path) -> Iterator[None]:
    """Give the owner full access to the path and the folders above it, and then put their modes back."""
    with ExitStack() as modes:
        for place in (*reversed(Path(path).parents), Path(path)):
            with suppress(OSError):
                mode = place.lstat().st_mode
                needed = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR | stat.S_IWUSR
                if mode & needed != needed and not os.access(place, needed >> 6):
                    place.chmod(stat.S_IMODE(mode) | needed)
                    modes.callback(_set_mode, place, stat.S_IMODE(mode))
        yield


def insisting(path: str | Path, work: Callable[[], T]) -> T:
    """Do `work`, and if modes stand in its way, do it again with `path` unlocked."""
    try:
        return work()
    except PermissionError:
        with unlocked(path):
            return work()


def status(path: str | Path) -> os.stat_result | None:
    """What is at the path itself, if anything."""
    try:
        return insisting(os.path.dirname(path), lambda: os.lstat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def listing(folder: str | Path) -> list[os.DirEntry[str]]:
    return insisting(folder, lambda: list(os.scandir(folder)))


def is_being_written(path: str | Path) -> bool | None:
    """Whether any process has the file open or mapped for writing. None if the system does not tell."""
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        with open(path, "rb", buffering=0) as file:
            # A read lease is refused while there is a writer. One who comes meanwhile sends us this signal.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False


def is_past_its_call(thread: int) -> bool:
    """Whether a thread that was allowed a system call has surely made it: it sleeps again, or has ended."""
    try:
        with open(f"/proc/{thread}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()[0] in (b"S", b"Z")
    except (OSError, IndexError):
        return True


def _set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # it has been removed
        path.chmod(mode)
