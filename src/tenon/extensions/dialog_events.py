"""Telling handlers when Tenon waits for the user, and when that is over."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeVar

from tenon.core.approval import Approval, ApprovalRequest
from tenon.events.base import Event
from tenon.events.dispatcher import Dispatcher
from tenon.events.requests import DialogKind, UiPromptEndEvent, UiPromptStartEvent
from tenon.extensions.ui import UI

T = TypeVar("T")

_announcing = ContextVar("announcing", default=False)  # or a handler's own dialog would call it without end


class DialogEvents:
    def __init__(self, ui: UI, events: Dispatcher, loop: asyncio.AbstractEventLoop | None = None) -> None:
        """With `loop`, the one in which handlers run, dialogs may be opened from other threads."""
        self._ui = ui
        self._events = events
        self._loop = loop

    async def around(self, kind: DialogKind, title: str, ask: Callable[[], Awaitable[T]]) -> T:
        if "dialogs" not in self._ui.capabilities or _announcing.get():
            return await ask()
        try:
            await self._send(UiPromptStartEvent(kind, title))
            return await ask()
        finally:
            await self._send(UiPromptEndEvent(kind, title))

    async def approve(self, request: ApprovalRequest) -> Approval:
        return await self.around("approve", request.title, lambda: self._ui.approve(request))

    async def _send(self, event: Event) -> None:
        if self._loop and self._loop is not asyncio.get_running_loop():
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._send(event), self._loop))
            return
        token = _announcing.set(True)
        try:
            await self._events.emit(event)
        finally:
            _announcing.reset(token)
