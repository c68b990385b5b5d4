"""The model as the author of its edits: what it had been shown, and asking it what it meant."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tenon.core.diff_text import signed_lines
from tenon.core.messages import AssistantMessage, Message, ToolResultMessage, UserMessage
from tenon.intents.conversation import Conversation
from tenon.llm.model import ModelRequest
from tenon.llm.model_errors import ModelError

if TYPE_CHECKING:
    from tenon.editing import Doubt
    from tenon.mapper.refusal import MergeRefused

_WAITING = "This call waits for your answer to the next message."


class ModelAuthor:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._request = ModelRequest("", [])
        self._reply = AssistantMessage()

    def note_call(self, request: ModelRequest, reply: AssistantMessage) -> None:
        """The edits that come next are those of `reply`."""
        self._request = request
        self._reply = reply

    async def choose(self, doubt: "Doubt") -> int | None:
        """The question is appended to the request that led to the edit, so the provider's cache holds."""
        if self._is_small():
            return None
        conversation = self._conversation
        await conversation.notify(f"{doubt.subject.partition('. ')[0].rstrip('.')}. Asking the model.")
        waiting = [ToolResultMessage(call.id, call.name, _WAITING) for call in self._reply.tool_calls]
        question = UserMessage(conversation.workspace.masks.hide(doubt.question))
        messages = [*self._request.messages, self._reply, *waiting, question]
        try:
            answer = await conversation.complete(replace(self._request, messages=messages, schema=None))
        except ModelError as error:
            await conversation.notify(f"That failed: {error}", "warning")
            return None
        return doubt.answer_in(answer.text)

    async def restate(self, path: str, text: str, edit: str, refusal: "MergeRefused") -> str:
        if self._is_small():
            raise refusal
        from tenon.intents.response.repair import repair

        return await repair(self._conversation, path, text, edit, refusal)

    def _is_small(self) -> bool:
        """Such a model is no good at side questions. It is asked to write its code again instead."""
        return bool(self._conversation.model and self._conversation.model.is_small)

    def shown(self) -> str:
        texts = (text for message in self._request.messages for text in _texts_in(message))
        return self._conversation.workspace.masks.hide("\n".join(texts))


def _texts_in(message: Message) -> Iterator[str]:
    """What a message shows of files, and the lines that the model's own edits made."""
    yield message.text
    if isinstance(message, AssistantMessage):
        for call in message.tool_calls:
            yield from (value for value in call.arguments.values() if isinstance(value, str))
    elif isinstance(message, ToolResultMessage):
        with suppress(TypeError, LookupError, AttributeError):  # extensions put what they like in details
            for edit in message.details["edits"]:
                yield from signed_lines(edit["diff"], "+")
