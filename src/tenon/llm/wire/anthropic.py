"""Anthropic's Messages API."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from tenon.core.messages import Image, StopReason, Text, Thinking, ToolCall, ToolResultMessage
from tenon.llm.codec import Json, encode
from tenon.llm.model import ModelRequest
from tenon.llm.model_errors import ContextOverflow, ModelError, Transient, failure, summarise
from tenon.llm.reply import Draft, ReplyBuilder
from tenon.llm.transport.sse import EventReader
from tenon.llm.turns import Turn
from tenon.llm.wire import THINKING_BUDGETS, BaseWire, describe_tool, token_count

_LEAST_BUDGET = 1024
_MAX_OUTPUT = [
    ((4, 6), 128_000),
    ((4, 5), 64_000),
    ((3, 7), 32_000),
    ((3, 5), 8192),
    ((0, 0), 4096),
]  # by first version
_STOPS: dict[str, StopReason] = {"max_tokens": "length", "refusal": "refusal"}
_CLEAN_STOPS = ("end_turn", "stop_sequence", "tool_use", "stop", "tool_calls")  # the last two from gateways
_BROKEN_OFF = ("pause_turn", "schema_enforcement_failed")
_COUNTS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}


class AnthropicWire(BaseWire):
    key_header = "x-api-key"
    fixed_headers = {"anthropic-version": "2023-06-01"}

    def path(self) -> str:
        return "/messages" if "/v1" in self.model.base_url.rstrip("/")[-12:] else "/v1/messages"

    def models_path(self) -> str:
        return self.path().replace("messages", "models?limit=1000")

    def body(self, request: ModelRequest, items: list[Any]) -> Json:
        ceiling = self.model.max_output or self._max_output()
        body: Json = {"model": self.model.id, "messages": items, "stream": True}
        body["max_tokens"] = min(request.max_tokens or ceiling, ceiling)
        if request.system.strip():
            caching = {} if request.is_chore else {"cache_control": {"type": "ephemeral"}}
            body["system"] = [{"type": "text", "text": request.system, **caching}]
        if request.tools:
            # Otherwise a long argument is held back until it is whole, which looks like a stall.
            eager = {} if "no_eager_calls" in self.quirks else {"eager_input_streaming": True}
            body["tools"] = [describe_tool(tool, "input_schema") | eager for tool in request.tools]
        return body | self._thinking(request, body["max_tokens"])

    def _version(self) -> tuple[int, int] | None:
        found = re.search(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)(?!\d))?", self.model.id)
        return (int(found[1]), int(found[2] or 0)) if found else None

    def _max_output(self) -> int:
        """The API demands a limit, and rejects one above the model's own."""
        if version := self._version():
            return next(tokens for first, tokens in _MAX_OUTPUT if version >= first)
        return min(32_000, self.model.context_window // 2)

    def _thinking(self, request: ModelRequest, max_tokens: int) -> Json:
        level = request.thinking
        version = self._version() or (0, 0)
        shown = {"display": "summarized"} if self.shows_thinking(request) else {}
        adaptive = {"thinking": {"type": "adaptive", **shown}}
        if level is None:  # before version 5, a model thinks only when it is asked to
            return adaptive if shown and version >= (5, 0) else {}
        if level == "off":
            return {"thinking": {"type": "disabled"}}
        if version >= (4, 6):
            return adaptive | {"output_config": {"effort": "low" if level == "minimal" else level}}
        budget = min(THINKING_BUDGETS[level], max_tokens * 3 // 4)
        return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= _LEAST_BUDGET else {}

    def mark_cacheable(self, item: Json) -> None:
        item["content"][-1]["cache_control"] = {"type": "ephemeral"}

    def encode_turn(self, turn: Turn) -> list[Json]:
        said = [block for part in turn.parts if (block := _block(part, turn.signed))]
        heard = [_result(result) for result in turn.results]
        heard += [block for message in turn.inputs for block in _content(message.content, message.images)]
        return [{"role": role, "content": b} for role, b in (("assistant", said), ("user", heard)) if b]

    def reader(self, reply: ReplyBuilder) -> "AnthropicReader":
        return AnthropicReader(reply)


def _block(part: Text | Thinking | ToolCall, signed: bool) -> Json | None:
    if isinstance(part, ToolCall):
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}
    if isinstance(part, Text):
        return {"type": "text", "text": part.text} if part.text.strip() else None
    if not (signed and part.replay):
        return None
    if "data" in part.replay:
        return {"type": "redacted_thinking", **part.replay}
    return {"type": "thinking", "thinking": part.text, **part.replay}


def _content(text: str, images: list[Image]) -> list[Json]:
    sources = [{"type": "base64", "media_type": image.media_type, "data": image.data} for image in images]
    pictures: list[Json] = [{"type": "image", "source": source} for source in sources]
    return [{"type": "text", "text": text}, *pictures] if text.strip() else pictures


def _result(result: ToolResultMessage) -> Json:
    content = _content(result.content, result.images) or _content("(no output)", [])
    block = {"type": "tool_result", "tool_use_id": result.tool_call_id, "content": content}
    return block | ({"is_error": True} if result.is_error else {})


class _BlockDelta(Struct, gc=False):
    text: str | None = None
    thinking: str | None = None
    partial_json: str | None = None
    signature: str | None = None
    stop_reason: str | None = None
    stop_details: Json | None = None


class _MessagesEvent(Struct, gc=False):
    type: str = ""
    index: int = 0
    delta: _BlockDelta | None = None
    content_block: Json | None = None
    message: Json | str | None = None
    usage: Json | None = None
    error: Any = None


class AnthropicReader(EventReader[_MessagesEvent]):
    decoder = Decoder(_MessagesEvent)

    def __init__(self, reply: ReplyBuilder) -> None:
        super().__init__(reply)
        self._drafts: dict[int, Draft | None] = {}  # None for the blocks of the server's own tools

    def handle(self, event: _MessagesEvent) -> None:
        change = event.delta
        if change and event.type == "content_block_delta":
            if draft := self._drafts[event.index]:
                if fragment := change.text or change.partial_json or change.thinking:
                    self.reply.add(draft, fragment)
                    draft.final_arguments = None
                if change.signature:
                    earlier = (draft.part.replay or {}).get("signature", "")
                    draft.part.replay = {"signature": earlier + change.signature}
        elif event.content_block:
            self._drafts[event.index] = self._open(event.content_block)
        elif event.error or event.type == "error":
            raise failure(event.error or event.message)
        elif event.type == "message_start" and isinstance(event.message, dict):
            self._count(event.message.get("usage"))
        elif event.type == "message_delta":
            self._count(event.usage)
            if change and change.stop_reason:
                self._read_ending(change.stop_reason.lower(), change.stop_details or {})
        elif event.type == "message_stop":
            self.done = True

    def _read_ending(self, reason: str, details: Json) -> None:
        if reason == "model_context_window_exceeded":
            raise ContextOverflow("the model's context window is full")
        if reason in _BROKEN_OFF:
            raise Transient(f"the provider broke off the reply ({reason})")
        if reason not in _STOPS and reason not in _CLEAN_STOPS:
            raise ModelError(f"the reply stopped for a reason that Tenon does not know ({summarise(reason)})")
        self.reply.stop = _STOPS.get(reason, "stop")
        grounds = [str(details[field]) for field in ("category", "explanation") if details.get(field)]
        self.reply.message.error = summarise(": ".join(grounds)) or None

    def _open(self, block: Json) -> Draft | None:
        kind = block["type"]
        if kind == "tool_use":
            draft = self.reply.open(ToolCall(str(block.get("id") or ""), str(block["name"])))
            draft.final_arguments = encode(block["input"]).decode() if block.get("input") else None
        elif kind == "redacted_thinking":
            draft = self.reply.open(Thinking("", {"data": block["data"]}))
        elif kind in ("text", "thinking"):
            replay = {"signature": block["signature"]} if block.get("signature") else None
            draft = self.reply.open(Text("") if kind == "text" else Thinking("", replay))
            self.reply.add(draft, str(block.get(kind) or ""))
        else:
            return None
        return draft

    def _count(self, usage: Json | None) -> None:
        """Counts are cumulative, and a proxy may leave out, or zero, those that have not changed."""
        for theirs, ours in _COUNTS.items():
            if usage and usage.get(theirs):
                setattr(self.reply.message.usage, ours, token_count(usage[theirs]))
