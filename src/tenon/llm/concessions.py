"""What a provider has objected to, and the request changed to suit it, so that no session is stuck on it."""

import re
from typing import cast, get_args

from msgspec.structs import replace

from tenon.core.messages import AssistantMessage, ToolSpec
from tenon.core.provider import Quirk, ThinkingLevel
from tenon.llm.model import Model, ModelRequest
from tenon.llm.model_errors import ModelError, OverAllowance

_LEVELS: tuple[ThinkingLevel, ...] = get_args(ThinkingLevel)
_LEAST_OUTPUT = 1024
_ROOM_TO_THINK = 16_384
_REFUSED = (400, 404, 415, 422)
# llama.cpp reports what a model cannot take with status 500, but most of those are mere outages.
_LASTING = r"not supported|must alternate|[Ff]ailed to (load|decode)"
_ABOUT_THINKING = r"reasoning|think|effort"
_NO_SUCH_FIELD = r"unknown|unrecogni|extra inputs|unsupported parameter|not support (thinking|reasoning)"
_SUMMARIES = rb'"summary":"auto"|"display":"summarized"|"includeThoughts":true'
_OUTPUT_LIMIT = rb'"(?:max_tokens|max_completion_tokens|max_output_tokens|maxOutputTokens)":(\d+)'

# What a provider's complaint looks like, and what a request must hold for it to be about that.
_OBJECTIONS: list[tuple[Quirk, str, bytes]] = [
    ("max_completion_tokens", r"max_completion_tokens", rb'"max_tokens":'),
    ("no_stream_options", r"stream_options|include_usage", rb'"stream_options":'),
    ("no_eager_calls", r"eager_input|tools\W.*(extra input|unknown|unrecogni)", rb'"eager_input_streaming":'),
    ("no_temperature", r"temperature", rb'"temperature":[\d.]'),
    ("no_schema", r"response_format|json.schema|grammar", rb'"response_format":'),
    ("no_cache_key", r"prompt_cache_key", rb'"prompt_cache_key":'),
    (
        "reasoning_required",
        r"reasoning_content.*(missing|must be passed)|missing.*reasoning_content",
        rb'"role":"assistant"',
    ),
    (
        "no_signatures",
        r"signature|encrypted.content|prefix.mismatch|reasoning_content|thinking\W+blocks?|'reasoning'",
        rb'"(signature|thoughtSignature|reasoning_details)":|encrypted_content"|"reasoning(_content)?":"[^"]',
    ),
    ("no_summaries", r"summar|\bdisplay|include_?thoughts", _SUMMARIES),
    (
        "alternate_roles",
        r"roles must alternate|successive user|role 'user' after role 'tool'",
        rb'"messages":',
    ),
]
_NOTICES: dict[Quirk, str] = {
    "no_schema": "The reply is not held to its schema",
    "no_signatures": "Earlier reasoning is left out",
    "no_summaries": "The model's reasoning is not shown",
}


