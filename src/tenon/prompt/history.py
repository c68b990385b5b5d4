"""The conversation as a prompt element."""

from collections.abc import Iterable, Iterator
from typing import Unpack

from tenon.core.messages import CustomMessage, Message, ToolResultMessage, UserMessage
from tenon.prompt.cutting import cut_message
from tenon.prompt.elements import Dropped, Element, ElementOptions, RenderedPrompt
from tenon.prompt.history_pruning import prune
from tenon.prompt.tokens import count_message

_GAP = CustomMessage("omitted", "[Earlier messages were left out here to fit the context window.]")
_NOTES = 2  # one before the request and one after it


class History(Element):
    """The conversation. Old turns give way first, then old tool rounds, then the largest messages are cut.

    The request (by default the last UserMessage) and the user's messages after it stay whole.
    With `earlier`, the History of the previous round, only the messages added since are measured.
    """

    name = "conversation"
    holds_request = True

    def __init__(
        self,
        messages: Iterable[Message],
        *,
        request: Message | None = None,
        earlier: "History | None" = None,
        **options: Unpack[ElementOptions],
    ) -> None:
        super().__init__(**options)
        self.messages = list(messages)
        self._sizes: list[int] = []
        self._sections: dict[str, int] = {}
        self._asked: list[int] = []  # where the user's messages are
        if (
            earlier
            and earlier.name == self.name
            and self.messages[: len(earlier.messages)] == earlier.messages
        ):
            self._sizes += earlier._sizes
            self._sections |= earlier._sections
            self._asked += earlier._asked
        for message in self.messages[len(self._sizes) :]:
            self._measure(message)
        self._request = self._locate(request)
        self.size = sum(self._sections.values())
        asked = sum(self._sizes[index] for index in self._asked if index >= self._request)
        self.least = min(self.size, asked + _NOTES * count_message(_GAP))

    def required(self) -> Iterator[tuple[str, int]]:
        yield "the request", self.least

    def write(self, prompt: RenderedPrompt, room: int) -> None:
        if self.size <= room:
            prompt.messages += self.messages
            for section, size in self._sections.items():
                prompt.charge(section, size)
            return
        allowed = prune(self.messages, self._sizes, self._request, room - _NOTES * count_message(_GAP))
        notes = 0
        for index, (original, size) in enumerate(zip(self.messages, self._sizes, strict=True)):
            section = self._section(original)
            kept = 0
            if allowed[index]:
                message = original if allowed[index] == size else cut_message(original, allowed[index])
                kept = count_message(message)
                prompt.messages.append(message)
                prompt.charge(section, kept)
            elif notes < _NOTES and (index == 0 or allowed[index - 1]):
                notes += 1
                prompt.messages.append(CustomMessage(_GAP.custom_type, _GAP.content))
                prompt.charge(self.name, count_message(_GAP))
            if allowed[index] < size:
                prompt.dropped.append(Dropped(section, size - kept, not kept, original))

    def _measure(self, message: Message) -> None:
        if isinstance(message, UserMessage):
            self._asked.append(len(self._sizes))
        section = self._section(message)
        size = count_message(message)
        self._sizes.append(size)
        self._sections[section] = self._sections.get(section, 0) + size

    def _section(self, message: Message) -> str:
        if isinstance(message, ToolResultMessage):
            return "tool results"
        return message.custom_type if isinstance(message, CustomMessage) else self.name

    def _locate(self, request: Message | None) -> int:
        """A request that is not there, having been compacted, gives its place to the last UserMessage."""
        named = [index for index in self._asked if self.messages[index] == request]
        return (named or self._asked or [0])[-1]
