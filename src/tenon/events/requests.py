"""Events of a request, from the user's input to the last tool result."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from tenon.core.messages import AssistantMessage, Delta, Image, Message, ToolResultMessage
from tenon.core.outcome import Outcome
from tenon.core.provider import ThinkingLevel
from tenon.events.base import Event, Gate, GateResult, Hook


class InputResult(TypedDict, total=False):
    action: Literal["continue", "transform", "handled"]
    text: str
    images: list[Image]
    error: str


class InputEvent(Hook):
    """The user, or an extension, sent text. Skills and templates have not been expanded yet."""

    result_type = InputResult
    text: str
    images: list[Image]
    source: str  # "user" or "extension"
    deliver_as: Literal["steer", "follow_up"] | None = None  # how it was queued, if the agent was working
    action: Literal["continue", "transform", "handled"] = "continue"
    error: str = ""  # refuses the input, and says why

    @property
    def settled(self) -> bool:
        return self.action == "handled" or bool(self.error)


class BeforeAgentStartResult(TypedDict, total=False):
    message: Message
    system_prompt: str


class BeforeAgentStartEvent(Hook):
    """A request is about to start. A handler may replace its system prompt, or add a message."""

    result_type = BeforeAgentStartResult
    from_children = True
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
    """A request started."""

    intent: str


class BeforeAgentEndResult(TypedDict, total=False):
    feedback: str
    optional_feedback: str
    error: str


class BeforeAgentEndEvent(Hook):
    """The model is done. `feedback` sends it back to work; `error` fails the request.

    `optional_feedback` is sent only if the request would otherwise be done, and it stays done if the model
    then cannot be reached, or may not go on.
    """

    result_type = BeforeAgentEndResult
    message: AssistantMessage
    intent: str
    feedback: str = ""
    optional_feedback: str = ""
    error: str = ""

    @property
    def settled(self) -> bool:
        return bool(self.feedback or self.error)


class AgentEndEvent(Event):
    """A request ended, however it went. `messages` are those that it added."""

    messages: list[Message]
    result: Outcome


class AgentSettledEvent(Event):
    """Nothing is running or queued."""


class TurnStartEvent(Event):
    """The model is about to be called. `index` counts the calls of this request from 0."""

    index: int
    timestamp: float


class TurnEndEvent(Event):
    """The model's reply has been acted on: its tools have run, or its code blocks are applied."""

    index: int
    message: AssistantMessage
    tool_results: list[ToolResultMessage]


class ContextResult(TypedDict, total=False):
    messages: list[Message]


class ContextEvent(Hook):
    """The messages of one model call, which a handler may change for that call."""

    result_type = ContextResult
    from_children = True
    messages: list[Message]  # a copy: changes hold for this request only


class BeforeProviderRequestResult(TypedDict, total=False):
    payload: dict[str, Any]


class BeforeProviderRequestEvent(Hook):
    """The body of a model call, in the provider's own format, before it is sent."""

    result_type = BeforeProviderRequestResult
    from_children = True
    payload: dict[str, Any]


class BeforeProviderHeadersResult(TypedDict, total=False):
    headers: dict[str, str]


class BeforeProviderHeadersEvent(Hook):
    """The HTTP headers of each attempt at a model call, with the key, and with names in lower case."""

    result_type = BeforeProviderHeadersResult
    from_children = True
    model: str
    headers: dict[str, str]


class NoResult(TypedDict):
    """For a hook that only watches. Being a hook keeps it out of the JSON and RPC streams."""


class AfterProviderResponseEvent(Hook):
    """The provider has answered an attempt, well or badly, and its body is yet to be read."""

    result_type = NoResult
    from_children = True
    model: str
    status: int
    headers: dict[str, str]


class ProviderStreamEvent(Hook):
    """One event of a reply's stream, as the JSON that the provider sent."""

    result_type = NoResult
    from_children = True
    model: str
    data: Any


class MessageStartEvent(Event):
    """A message joins the conversation. A reply is still empty."""

    message: Message


class MessageUpdateEvent(Event):
    """A piece of the reply arrived. `message` is the reply so far."""

    message: AssistantMessage
    delta: Delta


class MessageEndEvent(Event):
    """A message is whole."""

    message: Message


class RetryEvent(Event):
    """The model call failed and starts over: what the current message has streamed so far is void."""

    attempt: int
    delay: float
    error: str


class ToolExecutionStartEvent(Event):
    """The model called a tool. Nothing has vetted the call yet."""

    tool_call_id: str
    tool_name: str
    input: dict[str, Any]

    @property
    def summary(self) -> str:
        """The tool's name and its first text argument, on one short line."""
        subject = next((value for value in self.input.values() if isinstance(value, str)), "")
        return " ".join([self.tool_name, *subject[:100].split()])


class ToolCallResult(GateResult, total=False):
    input: dict[str, Any]


class ToolCallEvent(Gate):
    """A valid call is about to run. A handler may change its `input`, or block it."""

    result_type = ToolCallResult
    tool_call_id: str
    tool_name: str
    input: dict[str, Any]


class ToolExecutionUpdateEvent(Event):
    """A running tool reported progress."""

    tool_call_id: str
    tool_name: str
    text: str  # the output so far, or its tail; it replaces the last update


class ToolResultResult(TypedDict, total=False):
    content: str
    images: list[Image]
    details: Any
    is_error: bool


class ToolResultEvent(Hook):
    """A tool ran. A handler may change the result before the model gets it."""

    result_type = ToolResultResult
    from_children = True
    tool_call_id: str
    tool_name: str
    input: dict[str, Any]
    content: str
    images: list[Image]
    details: Any
    is_error: bool


class ToolExecutionEndEvent(Event):
    """A call is over, whether it ran or not."""

    tool_call_id: str
    tool_name: str
    result: ToolResultMessage
    seconds: float


class UserBashResult(TypedDict, total=False):
    command: str
    output: str
    exit_code: int


class UserBashEvent(Hook):
    """The user typed `!command`. Return `command` to rewrite it, or `output` to stand in for the shell."""

    result_type = UserBashResult
    command: str
    cwd: str
    exclude_from_context: bool
    output: str | None = None
    exit_code: int = 0

    @property
    def settled(self) -> bool:
        return self.output is not None


class QueueUpdateEvent(Event):
    """The texts that wait to be sent changed."""

    steering: list[str]
    follow_up: list[str]


class ModelSelectEvent(Event):
    """Another model was chosen."""

    model: str  # PROVIDER/ID
    previous: str | None
    source: Literal["set", "cycle", "restore"]


class ThinkingLevelSelectEvent(Event):
    """Another thinking level was chosen. None leaves it to the provider."""

    level: ThinkingLevel | None
    previous: ThinkingLevel | None


class NoticeEvent(Event):
    """Something that the user should be told."""

    message: str
    level: Literal["info", "warning", "error"] = "info"


DialogKind = Literal["select", "confirm", "input", "secret", "editor", "approve", "custom"]


class UiPromptStartEvent(Event):
    """A dialog is about to open, so Tenon will be waiting for the user."""

    kind: DialogKind
    title: str  # empty for a custom component


class UiPromptEndEvent(Event):
    """That dialog was answered or cancelled."""

    kind: DialogKind
    title: str


class CommandOutputEvent(Event):
    """The plain text that a slash command returned."""

    command: str
    text: str
