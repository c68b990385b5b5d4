"""A provider of models, as data."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Api = Literal["chat", "responses", "anthropic", "gemini", "ollama"]
ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]
ThinkingStyle = Literal["reasoning_effort", "reasoning", "thinking", "enable_thinking", "template"]
Quirk = Literal[
    "alternate_roles",  # user and assistant must take turns
    "bearer_key",  # the key goes in `Authorization: Bearer`, whatever the protocol
    "chat_only",  # Chat Completions in place of Responses
    "max_completion_tokens",  # in place of max_tokens
    "namespaced_tools",  # Responses' function tools are grouped in a namespace
    "no_cache_key",
    "no_eager_calls",  # Messages is not asked to stream a call's arguments as they are written
    "no_images",
    "no_output_limit",
    "no_schema",  # replies cannot be held to a JSON schema
    "no_signatures",  # signed reasoning is not sent back
    "no_stream_options",
    "no_summaries",  # summaries of the reasoning are not asked for
    "no_temperature",
    "no_thinking",  # the thinking level is not sent
    "reasoning_required",  # every assistant turn carries reasoning_content, even if empty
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
    """Where models are served, and how to talk to that place."""

    base_url: str = ""
    api: Api | None = None  # "chat" unless stated
    key_env: str | list[str] = []  # variables that may hold the key; the first one set is used
    key_command: str | None = None  # a shell command that prints the key
    api_key: str | None = None
    key_header: str | None = None  # a header to carry the bare key, if not the protocol's usual one
    session_header: str | None = None  # a header to carry the conversation's id, which helps caches
    headers: dict[str, str] = {}
    extra_body: dict[str, Any] = {}  # added to every request
    default_model: str | None = None
    models: dict[str, ModelSpec] = {}
    every_model: ModelSpec = ModelSpec()  # facts that hold unless `models` says otherwise
    catalogue: str | None = None  # its id in genai-prices
    thinking_style: ThinkingStyle = "reasoning_effort"  # how Chat Completions is told the level
    quirks: list[Quirk] = []
    # Functions, which only an extension can give:
    stream: Any = None  # stream(model, request) yields the reply, in place of any protocol
    route: Any = None  # route(model, request) names the model that is to answer
    login: Any = None  # login(ui) signs in for /login, and returns the key or the credentials to store
    get_key: Any = None  # get_key(credentials) gives the key for each request

    @property
    def key_variables(self) -> list[str]:
        return [self.key_env] if isinstance(self.key_env, str) else self.key_env
