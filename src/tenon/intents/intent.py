"""What an intent is: a factory of invocations, each of which prompts for a request and reads its replies."""

from typing import Any

from msgspec import Struct, field

from tenon.core.callbacks import resolved
from tenon.core.failures import describe
from tenon.core.messages import AssistantMessage, Message, ToolCall, ToolResultMessage
from tenon.core.outcome import Outcome
from tenon.intents.attempts import Attempts, Failure
from tenon.intents.conversation import Conversation
from tenon.intents.output_schema import OutputSchema
from tenon.intents.response.model_author import ModelAuthor
from tenon.prompt import Element, Group, History, RenderedPrompt, System
from tenon.tools.tool import Tool


class Request(Struct):
    """One message to answer, and all the state that lasts only as long as that takes."""

    message: Message  # usually the user's
    conversation: Conversation
    output_schema: OutputSchema | None = None
    outcome: Outcome = field(default_factory=Outcome)
    attempts: Attempts = field(default_factory=Attempts)
    record: dict[str, Any] = {}  # JSON that is stored in the session when the request ends

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def has_acted(self) -> bool:
        """Whether it has changed a file, or made a call that may have."""
        return bool(self.outcome.edits or self.attempts.acting_tools)


class Intent:
    """A way of answering requests. Subclass `AskIntent`, `EditIntent` or `AgentIntent` to add one."""

    name = ""
    description = ""  # shown in the command menu, and to the model for `--intent auto`
    instructions = ""  # the start of the system prompt
    sticky = False  # whether one request with it makes it the choice for all, until another is chosen

    def claims(self, request: Request) -> bool:
        """Whether to take a request for which the user chose no intent."""
        return False

    def invoke(self, request: Request) -> "Invocation":
        """The object that answers this one request."""
        return Invocation(self, request)


class Invocation:
    """A plain conversation with no files and no tools. The methods stand in the order of their calls."""

    def __init__(self, intent: Intent, request: Request) -> None:
        self.intent = intent
        self.request = request
        self.conversation = request.conversation
        self.system_prompt = ""  # `write_system_prompt`'s, after `before_agent_start` handlers
        self.author = ModelAuthor(self.conversation)  # the model, for questions about its edits
        self._parts: dict[str, str] = {}
        self._history: History | None = None

    async def write_system_prompt(self) -> str:
        """Join `system_parts`, with the user's own system prompt in place of the instructions."""
        settings = self.conversation.settings
        parts = await self.system_parts() | {"appended": settings.append_system_prompt}
        if settings.system_prompt is not None:
            parts["instructions"] = settings.system_prompt
        self._parts = {name: text for name, text in parts.items() if text}
        return "\n\n".join(self._parts.values())

    async def system_parts(self) -> dict[str, str]:
        """The parts of the system prompt by name. They must not vary between requests without need."""
        parts = {"instructions": self.intent.instructions}
        for name, section in list(self.conversation.sections.items()):
            try:
                parts[name] = str(await resolved(section(self.intent.name)) or "")
            except Exception as error:
                await self.conversation.notify(
                    f"The prompt section {name!r} failed: {describe(error)}", "error"
                )
        return parts

    async def gather_context(self, message: Message) -> list[Message]:
        """Messages to put before one from the user: the first, and each that steers."""
        return []

    async def refresh_context(self, prompt: RenderedPrompt) -> list[Message]:
        """What `prompt` lacks, such as files that a compaction took away. It is then rendered anew."""
        return []

    def tools(self) -> list[Tool]:
        """The tools to offer in the next model call."""
        return []

    def offered_tools(self) -> list[Tool]:
        """Those of `tools` that the model is told of. It may call any."""
        return self.tools()

    def build_prompt(self) -> Element:
        """The prompt of the next model call, before it is fitted to the window."""
        as_written = self.system_prompt == "\n\n".join(self._parts.values())
        parts = self._parts if as_written else {"system": self.system_prompt}
        system = (System(text, name=name) for name, text in parts.items())
        messages = self.conversation.session.context()
        self._history = History(messages, request=self.request.message, earlier=self._history)
        return Group(*system, self._history)

    def reply_schema(self) -> dict[str, Any] | None:
        """A JSON Schema to hold the next reply to, where the model's server can."""
        return None

    def begin_reply(self) -> None:
        """A reply starts, or starts over after a retry."""

    async def read_reply(self, text: str) -> None:
        """The next piece of the reply's text."""

    def review_reply(self, reply: AssistantMessage) -> None:
        """Amend a whole reply before it is stored."""

    async def check_call(self, name: str, arguments: dict[str, Any]) -> None:
        """Raise a `TenonError` to fail a call before it runs."""

    async def review_result(self, call: ToolCall, result: ToolResultMessage) -> None:
        """Amend a tool's result before it is stored."""

    async def process_response(self, reply: AssistantMessage) -> Message | None:
        """Act on a reply that called no tool. A returned message gets the model another round."""
        return None

    def shortfall(self) -> Failure | None:
        """Why the request is not done though the model has stopped: what it attempted came to nothing."""
        return self.request.attempts.shortfall(self.request.outcome)

    async def finish(self) -> None:
        """The request is over, however it ended."""
