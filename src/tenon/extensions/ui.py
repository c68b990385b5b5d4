"""What a front end offers to extensions."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol

from tenon.core.approval import Approval, ApprovalRequest
from tenon.core.entries import CustomEntry
from tenon.core.text import harmless
from tenon.extensions.components import Overlay, PlainTheme, Theme

Level = Literal["info", "warning", "error"]
Placement = Literal["above_editor", "below_editor"]
Slot = Literal["header", "footer", "editor"]
Capability = Literal["dialogs", "status", "widgets", "editor_text", "components", "keybindings", "themes"]
Factory = Callable[..., Any]
Completer = Callable[
    [str], Any
]  # what follows the trigger -> texts or (text, note) pairs, or an awaitable of them


class UI(Protocol):
    """A front end subclasses this and overrides what it can do. The defaults are those of a headless run.

    A dialog that is cancelled gives its headless answer; one whose task is cancelled must close.
    """

    mode: str = "library"  # or "print", "json", "rpc", "acp", "terminal"
    capabilities: frozenset[Capability] = frozenset()

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        return None

    async def select_from(self, title: str, options: Sequence[str], start: int) -> str | None:
        """For a UI that can open its list at the option numbered `start`."""
        return await self.select(title, options)

    async def confirm(self, title: str, message: str) -> bool:
        return False

    async def input(self, title: str, default: str) -> str | None:
        return None

    async def secret(self, title: str) -> str | None:
        """Like `input`, but what is typed is neither shown nor remembered."""
        return await self.input(title, "")

    async def editor(self, title: str, text: str) -> str | None:
        return None

    async def approve(self, request: ApprovalRequest) -> Approval:
        return Approval("unanswered")

    async def custom(self, factory: Factory, overlay: bool | Overlay) -> Any:
        return None

    def notify(self, message: str, level: Level) -> None:
        logging.getLogger("tenon").log(getattr(logging, level.upper()), "%s", harmless(message))

    def set_status(self, key: str, text: str | None) -> None:
        return None

    def set_widget(self, key: str, content: Sequence[str] | Factory | None, placement: Placement) -> None:
        return None

    def set_slot(self, slot: Slot, owner: str, factory: Factory | None, wrap: bool) -> None:
        """Replace a slot's component or, with `wrap`, wrap what it holds. None takes back the owner's."""
        return

    def set_title(self, title: str | None) -> None:
        return None

    def set_working_message(self, text: str | None) -> None:
        """What the agent is busy with, in place of the usual word."""
        return

    def set_working_indicator(self, frames: Sequence[str] | None, interval: float) -> None:
        return None

    def set_working_visible(self, visible: bool) -> None:
        return None

    def set_hidden_thinking_label(self, label: str | None) -> None:
        return None

    def show_entry(self, entry: CustomEntry) -> None:
        """An extension stored this, and may have registered a renderer for it."""
        return

    def alert(self, message: str, *, ring: bool = True) -> None:
        """Get the attention of a user who is looking at another window."""
        return

    def write_escape(self, sequence: str) -> None:
        return None

    def add_completions(self, trigger: str, complete: Completer) -> Callable[[], None]:
        return lambda: None

    def on_terminal_input(self, handler: Callable[[str], str | None]) -> Callable[[], None]:
        """`handler(key)` returns a key to use instead, "" to swallow it, or None."""
        return lambda: None

    def get_editor_text(self) -> str:
        return ""

    def set_editor_text(self, text: str) -> None:
        return None

    def paste_to_editor(self, text: str) -> None:
        return None

    def get_theme(self) -> Theme:
        return PlainTheme()

    def get_themes(self) -> list[str]:
        return []

    def set_theme(self, name: str) -> bool:
        return False

    def get_tools_expanded(self) -> bool:
        return False

    def set_tools_expanded(self, expanded: bool) -> None:
        return None

    def shutdown(self) -> None:
        """An extension asked to exit, and the agent is now idle."""
        return


class HeadlessUI(UI):
    """Nobody is there: notices go to the `tenon` logger."""
