"""Turning a tool's progress reports, from any thread and at any rate, into events."""

import asyncio

from tenon.core.messages import ToolCall
from tenon.events.dispatcher import Dispatcher
from tenon.events.requests import ToolExecutionUpdateEvent


class Progress:
    def __init__(self, events: Dispatcher, call: ToolCall) -> None:
        self._events = events
        self._call = call
        self._loop = asyncio.get_running_loop()
        self.last = ""  # what the model is told if the call is interrupted
        self._latest: str | None = None
        self._sender: asyncio.Task[None] | None = None
        self._open = events.wants(ToolExecutionUpdateEvent)

    async def __aenter__(self) -> "Progress":
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        self._open = False
        if self._sender:
            if kind is asyncio.CancelledError:
                self._sender.cancel()
                return
            await self._sender
        await self._send()

    def update(self, text: str) -> None:
        self.last = text
        if self._open:
            self._latest = text
            self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        if self._open and (self._sender is None or self._sender.done()):
            self._sender = self._loop.create_task(self._send())

    async def _send(self) -> None:
        while self._latest is not None:
            text = self._latest
            self._latest = None
            await self._events.emit(ToolExecutionUpdateEvent(self._call.id, self._call.name, text))
