"""Keeping an extension's component from taking the interface down with it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tenon.core.errors import TenonError
from tenon.tui.basics import Text
from tenon.tui.cells import styles_only, truncate

OnFailure = Callable[[BaseException], None]


class ComponentGuard:
    """Stands in for what `make` gives: a component, text or lines. After one failure it draws nothing.

    What the component lacks is looked up on `inner`, so a wrapper defines only what it changes.
    """

    def __init__(self, make: Callable[[], Any], on_failure: OnFailure, inner: object = None) -> None:
        self._on_failure = on_failure
        self._inner = inner
        self.failed = False
        self.component = self._call(lambda: _as_component(make()))

    def render(self, width: int) -> list[str]:
        return self._call(self._rows, width) or []

    def dispose(self) -> None:
        if dispose := getattr(self.component, "dispose", None):
            self._call(dispose)

    def __getattr__(self, name: str) -> Any:
        if not hasattr(self.component, name):
            return getattr(self._inner, name)
        value = getattr(self.component, name)
        return partial(self._call, value) if callable(value) else value

    def _rows(self, width: int) -> list[str]:
        lines = [] if self.failed or self.component is None else self.component.render(width)
        if not isinstance(lines, list | tuple) or not all(isinstance(line, str) for line in lines):
            raise TenonError("render(width) has to return a list of strings")
        return [truncate(row, width) for line in lines for row in styles_only(line).split("\n")]

    def _call(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except (Exception, SystemExit) as error:
            if not self.failed:
                self.failed = True
                self._on_failure(error)
            return None


def _as_component(made: Any) -> Any:
    if isinstance(made, list | tuple):
        made = "\n".join(made)
    if isinstance(made, str):
        return Text(made)
    if made is not None and not hasattr(made, "render"):
        raise TenonError(f"it gave a {type(made).__name__}, which has no render(width)")
    return made
