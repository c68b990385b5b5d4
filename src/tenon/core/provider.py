"""A provider of models, as data."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Api = Literal["chat", "responses", "anthropic", "gemini", "ollama"]
ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "max"]
ThinkingStyle = Literal["reasoning_effort", "reasoning", "thinking", "enable_thinking", "template"]
Quirk = Literal[
    "alternate_roles",  # user and assistant must take turns
    "max_completion_tokens",  # in place of max_tokens
    "no_cache_key",
    "no_images",
    "no_schema",  # replies cannot be held to a JSON schema
    "no_signatures",  # signed reasoning is not sent back
    "no_stream_options",
    "no_temperature",
    "no_thinking",  # the thinking level is not sent
    "reasoning_required",  # every turn with a call carries reasoning_content, even if empty
    "short_ids",  # call ids are nine letters or digits
]
_Tokens = Annotated[int, Meta(gt=0)]
_Dollars = Annotated[float, Meta(ge=0)]


class _Data(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Price(_Data, frozen=True, kw_only=True):
    """US dollars for a million tokens. Cached tokens cost as much as other input unless stated."""

    input: _Dollars = 0
    output: _Dollars = 0
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None


class ModelSpec(_Data, frozen=True, kw_only=True):
    """Facts about one model, which take precedence over the catalogue's."""

    context_window: _Tokens | None = None
    max_output: _Tokens | None = None
    tools: bool | None = None
    images: bool | None = None
    patches: bool | None = None
    schemas: bool | None = None  # whether its server can hold a reply to a JSON schema
    strong: bool | None = None  # whether it can be trusted with terse edit formats
    small: bool | None = None  # whether it has under 15 billion parameters
    temperature: Annotated[float, Meta(ge=0)] | None = None
    price: Price | None = None


class Provider(_Data, frozen=True, kw_only=True):
    base_url: str = ""
    api: Api | None = None  # "chat" unless stated
    key_env: str | list[str] = []  # variables that may hold the key; the first one set is used
    key_command: str | None = None  # a shell command that prints the key
    api_key: str | None = None
    key_header: str | None = None  # a header to carry the bare key, if not the protocol's usual one
    headers: dict[str, str] = {}
    extra_body: dict[str, Any] = {}  # added to every request
    default_model: str | None = None
    models: dict[str, ModelSpec] = {}
    catalogue: str | None = None  # its id in genai-prices
    thinking_style: ThinkingStyle = "reasoning_effort"  # how Chat Completions is told the level
    quirks: list[Quirk] = []
    stream: Any = None  # extensions only: see tenon.llm.custom.StreamFunction

    @property
    def key_variables(self) -> list[str]:
        return [self.key_env] if isinstance(self.key_env, str) else self.key_env
