"""The events of a model call on its way to the provider and back."""

from typing import Any

from tenon.events.dispatcher import Dispatcher
from tenon.events.requests import (
    AfterProviderResponseEvent,
    BeforeProviderHeadersEvent,
    ProviderStreamEvent,
)
from tenon.llm.model import Taps


def provider_taps(events: Dispatcher) -> Taps:
    """Only for the events that somebody listens to."""

    async def edit_headers(model: str, headers: dict[str, str]) -> dict[str, str]:
        return (await events.emit(BeforeProviderHeadersEvent(model, headers))).headers

    async def on_response(model: str, status: int, headers: dict[str, str]) -> None:
        await events.emit(AfterProviderResponseEvent(model, status, headers))

    async def on_stream_event(model: str, data: Any) -> None:
        await events.emit(ProviderStreamEvent(model, data))

    return Taps(
        edit_headers=edit_headers if events.wants(BeforeProviderHeadersEvent) else None,
        on_response=on_response if events.wants(AfterProviderResponseEvent) else None,
        on_stream_event=on_stream_event if events.wants(ProviderStreamEvent) else None,
    )
