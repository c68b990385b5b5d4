"""Asking a server which models it has, and what they can really do."""

import asyncio
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.provider import Api, ModelSpec, Price, Provider
from tenon.llm.codec import Json, decode_object, encode
from tenon.llm.directory.providers import LOCAL, LOCAL_SERVERS, OLLAMA_PORT
from tenon.llm.model import SMALL_PARAMETERS, Model
from tenon.llm.model_errors import ModelError
from tenon.llm.transport.http import HttpClient
from tenon.llm.transport.network import Address
from tenon.llm.turns import Recipient
from tenon.llm.wire import server_root, wire_for

NOT_FOR_CHAT = (
    r"embed|tts|whisper|transcribe|audio|image|realtime|live|moderation|ocr|guard|voice|voxtral|orpheus|:batch"
    r"|dall-e|sora|davinci|babbage|claude-(v1|2|instant)"
)
_ANSWER_SECONDS = 5
_STOCK_OLLAMA_WINDOW = 4096
_MAX_BYTES = 8 << 20
_STOCK_TEMPERATURE = 0.8  # llama.cpp's, where neither the model nor the user has chosen one
_LARGEST_OLLAMA_WINDOW = 131_072  # unless the user asks for more: it can take more memory than the weights
_WINDOW_FIELDS = (
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
    "inputTokenLimit",
)
_SERVERS_BY_OWNER = {
    "library": "ollama",
    "llamacpp": "llamacpp",
    "organization_owner": "lmstudio",
    "vllm": "vllm",
}
# What holds for a model on any of those servers. Their own temperatures suit chat, and spoil copied code.
SELF_HOSTED = ModelSpec(price=Price(), schemas=True, strong=False, temperature=0.2)


class ServedModel(Struct):
    """What a server says of one of its models."""

    spec: ModelSpec = ModelSpec()
    self_hosted: bool = False
    api: Api | None = None  # a better protocol than Chat Completions, if the server has one
    loaded_window: int = 0


def server_kind(name: str, provider: Provider) -> str | None:
    """The program that serves a provider's models, if that is plain without asking it."""
    if provider.api == "ollama" or (
        provider.base_url and Address.parse(provider.base_url).port == OLLAMA_PORT
    ):
        return "ollama"
    if name == LOCAL:
        return "llamacpp"
    return name if name in LOCAL_SERVERS else None


def is_nearby(name: str, provider: Provider) -> bool:
    """Whether it has a server of the user's own, which is worth asking before the first request."""
    if provider.stream or provider.route or not provider.base_url:
        return False
    return bool(server_kind(name, provider)) or Address.parse(provider.base_url).is_local


