"""`ctx.ui`: one extension's view of the front end. What it puts on screen goes when it is unloaded."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar, get_args

from tenon.core.approval import Approval, ApprovalRequest
from tenon.core.errors import UsageError
from tenon.core.spelling import did_you_mean
from tenon.extensions.components import Theme
from tenon.extensions.extension import Extension
from tenon.extensions.ui import UI, Capability, Factory, Level, Placement, Slot

T = TypeVar("T")


class ExtensionUI:
    def __init__(self, ui: UI, extension: Extension) -> None:
        self._ui, self._extension = ui, extension

    @property
    def mode(self) -> str:
        return self._ui.mode

    def supports(self, capability: Capability) -> bool:
        return _one_of(capability, Capability) in self._ui.capabilities

    async def select(
        self, title: str, options: Sequence[str], *, start: int = 0, timeout: float | None = None
    ) -> str | None:
        """`start` is the index of the option that the list opens at."""
        if not options:
            return None
        return await _within(timeout, self._ui.select_from(title, list(options), start % len(options)), None)

    async def confirm(self, title: str, message: str = "", *, timeout: float | None = None) -> bool:
        return await _within(timeout, self._ui.confirm(title, message), False)

    async def input(self, title: str, default: str = "", *, timeout: float | None = None) -> str | None:
        return await _within(timeout, self._ui.input(title, default), None)

    async def secret(self, title: str) -> str | None:
        return await self._ui.secret(title)

    async def editor(self, title: str, text: str = "") -> str | None:
        return await self._ui.editor(title, text)

    async def approve(self, request: ApprovalRequest) -> Approval:
        return await self._ui.approve(request)

    async def custom(self, factory: Factory, *, overlay: bool = False) -> Any:
        """Focus `factory(tui, theme, keybindings, done)`'s component until it calls `done(value)`."""
        if not self.supports("components"):
            self.notify(
                f"{self._extension.name} wanted to show a component, which needs the terminal.", "warning"
            )
        return await self._ui.custom(factory, overlay)

    def notify(self, message: str, level: Level = "info") -> None:
        self._ui.notify(str(message), _one_of(level, Level))

    def set_status(self, key: str, text: str | None) -> None:
        self._show(("status", key), lambda value: self._ui.set_status(key, value), text)

    def set_widget(
        self, key: str, lines: Sequence[str] | Factory | None, placement: Placement = "above_editor"
    ) -> None:
        """Show lines, or the component of a `factory(tui, theme)`. None removes it."""
        _one_of(placement, Placement)
        content = lines.split("\n") if isinstance(lines, str) else lines
        self._show(("widget", key), lambda value: self._ui.set_widget(key, value, placement), content)

    def set_header(self, factory: Factory | None) -> None:
        """`factory(tui, theme)`"""
        self._set_slot("header", factory, wrap=False)

    def set_footer(self, factory: Factory | None) -> None:
        """`factory(tui, theme, footer_data)`"""
        self._set_slot("footer", factory, wrap=False)

    def set_editor_component(self, factory: Factory | None) -> None:
        """`factory(tui, theme, keybindings)`"""
        self._set_slot("editor", factory, wrap=False)

    def wrap(self, slot: Slot, factory: Factory | None) -> None:
        """Add to a slot without taking it: the factory gets its component, then the usual arguments."""
        self._set_slot(_one_of(slot, Slot), factory, wrap=True)

    def set_title(self, title: str | None) -> None:
        self._show("title", self._ui.set_title, title)

    def set_working_message(self, text: str | None) -> None:
        self._show("working", self._ui.set_working_message, text)

    def on_terminal_input(self, handler: Callable[[str], str | None]) -> Callable[[], None]:
        return self._extension.hold(lambda: self._ui.on_terminal_input(handler))

    def get_editor_text(self) -> str:
        return self._ui.get_editor_text()

    def set_editor_text(self, text: str) -> None:
        self._ui.set_editor_text(text)

    def paste_to_editor(self, text: str) -> None:
        self._ui.paste_to_editor(text)

    @property
    def theme(self) -> Theme:
        return self._ui.get_theme()

    def get_themes(self) -> list[str]:
        return self._ui.get_themes()

    def set_theme(self, name: str) -> bool:
        return self._ui.set_theme(name)

    def get_tools_expanded(self) -> bool:
        return self._ui.get_tools_expanded()

    def set_tools_expanded(self, expanded: bool) -> None:
        self._ui.set_tools_expanded(expanded)

    def _set_slot(self, slot: Slot, factory: Factory | None, wrap: bool) -> None:
        owner = self._extension.name
        self._show((slot, wrap), lambda value: self._ui.set_slot(slot, owner, value, wrap), factory)

    def _show(self, key: object, setter: Callable[[T | None], None], value: T | None) -> None:
        def apply() -> Callable[[], None]:
            setter(value)
            return lambda: setter(None)

        self._extension.hold(apply, key)


async def _within(timeout: float | None, answer: Awaitable[T], default: T) -> T:
    try:
        async with asyncio.timeout(timeout):
            return await answer
    except TimeoutError:
        return default


def _one_of(value: T, choices: Any) -> T:
    if value not in get_args(choices):
        known = get_args(choices)
        raise UsageError(f"{value!r} is not one of {', '.join(known)}.{did_you_mean(str(value), known)}")
    return value
