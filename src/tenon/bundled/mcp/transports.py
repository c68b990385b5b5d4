"""The SDK's transports, set up so that a server stays off the terminal and its failures can be told."""

import logging
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any

import anyio
import httpx2
from mcp.client import stdio
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tenon import TenonError
from tenon.bundled.mcp.config import ServerConfig
from tenon.bundled.mcp.oauth import SignIn, can_sign_in

_MAX_EVENT_BYTES = 50_000_000  # the SDK's own limit is less than a screenshot
_LOG_BYTES = 4_000

for _name in ("mcp", "client"):  # with no handler, the SDK's tracebacks would be printed
    logging.getLogger(_name).addHandler(logging.NullHandler())
# How long a server may ignore the end of its input before it gets SIGTERM. The SDK's 2 s would delay exit.
stdio.PROCESS_TERMINATION_TIMEOUT = 0.5


class Transport:
    def __init__(self, name: str, config: ServerConfig, root: Path, environment: Mapping[str, str]) -> None:
        self.kind = config.type or "http"
        self.sign_in = SignIn(name, config) if can_sign_in(config) else None
        self._config = config
        self._root = root
        self._environment = environment
        self._stderr = b""
        self._status = 0

    @property
    def log(self) -> str:
        """The end of a process's stderr, or the HTTP status of the last message if it was refused."""
        if self._status < 400:
            return self._stderr.decode(errors="replace").strip()
        advice = (
            '; check the token in its "headers"' if self._status in (401, 403) and not self.sign_in else ""
        )
        return f"HTTP {self._status}{advice}"

    def fall_back(self) -> bool:
        """Turn to the older HTTP transport, if none was stated and the server refused the newer."""
        if self._config.type or self._status not in (400, 404, 405):
            return False
        self.kind = "sse"
        return True

    @asynccontextmanager
    async def open(self, on_end: Callable[[], None]) -> AsyncIterator[Any]:
        """The SDK's pair of streams. `on_end` is called if the server goes away, even while idle."""
        streams = self._process() if self.kind == "stdio" else self._http()
        async with streams as (incoming, outgoing), anyio.create_task_group() as group:
            relayed, received = anyio.create_memory_object_stream[Any]()

            async def relay() -> None:
                with relayed, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                    async for message in incoming:
                        await relayed.send(message)
                on_end()

            group.start_soon(relay)
            with received:
                yield received, outgoing
            group.cancel_scope.cancel()

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[Any]:
        config = self._config
        folder = self._root / os.path.expanduser(config.cwd)
        if not folder.is_dir():
            raise TenonError(f"its cwd, {folder}, is not a folder")
        parameters = stdio.StdioServerParameters(
            command=os.path.expanduser(config.command),
            args=config.args,
            env={**self._environment, **config.env},
            cwd=folder,
        )
        reading, writing = os.pipe()
        Thread(target=self._keep_stderr, args=(reading,), daemon=True).start()
        with open(writing, "w") as errors:
            async with stdio.stdio_client(parameters, errors) as streams:
                yield streams

    def _keep_stderr(self, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as pipe:
            while data := pipe.read(65_536):
                self._stderr = (self._stderr + data)[-_LOG_BYTES:]

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        url = self._config.url
        headers = self._config.headers
        auth = self.sign_in.auth if self.sign_in else None
        if self.kind == "sse":
            async with sse_client(url, headers, auth=auth, max_sse_event_size=_MAX_EVENT_BYTES) as streams:
                yield streams
            return
        timeout = httpx2.Timeout(30, read=None)
        hooks = {"response": [self._note_status]}
        async with (
            httpx2.AsyncClient(headers=headers, auth=auth, timeout=timeout, event_hooks=hooks) as http,
            streamable_http_client(url, http_client=http, max_sse_event_size=_MAX_EVENT_BYTES) as streams,
        ):
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code
