"""What an extension draws in the terminal, and what it draws with. Ready-made parts are in `tenon.tui`."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple, Protocol

Anchor = Literal[
    "center", "top", "bottom", "left", "right", "top-left", "top-right", "bottom-left", "bottom-right"
]


class Overlay(NamedTuple):
    """Where `ui.custom` draws a component over the window. A size is in cells, or a share like "50%"."""

    anchor: Anchor = "center"
    width: int | str = "50%"
    max_height: int | str = "100%"
    margin: int = 0  # cells between it and the window's edges
    offset_x: int = 0
    offset_y: int = 0
    focus: bool = True  # False leaves the keys to what is under it


class Component(Protocol):
    """It may also have `dispose()` and, for when it has the focus, `handle_input(key)`, `handle_release(key)`
    and `handle_paste(text)`."""

    def render(self, width: int) -> list[str]:
        """Its lines, styled through the theme."""


class EditorComponent(Component, Protocol):
    """What can stand in for the editor."""

    def handle_input(self, key: str) -> bool | None:
        """True if it used the key. Tenon acts on the others: Enter submits, Escape interrupts."""

    def get_text(self) -> str: ...
    def set_text(self, text: str) -> None: ...


class Theme(Protocol):
    """Styles text. Colours are named for their use, like "accent" or "error"."""

    @property
    def name(self) -> str: ...
    def fg(self, color: str, text: str) -> str: ...
    def bg(self, color: str, text: str) -> str: ...
    def bold(self, text: str) -> str: ...
    def italic(self, text: str) -> str: ...
    def dim(self, text: str) -> str: ...
    def underline(self, text: str) -> str: ...
    def strike(self, text: str) -> str: ...
    def inverse(self, text: str) -> str: ...


class TUI(Protocol):
    """The terminal, as a component sees it."""

    @property
    def width(self) -> int:
        """The window's columns."""

    @property
    def height(self) -> int:
        """The window's rows."""

    @property
    def reports_releases(self) -> bool:
        """Whether this terminal can tell `handle_release` that a key was let go."""

    @property
    def history(self) -> list[str]:
        """What the user has sent in this project, oldest first."""

    def request_render(self) -> None:
        """Draw again soon. Any thread may ask; a key that the component handles needs no asking."""

    def focus(self, component: Component) -> None:
        """Bring an open overlay to the front, and give it the keys."""

    def blur(self, component: Component) -> None:
        """Leave an overlay open, and the keys to what is under it."""

    def suspended(self) -> AbstractContextManager[None]:
        """Within this, the terminal is as Tenon found it, for running another program."""


class Keybindings(Protocol):
    """The user's keys for Tenon's actions."""

    def matches(self, key: str, action: str) -> bool: ...
    def label(self, action: str) -> str:
        """The action's first key, to show in a hint."""


class FooterData(Protocol):
    """What the built-in footer shows, for one that replaces it."""

    @property
    def intent(self) -> str: ...
    @property
    def model(self) -> str | None: ...
    @property
    def thinking(self) -> str | None: ...
    @property
    def context_tokens(self) -> int: ...
    @property
    def context_window(self) -> int: ...
    @property
    def cost(self) -> float: ...
    @property
    def branch(self) -> str | None: ...
    @property
    def statuses(self) -> Mapping[str, str]: ...


class RenderOptions(Protocol):
    """How a renderer is asked to draw."""

    @property
    def expanded(self) -> bool: ...
    @property
    def is_partial(self) -> bool:
        """The tool is still running, and the result holds its progress."""


class PlainTheme:
    """The theme where there is no terminal."""

    name = "plain"

    def fg(self, color: str, text: str) -> str:
        return text

    def bold(self, text: str) -> str:
        return text

    bg = fg
    italic = dim = underline = strike = inverse = bold
