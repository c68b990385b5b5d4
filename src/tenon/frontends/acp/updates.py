"""The conversation as session updates, live or replayed."""

from acp import schema

from tenon.core.entries import MessageEntry
from tenon.core.messages import (
    AssistantMessage,
    CustomMessage,
    Message,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolResultMessage,
    UserMessage,
)
from tenon.events.requests import MessageUpdateEvent, RetryEvent, ToolExecutionStartEvent
from tenon.frontends.acp.calls import Calls
from tenon.frontends.acp.content_blocks import fenced, image_block
from tenon.frontends.acp.peer import Peer
from tenon.runtime.agent import Agent

_THOUGHT = "agent_thought_chunk"


class Updates:
    def __init__(self, agent: Agent, peer: Peer, calls: Calls) -> None:
        self._agent = agent
        self._peer = peer
        self._calls = calls
        on = agent.events.on
        on("message_update", self._stream)
        on("message_end", lambda event: self._show_custom(event.message))
        on("tool_execution_start", calls.start)
        on("tool_execution_update", calls.progress)
        on("tool_execution_end", lambda event: calls.end(event.result))
        on("before_edit", calls.propose_edit)
        on("after_edit", calls.show_edit)
        on("agent_end", lambda event: calls.show_changes_by_commands(event.result.edits))
        on("turn_end", lambda _: calls.forget_proposals())
        on("command_output", lambda event: peer.stream(f"{fenced(event.text)}\n"))
        on("retry", self._show_retry)
        on("compaction_start", lambda _: agent.ui.notify("Compacting the conversation…", "info"))

    def replay(self) -> None:
        """The whole branch, including what a compaction has since taken from the model."""
        unanswered: dict[str, str] = {}
        for entry in self._agent.session.branch():
            message = entry.message if isinstance(entry, MessageEntry) else None
            if isinstance(message, UserMessage):
                self._peer.stream(message.text, "user_message_chunk")
                for image in message.images:
                    self._peer.update(schema.UserMessageChunk(content=image_block(image)))
            elif isinstance(message, AssistantMessage):
                self._replay_reply(message)
                unanswered |= {call.id: call.name for call in message.tool_calls}
            elif isinstance(message, ToolResultMessage):
                self._calls.end(message)
                unanswered.pop(message.tool_call_id, None)
            elif message:
                self._show_custom(message)
        for call_id, name in unanswered.items():
            self._calls.end(ToolResultMessage(call_id, name, "Interrupted.", is_error=True))

    def _replay_reply(self, message: AssistantMessage) -> None:
        for part in message.content:
            if not isinstance(part, Text | Thinking):
                self._calls.start(ToolExecutionStartEvent(part.id, part.name, part.arguments))
            elif part.text:
                self._peer.stream(part.text, "agent_message_chunk" if isinstance(part, Text) else _THOUGHT)

    def _stream(self, event: MessageUpdateEvent) -> None:
        if isinstance(event.delta, TextDelta):
            self._peer.stream(event.delta.text)
        elif isinstance(event.delta, ThinkingDelta):
            self._peer.stream(event.delta.text, _THOUGHT)

    def _show_custom(self, message: Message) -> None:
        if isinstance(message, CustomMessage) and message.display:
            self._peer.stream(f"\n\n{fenced(message.text)}\n\n")

    def _show_retry(self, event: RetryEvent) -> None:
        # In the text and not as a notice: what was streamed cannot be taken back, so mark where it ends.
        self._peer.stream(f"\n\n{fenced(f'Starting over in {event.delay:.1f} s: {event.error}')}\n\n")
