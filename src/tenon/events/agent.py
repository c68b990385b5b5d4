"""Events of a request, from the user's input to the last tool result."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from tenon.core.messages import AssistantMessage, Delta, Image, Message, ToolResultMessage
from tenon.core.outcome import Outcome
from tenon.events.base import Event, Gate, Hook


class InputEvent(Hook):
    result_type: ClassVar[str] = "InputResult"
    text: str
    images: list[Image]
    source: str  # "user" or "extension"
    action: Literal["continue", "transform", "handled"] = "continue"

    @property
    def settled(self) -> bool:
        return self.action == "handled"


class BeforeAgentStartEvent(Hook):
    result_type: ClassVar[str] = "BeforeAgentStartResult"
    prompt: str
    images: list[Image]
    intent: str
    system_prompt: str
    messages: list[Message] = []  # stored in the session after the prompt

    def fold(self, result: Mapping[str, Any]) -> None:
        self.system_prompt = result.get("system_prompt", self.system_prompt)
        if "message" in result:
            self.messages.append(result["message"])


class AgentStartEvent(Event):
    intent: str


class BeforeAgentEndEvent(Hook):
    """The model is done. `feedback` sends it back to work; `error` fails the request."""

    result_type: ClassVar[str] = "BeforeAgentEndResult"
    message: AssistantMessage
    intent: str
    feedback: str = ""
    error: str = ""

    @property
    def settled(self) -> bool:
        return bool(self.feedback or self.error)


class AgentEndEvent(Event):
    messages: list[Message]
    result: Outcome


class AgentSettledEvent(Event):
    """Nothing is running or queued."""


class TurnStartEvent(Event):
    index: int
    timestamp: float


class TurnEndEvent(Event):
    index: int
    message: AssistantMessage
    tool_results: list[ToolResultMessage]


class ContextEvent(Hook):
    result_type: ClassVar[str] = "ContextResult"
    messages: list[Message]  # a copy: changes hold for this request only


class BeforeProviderRequestEvent(Hook):
    result_type: ClassVar[str] = "BeforeProviderRequestResult"
    payload: dict[str, Any]


class MessageStartEvent(Event):
    message: Message


class MessageUpdateEvent(Event):
    message: AssistantMessage
    delta: Delta


class MessageEndEvent(Event):
    message: Message


class RetryEvent(Event):
    """The model call failed and starts over: what the current message has streamed so far is void."""

    attempt: int
    delay: float
    error: str


class ToolExecutionStartEvent(Event):
    tool_call_id: str
    tool_name: str
    input: dict[str, Any]

    @property
    def summary(self) -> str:
        """The tool's name and its first text argument, on one short line."""
        subject = next((value for value in self.input.values() if isinstance(value, str)), "")
        return " ".join([self.tool_name, *subject[:100].split()])


class ToolCallEvent(Gate):
    result_type: ClassVar[str] = "ToolCallResult"
    tool_call_id: str
    tool_name: str
    input: dict[str, Any]


class ToolExecutionUpdateEvent(Event):
    tool_call_id: str
    tool_name: str
    text: str  # the output so far, or its tail; it replaces the last update


class ToolResultEvent(Hook):
    result_type: ClassVar[str] = "ToolResultResult"
    tool_call_id: str
    tool_name: str
    input: dict[str, Any]
    content: str
    images: list[Image]
    details: Any
    is_error: bool


class ToolExecutionEndEvent(Event):
    tool_call_id: str
    tool_name: str
    result: ToolResultMessage
    seconds: float


class UserBashEvent(Hook):
    """The user typed `!command`. Return `command` to rewrite it, or `output` to stand in for the shell."""

    result_type: ClassVar[str] = "UserBashResult"
    command: str
    cwd: str
    exclude_from_context: bool
    output: str | None = None
    exit_code: int = 0

    @property
    def settled(self) -> bool:
        return self.output is not None


class QueueUpdateEvent(Event):
    steering: list[str]
    follow_up: list[str]


class ModelSelectEvent(Event):
    model: str  # PROVIDER/ID
    previous: str | None
    source: Literal["set", "cycle", "restore"]


class NoticeEvent(Event):
    """Something that the user should be told."""

    message: str
    level: Literal["info", "warning", "error"] = "info"


class CommandOutputEvent(Event):
    """The plain text that a slash command returned."""

    command: str
    text: str
