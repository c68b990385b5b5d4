"""A configured server: connected in the background, and again when it is needed after a failure."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from tenon import ExtensionContext, TenonError, in_thread
from tenon.bundled.mcp.config import McpOptions, ServerConfig
from tenon.bundled.mcp.offers import Listing, SessionExpired

if TYPE_CHECKING:
    from tenon.bundled.mcp.connection import Connection

T = TypeVar("T")
_SHORTEST_SECRET = 8


class Server:
    def __init__(
        self,
        ctx: ExtensionContext,
        name: str,
        config: ServerConfig,
        options: McpOptions,
        on_change: Callable[[], None],
    ) -> None:
        self.name = name
        self.config = config
        self.options = options
        self._ctx = ctx
        self._on_change = on_change
        self.listing = Listing()  # it outlasts a failure, so that a call can bring the server back
        self.failure = ""
        self.settled = asyncio.Event()  # connected, or failed
        self.waited_for = asyncio.Event()  # settled, or no longer worth holding a request for
        self._connection: Connection | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def log(self) -> str:
        return self._masked(self._connection.transport.log) if self._connection else ""

    def start(self) -> None:
        """Connect, after ending any earlier connection."""
        self._disconnect()
        self.failure = ""
        self._connection = None
        self.settled.clear()
        self._task = self._ctx.create_task(self._run(after=self._task), daemon=True)

    async def stop(self) -> None:
        self._disconnect()
        if self._task:
            # A process is killed within that time. A farewell over HTTP is only a courtesy.
            await asyncio.wait([self._task], timeout=5 if self.config.type == "stdio" else 0.5)
            self._task.cancel()
        self._settle()

    async def use(self, request: Callable[[Connection], Awaitable[T]]) -> T:
        try:
            try:
                return await request(await self._connected())
            except SessionExpired:
                return await request(await self._connected())
        except TenonError as error:
            raise TenonError(f"The MCP server {self.name} failed: {self._masked(str(error))}.") from None

    async def _connected(self) -> Connection:
        if self.settled.is_set() and not (self._connection and self._connection.usable):
            self.start()
        await self.settled.wait()
        if not (self._connection and self._connection.usable):
            raise TenonError(self.failure or "it was stopped")
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        elif self._task:
            self._task.cancel()

    async def _run(self, after: asyncio.Task[None] | None) -> None:
        task = asyncio.current_task()
        try:
            if after:
                await asyncio.wait([after])
            await self._connect()
        except TenonError as error:
            if task is self._task:  # and not one that a restart has left behind
                self._fail(str(error))
        finally:
            if task is self._task:
                self._settle()

    async def _connect(self) -> None:
        await in_thread(_import_sdk)
        from tenon.bundled.mcp.connection import Connection

        root = self._ctx.workspace.root
        environment = self._ctx.environment_without_secrets()
        self._connection = Connection(self.config, root, environment, self.options, self._update)
        asyncio.get_running_loop().call_later(self.options.wait, self.waited_for.set)
        await self._connection.run()

    def _update(self, listing: Listing) -> None:
        self.listing = listing
        self._settle()

    def _fail(self, reason: str) -> None:
        lines = [line.strip() for line in self.log.splitlines()]
        telling = [line for line in lines if "error" in line.lower()] or lines
        self.failure = self._masked(reason) + "".join(f" ({line[:300]})" for line in telling[-1:])
        self._ctx.ui.notify(f"The MCP server {self.name} failed: {self.failure}.", "warning")

    def _settle(self) -> None:
        self.settled.set()
        self.waited_for.set()
        self._on_change()

    def _masked(self, text: str) -> str:
        """Errors may quote what the server was given, and that may hold a token."""
        config = self.config
        for value in (config.url, *config.headers.values(), *config.env.values()):
            if len(secret := value.strip().removeprefix("Bearer ")) >= _SHORTEST_SECRET:
                text = text.replace(secret, "…")
        return self._ctx.models.redact(text)


def _import_sdk() -> None:
    """In a thread, since it takes about a second."""
    import anyio

    anyio.run(anyio.sleep, 0)  # loads its asyncio back end
    import_module("jsonschema")
    import_module("tenon.bundled.mcp.connection")
