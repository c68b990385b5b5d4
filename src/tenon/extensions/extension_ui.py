"""`ctx.ui`: one extension's view of the front end. What it puts on screen goes when it is unloaded."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, TypeVar, get_args

from tenon.core.approval import Approval, ApprovalRequest
from tenon.core.errors import UsageError
from tenon.core.spelling import did_you_mean
from tenon.extensions.components import Anchor, Overlay, Theme
from tenon.extensions.dialog_events import DialogEvents
from tenon.extensions.extension import Extension
from tenon.extensions.ui import UI, Capability, Completer, Factory, Level, Placement, Slot

T = TypeVar("T")

# The bell, a control sequence, or a string such as an OSC. One that is left open would swallow the screen.
_ESCAPES = r"(?s)(?>\x07|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\].*?(?:\x07|\x1b\\)|\x1b[P_].*?\x1b\\(?:\x1b\\)?)+"


class ExtensionUI:
    """`ctx.ui`. Where the front end lacks something, a call does nothing, or gives a plain answer."""

    def __init__(self, ui: UI, extension: Extension, dialogs: DialogEvents) -> None:
        self._dialogs = dialogs
        self._ui = ui
        self._extension = extension

    @property
    def mode(self) -> str:
        """The front end: "terminal", "print", "json", "rpc", "acp", "library" or "test"."""
        return self._ui.mode

    def supports(self, capability: Capability) -> bool:
        """Whether the front end can do this."""
        return _one_of(capability, Capability) in self._ui.capabilities

    async def select(
        self, title: str, options: Sequence[str], *, start: int = 0, timeout: float | None = None
    ) -> str | None:
        """`start` is the index of the option that the list opens at."""
        if not options:
            return None
        ask = partial(self._ui.select_from, title, list(options), start % len(options))
        return await self._dialogs.around("select", title, lambda: _within(timeout, ask(), None))

    async def confirm(self, title: str, message: str = "", *, timeout: float | None = None) -> bool:
        """Ask yes or no. Cancelling, a timeout and having nobody to ask all give False."""
        ask = partial(self._ui.confirm, title, message)
        return await self._dialogs.around("confirm", title, lambda: _within(timeout, ask(), False))

    async def input(self, title: str, default: str = "", *, timeout: float | None = None) -> str | None:
        """Ask for one line. None if the user cancels, or the time runs out."""
        ask = partial(self._ui.input, title, default)
        return await self._dialogs.around("input", title, lambda: _within(timeout, ask(), None))

    async def secret(self, title: str) -> str | None:
        """Like `input`, but what is typed is neither shown nor remembered."""
        return await self._dialogs.around("secret", title, partial(self._ui.secret, title))

    async def editor(self, title: str, text: str = "") -> str | None:
        """Let the user edit several lines. None if they cancel."""
        return await self._dialogs.around("editor", title, partial(self._ui.editor, title, text))

    async def approve(self, request: ApprovalRequest) -> Approval:
        """Ask as Tenon asks for a permission. `ctx.require_approval` also applies the user's rules."""
        return await self._dialogs.approve(request)

    async def custom(self, factory: Factory, *, overlay: bool | Overlay = False) -> Any:
        """Focus `factory(tui, theme, keybindings, done)`'s component until it calls `done(value)`.

        It takes the editor's place. `overlay=True` frames it above the editor, and an `Overlay` places it.
        """
        if isinstance(overlay, Overlay):
            _check_overlay(overlay)
        if not self.supports("components"):
            self.notify(
                f"{self._extension.name} wanted to show a component, which needs the terminal.", "warning"
            )
        show = partial(self._ui.custom, factory, overlay)
        if not self.supports("components") or (isinstance(overlay, Overlay) and not overlay.focus):
            return await show()
        return await self._dialogs.around("custom", "", show)

    def notify(self, message: str, level: Level = "info") -> None:
        """Tell the user something. The model does not see it."""
        self._ui.notify(str(message), _one_of(level, Level))

    def set_status(self, key: str, text: str | None) -> None:
        """Show a short text in the footer. None removes it."""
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
        """Set the window's title. None restores it."""
        self._show("title", self._ui.set_title, title)

    def set_working_message(self, text: str | None) -> None:
        """Say what the agent is busy with, in place of the usual word. None restores that."""
        self._show("working", self._ui.set_working_message, text)

    def set_working_indicator(self, frames: Sequence[str] | None, *, interval: float = 0.125) -> None:
        """Replace the spinner, with a new frame every `interval` seconds. `[]` hides it; None restores it."""
        if not interval > 0:
            raise UsageError(f"The interval is a number of seconds above 0, not {interval!r}")
        texts = None if frames is None else [str(frame) for frame in frames]
        self._show("indicator", lambda value: self._ui.set_working_indicator(value, interval), texts)

    def set_working_visible(self, visible: bool) -> None:
        """Show or hide the whole line that says that the agent is working."""
        self._show(
            "working line", lambda value: self._ui.set_working_visible(value is not False), bool(visible)
        )

    def set_hidden_thinking_label(self, label: str | None) -> None:
        """What stands for the model's thinking while that is collapsed."""
        self._show("thinking label", self._ui.set_hidden_thinking_label, label)

    def alert(self, message: str, *, ring: bool = True) -> None:
        """Send a desktop notification and ring the bell, unless the user is looking or turned them off."""
        self._ui.alert(str(message), ring=ring)

    def write_escape(self, sequence: str) -> None:
        """Send control sequences to the terminal. They must not print anything or move the cursor."""
        if not re.fullmatch(_ESCAPES, sequence):
            raise UsageError(f"write_escape takes whole escape sequences and no text, not {sequence[:80]!r}")
        self._ui.write_escape(sequence)

    def add_completions(self, trigger: str, complete: Completer) -> Callable[[], None]:
        """Open the menu on a word that starts with `trigger`, like "#". Returns the way to stop.

        `complete(rest_of_the_word)` gives what may replace the whole word: texts, or `(text, note)` pairs.
        """
        if trigger.split() != [trigger]:
            raise UsageError(f"A trigger is text with no spaces, like '#', not {trigger!r}")
        return self._extension.hold(lambda: self._ui.add_completions(trigger, complete))

    def on_terminal_input(self, handler: Callable[[str], str | None]) -> Callable[[], None]:
        """`handler(key)` returns a key to use instead, "" to swallow it, or None. Returns the way to stop."""
        return self._extension.hold(lambda: self._ui.on_terminal_input(handler))

    def get_editor_text(self) -> str:
        """What the user has typed and not yet sent."""
        return self._ui.get_editor_text()

    def set_editor_text(self, text: str) -> None:
        """Replace what the user has typed."""
        self._ui.set_editor_text(text)

    def paste_to_editor(self, text: str) -> None:
        """Insert text at the editor's cursor."""
        self._ui.paste_to_editor(text)

    @property
    def theme(self) -> Theme:
        """The theme in use, for styling text."""
        return self._ui.get_theme()

    def get_themes(self) -> list[str]:
        """The names that `set_theme` takes."""
        return self._ui.get_themes()

    def set_theme(self, name: str) -> bool:
        """Switch to a theme. False if there is none of that name."""
        return self._ui.set_theme(name)

    def get_tools_expanded(self) -> bool:
        """Whether tools' output is shown in full."""
        return self._ui.get_tools_expanded()

    def set_tools_expanded(self, expanded: bool) -> None:
        """Show tools' output in full, or collapsed."""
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


def _check_overlay(overlay: Overlay) -> None:
    _one_of(overlay.anchor, Anchor)
    for size in (overlay.width, overlay.max_height):
        if not (isinstance(size, int) or re.fullmatch(r"[0-9]{1,3}%", str(size))):
            raise UsageError(f"An overlay's size is a number of cells or a share like '50%', not {size!r}")
    for cells in (overlay.margin, overlay.offset_x, overlay.offset_y):
        if not isinstance(cells, int):
            raise UsageError(f"An overlay's margin and offsets are whole numbers, not {cells!r}")


def _one_of(value: T, choices: Any) -> T:
    if value not in get_args(choices):
        known = get_args(choices)
        raise UsageError(f"{value!r} is not one of {', '.join(known)}.{did_you_mean(str(value), known)}")
    return value
