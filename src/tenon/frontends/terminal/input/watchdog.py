"""Letting Ctrl+C through to an extension that blocks the event loop, which is what reads the keys."""

import asyncio
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from traceback import walk_stack
from types import FrameType

from tenon.core.errors import TenonError
from tenon.extensions.importing import PREFIX
from tenon.frontends.terminal.console import Console

_PATIENCE = 0.3  # seconds


class Watchdog:
    """A thread that sleeps until there is input, and signals the main thread if the loop then ignores it."""

    def __init__(
        self, console: Console, loop: asyncio.AbstractEventLoop, on_input: Callable[[], None]
    ) -> None:
        self._console = console
        self._loop = loop
        self._on_input = on_input
        self._stopped = threading.Event()

    def start(self) -> None:
        if sys.platform != "win32":
            signal.signal(signal.SIGURG, self._read_keys)  # one that is harmless once nobody handles it
            threading.Thread(target=self._watch, args=[threading.get_ident()], daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self, main_thread: int) -> None:
        with suppress(OSError, RuntimeError):  # the terminal or the loop is closed
            while not self._stopped.wait(_PATIENCE):
                self._console.device.raw.wait(None)
                answered = threading.Event()
                self._loop.call_soon_threadsafe(answered.set)
                if not answered.wait(_PATIENCE):
                    signal.pthread_kill(main_thread, signal.SIGURG)

    def _read_keys(self, _number: int, frame: FrameType | None) -> None:
        """Tenon's own slow work is left to finish, and so is a program that was handed the terminal."""
        device = self._console.device
        keys = self._console.keys
        modules = (each.f_globals.get("__name__", "") for each, _ in walk_stack(frame))
        if not (device.is_open and any(name.startswith(PREFIX) for name in modules)):
            return
        known = len(device.inputs)
        with suppress(OSError):
            device.read(0)
        self._loop.call_soon_threadsafe(self._on_input)
        if any(kind == "key" and keys.matches(key, "clear") for kind, key in list(device.inputs)[known:]):
            raise TenonError(f"It was blocking Tenon, and {keys.label('clear')} stopped it")
