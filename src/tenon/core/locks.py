"""Locks on open files. The system drops one with its process, so a crash leaves none behind."""

import os
import sys


def lock_descriptor(descriptor: int) -> bool:
    """False if another holds the lock. A file system without locks raises `OSError`."""
    try:
        if sys.platform == "win32":
            import msvcrt

            # A locked byte cannot be read, so take one past the end.
            os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
