"""OpenAI's Chat Completions, and the many servers that nearly speak it."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from tenon.core.messages import Image, StopReason, Text, Thinking, ToolCall, UserMessage
from tenon.core.provider import ThinkingLevel
from tenon.llm.codec import Json, encode
from tenon.llm.model import ModelRequest
from tenon.llm.model_errors import ContextOverflow, Transient, failure
from tenon.llm.reply import Draft, ReplyBuilder
from tenon.llm.transport.sse import EventReader
from tenon.llm.turns import Turn
from tenon.llm.wire import BaseWire, data_url, describe_tool, effort, split_usage
from tenon.llm.wire.think_tags import ThinkTags

_STOPS: dict[str, StopReason] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refusal",
    "sensitive": "refusal",
}
_THREE_EFFORTS = {"off": "low", "minimal": "low", "medium": "high", "xhigh": "max"}
_BROKEN_OFF = ("error", "abort", "network_error", "insufficient_system_resource")


class ChatWire(BaseWire):
    def path(self) -> str:
        return "/chat/completions"

    def _is(self, vendor: str) -> bool:
        return self.provider.catalogue == vendor

    def body(self, request: ModelRequest, items: list[Any]) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        if system and not request.is_chore:
            self.mark_cacheable(system[0])
        body: Json = {"model": self.model.id, "messages": system + items, "stream": True}
        if "no_stream_options" not in self.quirks:
            body["stream_options"] = {"include_usage": True}
        if request.tools:
            body["tools"] = [{"type": "function", "function": describe_tool(tool)} for tool in request.tools]
        if limit := self.output_limit(request):
            body["max_completion_tokens" if "max_completion_tokens" in self.quirks else "max_tokens"] = limit
        if self.model.temperature is not None and "no_temperature" not in self.quirks:
            body["temperature"] = self.model.temperature
        if request.schema and self.model.supports_schema and "no_schema" not in self.quirks:
            shape = {"name": "reply", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
            if request.tools:  # they stay in the prompt, but a server applies one grammar at a time
                body["tool_choice"] = "none"
        if (
            request.cache_key
            and self.provider.catalogue in ("openai", "mistral")
            and "no_cache_key" not in self.quirks
        ):
            body["prompt_cache_key"] = request.cache_key[:64]
        return body | (self._thinking(request.thinking) if request.thinking else {})

    def _thinking(self, level: ThinkingLevel) -> Json:
        on = level != "off"
        styles: dict[str, Json] = {
            "reasoning_effort": {"reasoning_effort": effort(level)},
            "reasoning": {"reasoning": {"effort": effort(level)}},
            "thinking": self._switch_and_effort(level),
            "enable_thinking": {"enable_thinking": on},
            "template": {"chat_template_kwargs": {"enable_thinking": on}},
        }
        return styles[self.provider.thinking_style]

    def _switch_and_effort(self, level: ThinkingLevel) -> Json:
        """DeepSeek, Kimi and GLM have three efforts."""
        chosen = {"reasoning_effort": _THREE_EFFORTS.get(level, level)}
        if re.match(r"(kimi-)?k[3-9]", self.model.id):  # these have no switch
            return chosen
        if level == "off":
            return {"thinking": {"type": "disabled"}}
        keep_earlier = {"clear_thinking": False} if self._is("zai") else {}
        return {"thinking": {"type": "enabled", **keep_earlier}, **chosen}

    def mark_cacheable(self, item: Json) -> None:
        if self._is("openrouter") and "claude" in self.model.id and item["content"]:
            if isinstance(item["content"], str):
                item["content"] = [{"type": "text", "text": item["content"]}]
            item["content"][-1]["cache_control"] = {"type": "ephemeral"}

    def encode_turn(self, turn: Turn) -> list[Json]:
        items = [self._assistant(turn)] if turn.parts else []
        items += [
            {"role": "tool", "tool_call_id": r.tool_call_id, "content": r.content} for r in turn.results
        ]
        # A tool's result can only be text here, so its images follow as the user's.
        inputs = [UserMessage(f"The image from {r.tool_name}:", r.images) for r in turn.results if r.images]
        inputs += turn.inputs
        if inputs and "alternate_roles" in self.quirks:
            images = [image for message in inputs for image in message.images]
            inputs = [UserMessage("\n\n".join(message.content for message in inputs), images)]
            items += [{"role": "assistant", "content": "I have the results."}] if turn.results else []
        return items + [{"role": "user", "content": _content(m.content, m.images)} for m in inputs]

    def _assistant(self, turn: Turn) -> Json:
        text = "".join(part.text for part in turn.parts if isinstance(part, Text))
        item: Json = {"role": "assistant", "content": text}
        if calls := [_call(part, turn.signed) for part in turn.parts if isinstance(part, ToolCall)]:
            item["tool_calls"] = calls
        if "reasoning_required" in self.quirks:
            item["reasoning_content"] = ""
        for part in turn.parts:
            if isinstance(part, Thinking) and part.replay and "no_signatures" not in self.quirks:
                _replay_thinking(item, part.text, part.replay, turn.signed)
        return item

    def reader(self, reply: ReplyBuilder) -> "ChatReader":
        return ChatReader(reply)


def _content(text: str, images: list[Image]) -> str | list[Json]:
    if not images:
        return text
    pictures: list[Json] = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
    return [{"type": "text", "text": text}, *pictures] if text.strip() else pictures


def _call(call: ToolCall, signed: bool) -> Json:
    function = {"name": call.name, "arguments": encode(call.arguments).decode()}
    return {"id": call.id, "type": "function", "function": function} | ((signed and call.replay) or {})


def _replay_thinking(item: Json, text: str, replay: Json, signed: bool) -> None:
    """Reasoning goes back in the field that it came in."""
    if "details" in replay:
        if signed:
            item.setdefault("reasoning_details", []).extend(replay["details"])
    elif replay["field"] != "content":
        item[replay["field"]] = item.get(replay["field"], "") + text
    elif isinstance(said := item["content"], str):
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": text}]}
        item["content"] = [thought, {"type": "text", "text": said}] if said else [thought]


class _Function(Struct, gc=False):
    name: str | None = None
    arguments: str | Json | None = None


class _CallEntry(Struct, gc=False):
    index: int | None = None
    id: str | int | None = None
    function: _Function | None = None
    extra_content: Json | None = None


class _ChatDelta(Struct, gc=False):
    content: str | list[Json] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Json] | None = None
    tool_calls: list[_CallEntry] | None = None


class _ChatChoice(Struct, gc=False):
    delta: _ChatDelta | None = None
    message: _ChatDelta | None = None  # from a server that does not stream
    finish_reason: str | None = None
    usage: Json | None = None
    error: Any = None


class _ChatChunk(Struct, gc=False):
    choices: list[_ChatChoice] | None = None
    x_groq: Json | None = None
    usage: Json | None = None
    error: Any = None


class ChatReader(EventReader[_ChatChunk]):
    decoder = Decoder(_ChatChunk)

    def __init__(self, reply: ReplyBuilder) -> None:
        super().__init__(reply)
        self._calls: dict[int | None, tuple[Draft, ToolCall]] = {}
        self._text = ThinkTags(reply)
        self._last_fragment = ""
        self._details: list[Json] = []

    def handle(self, event: _ChatChunk) -> None:
        if event.usage:
            self._read_usage(event.usage)
        elif event.x_groq and event.x_groq.get("usage"):
            self._read_usage(event.x_groq["usage"])
        if event.error:
            raise failure(event.error)
        if not event.choices:
            return
        choice = event.choices[0]
        if change := choice.delta or choice.message:
            if change.reasoning_content or change.reasoning or change.reasoning_details:
                self._read_thinking(change)
            if content := change.content or change.refusal:
                if isinstance(content, str):
                    self._text.add(content)
                else:
                    self._read_content_list(content)
            if change.tool_calls:
                self._text.flush()
                for entry in change.tool_calls:
                    self._read_call(entry, whole=choice.delta is None)
        if choice.finish_reason or choice.usage or choice.error:
            self._read_ending(choice)

    def _read_ending(self, choice: _ChatChoice) -> None:
        if choice.usage:
            self._read_usage(choice.usage)
        if choice.error:
            raise failure(choice.error)
        if choice.finish_reason == "model_context_window_exceeded":
            raise ContextOverflow("the model's context window is full")
        if choice.finish_reason in _BROKEN_OFF:
            raise Transient(f"the provider broke off the reply ({choice.finish_reason})")
        if choice.finish_reason and self.reply.stop in (None, "stop"):
            self.reply.stop = _STOPS.get(choice.finish_reason, "stop")

    def _think(self, field: str, text: str) -> Draft:
        draft = self.reply.latest(Thinking)
        draft.part.replay = draft.part.replay or {"field": field}
        self.reply.add(draft, text)
        return draft

    def _read_thinking(self, change: _ChatDelta) -> None:
        text = change.reasoning_content or change.reasoning or ""  # some servers send both, alike
        if text or not self._details:
            draft = self._think("reasoning_content" if change.reasoning_content else "reasoning", text)
            if change.reasoning_details and not self._details:
                draft.part.replay = {"details": self._details}  # one part carries them all
            elif self._details and "details" not in (draft.part.replay or {}):
                draft.part.replay = {"details": []}
        for detail in change.reasoning_details or ():
            self._read_detail(detail)

    def _read_detail(self, detail: Json) -> None:
        """OpenRouter sends a block's text in fragments, then its signature."""
        last = self._details[-1] if self._details else {}
        same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not last or not same or "data" in detail or last.get("signature"):
            self._details.append(detail)
            return
        for key, value in detail.items():
            if key in ("text", "summary") and value:
                whole = last.pop(key, None) or ""
                whole += value
                last[key] = whole
            elif value:
                last[key] = value

    def _read_content_list(self, content: list[Json]) -> None:
        for piece in content:
            if piece.get("type") == "thinking":
                self._think("content", "".join(inner.get("text", "") for inner in piece["thinking"]))
            elif piece.get("text"):
                self.reply.add(self.reply.latest(Text), str(piece["text"]))

    def _read_call(self, entry: _CallEntry, whole: bool) -> None:
        function = entry.function or _Function()
        call_id = str(entry.id or "")
        name = function.name or ""
        arguments = function.arguments or ""
        fragment = arguments if isinstance(arguments, str) else encode(arguments).decode()
        known = None if whole else self._calls.get(entry.index)
        if known is None or (name and self._is_another(known[1], call_id, name, fragment)):
            call = ToolCall(call_id, name)
            known = self._calls[entry.index] = self.reply.open(call), call
        draft, call = known
        call.id = call.id or call_id
        call.name = call.name or name
        if entry.extra_content:  # Gemini's signature
            call.replay = {"extra_content": entry.extra_content}
        if fragment:
            self.reply.add(draft, fragment)
            self._last_fragment = fragment

    def _is_another(self, call: ToolCall, call_id: str, name: str, fragment: str) -> bool:
        """Some servers give every call the same index, or none, and others repeat a call's id and name."""
        if call_id and call.id:
            return call_id != call.id and bool(call.name)
        begins_anew = self._last_fragment[-1:] + fragment[:1] == "}{"
        return call.name not in ("", name) or begins_anew

    def handle_end(self) -> None:
        self._text.finish()

    def handle_done(self) -> None:
        self._text.flush()
        self.done = bool(self.reply.stop or self.reply.message.content)  # some give no finish reason

    def _read_usage(self, usage: Json) -> None:
        details = usage.get("prompt_tokens_details") or {}
        read = (
            details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens")
        )
        prompt = usage.get("prompt_tokens") or 0
        output = usage.get("completion_tokens") or 0
        output = max(output, (usage.get("total_tokens") or 0) - prompt)  # xAI counts reasoning only there
        self.reply.message.usage = split_usage(
            prompt, output, read, details.get("cache_write_tokens"), usage.get("cost")
        )
