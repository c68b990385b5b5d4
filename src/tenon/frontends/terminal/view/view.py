"""What the blocks of the conversation share: how to draw, and extensions' renderers."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from tenon.core.callbacks import with_trailing
from tenon.extensions.components import Keybindings, Theme
from tenon.extensions.registry import Registry
from tenon.extensions.ui import Completer
from tenon.frontends.terminal.view.component_guard import ComponentGuard


class BlockOptions(Struct, frozen=True):
    expanded: bool
    is_partial: bool = False


class View:
    def __init__(self, theme: Theme, keys: Keybindings, report: Callable[[str, BaseException], None]) -> None:
        self.theme = theme
        self.keys = keys
        self.report = report
        self.registry = Registry()  # the agent's, once there is one
        self.expanded = False
        self.shows_thinking = True
        self.hidden_thinking_label: str | None = None
        self.completers: dict[object, tuple[str, Completer]] = {}  # each with its trigger
        self._broken: set[Callable[..., Any]] = set()

    def more(self, what: str) -> str:
        """The line that stands for what is collapsed."""
        return self.theme.fg("dim", f"… {what} ({self.keys.label('expand_tools')})")

    def custom(
        self, what: str, renderer: Callable[..., Any] | None, width: int, *arguments: object
    ) -> list[str] | None:
        """The rows of an extension's renderer, or None where the usual ones are called for."""
        if renderer is None or renderer in self._broken:
            return None

        def failed(error: BaseException) -> None:
            self._broken.add(renderer)
            self.report(f"The renderer of {what}", error)

        call = with_trailing(renderer, len(arguments) + 1)
        guard = ComponentGuard(lambda: call(*arguments, self.theme), failed)
        rows = guard.render(width)
        guard.dispose()
        return None if guard.failed or guard.component is None else rows


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def tokens(number: int) -> str:
    if number >= 999_500:
        return f"{number / 1e6:.3g}M"
    return f"{number / 1e3:.3g}k" if number >= 1e3 else str(number)
