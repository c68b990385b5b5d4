"""OpenAI's Responses API, used without any state on the server."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from tenon.core.messages import Image, Text, Thinking, ToolCall
from tenon.llm.codec import Json, encode
from tenon.llm.model import ModelRequest
from tenon.llm.model_errors import failure
from tenon.llm.reply import Draft, ReplyBuilder
from tenon.llm.transport.sse import EventReader
from tenon.llm.turns import Turn
from tenon.llm.wire import BaseWire, data_url, describe_tool, effort, split_usage

_LEAST_OUTPUT = 16
_NAMESPACE = "tenon"
_DELTAS = {
    "response.output_text.delta": "message",
    "response.refusal.delta": "message",
    "response.reasoning_text.delta": "reasoning",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.function_call_arguments.delta": "function_call",
}
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesWire(BaseWire):
    def path(self) -> str:
        return "/responses"

    def body(self, request: ModelRequest, items: list[Any]) -> Json:
        body: Json = {"model": self.model.id, "input": items, "stream": True, "store": False}
        if request.system:
            body["instructions"] = request.system
        if request.tools:
            tools = [{"type": "function", **describe_tool(tool), "strict": False} for tool in request.tools]
            group = {
                "type": "namespace",
                "name": _NAMESPACE,
                "description": "The agent's tools.",
                "tools": tools,
            }
            body["tools"] = [group] if "namespaced_tools" in self.quirks else tools
        if limit := self.output_limit(request):
            body["max_output_tokens"] = max(limit, _LEAST_OUTPUT)
        if request.cache_key and "no_cache_key" not in self.quirks:
            body["prompt_cache_key"] = request.cache_key[:64]
        if self.model.id.startswith(("gpt-3", "gpt-4")):  # these reject any mention of reasoning
            return body
        if "no_signatures" not in self.quirks:
            body["include"] = ["reasoning.encrypted_content"]
        reasoning = {"effort": effort(request.thinking)} if request.thinking else {}
        if self.shows_thinking(request):
            reasoning["summary"] = "auto"
        return body | ({"reasoning": reasoning} if reasoning else {})

    def encode_turn(self, turn: Turn) -> list[Json]:
        items = [item for part in turn.parts if (item := self._item(part, turn.signed))]
        while items and items[-1]["type"] == "reasoning":  # it is only valid before what it led to
            items.pop()
        for result in turn.results:
            output = _content(result.content, result.images)
            items.append({"type": "function_call_output", "call_id": result.tool_call_id, "output": output})
        return items + [{"role": "user", "content": _content(m.content, m.images)} for m in turn.inputs]

    def _item(self, part: Text | Thinking | ToolCall, signed: bool) -> Json | None:
        """An item's id ties it to the reasoning before it, so it is sent only along with that."""
        replay = part.replay or {}
        if isinstance(part, Thinking):
            plain = replay.get("content") and "encrypted_content" not in replay
            wanted = (signed or plain) and replay and "no_signatures" not in self.quirks
            return {"type": "reasoning", "summary": [], **replay} if wanted else None
        identity = {"id": replay["id"]} if signed and "id" in replay else {}
        if isinstance(part, ToolCall):
            call = {"call_id": part.id, "name": part.name, "arguments": encode(part.arguments).decode()}
            if "namespaced_tools" in self.quirks:
                call["namespace"] = _NAMESPACE
            return {"type": "function_call", **identity, **call}
        item: Json = {"type": "message", "role": "assistant", "content": part.text}
        if identity:
            text = {"type": "output_text", "text": part.text, "annotations": []}
            item |= {**identity, "status": "completed", "content": [text]}
        return item | _pick(replay, "phase") if part.text or identity else None

    def reader(self, reply: ReplyBuilder) -> "ResponsesReader":
        return ResponsesReader(reply)


def _content(text: str, images: list[Image]) -> str | list[Json]:
    if not images:
        return text
    pictures = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in images]
    return [{"type": "input_text", "text": text}, *pictures] if text.strip() else pictures


def _pick(item: Json, *keys: str) -> Json:
    return {key: item[key] for key in keys if item.get(key)}


