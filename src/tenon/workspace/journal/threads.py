"""Disk work that a cancelled task must not leave half done."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")


async def uninterrupted(work: Awaitable[T], on_cancel: Callable[[], None] | None = None) -> T:
    """Await `work` to its end. A cancellation takes effect only then."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
            if on_cancel:
                on_cancel()
    if cancelled:
        raise cancelled from task.exception()
    return task.result()


async def in_thread(work: Callable[[], T], on_cancel: Callable[[], None] | None = None) -> T:
    return await uninterrupted(asyncio.get_running_loop().run_in_executor(None, work), on_cancel)
