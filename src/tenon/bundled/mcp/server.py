"""A configured server: connected in the background, and again when it is needed after a failure."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from tenon import ExtensionContext, TenonError, UsageError, in_thread
from tenon.bundled.mcp.config import McpOptions, ServerConfig
from tenon.bundled.mcp.offers import Listing, SessionExpired

if TYPE_CHECKING:
    from tenon.bundled.mcp.connection import Connection
    from tenon.bundled.mcp.oauth import SignIn

T = TypeVar("T")
_SHORTEST_SECRET = 8
_NAMED = 10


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

    @property
    def transport(self) -> str:
        return self._connection.transport.kind if self._connection else self.config.type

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

    async def log_in(self) -> str:
        sign_in = await self._sign_in()
        try:
            done = await sign_in.log_in(self._ctx)
        except TenonError as error:
            raise TenonError(f"Cannot sign in to {self.name}: {self._masked(str(error))}.") from None
        self.start()
        await self.settled.wait()
        return done

    async def log_out(self) -> str:
        sign_in = await self._sign_in()
        await self.stop()
        self.listing = Listing()
        self.failure = f"you signed out; type /mcp login {self.name}"
        self._on_change()
        return await sign_in.log_out()

    async def _sign_in(self) -> SignIn:
        await self.settled.wait()
        if self._connection and self._connection.transport.sign_in:
            return self._connection.transport.sign_in
        if self.failure and not self._connection:
            raise TenonError(f"The MCP server {self.name} failed: {self.failure}.")
        why = "it is a program on this machine" if self.config.command else "its entry has credentials"
        raise UsageError(f"There is no sign-in for {self.name}: {why}.")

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
        self._connection = Connection(self.name, self.config, root, environment, self.options, self._update)
        asyncio.get_running_loop().call_later(self.options.wait, self.waited_for.set)
        await self._connection.run()

    def _update(self, listing: Listing) -> None:
        if listing.left_out and listing.left_out != self.listing.left_out:
            self._ctx.ui.notify(f"From the MCP server {self.name}, {left_out(listing)}.", "warning")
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
        sign_in = self._connection.transport.sign_in if self._connection else None
        given = (config.url, config.oauth.client_secret, *config.headers.values(), *config.env.values())
        for value in (*given, *(sign_in.secrets() if sign_in else ())):
            if len(secret := value.strip().removeprefix("Bearer ")) >= _SHORTEST_SECRET:
                text = text.replace(secret, "…")
        return self._ctx.models.redact(text)


def left_out(listing: Listing) -> str:
    more = len(listing.left_out) - _NAMED
    return f"left out as malformed: {', '.join(listing.left_out[:_NAMED])}" + f" and {more} more" * (more > 0)


def _import_sdk() -> None:
    """In a thread, since it takes about a second."""
    import anyio

    anyio.run(anyio.sleep, 0)  # loads its asyncio back end
    import_module("jsonschema")
    import_module("tenon.bundled.mcp.connection")
