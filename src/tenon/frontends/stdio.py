"""Standard streams for headless front ends."""

import asyncio
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock, Thread
from typing import Any, BinaryIO

import msgspec

from tenon.core.errors import TenonError
from tenon.core.text import without_surrogates
from tenon.events.base import Event
from tenon.events.requests import MessageUpdateEvent

MAX_LINE_BYTES = 64_000_000

_encoder = msgspec.json.Encoder(enc_hook=str)


@contextmanager
def private_stdout() -> Iterator[BinaryIO]:
    """The real stdout. Meanwhile a stray `print`, or a child process's output, reaches stderr."""
    sys.stdout.flush()
    saved = sys.stdout
    real = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        yield real
    finally:
        sys.stdout = saved
        os.dup2(real.fileno(), 1)
        real.close()


def private_stdin() -> BinaryIO:
    """The real stdin. From now on, whatever else reads there finds nothing."""
    real = os.fdopen(os.dup(0), "rb")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return real


def read_all(stdin: BinaryIO, limit: int) -> bytes:
    data = stdin.read(limit + 1)
    if len(data) > limit:
        raise TenonError(f"Standard input is over the limit of {limit // 1_000_000} MB")
    return data


def follow_lines(stdin: BinaryIO, on_line: Callable[[bytes], object], on_end: Callable[[], object]) -> None:
    """Read in a thread, and call back in the running loop. A line that is too long loses its end."""
    loop = asyncio.get_running_loop()

    def read() -> None:
        with suppress(RuntimeError):  # the loop has closed
            while line := stdin.readline(MAX_LINE_BYTES):
                loop.call_soon_threadsafe(on_line, line)
                while line and not line.endswith(b"\n"):
                    line = stdin.readline(MAX_LINE_BYTES)
            loop.call_soon_threadsafe(on_end)

    Thread(target=read, daemon=True).start()


def decode_line(line: bytes) -> dict[str, Any]:
    if len(line) >= MAX_LINE_BYTES:
        raise TenonError(f"A line is over the limit of {MAX_LINE_BYTES // 1_000_000} MB")
    try:
        return msgspec.json.decode(line.decode("utf-8-sig"), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise TenonError(f"A line must be one JSON object: {error}") from None


def write_all(stream: BinaryIO, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[stream.write(view) or 0 :]


class LineWriter:
    """Keeps each line whole, since a sync tool may notify from its own thread."""

    def __init__(self, stream: BinaryIO, on_reader_gone: Callable[[], object]) -> None:
        self._stream = stream
        self._on_reader_gone = on_reader_gone
        self._writing = Lock()

    def write(self, line: bytes) -> None:
        try:
            with self._writing:
                write_all(self._stream, line)
        except BrokenPipeError:
            self._on_reader_gone()


def json_line(value: Any) -> bytes:
    """One record, with no character in it that any reader could take for a line's end."""
    try:
        data = _encoder.encode(value)
    except UnicodeEncodeError:
        import json

        text = json.dumps(msgspec.to_builtins(value, enc_hook=str), ensure_ascii=False)
        data = without_surrogates(text).encode()
    if not data.isascii():
        for separator in "\x85\u2028\u2029":
            data = data.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return data + b"\n"


def event_line(event: Event) -> bytes:
    # An update carries only its delta: repeating the message so far would be quadratic.
    if isinstance(event, MessageUpdateEvent):
        return json_line({"type": event.type, "delta": event.delta})
    return json_line(event)
