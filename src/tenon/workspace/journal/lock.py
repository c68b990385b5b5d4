"""File locks that the system releases when their holder dies."""

import asyncio
import os
import time
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.locks import lock_descriptor
from tenon.core.paths import private_opener

HEARTBEAT_SECONDS = 0.1  # how often a Tenon whose command is running shows that it is alive
_PATIENCE_SECONDS = 60


def try_lock(path: Path) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if it is taken."""
    descriptor = private_opener(path, os.O_RDWR | os.O_CREAT)
    try:
        if lock_descriptor(descriptor):
            return descriptor
    except OSError:
        os.close(descriptor)
        raise
    os.close(descriptor)
    return None


async def wait_for_lock(path: Path) -> int:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (descriptor := try_lock(path)) is None:
        if time.monotonic() > deadline:
            raise TenonError(
                f"Another Tenon has been writing in this project for {_PATIENCE_SECONDS} seconds."
            )
        await asyncio.sleep(0.005)
    return descriptor
