"""Blocking work that neither holds up an interrupt nor keeps Tenon from exiting."""

import asyncio
import contextvars
from collections.abc import Callable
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
    """Unlike `asyncio.to_thread`, it is not waited for at exit. `abandoned` is set when nobody waits."""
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
