"""A conversation in one protocol's encoding, kept between requests so that only new turns cost time."""

from binascii import crc32
from collections.abc import Sequence
from typing import Any

from msgspec import Raw
from msgspec.structs import replace

from tenon.core.messages import AssistantMessage, Message, UserMessage
from tenon.llm.codec import Json, encode
from tenon.llm.model import ModelRequest
from tenon.llm.turns import Turn, make_turn, split_turns
from tenon.llm.wire import BaseWire

_OPEN_TURNS = 2  # the last turn may still grow, and the last two carry cache markers


class EncodedHistory:
    def __init__(self) -> None:
        self._reset(None)

    def _reset(self, setting: object) -> None:
        self._setting = setting
        self._seen: list[Message] = []  # copies of the settled messages, to notice any change to them
        self._settled: list[Raw] = []
        self._digest = 0
        self._used_ids: set[str] = set()

    def encode(self, wire: BaseWire, request: ModelRequest) -> tuple[list[Any], str]:
        """The request's list of messages, and a digest of everything that the reply will follow."""
        messages = list(request.messages)
        opening = crc32(
            encode([request.system, [(t.name, t.description, t.parameters) for t in request.tools]])
        )
        images = wire.model.supports_images, wire.recipient.refused_images
        setting = opening, wire.model.api, images, sorted(wire.quirks)
        if setting != self._setting or not self._continues(messages):
            self._reset(setting)
            self._digest = opening

        bounds = list(split_turns(messages, len(self._seen)))
        for start, end in bounds[:-_OPEN_TURNS]:
            items = _encode_turn(wire, messages, start, end, self._digest, self._used_ids)
            data = encode(items)
            self._digest = crc32(data, self._digest)
            self._seen += map(_snapshot, messages[start:end])
            if items:
                self._settled.append(Raw(data[1:-1]))

        digest = self._digest
        used_ids = set(self._used_ids)
        recent = []
        for start, end in bounds[-_OPEN_TURNS:]:
            items = _encode_turn(wire, messages, start, end, digest, used_ids)
            digest = crc32(encode(items), digest)
            if items and not request.is_chore:
                wire.mark_cacheable(items[-1])
            recent += items
        return [*self._settled, *recent], f"{digest:08x}"

    def _continues(self, messages: list[Message]) -> bool:
        count = len(self._seen)
        return messages[:count] == self._seen and len(list(split_turns(messages, count))) >= _OPEN_TURNS


def _encode_turn(
    wire: BaseWire, messages: Sequence[Message], start: int, end: int, digest: int, used_ids: set[str]
) -> list[Json]:
    turn = make_turn(messages[start:end], wire.recipient, f"{digest:08x}", used_ids)
    # Providers want the user to speak first and last.
    filler = [UserMessage("Continue.")]
    if not turn.results and not turn.inputs:
        turn.inputs = filler
    opening = wire.encode_turn(Turn([], [], filler)) if start == 0 and turn.parts else []
    return opening + wire.encode_turn(turn)


def _snapshot(message: Message) -> Message:
    if isinstance(message, AssistantMessage):
        return replace(message, content=[replace(part) for part in message.content])
    return replace(message, images=list(message.images))
