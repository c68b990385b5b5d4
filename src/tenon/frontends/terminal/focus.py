"""Which dialog has the keys, and keeping from it those that were meant for the editor."""

import asyncio
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from tenon.frontends.terminal.console import Console
from tenon.frontends.terminal.decoder import Input
from tenon.frontends.terminal.dialogs import Done, Question

TYPING_SECONDS = 1.0  # after a key that went into the draft, the user counts as still typing
NOTICE_SECONDS = 0.4  # a key that comes sooner after a question appeared was not an answer to it


class Open:
    def __init__(self, overlay: bool) -> None:
        self.overlay = overlay
        self.answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self.component: Any = None
        self.quiet_since: float | None = None  # None until it is drawn

    def close(self, value: Any = None) -> None:
        if not self.answer.done():
            self.answer.set_result(value)


class Focus:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._stack: list[Open] = []
        self.typed_at = 0.0

    @property
    def top(self) -> Open | None:
        return next((each for each in reversed(self._stack) if not each.answer.done()), None)

    @property
    def is_typing(self) -> bool:
        return monotonic() - self.typed_at < TYPING_SECONDS

    async def ask(
        self, make: Callable[[Done], Any], *, overlay: bool = False, wait_turn: bool = False
    ) -> Any:
        """Show `make(done)` until it calls `done`. Ctrl+C closes it with None."""
        opened, loop = Open(overlay), asyncio.get_running_loop()
        opened.component = make(partial(loop.call_soon_threadsafe, opened.close))
        self._stack.insert(0 if wait_turn else len(self._stack), opened)
        self._console.request_render()
        try:
            return await opened.answer
        finally:
            self._stack.remove(opened)
            for each in self._stack:
                each.quiet_since = None
            getattr(opened.component, "dispose", lambda: None)()
            self._console.request_render()

    def drawn(self, opened: Open) -> None:
        opened.quiet_since = opened.quiet_since or monotonic()

    def is_for_editor(self, opened: Open, received: Input, has_draft: bool) -> bool:
        (kind, key), matches, now = received, self._console.keys.matches, monotonic()
        if kind == "key" and any(
            matches(key, each) for each in ("interrupt", "up", "down", "page_up", "page_down")
        ):
            self.typed_at = 0
            return False
        if self.is_typing:
            return True
        question = opened.component
        if not isinstance(question, Question) or question.takes_text:
            return False
        if opened.quiet_since is None or now - opened.quiet_since < NOTICE_SECONDS:
            opened.quiet_since = opened.quiet_since and now  # so that a key held down never gets through
            return True
        if kind == "paste" or matches(key, "delete_left"):
            return True
        return len(key) == 1 and (has_draft or key.lower() not in question.letters)