class Concessions:
    """Each request works on a `copy`, which is kept only if it leads to success."""

    def __init__(self, quirks: set[Quirk]) -> None:
        self.quirks = quirks
        self.refused_images: frozenset[int] = frozenset()  # the hashes of their data
        self._refused_tools: list[ToolSpec] = []
        self._substitutes: dict[ThinkingLevel, ThinkingLevel | None] = {}  # for each refused level
        self._most_output: int | None = None
        self._affordable_output: int | None = None  # depends on the prompt, so it is not copied

    def copy(self) -> "Concessions":
        other = Concessions(set(self.quirks))
        other.refused_images = self.refused_images
        other._refused_tools = list(self._refused_tools)
        other._substitutes = dict(self._substitutes)
        other._most_output = self._most_output
        return other

    def apply(self, request: ModelRequest, model: Model) -> ModelRequest:
        """The request as it is to be sent."""
        level = request.thinking
        limit = request.max_tokens
        if request.is_chore:
            level = level or ("off" if model.self_hosted else "low")
            limit = limit and limit + min(_ROOM_TO_THINK, model.context_window // 12)
        while level in self._substitutes:
            level = self._substitutes[level]
        limits = (limit, model.max_output, self._most_output, self._affordable_output)
        return replace(
            request,
            tools=[tool for tool in request.tools if tool not in self._refused_tools],
            thinking=None if "no_thinking" in self.quirks else level,
            max_tokens=min(filter(None, limits), default=None),
        )

    def meet(self, error: ModelError, request: ModelRequest, body: bytes) -> str | None:
        """Give way to the objection to `request`, sent as `body`, and say how. None if nothing helps."""
        if isinstance(error, OverAllowance):
            return self._ask_for_less(error.excess, body)
        refused = type(error) is ModelError and error.status in _REFUSED
        if not refused and not (error.status == 500 and re.search(_LASTING, str(error))):
            return None
        return (
            self._withdraw_tool(error, request)
            or self._add_quirk(error, body)
            or self._change_thinking(error, request, body)
            or self._lower_output(error, body)
            or self._leave_out_images(error, request)
        )

    def _add_quirk(self, error: ModelError, body: bytes) -> str | None:
        for quirk, complaint, cause in _OBJECTIONS:
            if quirk not in self.quirks and re.search(complaint, error.evidence) and re.search(cause, body):
                self.quirks.add(quirk)
                return _NOTICES.get(quirk, "Adapting the request")
        return None

    def _withdraw_tool(self, error: ModelError, request: ModelRequest) -> str | None:
        tools = request.tools
        about_a_tool = re.search(r"schema|parameters|\.name\b", error.evidence)
        if len(tools) < 2 or not about_a_tool or "eager_input" in error.evidence:  # that is on every tool
            return None
        indexes = re.findall(r"(?:tools|function_?declarations)\W{1,2}(\d+)", error.evidence)
        names = re.findall(r"(?:function|tool) ['`]([\w-]+)", str(error))
        blamed = [tool for tool in tools if tool.name in names]
        blamed += [tools[int(index)] for index in indexes[-1:] if int(index) < len(tools)]
        if not blamed:
            return None
        self._refused_tools.append(blamed[0])
        return f"The tool {blamed[0].name} is left out"

    def _change_thinking(self, error: ModelError, request: ModelRequest, body: bytes) -> str | None:
        if not re.search(_ABOUT_THINKING, error.evidence):
            return None
        if request.thinking:
            self._substitutes[request.thinking] = None
            nearest = self._nearest_level(request.thinking, str(error).lower())
            self._substitutes[request.thinking] = nearest
            return (
                f"Thinking is set to {nearest}" if nearest else "The thinking level is left to the provider"
            )
        if "no_summaries" not in self.quirks and re.search(_SUMMARIES, body):
            self.quirks.add("no_summaries")
            return _NOTICES["no_summaries"]
        return None

    def _nearest_level(self, refused: ThinkingLevel, complaint: str) -> ThinkingLevel | None:
        """Of those that the complaint names, if any. None if the model seems to have no levels at all."""
        words = re.findall(r"\b(none|minimal|low|medium|high|xhigh|max)\b", complaint)
        named = {cast(ThinkingLevel, "off" if word == "none" else word) for word in words}
        choices = named - self._substitutes.keys()
        if not choices:
            everyday = refused in ("low", "medium", "high")
            if not named and (everyday or re.search(_NO_SUCH_FIELD, complaint)):
                return None
            choices = set(_LEVELS) - self._substitutes.keys() - {"off"}

        def distance(level: ThinkingLevel) -> tuple[int, int]:
            place = _LEVELS.index(level)
            return abs(place - _LEVELS.index(refused)), abs(place - _LEVELS.index("high"))

        return min(choices, key=distance, default=None)

    def _lower_output(self, error: ModelError, body: bytes) -> str | None:
        asked = _output_limit(body)
        if not asked or not re.search(r"max_?(completion|output)?_?tokens", error.evidence):
            return None
        numbers = map(int, re.findall(r"(?<![\w.-])\d{4,9}(?![\w-])", str(error)))
        if allowed := [number for number in numbers if _LEAST_OUTPUT <= number < asked]:
            self._most_output = max(allowed)
            return f"Replies are limited to {self._most_output:,} tokens"
        if "no_output_limit" in self.quirks:
            return None
        self.quirks.add("no_output_limit")
        return "The length of replies is left to the provider"

    def _ask_for_less(self, excess: int, body: bytes) -> str | None:
        """Some providers count the longest possible reply against their allowance."""
        affordable = _output_limit(body) - excess
        if self._affordable_output or affordable < _LEAST_OUTPUT:
            return None
        self._affordable_output = affordable
        return f"This reply is limited to {affordable:,} tokens"

    def _leave_out_images(self, error: ModelError, request: ModelRequest) -> str | None:
        """One refused image says nothing of later ones."""
        inputs = [message for message in request.messages if not isinstance(message, AssistantMessage)]
        held = {hash(image.data) for message in inputs for image in message.images}
        if held <= self.refused_images or not re.search(r"image|vision|multi-?modal", error.evidence):
            return None
        self.refused_images |= held
        return "The images so far are left out"


def _output_limit(body: bytes) -> int:
    """0 if the body sets none. It follows the messages, whose calls could have an argument of that name."""
    found = re.findall(_OUTPUT_LIMIT, body)
    return int(found[-1]) if found else 0
