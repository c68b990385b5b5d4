"""The conversation, in a form that belongs to no provider."""

from typing import Any, Literal

from msgspec import Struct, field

StopReason = Literal["stop", "tool_use", "length", "refusal", "error", "aborted"]


class _Part(Struct, tag_field="type", omit_defaults=True):
    pass


class Text(_Part, tag="text"):
    """A part of a reply: its text."""

    text: str
    replay: dict[str, Any] | None = None  # opaque data that the part's provider wants back


class Thinking(_Part, tag="thinking"):
    """A part of a reply: the model's reasoning."""

    text: str
    replay: dict[str, Any] | None = None


class ToolCall(_Part, tag="tool_call"):
    """A part of a reply: a call to a tool."""

    id: str
    name: str
    arguments: dict[str, Any] = {}
    malformed: str | None = None  # the raw arguments if they were no whole JSON object; never run
    replay: dict[str, Any] | None = None


class Image(_Part, tag="image"):
    """A picture in a message or a tool's result. `load_image` makes one from a file's bytes."""

    data: str  # base64
    media_type: str


class Usage(Struct):
    """Tokens of one request, or the sum of several. `input` leaves out what the cache served or stored."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float = 0.0  # US dollars; 0 where the price is unknown

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) - getattr(other, name) for name in self.__struct_fields__))


class _Message(Struct, tag_field="role", omit_defaults=True):
    @property
    def role(self) -> str:
        return str(self.__struct_config__.tag)


class UserMessage(_Message, tag="user"):
    """What the user said."""

    content: str
    images: list[Image] = []

    @property
    def text(self) -> str:
        return self.content


class AssistantMessage(_Message, tag="assistant"):
    """A reply of the model. `text` and `tool_calls` pick those parts out of its content."""

    content: list[Text | Thinking | ToolCall] = []
    stop_reason: StopReason = "stop"
    usage: Usage = field(default_factory=Usage)
    provider: str = ""
    model: str = ""
    api: str = ""
    prefix: str = ""  # digest of the request that its reasoning was signed against
    error: str | None = None

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.content if isinstance(part, Text))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.content if isinstance(part, ToolCall)]


class ToolResultMessage(_Message, tag="tool_result"):
    """The answer to one tool call."""

    tool_call_id: str
    tool_name: str
    content: str
    is_error: bool = False
    images: list[Image] = []
    details: Any = None  # JSON for renderers and extensions; the model never sees it

    @property
    def text(self) -> str:
        return self.content


class CustomMessage(_Message, tag="custom"):
    """Context from Tenon or an extension. The model receives it as user text."""

    custom_type: str
    content: str
    display: bool = False  # whether front ends show it
    images: list[Image] = []
    details: Any = None

    @property
    def text(self) -> str:
        return self.content


Message = UserMessage | AssistantMessage | ToolResultMessage | CustomMessage


class ToolSpec(Struct, frozen=True):
    """A tool as the model sees it."""

    name: str
    description: str
    parameters: dict[str, Any]


class _Delta(Struct, tag_field="type", gc=False):
    pass


class TextDelta(_Delta, tag="text"):
    """The next piece of a reply's text."""

    text: str


class ThinkingDelta(_Delta, tag="thinking"):
    """The next piece of the model's reasoning."""

    text: str


class ToolCallDelta(_Delta, tag="tool_call"):
    """The next piece of a tool call."""

    name: str
    text: str  # a fragment of the arguments' JSON


Delta = TextDelta | ThinkingDelta | ToolCallDelta
