"""The terminal with an editor in it. It needs neither asyncio nor the agent, so it is up before them."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from threading import Thread

import tenon
from tenon.frontends.terminal.device.device import ENDING_SIGNALS, Device
from tenon.frontends.terminal.device.screen import Screen
from tenon.frontends.terminal.view.theme import TerminalTheme
from tenon.tui.cells import printable, truncate
from tenon.tui.editor import Editor
from tenon.tui.keymap import Keymap

_PLACEHOLDER = "Type a request, / for commands, @ for files"


class Console:
    """Components get it as `tui`."""

    def __init__(self) -> None:
        self.device = Device()
        self.theme = TerminalTheme()
        self.keys = Keymap()
        self.screen = Screen(self.device.write, *self.device.size())
        self.editor = Editor(self, self.theme, self.keys, placeholder=_PLACEHOLDER)
        self.header = _Banner(self.theme)
        self.history: list[str] = []
        # The app fills these in.
        self.on_render: Callable[[], None] = lambda: None
        self.stand_aside: Callable[[], AbstractContextManager[object]] = ExitStack
        self.on_focus: Callable[[object, bool], None] = lambda component, takes_keys: None

    def __enter__(self) -> "Console":
        for number in ENDING_SIGNALS:  # so that the terminal is restored
            signal.signal(number, signal.default_int_handler)
        self.device.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.screen.paint([], [])
        self.device.close()

    @property
    def width(self) -> int:
        return self.screen.width

    @property
    def height(self) -> int:
        return self.screen.height

    @property
    def reports_releases(self) -> bool:
        return self.device.kitty_keys

    def focus(self, component: object) -> None:
        self.on_focus(component, True)

    def blur(self, component: object) -> None:
        self.on_focus(component, False)

    def request_render(self) -> None:
        self.on_render()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        with self.stand_aside():
            self.screen.paint([], [])
            self.device.close()
            try:
                yield
            finally:
                self.device.open()
                self.screen.forget()

    def edit_while(self, load: Callable[[], object]) -> None:
        """Let the user type while `load` runs. If it fails, it will again when the caller repeats it."""

        def quietly() -> None:
            with suppress(Exception):
                load()

        loader = Thread(target=quietly, daemon=True)
        inputs = self.device.inputs
        self._paint()
        loader.start()
        while loader.is_alive():
            self.device.read(0.005)
            # Any other key, and all after it, waits for the app.
            while (
                inputs and inputs[0][0] == "key" and (len(inputs[0][1]) == 1 or inputs[0][1] == "backspace")
            ):
                self.editor.handle_input(inputs.popleft()[1])
            self._paint()

    def _paint(self) -> None:
        width = self.screen.width
        self.screen.paint([], [*self.header.render(width), "", *self.editor.render(width)])


class _Banner:
    def __init__(self, theme: TerminalTheme) -> None:
        self._theme = theme
        folder = os.getcwd()
        home = os.path.expanduser("~")
        inside = (folder + os.sep).startswith(home + os.sep)
        self._folder = printable("~" + folder[len(home) :] if inside else folder).replace("\n", " ")

    def render(self, width: int) -> list[str]:
        name = f"Tenon {tenon.__version__}"
        room = max(width - len(name) - 2, 2)
        folder = self._folder
        folder = folder if len(folder) <= room else "…" + folder[1 - room :]
        rest = self._theme.fg("dim", f" {tenon.__version__}  {folder}")
        return [truncate(self._theme.bold(self._theme.fg("accent", "Tenon")) + rest, width)]
