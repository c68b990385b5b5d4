"""Which dialog has the keys, and keeping from it those that were meant for the editor."""

import asyncio
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from tenon.extensions.components import Overlay
from tenon.frontends.terminal.console import Console
from tenon.frontends.terminal.device.decoder import Input
from tenon.frontends.terminal.input.dialogs import Dialog, Done, Question

TYPING_SECONDS = 1.0  # after a key that went into the draft, the user counts as still typing
NOTICE_SECONDS = 0.4  # a key that comes sooner after a question appeared was not an answer to it
_DELIBERATE = ("interrupt", "up", "down", "page_up", "page_down")  # these can do no harm in a dialog


class OpenDialog:
    def __init__(self, overlay: bool | Overlay) -> None:
        self.framed = overlay is True
        self.place = overlay if isinstance(overlay, Overlay) else None
        self.takes_keys = self.place is None or self.place.focus
        self.answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self.component: Any = None
        self.quiet_since: float | None = None  # None until it is drawn

    def close(self, value: Any = None) -> None:
        if not self.answer.done():
            self.answer.set_result(value)


class Focus:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._stack: list[OpenDialog] = []
        self.typed_at = 0.0

    @property
    def top(self) -> OpenDialog | None:
        """The one that has the keys."""
        waiting = (each for each in reversed(self._stack) if not each.answer.done())
        return next((each for each in waiting if each.takes_keys), None)

    @property
    def floating(self) -> list[OpenDialog]:
        """The overlays to draw, lowest first. None may hide a dialog, such as a command to approve."""
        if self.top and self.top.place is None:
            return []
        return [each for each in self._stack if each.place and not each.answer.done()]

    @property
    def release_handler(self) -> Callable[[str], object] | None:
        return getattr(self.top.component, "handle_release", None) if self.top else None

    @property
    def is_typing(self) -> bool:
        return monotonic() - self.typed_at < TYPING_SECONDS

    async def ask(
        self, make: Callable[[Done], Any], *, overlay: bool | Overlay = False, wait_turn: bool = False
    ) -> Any:
        """Show `make(done)` until it calls `done`. Ctrl+C closes it with None."""
        opened = OpenDialog(overlay)
        loop = asyncio.get_running_loop()
        opened.component = make(partial(loop.call_soon_threadsafe, opened.close))
        self._stack.insert(0 if wait_turn else len(self._stack), opened)
        self._console.request_render()
        try:
            return await opened.answer
        finally:
            self._stack.remove(opened)
            getattr(opened.component, "dispose", lambda: None)()
            self._changed_hands()

    def set_for_overlay(self, component: object, takes_keys: bool) -> bool:
        """False if it is not open. With the keys it comes to the front, behind any dialog being answered."""
        overlays = (each for each in self._stack if each.place)
        opened = next((each for each in overlays if each.component.component is component), None)
        if opened is None:
            return False
        top = self.top
        opened.takes_keys = takes_keys
        if takes_keys:
            self._stack.remove(opened)
            self._stack.insert(self._stack.index(top) if top and not top.place else len(self._stack), opened)
        self._changed_hands()
        return True

    def _changed_hands(self) -> None:
        for each in self._stack:
            each.quiet_since = None
        self._console.request_render()

    def drawing(self, opened: OpenDialog, has_draft: bool) -> None:
        dialog = opened.component
        if isinstance(dialog, Dialog) and dialog.unprompted:
            dialog.dormant = has_draft and (dialog.dormant or opened.quiet_since is None or self.is_typing)
        opened.quiet_since = opened.quiet_since or monotonic()

    def is_for_editor(self, opened: OpenDialog, received: Input) -> bool:
        kind, key = received
        if kind == "key" and any(self._console.keys.matches(key, action) for action in _DELIBERATE):
            self.typed_at = 0
            return False
        if not (self.is_typing or self._is_no_answer(opened, received)):
            return False
        opened.quiet_since = opened.quiet_since and monotonic()  # so that a key held down never gets through
        return True

    def _is_no_answer(self, opened: OpenDialog, received: Input) -> bool:
        kind, key = received
        question = opened.component
        if not isinstance(question, Question) or question.takes_text:
            return isinstance(question, Dialog) and question.dormant
        too_soon = opened.quiet_since is None or monotonic() - opened.quiet_since < NOTICE_SECONDS
        writes = kind == "paste" or (len(key) == 1 and key.lower() not in question.letters)
        return too_soon or writes or question.dormant
