"""Asking a server which models it has, and what they can really do."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.provider import Api, ModelSpec, Price
from tenon.llm.codec import Json, decode_object, encode
from tenon.llm.model import SMALL_PARAMETERS
from tenon.llm.model_errors import ModelError
from tenon.llm.transport.http import HttpClient
from tenon.llm.wire.ollama import server_root

_ANSWER_SECONDS = 5
_MAX_BYTES = 8 << 20
_STOCK_TEMPERATURE = 0.8  # llama.cpp's, where neither the model nor the user has chosen one
_LARGEST_OLLAMA_WINDOW = 131_072  # unless the user asks for more: it can take more memory than the weights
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


class ModelServer:
    """Whatever it cannot or will not tell is simply unknown; the first real request reports any trouble."""

    def __init__(self, http: HttpClient, base_url: str, key: str | None, kind: str | None = None) -> None:
        """`kind` is the program that is expected there, such as "ollama"."""
        self._http = http
        self._root = server_root(base_url.partition("?")[0])
        self._headers = {"authorization": f"Bearer {key}"} if key else {}
        self._kind = kind

    async def _ask(self, path: str, body: Json | None = None) -> Json:
        data = None if body is None else encode(body)
        try:
            async with self._http.request(
                self._root + path, self._headers, data, _ANSWER_SECONDS
            ) as response:
                answer = decode_object(await response.read_all(_MAX_BYTES))
                return answer if answer and response.status == 200 else {}
        except ModelError:
            return {}

    async def is_ready(self) -> bool:
        return bool(await self._ask("/health"))

    async def models(self) -> dict[str, Json]:
        entries = _entries(await self._ask("/v1/models"), "data")
        if not entries and self._kind == "ollama":
            entries = _entries(await self._ask("/api/tags"), "models")
        named = {str(entry.get("id") or entry.get("name")): entry for entry in entries}
        return {name: entry for name, entry in named.items() if "embed" not in name}

    async def describe(self, model_id: str) -> ServedModel:
        if self._kind == "ollama":
            return await self._describe_ollama(model_id)
        models = await self.models()
        entry = models.get(model_id) or next(iter(models.values()), {})
        kind = _SERVERS_BY_OWNER.get(str(entry.get("owned_by")), self._kind)
        if kind == "ollama":
            return await self._describe_ollama(model_id)
        if kind == "llamacpp":
            return ServedModel(await self._describe_llamacpp(entry), self_hosted=True)
        if kind == "lmstudio":
            return ServedModel(await self._describe_lmstudio(model_id), self_hosted=True)
        base = SELF_HOSTED if kind else ModelSpec()
        return ServedModel(replace(base, context_window=listed_window(models.get(model_id, {}))), bool(kind))

    async def _describe_llamacpp(self, entry: Json) -> ModelSpec:
        facts = await self._ask("/props")
        temperature = _dig(facts, "default_generation_settings", "params", "temperature")
        chosen = isinstance(temperature, int | float) and round(temperature, 3) != _STOCK_TEMPERATURE
        return replace(
            SELF_HOSTED,
            context_window=_size(_dig(facts, "default_generation_settings", "n_ctx")) or listed_window(entry),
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
        able = shown.get("capabilities")
        spec = replace(
            SELF_HOSTED,
            context_window=max(min(trained, _LARGEST_OLLAMA_WINDOW), stated, loaded) or None,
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


def listed_window(entry: Json) -> int | None:
    return _size(entry.get("max_model_len") or entry.get("context_length") or _dig(entry, "meta", "n_ctx"))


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
