"""Ending a headless run in good order when it is told to stop."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress


def on_stop_signals(stop: Callable[[], object] | None = None) -> None:
    """Call `stop` on Ctrl+C, termination or hang-up. By default, cancel the calling task."""
    task = asyncio.current_task()
    assert task
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        with suppress(AttributeError, NotImplementedError):  # Windows has only Ctrl+C, which cancels the task
            if signal.getsignal(number := getattr(signal, name)) != signal.SIG_IGN:
                task.get_loop().add_signal_handler(number, stop or task.cancel)
