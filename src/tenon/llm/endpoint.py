"""One model at one provider: sends it requests until one succeeds."""

import os
from asyncio import sleep
from time import monotonic

from msgspec import Struct
from msgspec.json import decode
from msgspec.structs import replace

from tenon.core import debug
from tenon.core.messages import AssistantMessage, Usage
from tenon.core.provider import Provider
from tenon.core.settings import Settings
from tenon.llm.backoff import Backoff
from tenon.llm.codec import Json, encode
from tenon.llm.concessions import Concessions
from tenon.llm.custom import stream_custom
from tenon.llm.directory.api_keys import ApiKeys
from tenon.llm.directory.providers import is_redirected
from tenon.llm.encoded_history import EncodedHistory
from tenon.llm.model import Listener, Model, ModelRequest, PayloadEditor, Retrying, Taps
from tenon.llm.model_errors import (
    ContextOverflow,
    KeyRefused,
    ModelError,
    Stalled,
    Transient,
    failure,
    summarise,
)
from tenon.llm.reply import ReplyBuilder
from tenon.llm.transport.http import HttpClient, HttpConnection
from tenon.llm.turns import Recipient
from tenon.llm.wire import BaseWire, wire_for

_KEPT_HISTORIES = 8
_MAX_ERROR_BYTES = 1 << 16
_MAX_REPLY_BYTES = 1 << 30
_IDLE_SECONDS = 300
_SELF_HOSTED_IDLE_SECONDS = 1800  # a processor can take many silent minutes to read a prompt
_MOST_IDLE_GROWTH = 4


class Exchange(Struct):
    """A request, the reply that it is to fill, and those who follow them."""

    request: ModelRequest
    reply: AssistantMessage
    on_event: Listener
    edit_payload: PayloadEditor | None
    taps: Taps


class Endpoint:
    """What outlasts a request: the provider's objections, and the encoded histories."""

    def __init__(
        self, model: Model, provider: Provider, settings: Settings, http: HttpClient, keys: ApiKeys
    ) -> None:
        self.model = model
        self.provider = provider
        self.settings = settings
        self.http = http
        self.keys = keys
        self.concessions = Concessions(set(provider.quirks))
        self.was_reached = False
        self._histories: dict[str, EncodedHistory] = {}

    async def complete(self, exchange: Exchange) -> None:
        await _Delivery(self, exchange).run()

    def history_for(self, request: ModelRequest) -> EncodedHistory:
        if len(request.messages) < 3:  # a side question must not displace its conversation
            return EncodedHistory()
        kept = self._histories
        kept[request.cache_key] = kept.pop(request.cache_key, EncodedHistory())
        if len(kept) > _KEPT_HISTORIES:
            del kept[next(iter(kept))]
        return kept[request.cache_key]


