"""One model at one provider: sends it requests until one succeeds."""

from asyncio import sleep
from collections.abc import Awaitable, Callable

from msgspec.json import decode
from msgspec.structs import replace

from tenon.core.messages import AssistantMessage, Delta, Usage
from tenon.core.provider import Provider, Quirk
from tenon.core.settings import Settings
from tenon.llm.codec import Json, encode
from tenon.llm.directory.keys import Keys
from tenon.llm.encoded_history import EncodedHistory
from tenon.llm.model import Model, ModelRequest, Retrying
from tenon.llm.model_errors import (
    ContextOverflow,
    ModelError,
    ToolsUnsupported,
    Transient,
    failure,
    summarise,
)
from tenon.llm.reply import ReplyBuilder
from tenon.llm.retry import Backoff, quirk_behind
from tenon.llm.transport.http import HttpClient, HttpConnection
from tenon.llm.turns import Recipient
from tenon.llm.wire import BaseWire, wire_for

Listener = Callable[[Delta | Retrying], Awaitable[None]]
PayloadEditor = Callable[[Json], Awaitable[Json]]

_KEPT_TRANSCRIPTS = 8
_MAX_ERROR_BYTES = 1 << 16
_MAX_REPLY_BYTES = 1 << 30
_CONCESSIONS: dict[Quirk, str] = {
    "no_images": "The images so far are left out",
    "no_thinking": "The thinking level is left to the provider",
    "no_signatures": "Earlier reasoning is left out",
}


class Endpoint:
    def __init__(
        self, model: Model, provider: Provider, settings: Settings, http: HttpClient, keys: Keys
    ) -> None:
        self.model = model
        self.provider = provider
        self._settings = settings
        self._http = http
        self._keys = keys
        self._quirks = set(provider.quirks)
        self._refused_thinking: set[str | None] = set()
        self._refused_images: set[int] = set()
        self._transcripts: dict[str, EncodedHistory] = {}
        self._reached = False

    @property
    def _idle_timeout(self) -> float:
        """A model on the user's own processor can take many silent minutes to read a prompt."""
        return self._settings.idle_timeout or (1800 if self.model.self_hosted else 300)

    async def complete(
        self, request: ModelRequest, reply: AssistantMessage, listen: Listener, edit: PayloadEditor | None
    ) -> None:
        backoff = Backoff(self._settings, self._reached)
        quirks = set(self._quirks)
        if request.thinking in self._refused_thinking:
            quirks.add("no_thinking")
        wasted, idle = 0.0, self._idle_timeout
        while True:
            reply.content.clear()
            reply.usage, sent = Usage(), b""
            wire = None
            try:
                if self.provider.stream:
                    from tenon.llm.custom import stream_custom

                    await stream_custom(self.provider.stream, self.model, request, reply, listen, idle)
                else:
                    wire = wire_for(self.provider, Recipient(self.model, quirks, self._refused_images))
                    sent, prefix = await self._encode(wire, request, edit)
                    await self._stream(wire, request, sent, reply, listen)
                    reply.prefix = prefix if any(part.replay for part in reply.content) else ""
                    self._remember(quirks, request)
                return
            except ModelError as error:
                if isinstance(error, ContextOverflow) and wire and wire.make_room():
                    pause, notice = 0.0, f"Widening the window to {self.model.loaded_window:,} tokens"
                else:
                    pause, notice = self._recover(error, sent, quirks, backoff)
            finally:
                reply.usage.cost = wasted = wasted + (reply.usage.cost or self.model.cost(reply.usage))
            reply.content.clear()
            await listen(Retrying(max(backoff.failures, 1), pause, notice))
            await sleep(pause)

    def _remember(self, quirks: set[Quirk], request: ModelRequest) -> None:
        """Keep the concessions that led to success. One refused image or level says nothing of others."""
        self._quirks |= quirks - {"no_images", "no_thinking"}
        if "no_images" in quirks:
            held = [
                message.images for message in request.messages if not isinstance(message, AssistantMessage)
            ]
            self._refused_images.update(hash(image.data) for images in held for image in images)
        if "no_thinking" in quirks:
            self._refused_thinking.add(request.thinking)

    def _recover(
        self, error: ModelError, sent: bytes, quirks: set[Quirk], backoff: Backoff
    ) -> tuple[float, str]:
        """The pause before the next attempt, and why. Raises the error if there is to be none."""
        self._keys.watch([self.provider])
        message = self._keys.redact(f"{self.model.name}: {error}")
        final = isinstance(error, ContextOverflow | ToolsUnsupported)
        if not final and (quirk := quirk_behind(error, sent, quirks)):
            quirks.add(quirk)
            return 0, f"{message.rstrip('.')}. {_CONCESSIONS.get(quirk, 'Adapting the request')}"
        if isinstance(error, Transient):
            if (pause := backoff.pause_after(error)) is not None:
                return pause, message
            message += f" (it asks for a pause of {error.wait:.0f} s)" if error.wait else ""
        elif error.status in (401, 403):
            message = f"{message.rstrip('.')}. {self._keys.advice(self.model.provider, self.provider)}"
        elif error.status == 404 and not final:
            message = f"{message.rstrip('.')}. Check the model's name, and the base URL (most end in /v1)"
        error.args = (message,)
        raise error from None

    async def _encode(
        self, wire: BaseWire, request: ModelRequest, edit: PayloadEditor | None
    ) -> tuple[bytes, str]:
        if "no_thinking" in wire.quirks:
            request = replace(request, thinking=None)
        items, prefix = self._transcript(request).encode(wire, request)
        body = encode(_merged(wire.body(request, items), self.provider.extra_body))
        return encode(await edit(decode(body))) if edit else body, prefix

    def _transcript(self, request: ModelRequest) -> EncodedHistory:
        if len(request.messages) < 3:  # a side question must not displace its conversation
            return EncodedHistory()
        kept = self._transcripts
        kept[request.cache_key] = kept.pop(request.cache_key, EncodedHistory())
        if len(kept) > _KEPT_TRANSCRIPTS:
            del kept[next(iter(kept))]
        return kept[request.cache_key]

    async def _stream(
        self, wire: BaseWire, request: ModelRequest, body: bytes, reply: AssistantMessage, listen: Listener
    ) -> None:
        key = await self._keys.find(self.model.provider, self.provider)
        if key and self.provider.key_header:
            headers = wire.headers(None, request) | {self.provider.key_header: key}
        else:
            headers = wire.headers(key, request)
        url = _join(wire.base_url(), wire.path())
        idle = self._idle_timeout
        async with self._http.request(url, headers | self.provider.headers, body, idle) as response:
            self._reached = True
            if response.status >= 300:
                raise await _refusal(response)
            await _read_reply(wire, response, ReplyBuilder(reply), listen)