class ServerProbe:
    """Whatever it cannot or will not tell is simply unknown; the first real request reports any trouble."""

    def __init__(self, http: HttpClient, name: str, provider: Provider, key: str | None) -> None:
        self._http = http
        self._provider = provider
        self._kind = server_kind(name, provider)
        model = Model(name, "", provider.api or "chat", provider.base_url)
        self._wire = wire_for(provider, Recipient(model, provider.quirks))
        self._headers = self._wire.headers(key)
        self._root = server_root(provider.base_url.partition("?")[0])
        self._nearby = is_nearby(name, provider)

    async def _fetch(self, url: str, body: Json | None = None) -> Json:
        data = None if body is None else encode(body)
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                async with self._http.request(url, self._headers, data, _ANSWER_SECONDS) as response:
                    answer = decode_object(await response.read_all(_MAX_BYTES))
                    return answer if answer and response.status == 200 else {}
        except (ModelError, TimeoutError):
            return {}

    async def _ask(self, path: str, body: Json | None = None) -> Json:
        return await self._fetch(self._root + path, body)

    async def is_ready(self) -> bool:
        return bool(await self._ask("/health"))

    async def offer(self) -> dict[str, ModelSpec]:
        """The models that it lists, by id."""
        base = SELF_HOSTED if self._kind else ModelSpec()
        listed = await self._listed()
        return {name: replace(base, context_window=_listed_window(entry)) for name, entry in listed.items()}

    async def _listed(self) -> dict[str, Json]:
        url = self._wire.url(self._wire.models_path())
        answer = await self._fetch(url)
        if not answer and self._nearby and url != self._root + "/v1/models":
            answer = await self._ask("/v1/models")
        entries = _entries(answer, "data") or _entries(answer, "models")
        named = {_id_of(entry): entry for entry in entries if _can_chat(entry)}
        unfit = "embed" if self._nearby else NOT_FOR_CHAT  # a user's own model may have any name
        return {name: entry for name, entry in named.items() if name and not re.search(unfit, name)}

    async def describe(self, model_id: str) -> ServedModel:
        if self._kind == "ollama":
            return await self._describe_ollama(model_id)
        models = await self._listed()
        entry = models.get(model_id) or next(iter(models.values()), {})
        kind = _SERVERS_BY_OWNER.get(str(entry.get("owned_by")), self._kind)
        if kind == "ollama":
            return await self._describe_ollama(model_id)
        if kind == "llamacpp":
            return ServedModel(await self._describe_llamacpp(entry), self_hosted=True)
        if kind == "lmstudio":
            return ServedModel(await self._describe_lmstudio(model_id), self_hosted=True)
        base = SELF_HOSTED if kind else ModelSpec()
        return ServedModel(replace(base, context_window=_listed_window(models.get(model_id, {}))), bool(kind))

    async def _describe_llamacpp(self, entry: Json) -> ModelSpec:
        facts = await self._ask("/props")
        temperature = _dig(facts, "default_generation_settings", "params", "temperature")
        chosen = isinstance(temperature, int | float) and round(temperature, 3) != _STOCK_TEMPERATURE
        return replace(
            SELF_HOSTED,
            context_window=_size(_dig(facts, "default_generation_settings", "n_ctx"))
            or _listed_window(entry),
            tools=_dig(facts, "chat_template_caps", "supports_tool_calls"),
            images=_dig(facts, "modalities", "vision"),
            small=_is_small(_dig(entry, "meta", "n_params")),
            temperature=None if chosen else SELF_HOSTED.temperature,
        )

    async def _describe_lmstudio(self, model_id: str) -> ModelSpec:
        entries = _entries(await self._ask("/api/v0/models"), "data")
        entry = next((entry for entry in entries if entry.get("id") == model_id), {})
        return replace(
            SELF_HOSTED,
            context_window=_size(entry.get("loaded_context_length"))
            or _size(entry.get("max_context_length")),
            images=entry["type"] == "vlm" if "type" in entry else None,
        )

    async def _describe_ollama(self, model_id: str) -> ServedModel:
        shown = await self._ask("/api/show", {"model": model_id})
        lines = [line.split() for line in str(shown.get("parameters")).splitlines()]
        parameters = {words[0]: words[1] for words in lines if len(words) == 2}
        stated = int(parameters["num_ctx"]) if parameters.get("num_ctx", "").isdecimal() else 0
        loaded = await self._loaded_window(model_id)
        facts = shown["model_info"] if isinstance(shown.get("model_info"), dict) else {}
        trained = _size(facts.get(f"{facts.get('general.architecture')}.context_length")) or 0
        window = max(min(trained, _LARGEST_OLLAMA_WINDOW), stated, loaded)
        if self._provider.api not in (None, "ollama"):  # no other protocol can ask for a window
            window = loaded or stated or _STOCK_OLLAMA_WINDOW
        able = shown.get("capabilities")
        spec = replace(
            SELF_HOSTED,
            context_window=window or None,
            tools="tools" in able if isinstance(able, list) else None,
            images="vision" in able if isinstance(able, list) else None,
            small=_is_small(facts.get("general.parameter_count")),
            temperature=None if "temperature" in parameters else SELF_HOSTED.temperature,
        )
        return ServedModel(spec, self_hosted=True, api="ollama", loaded_window=loaded or stated)

    async def _loaded_window(self, model_id: str) -> int:
        for entry in _entries(await self._ask("/api/ps"), "models"):
            if entry.get("name") in (model_id, f"{model_id}:latest"):
                return _size(entry.get("context_length")) or 0
        return 0


def _id_of(entry: Json) -> str:
    return str(entry.get("id") or entry.get("slug") or entry.get("name") or "").removeprefix("models/")


def _can_chat(entry: Json) -> bool:
    """By the marks that Gemini, ChatGPT, Groq and Mistral each give."""
    return (
        "generateContent" in str(entry.get("supportedGenerationMethods", "generateContent"))
        and entry.get("visibility", "list") == "list"
        and entry.get("active") is not False
        and _dig(entry, "capabilities", "completion_chat") is not False
    )


def _listed_window(entry: Json) -> int | None:
    sizes = [*map(entry.get, _WINDOW_FIELDS), _dig(entry, "meta", "n_ctx")]
    return next(filter(None, map(_size, sizes)), None)


def _entries(answer: Json, field: str) -> list[Json]:
    found = answer.get(field)
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _is_small(parameters: object) -> bool | None:
    return parameters < SMALL_PARAMETERS if isinstance(parameters, int) else None


def _size(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
