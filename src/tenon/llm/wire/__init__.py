"""One module for each wire protocol. Only the one in use is imported."""

from importlib import import_module
from typing import Any

from tenon.core.messages import Image, ToolSpec, Usage
from tenon.core.provider import Provider, ThinkingLevel
from tenon.llm.codec import Json
from tenon.llm.model import ModelRequest
from tenon.llm.reply import ReplyBuilder
from tenon.llm.transport.sse import EventReader
from tenon.llm.turns import Recipient, Turn
from tenon.llm.wire.tool_schema import plain_schema

THINKING_BUDGETS = {
    "off": 0,
    "minimal": 1024,
    "low": 2048,
    "medium": 8192,
    "high": 16_384,
    "xhigh": 20_480,
    "max": 24_576,
}
_MOST_TOKENS = 10**9


class BaseWire:
    """How to talk to one model."""

    key_header: str | None = None  # for the bare key, if it is not sent as a bearer token
    fixed_headers: dict[str, str] = {}

    def __init__(self, provider: Provider, recipient: Recipient) -> None:
        self.provider = provider
        self.recipient = recipient
        self.model = recipient.model
        self.quirks = recipient.quirks

    def base_url(self) -> str:
        return self.model.base_url

    def path(self) -> str:
        """What follows the base URL."""
        raise NotImplementedError

    def models_path(self) -> str:
        """Where the provider lists its models."""
        return "/models"

    def url(self, path: str | None = None) -> str:
        """Accepts a base URL that has a query, or that already ends in the protocol's path."""
        base, _, query = self.base_url().strip().partition("?")
        path = path or self.path()
        url = base.rstrip("/").removesuffix(self.path()) + path
        return f"{url}{'&' if '?' in path else '?'}{query}" if query else url

    def headers(self, key: str | None) -> dict[str, str]:
        """All that a request needs, with names in lower case."""
        headers = dict(self.fixed_headers)
        name = self.provider.key_header or (None if "bearer_key" in self.quirks else self.key_header)
        if key:
            headers |= {name: key} if name else {"authorization": f"Bearer {key}"}
        return {name.lower(): value for name, value in (headers | self.provider.headers).items()}

    def shows_thinking(self, request: ModelRequest) -> bool:
        """Whether to ask for summaries of the reasoning, which may go on even with no level set."""
        unwanted = request.thinking in ("off", "minimal") or request.is_chore
        return not unwanted and "no_summaries" not in self.quirks and "no_thinking" not in self.quirks

    def output_limit(self, request: ModelRequest) -> int | None:
        return None if "no_output_limit" in self.quirks else request.max_tokens

    def encode_turn(self, turn: Turn) -> list[Json]:
        raise NotImplementedError

    def mark_cacheable(self, item: Json) -> None:
        """Ask for the prompt to be cached up to this item, where that takes asking."""

    def body(self, request: ModelRequest, items: list[Any]) -> Json:
        raise NotImplementedError

    def make_room(self) -> bool:
        """Widen the window for the next attempt, if that is the client's to do and there is more."""
        return False

    def reader(self, reply: ReplyBuilder) -> EventReader[Any]:
        raise NotImplementedError


def wire_for(provider: Provider, recipient: Recipient) -> BaseWire:
    api = recipient.model.api
    kind: type[BaseWire] = getattr(import_module(f"{__name__}.{api}"), f"{api.title()}Wire")
    return kind(provider, recipient)


def server_root(base_url: str) -> str:
    """A local server's address, from that of one of its APIs."""
    base, mark, query = base_url.strip().partition("?")
    for ending in "/", "/chat/completions", "/v1", "/api/chat", "/api":
        base = base.removesuffix(ending)
    return base + mark + query


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def describe_tool(tool: ToolSpec, schema_field: str = "parameters") -> Json:
    return {"name": tool.name, "description": tool.description, schema_field: plain_schema(tool.parameters)}


def effort(level: ThinkingLevel) -> str:
    """A thinking level in OpenAI's words."""
    return "none" if level == "off" else level


def token_count(reported: Any) -> int:
    """A figure from a provider, which may be null or absurd."""
    tokens = int(reported or 0)
    return tokens if 0 <= tokens <= _MOST_TOKENS else 0


def split_usage(prompt: Any, output: Any, read: Any = 0, written: Any = 0, cost: Any = None) -> Usage:
    """Usage from a provider whose count of the prompt includes cached tokens. Any count may be null."""
    prompt, output, read, written = map(token_count, (prompt, output, read, written))
    dollars = float(cost) if isinstance(cost, int | float) else 0.0
    return Usage(max(0, prompt - read - written), output, read, written, dollars)
