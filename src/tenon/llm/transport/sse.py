"""Server-sent events, as providers really send them."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec

from tenon.llm.codec import decode_leniently
from tenon.llm.model_errors import ModelError, Transient, failure, summarise
from tenon.llm.reply import ReplyBuilder

Event = TypeVar("Event")
_MAX_EVENT_BYTES = 64 << 20
_MAX_EVENT_LINES = 2000


class EventReader(Generic[Event]):
    """Feeds a reply from a byte stream. Each protocol supplies the type of its events and `handle`.

    An event is handled as soon as its JSON is whole, because some servers leave out the blank line.
    """

    decoder: msgspec.json.Decoder[Event]

    def __init__(self, reply: ReplyBuilder) -> None:
        self.reply = reply
        self.done = False  # the protocol's last event has come
        self.heard: list[Any] | None = None  # a list, to collect each event's own JSON in
        self._line = bytearray()
        self._unfinished: list[bytes] = []  # data lines that are not yet whole JSON
        self._name = b""
        self._stray = bytearray()  # a body that is no event stream
        self._streaming = False

    def handle(self, event: Event) -> None:
        raise NotImplementedError

    def handle_done(self) -> None:
        """The line `data: [DONE]` has come."""

    def handle_end(self) -> None:
        """The body has ended, cleanly or not."""

    def feed(self, data: bytes) -> None:
        end = data.rfind(b"\n") + 1
        if end:
            lines = (bytes(self._line) + data[:end]).splitlines()  # of bytes, so not at U+2028
            self._line.clear()
            self.read_lines(lines)
        self._line += data[end:]
        if len(self._line) + len(self._stray) > _MAX_EVENT_BYTES:
            raise ModelError(f"one event of the reply is larger than {_MAX_EVENT_BYTES >> 20} MiB")

    def close(self) -> None:
        """The body has ended. Fails unless the provider said that the reply is complete."""
        self.read_lines(bytes(self._line).splitlines())
        if self._stray.strip() and not (self._streaming and (self.done or self.reply.stop)):
            self._read_plain_body(bytes(self._stray))
        self.handle_end()
        if not self.done and (self.reply.stop is None or self._unfinished):
            raise Transient("the stream ended before the reply was complete")

    def read_lines(self, lines: list[bytes]) -> None:
        decode: Callable[[bytes], Event] = (
            self.decoder.decode if self.heard is None else self._decode_and_keep
        )
        handle = self.handle
        for line in lines:
            if line[:5] == b"data:" and not self._unfinished and self._name != b"error":
                self._streaming = True
                try:
                    event = decode(line[5:])
                except (ValueError, RecursionError):
                    self._read_odd_data(line[5:])
                else:
                    handle(event)
            elif line or self._unfinished:
                self._read_other(line)

    def _decode_and_keep(self, data: bytes) -> Event:
        event = self.decoder.decode(data)
        self._keep(decode_leniently(data))
        return event

    def _keep(self, value: object) -> None:
        if self.heard is not None:
            self.heard.append(value)

    def take_heard(self) -> list[Any]:
        heard = self.heard or []
        self.heard = []
        return heard

    def _read_other(self, line: bytes) -> None:
        field, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        if field == b"event":
            self._name = value.strip()
            self._streaming = True
        elif field == b"data":
            self._read_odd_data(value)
        elif field == b"error":
            raise failure(value)
        elif not line:
            self._reject(b"\n".join(self._unfinished))
        elif field not in (b"", b"id", b"retry"):
            self._stray += line + b"\n"

    def _read_odd_data(self, data: bytes) -> None:
        if not self._unfinished and (word := data.strip())[:1] != b"{":
            if word == b"[DONE]":
                self.handle_done()
            if word in (b"", b"[DONE]") or self._name in (b"ping", b"keepalive"):
                return
        self._unfinished.append(data)
        whole = b"\n".join(self._unfinished)
        if (value := decode_leniently(whole)) is not None:
            self._unfinished.clear()
            self._handle_value(value, whole)
        elif len(self._unfinished) > _MAX_EVENT_LINES:
            self._reject(whole)

    def _handle_value(self, value: object, source: bytes) -> None:
        self._keep(value)
        if self._name == b"error":
            raise failure(source)
        try:
            event = msgspec.convert(value, self.decoder.type, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise ModelError(f"the reply holds an event that its protocol does not allow: {error}") from None
        self.handle(event)

    def _reject(self, data: bytes) -> None:
        if self._name == b"error":
            raise failure(data)
        raise Transient(f"the stream holds broken JSON: {summarise(data.decode(errors='replace'))}")

    def _read_plain_body(self, body: bytes) -> None:
        """Some servers ignore the request to stream, and some report an error as bare JSON."""
        if isinstance(value := decode_leniently(body), dict):
            self._handle_value(value, body)
        if self.reply.stop is None and not self._streaming:
            shown = summarise(body.decode(errors="replace"))
            raise ModelError(
                f"the answer is not an event stream; are the URL and API right? It says: {shown}"
            )
