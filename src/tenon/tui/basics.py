"""The plainest components: text, a stack of others, and a frame."""

from tenon.extensions.components import Component, Theme
from tenon.tui.cells import pad, styles_only, truncate, wrap


class Text:
    """Wrapped text, which may be styled through the theme. Set `text` to change it."""

    def __init__(self, text: str = "", indent: int = 0) -> None:
        self.text = text
        self._indent = indent

    def render(self, width: int) -> list[str]:
        return [" " * self._indent + row for row in wrap(styles_only(self.text), width - self._indent)]


class Stack:
    """Components, one under the other."""

    def __init__(self, *children: Component) -> None:
        self.children = list(children)

    def render(self, width: int) -> list[str]:
        return [row for child in self.children for row in child.render(width)]


class Box:
    """A frame round a component."""

    def __init__(self, child: Component, theme: Theme) -> None:
        self._child = child
        self._theme = theme

    def render(self, width: int) -> list[str]:
        inner = width - 4
        theme = self._theme
        side = theme.fg("border", "│")
        edge = "─" * (width - 2)
        rows = [f"{side} {pad(truncate(row, inner), inner)} {side}" for row in self._child.render(inner)]
        return [theme.fg("border", f"╭{edge}╮"), *rows, theme.fg("border", f"╰{edge}╯")]
