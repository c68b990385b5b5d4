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

THINKING_BUDGETS = {"off": 0, "minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384, "max": 24_576}
_MOST_TOKENS = 10**9


class BaseWire:
    """How to talk to one model."""

    def __init__(self, provider: Provider, recipient: Recipient) -> None:
        self.provider = provider
        self.recipient = recipient
        self.model, self.quirks = recipient.model, recipient.quirks

    def base_url(self) -> str:
        return self.model.base_url

    def path(self) -> str:
        """What follows the base URL."""
        raise NotImplementedError

    def headers(self, key: str | None, request: ModelRequest) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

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


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def describe_tool(tool: ToolSpec, schema_field: str = "parameters") -> Json:
    return {"name": tool.name, "description": tool.description, schema_field: tool.parameters}


def effort(level: ThinkingLevel) -> str:
    """A thinking level in OpenAI's words."""
    return {"off": "none", "max": "xhigh"}.get(level, level)


def token_count(reported: Any) -> int:
    """A figure from a provider, which may be null or absurd."""
    return tokens if 0 <= (tokens := int(reported or 0)) <= _MOST_TOKENS else 0


def split_usage(prompt: Any, output: Any, read: Any = 0, written: Any = 0, cost: Any = None) -> Usage:
    """Usage from a provider whose count of the prompt includes cached tokens. Any count may be null."""
    prompt, output, read, written = map(token_count, (prompt, output, read, written))
    dollars = float(cost) if isinstance(cost, int | float) else 0.0
    return Usage(max(0, prompt - read - written), output, read, written, dollars)
