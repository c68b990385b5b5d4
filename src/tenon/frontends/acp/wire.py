"""The SDK's transport. It writes at once, so that updates from any thread keep their order."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

import msgspec
from acp import RequestError

from tenon.frontends.stdio import MAX_LINE_BYTES, LineWriter, json_line


class Wire:
    def __init__(self, stdin: BinaryIO, stdout: BinaryIO, on_result: Callable[[Any], None]) -> None:
        self._stdout, self._on_result = LineWriter(stdout, self._hang_up_soon), on_result
        self._loop = asyncio.get_running_loop()
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._unanswered = 0
        self.answered = asyncio.Event()  # no request of the client's is waiting for its response
        self.answered.set()
        threading.Thread(target=self._read, args=(stdin,), daemon=True).start()

    def write(self, message: dict[str, Any]) -> None:
        self._stdout.write(json_line({"jsonrpc": "2.0", **message}))

    async def send(self, message: dict[str, Any]) -> None:
        self.write(message)
        if "method" not in message:
            self._on_result(message.get("result"))
            self._unanswered -= 1
            if not self._unanswered:
                self.answered.set()

    async def receive(self) -> dict[str, Any] | None:
        while (line := await self._lines.get()) is not None:
            if not line.strip():
                continue
            try:
                message = msgspec.json.decode(line.decode("utf-8-sig"), type=dict[str, Any])
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                details = f"A line must be one JSON object of at most {MAX_LINE_BYTES // 10**6} MB: {error}"
                self.write(
                    {"id": None, "error": RequestError.parse_error({"details": details}).to_error_obj()}
                )
                continue
            if message.get("method") is not None and "id" in message:
                self._unanswered += 1
                self.answered.clear()
            return message
        return None

    async def close(self) -> None:
        self.hang_up()

    def hang_up(self) -> None:
        self._lines.put_nowait(None)

    def _hang_up_soon(self) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self.hang_up)

    def _read(self, stdin: BinaryIO) -> None:
        with suppress(RuntimeError):  # the loop has closed
            for line in iter(lambda: stdin.readline(MAX_LINE_BYTES), b""):
                self._loop.call_soon_threadsafe(self._lines.put_nowait, line)
            self._loop.call_soon_threadsafe(self.hang_up)
