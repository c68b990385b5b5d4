"""Turning any history into turns that every provider accepts."""

import re
from binascii import crc32
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.messages import (
    AssistantMessage,
    CustomMessage,
    Image,
    Message,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from tenon.core.provider import Quirk
from tenon.llm.model import Model

_UNANSWERED = "This call was interrupted and has no result. It may or may not have taken effect."
_NO_IMAGE = "[An image is left out here: this model or provider does not accept it.]"


class Turn(Struct):
    """What the model said, one result for each of its calls in their order, then what the user said."""

    parts: list[Text | Thinking | ToolCall]
    results: list[ToolResultMessage]
    inputs: list[UserMessage]
    signed: bool = False  # whether signatures in `parts` still hold


def split_turns(messages: Sequence[Message], start: int = 0) -> Iterator[tuple[int, int]]:
    """The bounds of each turn. An assistant message with nothing to send does not begin one."""
    for index in range(start + 1, len(messages)):
        if isinstance(message := messages[index], AssistantMessage) and _sendable_parts(message):
            yield start, index
            start = index
    if start < len(messages):
        yield start, len(messages)


class Recipient(Struct):
    """The model that a history is prepared for, and what it will not take."""

    model: Model
    quirks: Collection[Quirk] = ()
    refused_images: frozenset[int] = frozenset()  # the hashes of their data

    def accepts(self, image: Image) -> bool:
        refused = "no_images" in self.quirks or hash(image.data) in self.refused_images
        return self.model.supports_images and not refused


def tidy(messages: Sequence[Message], model: Model) -> list[Message]:
    """The same repairs, for a provider that does its own encoding."""
    tidied: list[Message] = []
    used_ids: set[str] = set()
    for start, end in split_turns(messages):
        turn = make_turn(messages[start:end], Recipient(model), "", used_ids)
        tidied += [AssistantMessage(turn.parts)] if turn.parts else []
        tidied += [*turn.results, *turn.inputs]
    return tidied


def make_turn(messages: Sequence[Message], recipient: Recipient, prefix: str, used_ids: set[str]) -> Turn:
    """`prefix` is the digest of all that is sent before this turn. Its call ids join `used_ids`."""
    turn = Turn([], [], [])
    model = recipient.model
    quirks = recipient.quirks
    answers: dict[str, list[ToolResultMessage]] = {}
    for message in messages:
        if isinstance(message, ToolResultMessage):
            answers.setdefault(message.tool_call_id, []).append(message)
        elif isinstance(message, UserMessage | CustomMessage) and (message.content.strip() or message.images):
            turn.inputs.append(UserMessage(*_content(message, recipient)))
    first = messages[0]
    if not isinstance(first, AssistantMessage):
        return turn

    own = (first.provider, first.model, first.api) == (model.provider, model.id, model.api)
    turn.signed = own and first.prefix == prefix and "no_signatures" not in quirks
    for part in _sendable_parts(first):
        if not own:
            if isinstance(part, Thinking):
                continue
            part = replace(part, replay=None)
        if isinstance(part, ToolCall):
            found = answers.get(part.id)
            answer = found.pop(0) if found else ToolResultMessage("", "", _UNANSWERED, is_error=True)
            name = re.sub("[^A-Za-z0-9_-]", "_", part.name)[:64] or "unnamed"
            part = replace(part, id=_call_id(part.id, own, quirks, used_ids), name=name)
            text, pictures = _content(answer, recipient)
            turn.results.append(ToolResultMessage(part.id, name, text, answer.is_error, pictures))
        turn.parts.append(part)
    return turn


def _sendable_parts(message: AssistantMessage) -> list[Text | Thinking | ToolCall]:
    parts = message.content
    if message.stop_reason in ("aborted", "error"):  # its reasoning is unsigned, and its last call unfinished
        parts = [replace(p, replay=None) for p in parts if isinstance(p, Text) or _is_whole_call(p)]
    if any(isinstance(p, ToolCall) or (isinstance(p, Text) and p.text.strip()) for p in parts):
        return parts
    return []


def _is_whole_call(part: Thinking | ToolCall) -> bool:
    return isinstance(part, ToolCall) and part.malformed is None


def _content(
    message: UserMessage | CustomMessage | ToolResultMessage, recipient: Recipient
) -> tuple[str, list[Image]]:
    images = [image for image in message.images if recipient.accepts(image)]
    whole = len(images) == len(message.images)
    return message.content if whole else f"{message.content}\n{_NO_IMAGE}".lstrip(), images


def _call_id(original: str, own: bool, quirks: Collection[Quirk], used: set[str]) -> str:
    """The original if the provider will take it, or else one that is the same in every request."""
    pattern = "[A-Za-z0-9]{9}" if "short_ids" in quirks else "[A-Za-z0-9_-]{1,40}"
    chosen = original if own or re.fullmatch(pattern, original) else ""
    number = len(used)
    while not chosen or chosen in used:
        number = crc32(original.encode(errors="replace") + b"#", number)
        chosen = f"t{number:08x}"
    used.add(chosen)
    return chosen
