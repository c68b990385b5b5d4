"""One connection to a server, on the official SDK. Importing this takes about a second."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import anyio
import mcp_types as types
import msgspec
from mcp import Client, MCPError
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import BaseModel

from tenon import TenonError
from tenon.bundled.mcp.config import McpOptions, ServerConfig
from tenon.bundled.mcp.mending import Mender
from tenon.bundled.mcp.offers import (
    CallResult,
    ContentBlock,
    Listing,
    RemotePrompt,
    RemoteTool,
    SessionExpired,
)
from tenon.bundled.mcp.transports import Transport

T = TypeVar("T")
MAX_LISTED = 10_000
_MAX_PAGES = 1_000
_VERSION = version("tenon-agent")
_CHANGES = (types.ToolListChangedNotification, types.PromptListChangedNotification)
_NO_HANDSHAKE = (types.UNSUPPORTED_PROTOCOL_VERSION, types.METHOD_NOT_FOUND)


class Connection:
    _client: Client

    def __init__(
        self,
        name: str,
        config: ServerConfig,
        root: Path,
        environment: Mapping[str, str],
        options: McpOptions,
        on_listing: Callable[[Listing], None],
    ) -> None:
        try:
            self.transport = Transport(name, config, root, environment)
        except (ValueError, OAuthError) as error:
            raise TenonError(f'its "url" is not valid: {error}') from None
        self._options = options
        self._on_listing = on_listing
        self.usable = False
        self._mender = Mender()
        self._scope = anyio.CancelScope()  # unlike asyncio's cancellation, it lets the SDK end the process
        self._wake = asyncio.Event()
        self._ended = False
        self._relisting = asyncio.Lock()
        self._stale = True
        self._changes_unannounced = False

    async def run(self) -> None:
        """Stay connected until `close`. Raises a TenonError if the server fails first."""
        self._scope.deadline = anyio.current_time() + self._options.connect_timeout
        try:
            with self._scope:
                await self._negotiate()
        except Exception as error:
            raise TenonError(self._reason(error)) from None
        finally:
            self.usable = False
        if anyio.current_time() >= self._scope.deadline:
            raise TenonError(f"it did not answer within {self._options.connect_timeout:g} s")

    def close(self) -> None:
        self.usable = False
        self._scope.cancel()

    async def call_tool(
        self, name: str, arguments: dict[str, Any], show: Callable[[str], None]
    ) -> CallResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            show(f"{progress:g}{f'/{total:g}' if total else ''} {message or ''}".strip())

        result = await self._ask(self._client.call_tool(name, arguments, progress_callback=report))
        with suppress(TenonError):
            await self._ask(self._relist())  # if the call added tools, the model's next turn has them
        if self._changes_unannounced:
            self._note_change()
        return _plain(result, CallResult)

    async def read_resource(self, uri: str) -> list[ContentBlock]:
        result = await self._ask(self._client.read_resource(uri))
        return [_plain(each, ContentBlock) for each in result.contents]

    async def list_resources(self) -> list[ContentBlock]:
        fixed = await self._ask(_all(self._client.list_resources, "resources", ContentBlock))
        return fixed + await self._ask(
            _all(self._client.list_resource_templates, "resource_templates", ContentBlock)
        )

    async def get_prompt(self, name: str, arguments: Mapping[str, str]) -> list[tuple[str, ContentBlock]]:
        result = await self._ask(self._client.get_prompt(name, dict(arguments)))
        return [(message.role, _plain(message.content, ContentBlock)) for message in result.messages]

    async def _negotiate(self) -> None:
        # The handshake comes first, because older servers may ignore the newer protocol's probe or die of it.
        try:
            await self._serve("legacy")
        except Exception as error:
            if getattr(_cause(error), "code", None) in _NO_HANDSHAKE:
                await self._serve("auto")
            elif self._scope.deadline < math.inf and self.transport.fall_back():  # it has not yet connected
                await self._serve("legacy")
            else:
                raise

    async def _serve(self, mode: str) -> None:
        self._ended = False
        self._client = Client(
            self.transport.open(self._end),
            mode=mode,
            client_info=types.Implementation(name="tenon", version=_VERSION),
            message_handler=self._hear,
            middleware=[self._mender],
            cache=None,
            validate_tool_results=False,  # the call has had its effects, so the model should see what came
        )
        async with self._client, anyio.create_task_group() as group:
            group.start_soon(self._listen)
            await self._relist()
            self._scope.deadline = math.inf
            while not self._ended:
                await self._wake.wait()
                self._wake.clear()
                with suppress(TenonError):  # the last list stays
                    await self._ask(self._relist())
            raise TenonError("it closed the connection")

    async def _relist(self) -> None:
        async with self._relisting:
            if not self._stale:
                return
            self._stale = False
            self._mender.left_out = []
            client = self._client
            has = self._client.server_capabilities
            listing = Listing(
                await _all(client.list_tools, "tools", RemoteTool) if has.tools else [],
                await _all(client.list_prompts, "prompts", RemotePrompt) if has.prompts else [],
                has.resources is not None,
                client.instructions or "",
                self._mender.left_out,
            )
            # The SDK's servers announce changes only in the newer protocol. A short list is cheap to check.
            self._changes_unannounced = (
                not (has.tools and has.tools.list_changed) and len(listing.tools) <= 100
            )
            self.usable = not (self._ended or self._scope.cancel_called)
            self._on_listing(listing)

    async def _listen(self) -> None:
        """From the 2026 protocol on, a server tells of changes only if it is asked to."""
        with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
            async with self._client.listen(tools_list_changed=True, prompts_list_changed=True) as changes:
                async for _ in changes:
                    self._note_change()

    async def _hear(self, message: object) -> None:
        if isinstance(message, _CHANGES):
            self._note_change()

    def _note_change(self) -> None:
        self._stale = True
        self._wake.set()

    def _end(self) -> None:
        self._ended = True
        self.usable = False
        self._wake.set()

    async def _ask(self, request: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._options.call_timeout):
                return await request
        except TimeoutError:
            raise TenonError(f"it did not answer within {self._options.call_timeout:g} s") from None
        except SessionNotFoundError:
            self.close()
            raise SessionExpired("it has forgotten the connection") from None
        except Exception as error:
            raise TenonError(self._reason(error)) from None

    def _reason(self, error: BaseException) -> str:
        error = _cause(error)
        if isinstance(error, ConnectionClosedError):
            return self._reason(error.__cause__) if error.__cause__ else "it closed the connection"
        if isinstance(error, OAuthError) and self.transport.sign_in:
            return self.transport.sign_in.explain(error)
        if isinstance(error, OSError) and error.filename:
            return f"cannot run {error.filename}: {error.strerror}"
        return " ".join(str(error).split())[:2_000].rstrip(".") or type(error).__name__


async def _all(list_page: Callable[..., Awaitable[Any]], field: str, kind: type[T]) -> list[T]:
    items: list[T] = []
    cursor = None
    for _ in range(_MAX_PAGES):
        try:
            page = await list_page(cursor=cursor)
        except MCPError as error:
            if error.code == types.METHOD_NOT_FOUND:  # some servers declare more than they have
                return items
            raise
        items += [_plain(each, kind) for each in getattr(page, field)]
        if len(items) > MAX_LISTED:
            break
        if not (cursor := page.next_cursor):
            return items
    raise TenonError(f"its list of {field} is over the limit of {MAX_LISTED:,} items or {_MAX_PAGES:,} pages")


def _plain(model: BaseModel, kind: type[T]) -> T:
    return msgspec.convert(model.model_dump(mode="json", by_alias=True, exclude_none=True), kind)


def _cause(error: BaseException) -> BaseException:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
