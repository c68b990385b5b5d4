"""Dialogs and displays, as `extension_ui_request` lines for the client."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import msgspec

from tenon.core.approval import Approval, ApprovalRequest
from tenon.core.errors import TenonError
from tenon.events.requests import NoticeEvent
from tenon.extensions.ui import UI, Capability, Factory, Level, Placement


class Answer(msgspec.Struct):
    id: str
    value: str | None = None
    confirmed: bool = False
    cancelled: bool = False
    reason: str = ""


class RpcUI(UI):
    mode = "rpc"
    capabilities: frozenset[Capability] = frozenset({"dialogs", "status", "widgets", "editor_text"})

    def __init__(self, send: Callable[[Any], None], stop: Callable[[], None]) -> None:
        self._send = send
        self._stop = stop
        self._ids = (f"ui-{number}" for number in count(1))
        self._waiting: dict[str, asyncio.Future[Answer | None]] = {}
        self._connected = True
        self.editor_text = ""

    def answer(self, answer: Answer) -> None:
        waiting = self._waiting.get(answer.id)
        if waiting is None or waiting.done():
            raise TenonError(f"No dialog is waiting with the id {answer.id!r}")
        waiting.set_result(answer)

    def hang_up(self) -> None:
        """No more answers can come."""
        self._connected = False
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_result(None)

    def _tell(self, method: str, **fields: Any) -> str:
        request_id = next(self._ids)
        self._send({"type": "extension_ui_request", "id": request_id, "method": method, **fields})
        return request_id

    async def _ask(self, method: str, **fields: Any) -> Answer | None:
        if not self._connected:
            return None
        request_id = self._tell(method, **fields)
        self._waiting[request_id] = asyncio.get_running_loop().create_future()
        try:
            answer = await self._waiting[request_id]
        except asyncio.CancelledError:
            self._send({"type": "extension_ui_cancel", "id": request_id})
            raise
        finally:
            del self._waiting[request_id]
        return Answer(request_id) if answer and answer.cancelled else answer

    async def _ask_text(self, method: str, **fields: Any) -> str | None:
        answer = await self._ask(method, **fields)
        return answer.value if answer else None

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        choice = await self._ask_text("select", title=title, options=options)
        return choice if choice in options else None

    async def confirm(self, title: str, message: str) -> bool:
        answer = await self._ask("confirm", title=title, message=message)
        return answer is not None and answer.confirmed

    async def input(self, title: str, default: str) -> str | None:
        return await self._ask_text("input", title=title, default=default)

    async def secret(self, title: str) -> str | None:
        return await self._ask_text("input", title=title, default="", secret=True)

    async def editor(self, title: str, text: str) -> str | None:
        return await self._ask_text("editor", title=title, text=text)

    async def approve(self, request: ApprovalRequest) -> Approval:
        answer = await self._ask("approve", **msgspec.structs.asdict(request))
        if answer is None:
            return Approval("unanswered")
        if answer.value == "session":
            return Approval("session")
        if answer.value == "always":
            return Approval("always")
        return (
            Approval("once") if answer.value == "once" or answer.confirmed else Approval("no", answer.reason)
        )

    def notify(self, message: str, level: Level) -> None:
        self._send(NoticeEvent(message, level))

    def set_status(self, key: str, text: str | None) -> None:
        self._tell("set_status", key=key, text=text)

    def set_widget(self, key: str, content: Sequence[str] | Factory | None, placement: Placement) -> None:
        self._tell("set_widget", key=key, lines=None if callable(content) else content, placement=placement)

    def set_title(self, title: str | None) -> None:
        self._tell("set_title", title=title)

    def set_working_message(self, text: str | None) -> None:
        self._tell("set_working_message", text=text)

    def get_editor_text(self) -> str:
        return self.editor_text

    def set_editor_text(self, text: str) -> None:
        self.editor_text = text
        self._tell("set_editor_text", text=text)

    def paste_to_editor(self, text: str) -> None:
        self.set_editor_text(self.editor_text + text)

    def shutdown(self) -> None:
        self._stop()
