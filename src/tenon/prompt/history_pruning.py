"""Choosing what to leave out of a conversation that does not fit.

A provider's cache only serves an unchanged prefix. So the conversation is replayed request by request, and
each time it overflows it is pruned to well under the limit. A longer conversation repeats the choices made
for its beginning, so the prefix changes only when the room that was freed is used up, with no state to keep.
"""

from collections import deque
from collections.abc import Iterator, Sequence

from tenon.core.messages import AssistantMessage, Message, ToolResultMessage, UserMessage
from tenon.prompt.cutting import least_tokens, level

_REFILL = 0.7  # how full the room is after pruning


def prune(messages: Sequence[Message], sizes: Sequence[int], request: int, room: int) -> list[int]:
    """The tokens allowed to each message: its size, less if it is to be cut, 0 if it is dropped."""
    replay = _PruningReplay(messages, sizes, room)
    for unit in _units(messages):
        if isinstance(messages[unit.start], AssistantMessage):
            replay.fit()  # a request was sent at this point
        if any(index <= request and isinstance(messages[index], UserMessage) for index in unit):
            replay.start_turn()
        replay.add(unit)
    replay.fit()
    return replay.allowed


def _units(messages: Sequence[Message]) -> Iterator[range]:
    """Runs of messages that stay or go together: a reply up to its last tool result, or any other message."""
    start = 0
    while start < len(messages):
        last = start
        if isinstance(messages[start], AssistantMessage):
            for index in range(start + 1, len(messages)):
                if isinstance(messages[index], AssistantMessage):
                    break
                if isinstance(messages[index], ToolResultMessage):
                    last = index
        yield range(start, last + 1)
        start = last + 1


class _PruningReplay:
    def __init__(self, messages: Sequence[Message], sizes: Sequence[int], room: int) -> None:
        self.messages = messages
        self.allowed = list(sizes)
        self.room = room
        self.total = 0
        self.earlier: deque[range] = deque()  # units of past turns
        self.current: list[range] = []

    def add(self, unit: range) -> None:
        self.current.append(unit)
        self.total += self._size(unit)

    def start_turn(self) -> None:
        """Make past all but the context that was attached just ahead of the new request."""
        end = len(self.current)
        while end and self.messages[self.current[end - 1].start].role == "custom":
            end -= 1
        self.earlier += self.current[:end]
        del self.current[:end]

    def fit(self) -> None:
        if self.total <= self.room:
            return
        asked = sum(self.allowed[index] for unit in self.current for index in unit if self._is_asked(index))
        free = max(self.room - asked, 0)
        target = min(self.room, asked + int(free * _REFILL))
        for index in self._cuttable():  # one huge message must not push out everything else
            if self.allowed[index] > free * 0.9:
                self._cap(index, free // 2)
        if self.total <= self.room:
            return
        while self.earlier and self.total > target:
            self._drop(self.earlier.popleft())
        if self.total <= self.room:
            return
        self._drop_old_rounds(target, keep=free // 3)
        self._cut_largest(target)
        for unit in self.current:
            if self.total > self.room:
                self._drop(unit, sparing_user=True)
        self.current = [unit for unit in self.current if self._size(unit)]

    def _drop_old_rounds(self, target: int, keep: int) -> None:
        """Drop this turn's rounds, oldest first, but not the newest or the last `keep` tokens of them."""
        replies = [
            at for at, unit in enumerate(self.current) if self.messages[unit.start].role == "assistant"
        ]
        if not replies:
            return
        size = sum(map(self._size, self.current[replies[0] :]))
        for unit in self.current[replies[0] : replies[-1]]:
            if self.total <= target or size <= keep:
                break
            size -= self._size(unit)
            self._drop(unit, sparing_user=True)

    def _cut_largest(self, target: int) -> None:
        if self.total > target:
            indexes = self._cuttable()
            sizes = [self.allowed[index] for index in indexes]
            cap = level(sizes, target - self.total + sum(sizes))
            for index in indexes:
                self._cap(index, cap)

    def _cuttable(self) -> list[int]:
        return [index for unit in self.current for index in unit if not self._is_asked(index)]

    def _is_asked(self, index: int) -> bool:
        return isinstance(self.messages[index], UserMessage)

    def _size(self, unit: range) -> int:
        return sum(self.allowed[unit.start : unit.stop])

    def _cap(self, index: int, tokens: int) -> None:
        if tokens < self.allowed[index]:
            tokens = min(self.allowed[index], max(tokens, least_tokens(self.messages[index])))
            self.total -= self.allowed[index] - tokens
            self.allowed[index] = tokens

    def _drop(self, unit: range, sparing_user: bool = False) -> None:
        for index in unit:
            if not (sparing_user and self._is_asked(index)):
                self.total -= self.allowed[index]
                self.allowed[index] = 0
