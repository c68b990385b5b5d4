"""Getting proper tool calls out of a model that writes them as text, or writes them wrong."""

import os
import re
from collections.abc import Sequence
from typing import Any

from tenon.core.messages import AssistantMessage, CustomMessage, Message, Text, ToolCall, ToolResultMessage
from tenon.core.outcome import Outcome
from tenon.intents.intent import Request
from tenon.session.branch_context import is_attachment
from tenon.tools.foreign_names import own_tool_name
from tenon.tools.tool import Tool

_MOST_ASKED = 2  # in a row
_UNREADABLE = "it was written as text that cannot be read as one."
_ASK_AGAIN = {
    "botched": "Your tool call was not run: it cannot be read. Make it again, as a proper call.",
    "unclear": "Nothing was run. If you meant to call a tool, make a proper call. If not, give your answer.",
}


class TextCalls:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._verdict = ""
        self._asked = 0

    def convert(self, reply: AssistantMessage, tools: Sequence[Tool]) -> None:
        """Turn what is plainly a call into one, so that it is stored, vetted and run like any other."""
        self._verdict = ""
        if reply.tool_calls:
            self._asked = 0
        elif tools and reply.stop_reason == "stop" and self._may_hold_a_call(reply.text):
            self._convert(reply, {tool.name for tool in tools})

    def ask_again(self) -> Message | None:
        """If the latest reply held a call that could not be run, or that may have been meant."""
        if self._verdict not in _ASK_AGAIN:
            return None
        self._asked += 1
        if self._verdict == "botched":
            self._request.attempts.note_call("improper", _UNREADABLE)
        if self._asked <= _MOST_ASKED:
            return CustomMessage("feedback", _ASK_AGAIN[self._verdict], display=True)
        self._request.outcome.fail("stuck", "The model kept writing its call as text, so it was not run.")
        return None

    def _may_hold_a_call(self, text: str) -> bool:
        is_an_edit = re.search(r"(?m)^\W{1,5}filepath:", text)
        if is_an_edit or not re.search(r"\{|<(?:tool_call|function=|invoke )", text):
            return False
        schema = self._request.output_schema
        return schema is None or schema.accept(Outcome(text)) is not None

    def _convert(self, reply: AssistantMessage, names: set[str]) -> None:
        from tenon.mapper.reply.written_calls import written_calls

        found = written_calls(
            reply.text, lambda name: name in names or own_tool_name(name) in names, self._is_quoted
        )
        self._verdict = found.verdict if found else ""
        if found and found.calls:
            reply.content = [part for part in reply.content if not isinstance(part, Text)]
            if found.prose:
                reply.content.append(Text(found.prose))
            for call in found.calls:
                reply.content.append(ToolCall(f"call_{os.urandom(6).hex()}", call.name, call.arguments))
            reply.stop_reason = "tool_use"

    def _is_quoted(self, text: str) -> bool:
        quoted = "".join(text.split())
        for message in self._request.conversation.session.context():
            is_data = isinstance(message, ToolResultMessage) or is_attachment(message)
            data = message.text if is_data else message.text.partition("\n<stdin>\n")[2]
            if quoted in "".join(data.split()):
                return True
        return False


def call_schema(tools: Sequence[Tool]) -> dict[str, Any]:
    """The JSON Schema of one call, for a server that can hold a model's reply to it."""
    choices = []
    for tool in tools:
        has_references = "$ref" in str(tool.parameters)  # they would point at nothing in here
        arguments = {"type": "object"} if has_references else tool.parameters
        properties = {"name": {"const": tool.name}, "arguments": arguments}
        choices.append({"type": "object", "properties": properties, "required": list(properties)})
    return {"anyOf": choices}
