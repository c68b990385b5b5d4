"""Streaming HTTP/1.1 on asyncio, parsed by llhttp.

A general client hands over each token's chunk by itself, which costs more than all else that Tenon does
with it. Here one read of the socket is one batch. Redirects are never followed, so a key stays with its host.
"""

import asyncio
import re
import zlib
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, cast

from tenon.llm.model_errors import ModelError, Stalled, Transient, Unreachable
from tenon.llm.transport.network import Address, explain, proxy_for, socks_tunnel, tls_context

if TYPE_CHECKING:
    from ssl import SSLContext

    from httptools import HttpResponseParser

_CONNECT_SECONDS = 20
_KEEP_SECONDS = 90  # gateways silently forget connections that idle for long
_READ_BYTES = 1 << 16
_BACKLOG_BYTES = 1 << 20
_INFLATED_BYTES = 1 << 20  # at one time
_address_of = lru_cache(maxsize=64)(Address.parse)


class _NotHttp(Exception):
    pass


class HttpConnection(asyncio.BufferedProtocol):
    """One socket, and the response that is arriving on it."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.closed = False
        self._hung_up = False
        # Without a buffer of ours, asyncio has the system map a large new one for each token.
        self._buffer = memoryview(bytearray(_READ_BYTES))
        self._waiter: asyncio.Future[None] | None = None
        self._expect_response(_CONNECT_SECONDS)

    def _expect_response(self, idle: float) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        self._idle = idle
        self._complete = False
        self._keep_alive = False
        self._problem = Transient("the connection was closed")
        self._head = b""  # what has arrived of the headers
        self._inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # tells gzip from deflate
        self._pieces: list[bytes] = []
        self._backlog = 0
        self._heard_at = self.loop.time()
        self.on_body = self._pieces.append  # no Python frame for each chunk
        vars(self).pop("_parser", None)

    @cached_property
    def _parser(self) -> "HttpResponseParser":
        """Of the current response. It is made once that begins, so no request waits for the library."""
        from httptools import HttpResponseParser

        parser = HttpResponseParser(self)
        # These endanger only a proxy, which could read a message's length otherwise than the next one does.
        parser.set_dangerous_leniencies(
            lenient_chunked_length=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )
        return parser

    @property
    def reusable(self) -> bool:
        fresh = self.loop is asyncio.get_running_loop() and self.loop.time() - self._heard_at < _KEEP_SECONDS
        return fresh and self._complete and self._keep_alive and not self.closed

    @property
    def dropped(self) -> bool:
        """Whether the other side hung up without a word, as it does with a connection that it thinks idle."""
        return self._hung_up and not self.status

    async def secure(self, context: "SSLContext", host: str) -> None:
        self._expect_response(_CONNECT_SECONDS)
        transport = await self.loop.start_tls(self.transport, self, context, server_hostname=host)
        self.transport = cast(asyncio.Transport, transport)

    async def send(self, head: bytes, body: bytes, idle: float) -> None:
        """Send a request and wait for the response's headers."""
        self._expect_response(idle)
        self.transport.write(head + body)
        deadline = self.loop.time() + idle  # interim responses do not put it off
        while not self.status:
            await self._wait(deadline)

    async def read(self) -> bytes:
        """All of the body that has arrived since the last call; empty at its end."""
        encoding = self.headers.get("content-encoding", "").lower()
        if encoding in ("", "identity"):
            return await self._read_raw()
        if encoding not in ("gzip", "x-gzip", "deflate"):
            raise ModelError(
                f"the answer is compressed with {encoding[:40]!r}, though no compression was asked for"
            )
        try:
            data = self._inflater.decompress(self._inflater.unconsumed_tail, _INFLATED_BYTES)
            while not data and (compressed := await self._read_raw()):
                data = self._inflater.decompress(compressed, _INFLATED_BYTES)
        except zlib.error:
            raise Transient(f"the answer is not valid {encoding}") from None
        return data

    async def _read_raw(self) -> bytes:
        while not self._pieces and not self._complete:
            await self._wait(self.loop.time() + self._idle)
        data = b"".join(self._pieces)
        self._pieces.clear()
        self._backlog = 0
        if not self.closed:
            self.transport.resume_reading()
        return data

    async def read_all(self, limit: int) -> bytes:
        data = bytearray()
        while len(data) < limit and (more := await self.read()):
            data += more
        return bytes(data)

    def close(self) -> None:
        if not self.closed and not self.loop.is_closed():
            self.transport.abort()
        self.closed = True

    async def _wait(self, deadline: float) -> None:
        if self.closed:
            raise self._problem
        self._waiter = self.loop.create_future()
        timer = self.loop.call_at(deadline, self._fail, Stalled(f"nothing arrived for {self._idle:g} s"))
        try:
            await self._waiter
        finally:
            timer.cancel()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _fail(self, problem: Transient) -> None:
        self._problem = problem
        self.close()
        self._wake()

    # Called by asyncio.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        import httptools

        data = bytes(self._buffer[:nbytes])
        self._heard_at = self.loop.time()
        if self._complete:  # nothing was asked, so this is a farewell such as 408
            return self.close()
        try:
            self._parser.feed_data(data if self.status else self._read_heads(data))
        except (httptools.HttpParserError, httptools.HttpParserUpgrade, _NotHttp):
            return self._fail(Transient("the answer is not valid HTTP"))
        self._backlog += len(data)
        if self._backlog > _BACKLOG_BYTES and not self.status:
            return self._fail(Transient("the headers of the answer do not end"))
        if self._backlog > _BACKLOG_BYTES and self._pieces:
            self.transport.pause_reading()
        return self._wake()

    def _read_heads(self, data: bytes) -> bytes:
        """Parse each head once it is whole, without the slips that llhttp refuses. Returns what follows."""
        self._head += data
        while not self.status:
            self._head = self._head.lstrip(b"\r\n")
            if not b"HTTP/".startswith(self._head[:5]):
                raise _NotHttp
            end = re.search(rb"\r?\n\r?\n", self._head)
            if not end:
                return b""
            unfolded = re.sub(rb"\r?\n[ \t]+", b" ", self._head[: end.start()])
            lines = {line.lower(): line for line in unfolded.splitlines()}  # such as a length given twice
            self._head = self._head[end.end() :]
            self._parser.feed_data(b"\r\n".join([*lines.values(), b"", b""]))
        return self._head

    def connection_lost(self, exc: Exception | None) -> None:
        self._hung_up = not self.closed
        framed = "content-length" in self.headers or "transfer-encoding" in self.headers
        if self._hung_up and self.status and not framed and exc is None:
            self._complete = True
        self.closed = True
        self._wake()

    # Called by the parser.

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.decode("latin-1").lower()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        status = self._parser.get_status_code()
        if status >= 200:
            self.status = status
            self._keep_alive = self._parser.should_keep_alive()

    def on_message_complete(self) -> None:
        self._complete = bool(self.status)