def _merged(body: Json, extra: Json) -> Json:
    """A table in `extra` adds to the one of the same name, such as Ollama's options."""
    merged = body | extra
    for name, value in extra.items():
        if isinstance(value, dict) and isinstance(body.get(name), dict):
            merged[name] = _merged(body[name], value)
    return merged


def _join(base_url: str, path: str) -> str:
    """Accepts a base URL that has a query, or that already ends in the protocol's path."""
    base, _, query = base_url.strip().partition("?")
    url = base.rstrip("/").removesuffix(path) + path
    return f"{url}{'&' if '?' in path else '?'}{query}" if query else url


async def _refusal(response: HttpConnection) -> ModelError:
    if response.status < 400:
        place = summarise(response.headers.get("location", "another address"))
        return ModelError(
            f"HTTP {response.status}: redirected to {place}; if you trust it, use it as the base URL"
        )
    try:
        body = await response.read_all(_MAX_ERROR_BYTES)
    except Transient:
        body = b""
    return failure(body, response.status, response.headers)


async def _read_reply(
    wire: BaseWire, response: HttpConnection, reply: ReplyBuilder, listen: Listener
) -> None:
    reader, size = wire.reader(reply), 0
    while True:
        data = b"" if reader.done else await response.read()
        if (size := size + len(data)) > _MAX_REPLY_BYTES:
            raise ModelError("the reply does not end: it is past 1 GiB")
        try:
            reader.feed(data) if data else reader.close()
            deltas = reply.take_deltas()
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"the reply does not follow the {wire.model.api} protocol ({error!r})") from None
        except ModelError:
            reply.take_deltas()  # the caller keeps the text that came before the error
            raise
        for delta in deltas:
            await listen(delta)
        if not data:
            return reply.finish()
