"""The SDK's transport. It writes at once, so that updates from any thread keep their order."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from acp import RequestError

from tenon.core.errors import TenonError
from tenon.frontends.stdio import LineWriter, decode_line, follow_lines, json_line


class Wire:
    def __init__(self, stdin: BinaryIO, stdout: BinaryIO, on_result: Callable[[Any], None]) -> None:
        self._stdout = LineWriter(stdout, self._hang_up_soon)
        self._on_result = on_result
        self._loop = asyncio.get_running_loop()
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._unanswered = 0
        self.answered = asyncio.Event()  # no request of the client's is waiting for its response
        self.answered.set()
        follow_lines(stdin, self._lines.put_nowait, self.hang_up)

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
                message = decode_line(line)
            except TenonError as error:
                failure = RequestError.parse_error({"details": str(error)})
                self.write({"id": None, "error": failure.to_error_obj()})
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
