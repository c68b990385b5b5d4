"""Shortening a text or a message to a number of tokens, with a note where the cut is."""

from collections.abc import Sequence

from msgspec.structs import replace

from tenon.core.messages import AssistantMessage, Message, Text, Thinking, ToolCall
from tenon.prompt.tokens import IMAGE_TOKENS, MESSAGE_TOKENS, count_call, count_message, count_text

LEAST_TOKENS = 48  # the note, and a few words around it


def level(sizes: Sequence[int], room: int) -> int:
    """The highest cap under which `sizes` add up to no more than `room`."""
    for index, size in enumerate(sorted(sizes)):
        cap = room // (len(sizes) - index)
        if size > cap:
            return cap
        room -= size
    return max(sizes, default=0)


def cut_text(text: str, tokens: int) -> str:
    """The start and the end of `text`, in whole lines where it has them, within `tokens`."""
    size = count_text(text)
    keep = len(text)
    cut = text
    while size > tokens:
        if not keep:
            return ""
        keep = int(keep * max(tokens, 0) / size * 0.97)
        head = text[: keep // 2]
        tail = text[len(text) - keep // 2 :]
        if (end := head.rfind("\n")) > len(head) // 2:
            head = head[:end]
        if 0 <= (start := tail.find("\n")) < len(tail) // 2:
            tail = tail[start + 1 :]
        missing = len(text) - len(head) - len(tail)
        cut = f"{head}\n[{missing} characters left out to fit the context window]\n{tail}"
        size = count_text(cut)
    return cut


def least_tokens(message: Message) -> int:
    """The smallest size that `cut_message` can be asked for."""
    if not isinstance(message, AssistantMessage):
        return MESSAGE_TOKENS + LEAST_TOKENS
    return (
        MESSAGE_TOKENS
        + sum(LEAST_TOKENS + count_text(call.name) for call in message.tool_calls)
        + LEAST_TOKENS
    )


def cut_message(message: Message, tokens: int) -> Message:
    """A copy of `message` within `tokens`. Every tool call keeps its id and name."""
    if isinstance(message, AssistantMessage):
        return _cut_reply(message, tokens)
    tokens -= MESSAGE_TOKENS
    images = message.images[: (tokens - LEAST_TOKENS) // IMAGE_TOKENS]
    note = "\n[image left out to fit the context window]" if len(images) < len(message.images) else ""
    content = cut_text(message.content + note, tokens - IMAGE_TOKENS * len(images))
    return replace(message, content=content, images=images)


def _cut_reply(reply: AssistantMessage, tokens: int) -> AssistantMessage:
    # Reasoning goes first and whole: providers reject it once it is altered.
    shorter = replace(reply, content=[part for part in reply.content if not isinstance(part, Thinking)])
    if count_message(shorter) <= tokens:
        return shorter
    calls = reply.tool_calls
    text = reply.text
    names = [count_text(call.name) for call in calls]
    sizes = [count_text(text), *(count_call(call) - name for call, name in zip(calls, names, strict=True))]
    cap = level(sizes, tokens - MESSAGE_TOKENS - sum(names))
    shorter.content = [Text(cut_text(text, cap))] if text else []
    shorter.content += [_cut_call(call, cap + name) for call, name in zip(calls, names, strict=True)]
    return shorter


def _cut_call(call: ToolCall, tokens: int) -> ToolCall:
    cut = call
    cap = tokens
    while count_call(cut) > tokens:
        cap = cap * 3 // 4
        if cap < LEAST_TOKENS // 2:
            return replace(call, arguments={"note": "left out to fit the context window"}, malformed=None)
        arguments = {
            name: value if count_text(str(value)) <= cap else cut_text(str(value), cap)
            for name, value in call.arguments.items()
        }
        cut = replace(call, arguments=arguments, malformed=call.malformed and cut_text(call.malformed, cap))
    return cut
