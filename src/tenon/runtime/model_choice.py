"""The model and thinking level in use, and their memory in the session."""

from contextlib import suppress
from typing import Any, Literal, get_args

from tenon.core.errors import TenonError, UsageError
from tenon.core.provider import ThinkingLevel
from tenon.events.agent import ModelSelectEvent
from tenon.intents.services import Services

ENTRY = "tenon.model"


class ModelChoice:
    def __init__(self, services: Services, pinned: bool) -> None:
        self._services = services
        self._pinned = pinned  # the caller named a model, which beats the session's

    async def restore(self, _event: object = None) -> None:
        """Take up the session's choice, or else the default. With none to be had, a request will say so."""
        services = self._services
        saved: dict[str, Any] = {} if self._pinned else next(reversed(services.session.custom(ENTRY)), {})
        services.thinking = saved.get("thinking", services.thinking)
        if (name := saved.get("model")) and (services.model is None or name != services.model.name):
            try:
                await self._select(name, "restore")
            except TenonError as error:
                await services.notify(f"This session's model, {name}, is not available: {error}", "warning")
        with suppress(TenonError):
            await services.current_model()

    async def set_model(self, name: str, source: Literal["set", "cycle"] = "set") -> None:
        await self._select(name, source)
        self._save()

    def set_thinking(self, level: ThinkingLevel | None) -> None:
        if level not in (None, *get_args(ThinkingLevel)):
            raise UsageError(
                f"The thinking level is one of {', '.join(get_args(ThinkingLevel))}, not {level!r}"
            )
        self._services.thinking = level
        self._save()

    async def _select(self, name: str, source: Literal["set", "cycle", "restore"]) -> None:
        services = self._services
        previous, services.model = services.model, await services.open_model(name)
        await services.events.emit(
            ModelSelectEvent(services.model.name, previous.name if previous else None, source)
        )

    def _save(self) -> None:
        services = self._services
        choice = {"model": services.model and services.model.name, "thinking": services.thinking}
        services.session.append_custom(ENTRY, choice)
