"""The model and thinking level in use, and their memory in the session."""

from contextlib import suppress
from typing import Any, Literal

from tenon.core.errors import TenonError, UsageError
from tenon.core.provider import ThinkingLevel
from tenon.events.requests import ModelSelectEvent
from tenon.intents.conversation import Conversation

ENTRY = "tenon.model"


class ModelChoice:
    def __init__(self, conversation: Conversation, pinned: bool) -> None:
        self._conversation = conversation
        self._pinned = pinned  # the caller named a model, which beats the session's

    async def restore(self, _event: object = None) -> None:
        """Take up the session's choice, or else the default. With none to be had, a request will say so."""
        conversation = self._conversation
        saved: dict[str, Any] = {} if self._pinned else next(reversed(conversation.session.custom(ENTRY)), {})
        with suppress(UsageError):  # a level that only a later release knows
            conversation.choose_thinking(saved.get("thinking", conversation.thinking))
        if (name := saved.get("model")) and (conversation.model is None or name != conversation.model.name):
            try:
                await self._select(name, "restore")
            except TenonError as error:
                await conversation.notify(
                    f"This session's model, {name}, is not available: {error}", "warning"
                )
        with suppress(TenonError):
            await conversation.current_model()

    async def set_model(self, name: str, source: Literal["set", "cycle"] = "set") -> None:
        await self._select(name, source)
        self._save()

    def set_thinking(self, level: ThinkingLevel | None) -> None:
        self._conversation.choose_thinking(level)
        self._save()

    async def _select(self, name: str, source: Literal["set", "cycle", "restore"]) -> None:
        conversation = self._conversation
        previous = conversation.model
        model = await conversation.choose_model(name)
        await conversation.events.emit(
            ModelSelectEvent(model.name, previous.name if previous else None, source)
        )

    def _save(self) -> None:
        conversation = self._conversation
        choice = {"model": conversation.model and conversation.model.name, "thinking": conversation.thinking}
        conversation.session.append_custom(ENTRY, choice)