class _Delivery:
    """The attempts at one request."""

    def __init__(self, endpoint: Endpoint, exchange: Exchange) -> None:
        self._endpoint = endpoint
        self._model = endpoint.model
        self._provider = endpoint.provider
        self._request = exchange.request
        self._reply = exchange.reply
        self._on_event = exchange.on_event
        self._edit_payload = exchange.edit_payload
        self._taps = exchange.taps
        self._concessions = endpoint.concessions.copy()
        self._backoff = Backoff(endpoint.settings, endpoint.was_reached)
        usual = _SELF_HOSTED_IDLE_SECONDS if self._model.self_hosted else _IDLE_SECONDS
        self._idle = endpoint.settings.idle_timeout or usual
        self._longest_idle = self._idle * _MOST_IDLE_GROWTH
        self._key: str | None = None
        self._renewed_key = False

    async def run(self) -> None:
        reply = self._reply
        spent = 0.0
        while True:
            reply.content.clear()
            reply.usage = Usage()
            try:
                await self._attempt()
                self._endpoint.concessions = self._concessions
                return
            except ModelError as error:
                pause, notice = self._recover(error)
            finally:
                spent += reply.usage.cost or self._model.cost(reply.usage)
                reply.usage.cost = spent
            reply.content.clear()
            await self._on_event(Retrying(max(self._backoff.failures, 1), pause, notice))
            await sleep(pause)

    async def _attempt(self) -> None:
        if stream := self._provider.stream:
            await stream_custom(stream, self._model, self._request, self._reply, self._on_event, self._idle)
            return
        wire, body, prefix = self._encode()
        if self._edit_payload:
            body = encode(await self._edit_payload(decode(body)))
        self._reply.api = wire.model.api
        if debug.is_logging():
            debug.log(f"request to {self._model.name}", body.decode())
        async with self._endpoint.http.request(
            wire.url(), await self._headers(wire), body, self._idle
        ) as response:
            self._endpoint.was_reached = True
            debug.log(f"response from {self._model.name}", f"HTTP {response.status}")
            if self._taps.on_response:
                await self._taps.on_response(self._model.name, response.status, dict(response.headers))
            if response.status >= 300:
                raise await _refusal(response)
            await self._read_reply(wire, response)
        self._reply.prefix = prefix if any(part.replay for part in self._reply.content) else ""

    def _encode(self) -> tuple[BaseWire, bytes, str]:
        """The protocol, the body, and a digest of all that the reply will follow."""
        concessions = self._concessions
        model = replace(self._model, api="chat") if "chat_only" in concessions.quirks else self._model
        wire = wire_for(self._provider, Recipient(model, concessions.quirks, concessions.refused_images))
        request = concessions.apply(self._request, model)
        items, prefix = self._endpoint.history_for(request).encode(wire, request)
        return wire, encode(_merged(wire.body(request, items), self._provider.extra_body)), prefix

    async def _headers(self, wire: BaseWire) -> dict[str, str]:
        self._key = await self._endpoint.keys.find(self._model.provider, self._provider)
        headers = wire.headers(self._key)
        if name := self._provider.session_header:
            headers.setdefault(name, self._request.cache_key or os.urandom(8).hex())
        return (
            await self._taps.edit_headers(self._model.name, headers) if self._taps.edit_headers else headers
        )

    async def _read_reply(self, wire: BaseWire, response: HttpConnection) -> None:
        reply = ReplyBuilder(self._reply)
        reader = wire.reader(reply)
        tap = self._taps.on_stream_event
        reader.heard = [] if tap else None
        size = 0
        progressed_at = monotonic()
        while True:
            data = b"" if reader.done else await response.read()
            size += len(data)
            if size > _MAX_REPLY_BYTES:
                raise ModelError("the reply does not end: it is past 1 GiB")
            parts = len(self._reply.content)
            try:
                reader.feed(data) if data else reader.close()
                deltas = reply.take_deltas()
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                raise ModelError(
                    f"the reply does not follow the {wire.model.api} protocol ({error!r})"
                ) from None
            except ModelError:
                reply.take_deltas()  # the caller keeps the text that came before the error
                raise
            finally:
                if tap:
                    for event in reader.take_heard():
                        await tap(self._model.name, event)
            for delta in deltas:
                await self._on_event(delta)
            if not data:
                return reply.finish()
            if deltas or len(self._reply.content) > parts or reader.done:
                progressed_at = monotonic()
            elif monotonic() - progressed_at > self._idle:
                raise Stalled(f"only keep-alives arrived for {self._idle:g} s")

    def _recover(self, error: ModelError) -> tuple[float, str]:
        """The pause before the next attempt, and why. Raises the error if there is to be none."""
        keys = self._endpoint.keys
        keys.watch([self._provider])
        message = keys.redact(f"{self._model.name}: {error}")
        sentence = message.rstrip(".")
        if not self._provider.stream and (change := self._adapt(error)):
            return 0, f"{sentence}. {change}"
        if isinstance(error, Stalled):
            self._idle = min(self._idle * 2, self._longest_idle)
        if isinstance(error, Transient):
            pause = self._backoff.pause_after(error)
            if pause is not None:
                return pause, message
            message += f" (it asks for a pause of {error.wait:.0f} s)" if error.wait else ""
        elif isinstance(error, KeyRefused):
            keys.refused(self._model.provider, self._provider, self._key)
            message = f"{sentence}. {keys.advice(self._model.provider, self._provider)}"
        elif type(error) is ModelError and error.status == 404:
            message = f"{sentence}. {self._advice_on_absence()}"
        error.args = (message,)
        raise error from None

    def _advice_on_absence(self) -> str:
        if self._model.api == "ollama":
            return f"Check `ollama list`, or run `ollama pull {self._model.id}`"
        return "Check the model's name, and the base URL (most end in /v1)"

    def _adapt(self, error: ModelError) -> str | None:
        """Change the next attempt so as to get round the error, and say how. None if no change would."""
        if error.status == 401 and self._provider.get_key and not self._renewed_key:
            self._renewed_key = True
            self._endpoint.keys.refused(self._model.provider, self._provider, self._key)
            return "Renewing the key"
        wire, refused, _ = self._encode()
        if type(error) is ContextOverflow and wire.make_room():
            return f"Widening the window to {self._model.loaded_window:,} tokens"
        at_gateway = wire.model.api == "responses" and is_redirected(self._model.provider, self._provider)
        if at_gateway and error.status in (404, 405, 501):
            self._concessions.quirks.add("chat_only")
            return "Trying Chat Completions"
        while change := self._concessions.meet(
            error, self._concessions.apply(self._request, wire.model), refused
        ):
            if self._encode()[1] != refused:  # two thinking levels, say, may be sent alike
                return change
        return None


def _merged(body: Json, extra: Json) -> Json:
    """A table in `extra` adds to the one of the same name, such as Ollama's options."""
    merged = body | extra
    for name, value in extra.items():
        if isinstance(value, dict) and isinstance(body.get(name), dict):
            merged[name] = _merged(body[name], value)
    return merged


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
