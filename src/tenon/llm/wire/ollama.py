"""Ollama's own chat API. Its imitation of OpenAI's replaces a model's sampling and cuts long prompts."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from tenon.core.messages import AssistantMessage, Image, Text, Thinking, ToolCall
from tenon.core.provider import ThinkingLevel
from tenon.llm.codec import Json, encode
from tenon.llm.model import ModelRequest
from tenon.llm.model_errors import failure
from tenon.llm.reply import ReplyBuilder
from tenon.llm.transport.sse import EventReader
from tenon.llm.turns import Turn
from tenon.llm.wire import BaseWire, describe_tool, server_root, split_usage
from tenon.llm.wire.think_tags import ThinkTags

_FIRST_WINDOW = 16_384
_REPLY_TOKENS = 8192
_IMAGE_TOKENS = 2048
_BYTES_PER_TOKEN = 3  # on the safe side: code takes nearer four


class OllamaWire(BaseWire):
    def base_url(self) -> str:
        return server_root(self.model.base_url)

    def path(self) -> str:
        return "/api/chat"

    def models_path(self) -> str:
        return "/api/tags"

    def body(self, request: ModelRequest, items: list[Any]) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: Json = {"model": self.model.id, "messages": system + items, "stream": True}
        body |= {"truncate": False, "shift": False}  # fail, rather than forget the start of the prompt
        if request.tools:
            body["tools"] = [{"type": "function", "function": describe_tool(tool)} for tool in request.tools]
        limit = self.output_limit(request)
        self._fit_window(self._prompt_tokens(request, body) + (limit or _REPLY_TOKENS))
        body["options"] = {"num_ctx": self.model.loaded_window}
        if limit:
            body["options"]["num_predict"] = limit
        if self.model.temperature is not None:
            body["options"]["temperature"] = self.model.temperature
        if request.schema and self.model.supports_schema:
            body["format"] = request.schema
        if request.thinking:
            body["think"] = self._thinking(request.thinking)
        return body

    def _prompt_tokens(self, request: ModelRequest, body: Json) -> int:
        inputs = (message for message in request.messages if not isinstance(message, AssistantMessage))
        images = [image for message in inputs for image in message.images if self.recipient.accepts(image)]
        text_bytes = len(encode(body)) - sum(len(image.data) for image in images)
        return text_bytes // _BYTES_PER_TOKEN + len(images) * _IMAGE_TOKENS

    def _fit_window(self, tokens: int) -> None:
        """Any change reloads the model and empties its cache, so the window only ever doubles."""
        window = self.model.loaded_window
        if window < tokens:
            window = _FIRST_WINDOW
            while window < tokens:
                window *= 2
        self.model.loaded_window = min(window, self.model.context_window)

    def make_room(self) -> bool:
        earlier = self.model.loaded_window
        self._fit_window(earlier + 1)
        return self.model.loaded_window > earlier

    def _thinking(self, level: ThinkingLevel) -> bool | str:
        if "gpt-oss" not in self.model.id:  # the one family that takes levels, and cannot be told to stop
            return level != "off"
        return {"off": "low", "minimal": "low", "medium": "medium", "low": "low"}.get(level, "high")

    def encode_turn(self, turn: Turn) -> list[Json]:
        items = [_assistant(turn)] if turn.parts else []
        for result in turn.results:
            origin = {"tool_name": result.tool_name, "tool_call_id": result.tool_call_id}
            items.append(_message("tool", result.content, result.images) | origin)
        return items + [_message("user", message.content, message.images) for message in turn.inputs]

    def reader(self, reply: ReplyBuilder) -> "OllamaReader":
        return OllamaReader(reply)


def _message(role: str, text: str, images: list[Image]) -> Json:
    pictures = {"images": [image.data for image in images]} if images else {}
    return {"role": role, "content": text, **pictures}


def _assistant(turn: Turn) -> Json:
    item = _message("assistant", "".join(part.text for part in turn.parts if isinstance(part, Text)), [])
    if thinking := "".join(part.text for part in turn.parts if isinstance(part, Thinking)):
        item["thinking"] = thinking
    if calls := [part for part in turn.parts if isinstance(part, ToolCall)]:
        item["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}} for call in calls
        ]
    return item


class _OllamaMessage(Struct, gc=False):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[Json] | None = None


class _OllamaLine(Struct, gc=False):
    message: _OllamaMessage | None = None
    done: bool = False
    done_reason: str | None = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None
    error: Any = None


class OllamaReader(EventReader[_OllamaLine]):
    decoder = Decoder(_OllamaLine)

    def __init__(self, reply: ReplyBuilder) -> None:
        super().__init__(reply)
        self._text = ThinkTags(reply)

    def read_lines(self, lines: list[bytes]) -> None:
        """Each line is an event's data, without the field's name."""
        super().read_lines([b"data:" + line if line[:1] == b"{" else line for line in lines])

    def handle(self, event: _OllamaLine) -> None:
        if event.error:
            raise failure(event.error)
        if message := event.message:
            if message.thinking:
                self.reply.add(self.reply.latest(Thinking), message.thinking)
            if message.content:
                self._text.add(message.content)
            for entry in message.tool_calls or ():
                self._read_call(entry)
        if event.done:
            self.reply.message.usage = split_usage(event.prompt_eval_count, event.eval_count)
            self.reply.stop = "length" if event.done_reason == "length" else "stop"
            self.done = True

    def handle_end(self) -> None:
        self._text.finish()

    def _read_call(self, entry: Json) -> None:
        self._text.flush()
        function = entry["function"]
        arguments = function.get("arguments")
        draft = self.reply.open(ToolCall(str(entry.get("id") or ""), str(function["name"])))
        self.reply.add(draft, arguments if isinstance(arguments, str) else encode(arguments).decode())
