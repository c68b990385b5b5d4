"""The operating system's side of a terminal: raw mode, and reading what is typed."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

if sys.platform != "win32":
    import codecs
    import select
    import signal
    import termios

    class RawInput:
        def __init__(self) -> None:
            self._input = os.dup(0)
            self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

        def enter_raw_mode(self) -> None:
            self._cooked = termios.tcgetattr(self._input)
            raw = termios.tcgetattr(self._input)
            raw[0] &= ~(termios.IXON | termios.ICRNL | termios.INLCR | termios.ISTRIP)
            raw[3] &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
            raw[6][termios.VMIN] = 1
            raw[6][termios.VTIME] = 0
            termios.tcsetattr(self._input, termios.TCSANOW, raw)  # what was typed already is kept

        def leave_raw_mode(self) -> None:
            try:
                termios.tcsetattr(self._input, termios.TCSANOW, self._cooked)
            except termios.error as error:
                raise OSError(*error.args) from None

        def wait(self, timeout: float | None) -> bool:
            return bool(select.select([self._input], [], [], timeout)[0])

        def read(self, timeout: float) -> str:
            """Raises OSError once the terminal is gone."""
            if not self.wait(timeout):
                return ""
            if not (data := os.read(self._input, 1 << 16)):
                raise OSError("The terminal was closed")
            return self._decoder.decode(data)

        def watch(self, loop: "AbstractEventLoop", check: Callable[[], None]) -> Callable[[], object]:
            """Call `check` whenever there may be input or a new size. Returns the way to stop."""
            loop.add_reader(self._input, check)
            loop.add_signal_handler(signal.SIGWINCH, check)
            return lambda: (loop.remove_reader(self._input), loop.remove_signal_handler(signal.SIGWINCH))

else:
    import ctypes
    import msvcrt
    import time

    from tenon.core.text import without_surrogates

    _VT_INPUT, _VT_OUTPUT = 0x200, 0x7  # with these console modes, Windows speaks as other terminals do
    _POLL_SECONDS = 0.015

    class RawInput:
        def __init__(self) -> None:
            self._handles = [ctypes.c_void_p(msvcrt.get_osfhandle(os.dup(fd))) for fd in (0, 1)]
            self._cooked = [ctypes.c_ulong(), ctypes.c_ulong()]

        def enter_raw_mode(self) -> None:
            for handle, saved, mode in zip(self._handles, self._cooked, (_VT_INPUT, _VT_OUTPUT), strict=True):
                ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(saved))
                ctypes.windll.kernel32.SetConsoleMode(handle, mode)
            ctypes.windll.kernel32.SetConsoleOutputCP(65001)

        def leave_raw_mode(self) -> None:
            for handle, saved in zip(self._handles, self._cooked, strict=True):
                ctypes.windll.kernel32.SetConsoleMode(handle, saved)

        def read(self, timeout: float) -> str:
            if timeout and not msvcrt.kbhit():
                time.sleep(min(timeout, _POLL_SECONDS))
            return without_surrogates("".join(iter(lambda: msvcrt.getwch() if msvcrt.kbhit() else "", "")))

        def watch(self, loop: "AbstractEventLoop", check: Callable[[], None]) -> Callable[[], object]:
            def poll() -> None:
                self._timer = loop.call_later(_POLL_SECONDS, poll)
                check()

            self._timer = loop.call_later(0, poll)
            return lambda: self._timer.cancel()
