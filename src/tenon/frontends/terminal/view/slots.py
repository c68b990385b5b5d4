"""The header, footer and editor, which extensions may replace or wrap, and their widgets."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from tenon.core.callbacks import with_trailing
from tenon.core.errors import TenonError
from tenon.extensions.ui import Factory, Placement
from tenon.frontends.terminal.view.component_guard import ComponentGuard

Report = Callable[[str, BaseException], None]
_WIDGET_LINES = 10


class _Key(NamedTuple):
    owner: str
    wraps: bool


class Slot:
    """The last replacement, or else the default, inside each wrapper in the order that they came."""

    def __init__(self, name: str, default: Any, arguments: Sequence[object], report: Report) -> None:
        self._name = name
        self._default = default
        self._arguments = arguments
        self._report = report
        self._factories: dict[_Key, Factory] = {}
        self._layers: list[ComponentGuard] = []
        self._stale = False

    @property
    def is_default(self) -> bool:
        return self.component is self._default

    @property
    def component(self) -> Any:
        while self._stale:
            self._build()
        return self._top()

    def render(self, width: int) -> list[str]:
        rows: list[str] = self.component.render(width)
        return self.render(width) if self._stale else rows

    def set(self, owner: str, factory: Factory | None, wrap: bool) -> None:
        if factory is None or not wrap:
            self._factories.pop(_Key(owner, wrap), None)
        if factory is not None:
            self._factories[_Key(owner, wrap)] = factory
        self._stale = True

    def _top(self) -> Any:
        return self._layers[-1] if self._layers else self._default

    def _build(self) -> None:
        self._stale = False
        while self._layers:
            self._layers.pop().dispose()
        replacements = [key for key in self._factories if not key.wraps]
        wrappers = [key for key in self._factories if key.wraps]
        for key in replacements[-1:] + wrappers:
            inner = self._top() if key.wraps else None
            make = partial(self._make, self._factories[key], inner)
            guard = ComponentGuard(make, partial(self._fail, key), inner)
            if not guard.failed:
                self._layers.append(guard)

    def _make(self, factory: Factory, inner: object) -> Any:
        arguments = [*self._arguments] if inner is None else [inner, *self._arguments]
        return with_trailing(factory, len(arguments))(*arguments)

    def _fail(self, key: _Key, error: BaseException) -> None:
        self._factories.pop(key, None)
        self._stale = True
        self._report(f"The {self._name} of {key.owner}", error)


class EditorSlot(Slot):
    """The draft outlives a change of editor, even one that crashed."""

    draft = ""

    def get_text(self) -> str:
        text = self.component.get_text()
        self.draft = text if isinstance(text, str) else self.draft
        return self.draft

    def set_text(self, text: str) -> None:
        self.component.set_text(text)
        self.draft = text

    def paste(self, text: str) -> None:
        if handle := getattr(self.component, "handle_paste", None):
            handle(text)
        else:
            self.set_text(self.get_text() + text)

    def _build(self) -> None:
        text = self._top().get_text()
        self.draft = text if isinstance(text, str) else self.draft
        super()._build()
        if self._top().get_text() != self.draft:
            self._top().set_text(self.draft)

    def _make(self, factory: Factory, inner: object) -> Any:
        made = super()._make(factory, inner)
        for name in ("handle_input", "get_text", "set_text") if inner is None else ():
            if not hasattr(made, name):
                raise TenonError(f"an editor needs {name}(); tenon.tui.Editor has it")
        return made


class Widgets:
    def __init__(self, arguments: Sequence[object], report: Report) -> None:
        self._arguments = arguments
        self._report = report
        self._widgets: dict[str, tuple[Placement, ComponentGuard]] = {}

    def set(self, key: str, content: Sequence[str] | Factory | None, placement: Placement) -> None:
        if key in self._widgets:
            self._widgets[key][1].dispose()
        if content is None:
            self._widgets.pop(key, None)
        else:
            report = partial(self._report, f"The widget {key!r}")
            self._widgets[key] = placement, ComponentGuard(partial(self._make, content), report)

    def render(self, placement: Placement, width: int) -> list[str]:
        rows = [
            row for at, each in list(self._widgets.values()) if at == placement for row in each.render(width)
        ]
        for key in [key for key, (_, each) in self._widgets.items() if each.failed]:
            self.set(key, None, placement)
        return rows

    def _make(self, content: Sequence[str] | Factory) -> Any:
        if callable(content):
            return with_trailing(content, len(self._arguments))(*self._arguments)
        return [*content[:_WIDGET_LINES], *["…"] * (len(content) > _WIDGET_LINES)] or None
