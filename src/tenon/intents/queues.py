"""What was said while the agent was working."""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.messages import Image, Message, UserMessage
from tenon.core.text import without_surrogates
from tenon.events.dispatcher import Dispatcher
from tenon.events.requests import InputEvent, QueueUpdateEvent


class Input(Struct, eq=False):
    """Text as it was typed, before `input` handlers have seen it."""

    text: str
    images: list[Image] = []
    source: str = "user"
    intent: str | None = None
    claim: Callable[[str], Awaitable[bool]] | None = None  # may take, or reject, what the handlers leave
    deliver_as: Literal["steer", "follow_up"] | None = None  # set once it joins a queue

    async def to_message(self, events: Dispatcher) -> UserMessage | None:
        """None if a handler dealt with it."""
        text = without_surrogates(self.text)
        event = await events.emit(InputEvent(text, list(self.images), self.source, self.deliver_as))
        if event.error:
            raise TenonError(event.error)
        if event.settled or (self.claim and await self.claim(event.text)):
            return None
        return UserMessage(event.text, event.images)


class Queues:
    def __init__(self) -> None:
        self.steering: deque[Input | Message] = deque()  # delivered before the next model call
        self.follow_up: deque[Input | Message] = deque()  # each starts a request when the agent would stop
        self.asides: deque[Message] = deque()  # ride along with the next model call, and never cause one
        self._undelivered: Input | Message | None = None  # out of its queue, but not yet recorded

    def take_next(self) -> Input | Message:
        """Until `note_delivered`, an interrupt gives it back with the rest."""
        self._undelivered = (self.steering or self.follow_up).popleft()
        return self._undelivered

    def note_delivered(self) -> None:
        self._undelivered = None

    def update(self) -> QueueUpdateEvent:
        return QueueUpdateEvent(_texts(self.steering), _texts(self.follow_up))

    def take_back(self, interrupted: bool) -> list[str]:
        """Empty the queues, and return what had been typed. Other messages wait for the next request."""
        waiting = [*self.steering, *self.follow_up]
        if interrupted and self._undelivered:
            waiting.insert(0, self._undelivered)
            self._undelivered = None
        self.steering.clear()
        self.follow_up.clear()
        self.asides.extend(item for item in waiting if not isinstance(item, Input))
        return [item.text for item in waiting if isinstance(item, Input)]


def _texts(queue: deque[Input | Message]) -> list[str]:
    return [item.text for item in queue if isinstance(item, Input)]
