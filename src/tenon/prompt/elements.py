"""The parts that a prompt is composed of. Each knows its size and how to make do with less."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TypedDict, Unpack

from msgspec import Struct

from tenon.core.errors import UsageError
from tenon.core.messages import CustomMessage, Message
from tenon.prompt.cutting import LEAST_TOKENS, cut_text
from tenon.prompt.tokens import MESSAGE_TOKENS, count_message, count_text


class Dropped(Struct):
    """Something that did not fit."""

    name: str  # its section
    tokens: int  # how many were left out
    whole: bool  # False if it was only shortened
    message: Message | None = None  # the original, if a message was given


class RenderedPrompt(Struct):
    system: str = ""
    messages: list[Message] = []
    tokens: int = 0
    dropped: list[Dropped] = []
    sections: dict[str, int] = {}  # tokens by section name

    def charge(self, section: str, tokens: int) -> None:
        self.tokens += tokens
        self.sections[section] = self.sections.get(section, 0) + tokens


class ElementOptions(TypedDict, total=False):
    name: str
    priority: int | None
    share: float


class Element:
    """A part of a prompt.

    `priority` ranks it among its siblings: the lowest gives way first, and without one it is never dropped.
    `share` is the fraction of its parent's room that it may claim whatever its rank.
    """

    name = "prompt"
    size = 0  # tokens when whole
    least = 0  # tokens when cut as far as it can be without being dropped
    holds_request = False  # then it is never dropped, whatever its priority

    def __init__(self, *, name: str = "", priority: int | None = None, share: float = 0.0) -> None:
        if not 0 <= share <= 1:
            raise UsageError(f"A prompt element's share is a fraction from 0 to 1, not {share}.")
        self.name = name or self.name
        self.priority = priority
        self.share = share

    @property
    def floor(self) -> int:
        """The tokens that it must have."""
        return self.least if self.priority is None or self.holds_request else 0

    def write(self, prompt: RenderedPrompt, room: int) -> None:
        """Add itself to `prompt` in at most `room` tokens, which is no less than `least`."""
        raise NotImplementedError

    def drop(self, prompt: RenderedPrompt) -> None:
        prompt.dropped.append(Dropped(self.name, self.size, whole=True))

    def required(self) -> Iterator[tuple[str, int]]:
        """The names and sizes of what makes up `least`."""
        yield self.name, self.least


class _TextElement(Element):
    _wrapping = 0

    def __init__(self, text: str, *, truncate: bool = False, **options: Unpack[ElementOptions]) -> None:
        super().__init__(**options)
        self.text = text
        self.size = count_text(text) + self._wrapping if text else 0
        self.least = min(self.size, 2 * LEAST_TOKENS) if truncate else self.size

    def _fitted(self, prompt: RenderedPrompt, room: int) -> str:
        text = self.text
        size = self.size
        if size > room:
            step = 1 << room.bit_length() - 4  # so that the cut stays put while its neighbours grow a little
            text = cut_text(text, room - room % step - self._wrapping)
            size = count_text(text) + self._wrapping
            prompt.dropped.append(Dropped(self.name, self.size - size, whole=False))
        prompt.charge(self.name, size)
        return text


class System(_TextElement):
    """A paragraph of the system prompt. With `truncate`, its middle may be cut out."""

    name = "system"
    _wrapping = 2

    def write(self, prompt: RenderedPrompt, room: int) -> None:
        text = self._fitted(prompt, room)
        prompt.system = f"{prompt.system}\n\n{text}" if prompt.system else text


class Context(_TextElement):
    """Text that the model receives as a user message. With `truncate`, its middle may be cut out."""

    name = "context"
    _wrapping = MESSAGE_TOKENS

    def write(self, prompt: RenderedPrompt, room: int) -> None:
        prompt.messages.append(CustomMessage(self.name, self._fitted(prompt, room)))


class Messages(Element):
    """Messages that are sent as they are, all or none."""

    name = "messages"

    def __init__(self, messages: Iterable[Message], **options: Unpack[ElementOptions]) -> None:
        super().__init__(**options)
        self.messages = list(messages)
        self.size = self.least = sum(map(count_message, self.messages))

    def write(self, prompt: RenderedPrompt, room: int) -> None:
        prompt.messages += self.messages
        prompt.charge(self.name, self.size)


class Group(Element):
    """Elements in order, competing for room. With `keep_together`, none is dropped without the rest."""

    def __init__(
        self, *children: Element | None, keep_together: bool = False, **options: Unpack[ElementOptions]
    ) -> None:
        super().__init__(**options)
        for child in children:
            if not isinstance(child, Element | None):
                raise UsageError(
                    f"A Group holds prompt elements such as System(text), not {type(child).__name__}."
                )
        self.children = [child for child in children if child and child.size]
        self._floors = [child.least if keep_together else child.floor for child in self.children]
        self.size = sum(child.size for child in self.children)
        self.least = sum(self._floors)
        self.holds_request = any(child.holds_request for child in self.children)

    def write(self, prompt: RenderedPrompt, room: int) -> None:
        for child, granted in zip(self.children, self._divide(room), strict=True):
            if granted:
                child.write(prompt, granted)
            else:
                child.drop(prompt)

    def drop(self, prompt: RenderedPrompt) -> None:
        for child in self.children:
            child.drop(prompt)

    def required(self) -> Iterator[tuple[str, int]]:
        for child, floor in zip(self.children, self._floors, strict=True):
            if floor:
                yield from child.required()

    def _divide(self, room: int) -> list[int]:
        """Each child's room: first what it must have, then its share, then the rest by rank."""
        children = self.children
        if self.size <= room:
            return [child.size for child in children]
        granted = list(self._floors)
        spare = room - self.least

        def raise_to(index: int, wanted: int) -> None:
            nonlocal spare
            tokens = min(wanted, children[index].size, granted[index] + spare)
            if tokens > granted[index] and tokens >= children[index].least:
                spare -= tokens - granted[index]
                granted[index] = tokens

        def rank(index: int) -> float:
            priority = children[index].priority
            return float("-inf") if priority is None else -priority

        ranked = sorted(range(len(children)), key=rank)
        for index in ranked:
            raise_to(index, int(children[index].share * room))
        for _, tied in groupby(ranked, key=rank):
            equals = list(tied)
            for index in equals:
                raise_to(index, children[index].least)
            # Equals split what is left evenly; the smallest goes first, and passes on what it does not need.
            growing = [index for index in equals if granted[index] >= children[index].least]
            growing.sort(key=lambda index: children[index].size)
            held = sum(granted[index] for index in growing)
            for done, index in enumerate(growing):
                even = (spare + held) // (len(growing) - done)
                held = held - granted[index]
                raise_to(index, even)
        return granted
