"""File locks that the system releases when their holder dies."""

import asyncio
import os
import sys
import time
from pathlib import Path

from tenon.core.errors import TenonError

_PATIENCE_SECONDS = 60


def try_lock(path: Path) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if it is taken."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if isinstance(error, BlockingIOError | PermissionError):
            return None
        raise
    return descriptor


async def wait_for_lock(path: Path) -> int:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (descriptor := try_lock(path)) is None:
        if time.monotonic() > deadline:
            raise TenonError(
                f"Another Tenon has been writing in this project for {_PATIENCE_SECONDS} seconds."
            )
        await asyncio.sleep(0.005)
    return descriptor
