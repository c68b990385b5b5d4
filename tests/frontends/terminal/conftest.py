"""The real program in a pseudo-terminal, read through a terminal emulator."""

import os
import re
import select
import subprocess
import sys
import time
from pathlib import Path

import pyte
import pytest

termios = pytest.importorskip("termios")

TENON = str(Path(sys.executable).with_name("tenon"))
KEYS = {
    "enter": "\r",
    "tab": "\t",
    "escape": "\x1b[27u",  # the form that needs no pause after it
    "backspace": "\x7f",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "left": "\x1b[D",
    "pagedown": "\x1b[6~",
    "shift+tab": "\x1b[Z",
    "alt+enter": "\x1b\r",
    "alt+up": "\x1b[1;3A",
    **{f"ctrl+{letter}": chr(ord(letter) - 96) for letter in "acdgjloprtuvz"},
}


class Emulator(pyte.Screen):
    """Keeps what scrolls off the top."""

    def __init__(self, columns, rows):
        super().__init__(columns, rows)
        self.scrollback = []

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrollback.append(self.row(0))
        super().index()

    def row(self, y):
        return "".join(self.buffer[y][x].data for x in range(self.columns)).rstrip()


class Terminal:
    def __init__(self, command, cwd, columns=80, rows=24, env=None, answers=None):
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.master, (rows, columns))
        self.modes_before = termios.tcgetattr(self.slave)
        self.screen = Emulator(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        self._answers = {**(answers or {}), b"\x1b[c": b"\x1b[?62c"}
        self.output = b""
        hidden = (
            "NO_COLOR",
            "COLORTERM",
            "COLORFGBG",
            "XTERM_VERSION",
            "VISUAL",
            "DISPLAY",
            "WAYLAND_DISPLAY",
        )
        environment = {name: value for name, value in os.environ.items() if name not in hidden}
        # As a session leader, the shell gains a controlling terminal by opening one.
        shell = ["sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', os.ttyname(self.slave), *map(str, command)]
        self.process = subprocess.Popen(
            shell, cwd=cwd, env=environment | {"TERM": "xterm-256color"} | (env or {}), start_new_session=True
        )

    @property
    def rows(self):
        return [self.screen.row(y) for y in range(self.screen.lines)]

    @property
    def text(self):
        return "\n".join(self.rows)

    @property
    def everything(self):
        return "\n".join(self.screen.scrollback + self.rows)

    @property
    def cursor_row(self):
        return self.screen.row(self.screen.cursor.y)

    def cell(self, text):
        """The first cell of `text`, with its colours."""
        y = next(y for y, row in enumerate(self.rows) if text in row)
        return self.screen.buffer[y][self.rows[y].index(text)]

    def type(self, text):
        data = text.encode()
        while data:
            data = data[os.write(self.master, data[:1024]) :]
            self._read(0)

    def press(self, *keys):
        self.type("".join(KEYS[key] for key in keys))

    def paste(self, text):
        self.type(f"\x1b[200~{text}\x1b[201~")

    def send(self, text):
        self.type(text)
        self.press("enter")
        self.pause(0.02)
        # Keys that were read together with that line would count as a paste.
        self.until(lambda: self.process.poll() is not None or not select.select([self.slave], [], [], 0)[0])

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.master, (rows, columns))

    def pause(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._read(left)

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not (self._between_paints() and condition()):
            assert time.monotonic() < deadline, f"It never happened. The screen:\n{self.text}"
            self._read(0.05)

    def expect(self, *texts):
        self.until(lambda: all(text in self.text for text in texts))

    def expect_gone(self, text):
        self.until(lambda: text not in self.text)

    def expect_draft(self, text):
        self.until(lambda: self.cursor_row[2:] == text)

    def idle(self):
        self.pause(0.1)
        self.expect_gone("to interrupt")

    def exit_code(self):
        self.until(lambda: self.process.poll() is not None)
        self.pause(0.02)
        return self.process.returncode

    def is_restored(self):
        switches = dict(re.findall(rb"\x1b\[\?(2004|1004|25|7)([hl])", self.output))
        wanted = {b"2004": b"l", b"1004": b"l", b"25": b"h", b"7": b"h"}
        return switches == wanted and termios.tcgetattr(self.slave) == self.modes_before

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def _between_paints(self):
        return self.output.rfind(b"\x1b[?2026h") <= self.output.rfind(b"\x1b[?2026l")

    def _read(self, timeout):
        while select.select([self.master], [], [], timeout)[0]:
            data, timeout = os.read(self.master, 1 << 16), 0
            self.output += data
            self._stream.feed(re.sub(rb"\x1b\[[<=][\d;]*u", b"", data))  # the emulator would print their ends
            for question, answer in self._answers.items():
                if question in data:
                    os.write(self.master, answer)


@pytest.fixture
def terminal(project, model, tmp_path):
    """`terminal(*arguments, extension=SOURCE)`: Tenon in `project`, ready for input."""
    opened = []

    def start(*arguments, extension=None, ready="scripted", bare=False, **options):
        endpoint = ["--model", "scripted", "--base-url", model.url, "--context-window", "200000"]
        if extension:
            (tmp_path / "sample.py").write_text(extension)
            arguments += ("-e", tmp_path / "sample.py")
        opened.append(Terminal([TENON, *endpoint * (not bare), *arguments], project, **options))
        if ready:
            opened[-1].expect(ready)
        return opened[-1]

    yield start
    for each in opened:
        each.close()
