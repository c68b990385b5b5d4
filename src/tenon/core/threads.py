"""Moving work between the event loop and threads, and what an interrupt does to it."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from threading import Event, Thread
from typing import TypeVar

T = TypeVar("T")


def on_loop(loop: asyncio.AbstractEventLoop, function: Callable[[], T]) -> T:
    """Call `function` in the loop's thread, from that one or any other."""
    if asyncio._get_running_loop() is loop:  # exported by asyncio; it gives None where the other raises
        return function()

    async def call() -> T:
        return function()

    return asyncio.run_coroutine_threadsafe(call(), loop).result()


async def in_thread(function: Callable[[], T], abandoned: Event | None = None) -> T:
    """Run blocking work that holds up neither an interrupt nor the exit. They set `abandoned` instead."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(function())
        except (StopIteration, SystemExit) as error:  # asyncio cannot pass these on as ordinary failures
            result.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            result.set_exception(error)

    Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    try:
        return await asyncio.wrap_future(result)
    finally:
        if abandoned:
            abandoned.set()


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


async def uninterrupted_in_thread(work: Callable[[], T], on_cancel: Callable[[], None] | None = None) -> T:
    """For disk work that must not be left half done."""
    return await uninterrupted(asyncio.get_running_loop().run_in_executor(None, work), on_cancel)