class _ResponsesEvent(Struct, gc=False):
    type: str = ""
    delta: Any = None
    output_index: int | None = None
    item_id: str | None = None
    summary_index: int | None = None
    arguments: str | None = None
    item: Json | None = None
    response: Json | None = None
    error: Any = None
    code: Any = None
    message: Any = None


class ResponsesReader(EventReader[_ResponsesEvent]):
    decoder = Decoder(_ResponsesEvent)

    def __init__(self, reply: ReplyBuilder) -> None:
        super().__init__(reply)
        self._drafts: dict[tuple[str, object], Draft] = {}
        self._streamed: set[Draft] = set()

    def handle(self, event: _ResponsesEvent) -> None:
        if kind := _DELTAS.get(event.type):
            if event.delta and isinstance(event.delta, str):
                draft = self._draft(kind, event)
                self.reply.add(draft, event.delta)
                self._streamed.add(draft)
        elif event.item and event.type.startswith("response.output_item."):
            self._read_item(event.item, event, done=event.type.endswith(".done"))
        elif event.type == "response.function_call_arguments.done" and event.arguments:
            self._settle(self._draft("function_call", event), event.arguments)
        elif event.type == "response.reasoning_summary_part.added" and event.summary_index:
            self.reply.add(self._draft("reasoning", event), "\n\n")
        elif event.type in _ENDINGS:
            self._read_ending(event.type, event.response or {})
        elif event.type == "error" or event.error:
            raise failure(event.error or {"code": event.code, "message": event.message})

    def _draft(self, kind: str, event: _ResponsesEvent) -> Draft:
        """By position where there is one, since some gateways give an item a new id in every event."""
        place: object = event.output_index
        if place is None:
            place = event.item_id or (event.item and (event.item.get("id") or event.item.get("call_id")))
        key = kind, place
        if key not in self._drafts:
            part = (
                Text("") if kind == "message" else Thinking("") if kind == "reasoning" else ToolCall("", "")
            )
            self._drafts[key] = self.reply.open(part)
        return self._drafts[key]

    def _read_item(self, item: Json, event: _ResponsesEvent, done: bool) -> None:
        if item.get("type") not in _DELTAS.values():
            return
        draft = self._draft(item["type"], event)
        part = draft.part
        if isinstance(part, ToolCall):
            part.id = str(item.get("call_id") or part.id)
            part.name = str(item.get("name") or part.name)
        if not done:  # encrypted reasoning is partial until then
            return
        if isinstance(part, Thinking):
            self._settle(draft, _text(item, "summary", "\n\n") or _text(item, "content"))
            if item.get("encrypted_content") or item.get("content"):
                part.replay = _pick(item, "id", "summary", "content", "encrypted_content")
            return
        self._settle(
            draft, str(item.get("arguments") or "") if isinstance(part, ToolCall) else _text(item, "content")
        )
        part.replay = _pick(item, "id", "phase") or None

    def _settle(self, draft: Draft, whole: str) -> None:
        """Take what the end of an item says, if no deltas said it. For a call it has the last word."""
        if whole and draft not in self._streamed:
            self.reply.add(draft, whole)
            self._streamed.add(draft)
        if whole and isinstance(draft.part, ToolCall):
            draft.final_arguments = whole

    def _read_ending(self, kind: str, response: Json) -> None:
        if usage := response.get("usage"):
            cache = usage.get("input_tokens_details") or {}
            counts = usage.get("input_tokens"), usage.get("output_tokens")
            cached = cache.get("cached_tokens"), cache.get("cache_write_tokens")
            self.reply.message.usage = split_usage(*counts, *cached, usage.get("cost"))
        if kind == "response.failed" or response.get("error"):
            raise failure(response.get("error") or "the response failed")
        if not self._drafts:
            for index, item in enumerate(response.get("output") or ()):
                self._read_item(item, _ResponsesEvent(output_index=index), done=True)
        self.reply.stop = "stop"
        self.done = True
        if kind == "response.incomplete" or response.get("status") == "incomplete":
            reason = (response.get("incomplete_details") or {}).get("reason")
            self.reply.stop = "refusal" if reason == "content_filter" else "length"


def _text(item: Json, field: str, between: str = "") -> str:
    return between.join(piece.get("text") or piece.get("refusal") or "" for piece in item.get(field) or ())
