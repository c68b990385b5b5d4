"""Google's Gemini API."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from tenon.core.messages import Image, StopReason, Text, Thinking, ToolCall, ToolResultMessage
from tenon.core.provider import ThinkingLevel
from tenon.llm.codec import Json, encode
from tenon.llm.model import ModelRequest
from tenon.llm.model_errors import ModelError, Transient, failure, summarise
from tenon.llm.reply import Draft, ReplyBuilder
from tenon.llm.transport.sse import EventReader
from tenon.llm.turns import Turn
from tenon.llm.wire import THINKING_BUDGETS, BaseWire, describe_tool, split_usage

_UNSIGNED = "skip_thought_signature_validator"
_STOPS: dict[str, StopReason] = {"STOP": "stop", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_BAD_GENERATION = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "MALFORMED_RESPONSE", "OTHER")


class GeminiWire(BaseWire):
    key_header = "x-goog-api-key"

    def path(self) -> str:
        return f"{self._models()}/{self.model.id.removeprefix('models/')}:streamGenerateContent?alt=sse"

    def models_path(self) -> str:
        return f"{self._models()}?pageSize=1000"

    def _models(self) -> str:
        return "/models" if re.search(r"/v\d", self.model.base_url) else "/v1beta/models"

    @property
    def _before_3(self) -> bool:
        return "gemini-1" in self.model.id or "gemini-2" in self.model.id

    def body(self, request: ModelRequest, items: list[Any]) -> Json:
        body: Json = {"contents": items, "generationConfig": {}}
        if request.system:
            body["systemInstruction"] = {"parts": [{"text": request.system}]}
        if request.tools:
            declarations = [describe_tool(tool, "parametersJsonSchema") for tool in request.tools]
            body["tools"] = [{"functionDeclarations": declarations}]
        if limit := self.output_limit(request):
            body["generationConfig"]["maxOutputTokens"] = limit
        thinking = self._thinking(request.thinking) if request.thinking else {}
        if self.shows_thinking(request):
            thinking["includeThoughts"] = True
        if thinking:
            body["generationConfig"]["thinkingConfig"] = thinking
        return body

    def _thinking(self, level: ThinkingLevel) -> Json:
        if self._before_3:
            return {"thinkingBudget": THINKING_BUDGETS[level]}
        return {"thinkingLevel": {"off": "minimal", "xhigh": "high", "max": "high"}.get(level, level).upper()}

    def encode_turn(self, turn: Turn) -> list[Json]:
        said = [encoded for part in turn.parts if (encoded := _part(part, turn.signed))]
        if not self._before_3 and (first := next((part for part in said if "functionCall" in part), None)):
            first.setdefault("thoughtSignature", _UNSIGNED)
        calls = [part for part in turn.parts if isinstance(part, ToolCall)]
        results = [_response(call, result) for call, result in zip(calls, turn.results, strict=True)]
        heard = [part for result in turn.results for part in _content("", result.images)]
        heard += [part for message in turn.inputs for part in _content(message.content, message.images)]
        groups = ("model", said), ("user", results), ("user", heard)
        return [{"role": role, "parts": parts} for role, parts in groups if parts]

    def reader(self, reply: ReplyBuilder) -> "GeminiReader":
        return GeminiReader(reply)


def _part(part: Text | Thinking | ToolCall, signed: bool) -> Json | None:
    signature = (part.replay or {}).get("signature") if signed else None
    signing = {"thoughtSignature": signature} if signature else {}
    if isinstance(part, ToolCall):
        return {"functionCall": {**_identity(part), "args": part.arguments}, **signing}
    if isinstance(part, Thinking):
        return {"text": part.text, "thought": True, **signing} if signature else None
    return {"text": part.text, **signing} if part.text or signature else None


def _identity(call: ToolCall) -> Json:
    """Only a server that gives ids accepts them."""
    return {"name": call.name} | ({"id": call.id} if call.replay and call.replay.get("has_id") else {})


def _response(call: ToolCall, result: ToolResultMessage) -> Json:
    response = {"error" if result.is_error else "output": result.content}
    return {"functionResponse": {**_identity(call), "response": response}}


def _content(text: str, images: list[Image]) -> list[Json]:
    pictures: list[Json] = [{"inlineData": {"mimeType": i.media_type, "data": i.data}} for i in images]
    return [{"text": text}, *pictures] if text.strip() else pictures


class _GeminiPart(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: bool | None = None
    thought_signature: str | None = None
    function_call: Json | None = None


class _Content(Struct, gc=False):
    parts: list[_GeminiPart] | None = None


class _GeminiCandidate(Struct, rename="camel", gc=False):
    content: _Content | None = None
    finish_reason: str | None = None


class _UsageMetadata(Struct, rename="camel", gc=False):
    prompt_token_count: int = 0
    cached_content_token_count: int = 0
    candidates_token_count: int = 0
    thoughts_token_count: int = 0


class _GeminiChunk(Struct, rename="camel", gc=False):
    candidates: list[_GeminiCandidate] | None = None
    usage_metadata: _UsageMetadata | None = None
    prompt_feedback: Json | None = None
    error: Any = None


class GeminiReader(EventReader[_GeminiChunk]):
    decoder = Decoder(_GeminiChunk)

    def __init__(self, reply: ReplyBuilder) -> None:
        super().__init__(reply)
        self._call: _StreamedCall | None = None

    def handle(self, event: _GeminiChunk) -> None:
        if (usage := event.usage_metadata) and usage.prompt_token_count:
            output = usage.candidates_token_count + usage.thoughts_token_count
            self.reply.message.usage = split_usage(
                usage.prompt_token_count, output, usage.cached_content_token_count
            )
        if event.error:
            raise failure(event.error)
        if event.prompt_feedback and (reason := event.prompt_feedback.get("blockReason")):
            raise ModelError(f"the prompt was blocked ({reason})")
        if not event.candidates:
            return
        candidate = event.candidates[0]
        for part in (candidate.content and candidate.content.parts) or ():
            self._read_part(part)
        if candidate.finish_reason:
            self._read_ending(candidate.finish_reason)

    def _read_part(self, part: _GeminiPart) -> None:
        if part.function_call is not None and (part.function_call or self._call):
            draft = self._read_call(part.function_call)
        elif part.text or part.thought_signature:
            kind = Thinking if part.thought else Text
            draft = self.reply.latest(kind)
            if part.thought_signature and draft.part.replay:  # a part holds one signature
                draft = self.reply.open(kind(""))
            self.reply.add(draft, part.text or "")
        else:
            return
        if part.thought_signature:
            draft.part.replay = (draft.part.replay or {}) | {"signature": part.thought_signature}

    def _read_call(self, fields: Json) -> Draft:
        if self._call is None or fields.get("name"):
            self._end_call()
            call = ToolCall(str(fields.get("id") or ""), str(fields["name"]))
            call.replay = {"has_id": True} if call.id else None
            self._call = _StreamedCall(self.reply.open(call), fields.get("args") or {})
        draft = self._call.draft
        for piece in fields.get("partialArgs") or ():
            self._call.add(piece)
        if not fields.get("willContinue"):
            self._end_call()
        return draft

    def _end_call(self) -> None:
        if self._call:
            self.reply.add(self._call.draft, encode(self._call.arguments).decode())
        self._call = None

    def _read_ending(self, reason: str) -> None:
        if reason in _BAD_GENERATION:
            raise Transient(f"the model broke off its reply ({reason})")
        if reason == "MISSING_THOUGHT_SIGNATURE":
            raise ModelError("a thought signature is missing", status=400)
        if reason == "STOP":
            self._end_call()
        self.reply.stop = _STOPS.get(reason, "refusal")
        if self.reply.stop == "refusal":
            self.reply.message.error = summarise(reason)


class _StreamedCall:
    """Vertex can send arguments value by value, each with its JSON path, and strings in fragments."""

    def __init__(self, draft: Draft, arguments: Json) -> None:
        self.draft = draft
        self.arguments = arguments

    def add(self, piece: Json) -> None:
        found = re.findall(r"\[(\d+)\]|\[['\"](.*?)['\"]\]|\.([^.\[]+)", piece["jsonPath"])
        steps = [int(index) if index else quoted or name for index, quoted, name in found]
        holder: Any = self.arguments
        for step, following in zip(steps, [*steps[1:], None], strict=True):
            empty: Any = "" if following is None else [] if isinstance(following, int) else {}
            if isinstance(step, str):
                holder.setdefault(step, empty)
            elif step == len(holder):
                holder.append(empty)
            parent = holder
            holder = holder[step]
        if "stringValue" in piece:
            parent[step] = None  # with one reference left, the string grows in place
            holder += piece["stringValue"]
            parent[step] = holder
        else:
            parent[step] = piece.get("numberValue", piece.get("boolValue"))