class HttpClient:
    def __init__(self) -> None:
        self._kept: dict[str, list[HttpConnection]] = {}

    @asynccontextmanager
    async def request(
        self, url: str, headers: Mapping[str, str], body: bytes | None, idle: float
    ) -> AsyncIterator[HttpConnection]:
        """POST `body`, or GET if it is None. Fails once the server has been silent for `idle` seconds."""
        address = _address_of(url)
        proxy = proxy_for(address)
        head = _head(address, proxy, headers, body)
        kept = self._kept.setdefault(address.origin, [])
        while True:
            reused = _take_reusable(kept)
            connection = reused or await _connect(address, proxy)
            try:
                await connection.send(head, body or b"", idle)
                break
            except BaseException as error:
                connection.close()
                if not (reused and connection.dropped and isinstance(error, Transient)):
                    raise
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        kept.append(connection)  # the end of its body may still be on the way

    def close(self) -> None:
        for kept in self._kept.values():
            while kept:
                kept.pop().close()


def _take_reusable(kept: list[HttpConnection]) -> HttpConnection | None:
    while kept:
        if (connection := kept.pop()).reusable:
            return connection
        connection.close()
    return None


def _head(address: Address, proxy: Address | None, headers: Mapping[str, str], body: bytes | None) -> bytes:
    target = address.target
    fields = {"host": address.authority, "user-agent": "tenon", "accept-encoding": "identity"}
    fields |= address.credentials("authorization")
    if proxy and proxy.scheme.startswith("http") and address.scheme == "http":
        target = address.origin + target
        fields |= proxy.credentials("proxy-authorization")
    fields |= {name.lower(): value for name, value in headers.items()}
    if body is not None:
        fields.setdefault("content-type", "application/json")
        fields["content-length"] = str(len(body))
    return _encode_head(f"{'GET' if body is None else 'POST'} {target}", fields)


def _encode_head(request: str, fields: Mapping[str, str]) -> bytes:
    lines = [f"{request} HTTP/1.1"]
    for name, value in fields.items():
        line = f"{name.title()}: {value}"
        lines.append(line)
        if not (line.isascii() and line.isprintable()):
            raise ModelError(f"the header {name!r} holds a character that HTTP does not allow")
    return "\r\n".join([*lines, "", ""]).encode()


async def _connect(address: Address, proxy: Address | None) -> HttpConnection:
    route = f"{address.origin} through the proxy {proxy.origin}" if proxy else address.origin
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            return await _establish(address, proxy)
    except OSError as error:
        reason, lasting = explain(error)
        raise (ModelError if lasting else Unreachable)(f"cannot connect to {route}: {reason}") from None


async def _establish(address: Address, proxy: Address | None) -> HttpConnection:
    loop = asyncio.get_running_loop()
    first = proxy or address
    secure = "https" in (first.scheme, address.scheme)
    trust = loop.run_in_executor(None, tls_context) if secure else None  # loads while the socket connects
    connection = None
    try:
        if proxy and proxy.scheme.startswith("socks"):
            _, connection = await loop.create_connection(
                HttpConnection, sock=await socks_tunnel(proxy, address)
            )
        else:
            delay = None if first.is_loopback else 0.25
            _, connection = await loop.create_connection(
                HttpConnection, first.host, first.port, happy_eyeballs_delay=delay
            )
        if trust and first.scheme == "https":
            await connection.secure(await trust, first.host)
        if trust and proxy and address.scheme == "https":
            if proxy.scheme.startswith("http"):
                await _open_tunnel(connection, proxy, address)
            await connection.secure(await trust, address.host)
        return connection
    except BaseException:
        if connection:
            connection.close()
        if trust and not trust.cancel() and not trust.cancelled():
            trust.exception()  # taken, so that asyncio does not log it
        raise


async def _open_tunnel(connection: HttpConnection, proxy: Address, address: Address) -> None:
    target = f"{address.bracketed_host}:{address.port}"
    head = _encode_head(f"CONNECT {target}", {"host": target, **proxy.credentials("proxy-authorization")})
    await connection.send(head, b"", _CONNECT_SECONDS)
    if connection.status >= 300:
        kind = Unreachable if connection.status >= 500 else ModelError
        raise kind(f"the proxy {proxy.origin} answered {connection.status} when asked for {target}")
