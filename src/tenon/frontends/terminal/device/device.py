"""The terminal itself: its modes, what it says it can do, and putting it back as it was."""

import os
import re
import signal
import time
from collections import deque
from contextlib import suppress

from tenon.frontends.terminal.device.decoder import Decoder, Input
from tenon.frontends.terminal.device.raw_input import RawInput
from tenon.tui.cells import one_line

ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
]
# Bracketed paste, focus reports, and xterm's way to tell Ctrl+Shift+D from Ctrl+D.
_MODES_ON = "\x1b[?2004h\x1b[?1004h\x1b[>4;2m\x1b[0m"
_MODES_OFF = "\x1b[?2004l\x1b[?1004l\x1b[>4;0m\x1b[0m\x1b[?7h\x1b[?25h"
_KITTY_KEYS_ON = "\x1b[>5u"  # keys that cannot be mistaken, each with its place on a Latin layout
_KITTY_RELEASES_ON = "\x1b[=2;2u"
_KITTY_RELEASES_OFF = "\x1b[=2;3u"
_KITTY_KEYS_OFF = "\x1b[<u"
_ASK_BACKGROUND = "\x1b]11;?\x1b\\"
_ASK_KITTY_KEYS = "\x1b[?u"
_ASK_IDENTITY = "\x1b[c"  # every terminal answers this, so its answer says that no other is on the way
_IDENTITY = r"\x1b\[\?[\d;]*c"


class Device:
    def __init__(self) -> None:
        self.raw = RawInput()
        self.decoder = Decoder()
        self.output = os.dup(1)  # our own way to the terminal, for when stdout is diverted
        self.background: str | None = None  # "dark" or "light"
        self._size: tuple[int, int] = 0, 0
        self.inputs: deque[Input] = deque()  # read, and not yet acted on
        self._cursor_row: int | None = None
        self.focused: bool | None = None
        self._sends_releases = False
        self.kitty_keys = self.answered = self.is_open = self._titled = False

    @property
    def extended_keys(self) -> bool:
        return self.kitty_keys or "XTERM_VERSION" in os.environ

    @property
    def rewraps(self) -> bool:
        return "XTERM_VERSION" not in os.environ and os.environ.get("TERM") != "linux"

    def size(self) -> tuple[int, int]:
        with suppress(OSError):
            self._size = os.get_terminal_size(self.output)
        return max(self._size[0] or 80, 12), max(self._size[1] or 24, 4)

    def write(self, text: str) -> None:
        data = memoryview(text.encode(errors="replace"))
        with suppress(OSError):  # the terminal is gone; reading from it will end the run
            while data:
                data = data[os.write(self.output, data) :]

    def open(self) -> None:
        self.raw.enter_raw_mode()
        self.is_open = True
        self.kitty_keys = self._sends_releases = False
        self.write(_MODES_ON + _ASK_BACKGROUND + _ASK_KITTY_KEYS + _ASK_IDENTITY)

    def close(self) -> None:
        if not self.is_open:
            return
        self.is_open = False
        self.set_title(None)
        self.write(_KITTY_KEYS_OFF * self.kitty_keys + _MODES_OFF + _ASK_IDENTITY)
        with suppress(OSError):
            try:
                self._drain()
            finally:
                self.raw.leave_raw_mode()

    def _drain(self) -> None:
        """Over a slow link, codes sent in our modes are still on their way, and would reach the shell."""
        deadline = time.monotonic() + (1 if self.answered else 0.1)
        seen = ""
        while not re.search(_IDENTITY, seen) and (left := deadline - time.monotonic()) > 0:
            seen = seen[-64:] + self.raw.read(left)

    def read(self, timeout: float) -> None:
        """Keys and pastes join `inputs`. Reports are taken note of here."""
        text = self.raw.read(timeout)
        for received in self.decoder.feed(text) if text else ():
            if received[0] == "report":
                self._note(received[1])
            else:
                self.inputs.append(received)

    def ask_for_releases(self, wanted: bool) -> None:
        if self.kitty_keys and wanted != self._sends_releases:
            self._sends_releases = wanted
            self.write(_KITTY_RELEASES_ON if wanted else _KITTY_RELEASES_OFF)

    def cursor_row(self) -> int | None:
        """From 0, if the terminal tells at once."""
        self._cursor_row = None
        deadline = time.monotonic() + 0.1 * self.answered
        self.write("\x1b[6n" * self.answered)
        with suppress(OSError):
            while self._cursor_row is None and (left := deadline - time.monotonic()) > 0:
                self.read(left)
        return self._cursor_row

    def _note(self, report: str) -> None:
        if report in ("\x1b[I", "\x1b[O"):
            self.focused = report == "\x1b[I"
        elif found := re.fullmatch(r"\x1b\[(\d{1,5});\d+R", report):
            self._cursor_row = int(found[1]) - 1
        elif re.fullmatch(_IDENTITY, report):
            self.answered = True
        elif re.fullmatch(r"\x1b\[\?\d+u", report) and not self.kitty_keys:
            self.kitty_keys = True
            self.write(_KITTY_KEYS_ON)
        elif found := re.match(r"(?i)\x1b\]11;rgba?:([\da-f])\w*/([\da-f])\w*/([\da-f])", report):
            red, green, blue = (int(digit, 16) for digit in found.groups())
            self.background = "light" if 0.3 * red + 0.6 * green + 0.1 * blue >= 8 else "dark"

    def set_title(self, title: str | None) -> None:
        """None puts back the title that the window had."""
        if title is not None:
            self.write("\x1b[22;2t" * (not self._titled) + f"\x1b]2;{one_line(title[:200])}\x07")
        elif self._titled:
            self.write("\x1b[23;2t")
        self._titled = title is not None

    def notify(self, message: str, *, ring: bool) -> None:
        """A desktop notification, in terminals that make them, unless the user is known to be looking."""
        if not self.focused:
            self.write(
                f"\x1b]9;Tenon: {one_line(message[:200])}\x07" + "\x07" * (ring or self.focused is False)
            )
