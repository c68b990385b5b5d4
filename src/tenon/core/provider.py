"""A provider of models, as data."""

from typing import Literal

from msgspec import Struct

Api = Literal["chat", "responses", "anthropic", "gemini"]
ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "max"]


class Provider(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    base_url: str = ""
    api: Api = "chat"
