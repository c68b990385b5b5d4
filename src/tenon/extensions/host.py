"""What the extension API needs from whoever runs it."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextvars import Context
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct

from tenon.core.entries import Moved
from tenon.core.messages import Message
from tenon.core.outcome import Outcome
from tenon.events.base import Event
from tenon.extensions.registry import Command, Registry
from tenon.extensions.ui import UI
from tenon.intents.queues import Input
from tenon.intents.services import Services

Delivery = Literal["steer", "follow_up", "next_turn"]


class ContextUsage(Struct, frozen=True):
    tokens: int
    window: int


class ContextReport(Struct, frozen=True):
    """What the next request would hold."""

    window: int
    sections: dict[str, int]  # tokens by part
    dropped: list[str]
    system_prompt: str


class Host(Protocol):
    services: Services
    registry: Registry
    ui: UI

    @property
    def is_idle(self) -> bool: ...
    @property
    def trusted(self) -> bool: ...
    def commands(self) -> list[Command]: ...
    def send(self, item: Input | Message, deliver_as: Delivery, trigger_turn: bool = True) -> None: ...
    def abort(self) -> list[str]: ...
    def shutdown(self) -> None: ...
    def wait_for_idle(self) -> Coroutine[Any, Any, None]: ...
    def background_context(self) -> Context: ...
    async def set_model(self, name: str, source: Literal["set", "cycle"] = "set") -> None: ...
    def set_thinking(self, level: Any) -> None: ...
    def set_intent(self, name: str | None) -> None: ...
    def context_usage(self) -> ContextUsage: ...
    async def context_report(self) -> ContextReport: ...
    def new_session(self) -> Awaitable[bool | None]: ...
    def switch_session(self, path: str | Path) -> Awaitable[bool | None]: ...
    def fork(self, entry_id: str) -> Awaitable[Moved | None]: ...
    def navigate_tree(
        self,
        target_id: str,
        *,
        summarize: bool = False,
        instructions: str = "",
        label: str | None = None,
        rewind_files: bool = False,
    ) -> Awaitable[Moved | None]: ...
    def compact(self, instructions: str = "") -> Awaitable[bool | None]: ...
    def reload(self) -> Awaitable[bool | None]: ...
    async def spawn(
        self,
        prompt: str,
        *,
        instructions: str = "",
        tools: Sequence[str] | None = None,
        model: str | None = None,
        intent: str = "agent",
        on_event: Callable[[Event], Any] | None = None,
    ) -> Outcome: ...
