"""Asking a local server which models it has, and what they can really do."""

import re
from typing import Any

from tenon.core.provider import ModelSpec
from tenon.llm.codec import Json, decode_object, encode
from tenon.llm.errors import ModelError
from tenon.llm.transport.http import HttpClient

_ANSWER_SECONDS = 2
_LOAD_SECONDS = 120
_MAX_BYTES = 8 << 20


class LocalServer:
    """Whatever it cannot or will not tell is simply unknown; the first real request reports any trouble."""

    def __init__(self, http: HttpClient, base_url: str, key: str | None) -> None:
        self._http = http
        self._root = base_url.partition("?")[0].rstrip("/").removesuffix("/v1")
        self._headers = {"authorization": f"Bearer {key}"} if key else {}

    async def _ask(self, path: str, body: Json | None = None, seconds: float = _ANSWER_SECONDS) -> Json:
        data = None if body is None else encode(body)
        try:
            async with self._http.request(self._root + path, self._headers, data, seconds) as response:
                answer = decode_object(await response.read_all(_MAX_BYTES))
                return answer if answer and response.status == 200 else {}
        except ModelError:
            return {}

    async def is_ready(self) -> bool:
        return bool(await self._ask("/health"))

    async def models(self) -> dict[str, Json]:
        entries = _entries(await self._ask("/v1/models"), "data")
        return {name: entry for entry in entries if "embed" not in (name := str(entry.get("id")))}

    async def describe(self, model_id: str) -> ModelSpec:
        models = await self.models()
        entry = models.get(model_id) or next(iter(models.values()), {})
        owner = entry.get("owned_by")
        if owner == "llamacpp":
            return await self._describe_llamacpp(entry)
        if owner == "organization_owner":
            return await self._describe_lmstudio(model_id)
        if owner == "library" or self._root.endswith(":11434"):
            return await self._describe_ollama(model_id)
        return ModelSpec(context_window=listed_window(models.get(model_id, {})))

    async def _describe_llamacpp(self, entry: Json) -> ModelSpec:
        facts = await self._ask("/props")
        return ModelSpec(
            context_window=_size(_dig(facts, "default_generation_settings", "n_ctx")) or listed_window(entry),
            tools=_dig(facts, "chat_template_caps", "supports_tool_calls"),
            images=_dig(facts, "modalities", "vision"),
        )

    async def _describe_lmstudio(self, model_id: str) -> ModelSpec:
        entries = _entries(await self._ask("/api/v0/models"), "data")
        entry = next((entry for entry in entries if entry.get("id") == model_id), {})
        window = _size(entry.get("loaded_context_length")) or _size(entry.get("max_context_length"))
        return ModelSpec(context_window=window, images=entry["type"] == "vlm" if "type" in entry else None)

    async def _describe_ollama(self, model_id: str) -> ModelSpec:
        """Ollama silently cuts a prompt to a window that it chooses when it loads the model."""
        shown = await self._ask("/api/show", {"model": model_id})
        if not shown:
            return ModelSpec()
        if not (window := await self._ollama_window(model_id)):
            await self._ask("/api/generate", {"model": model_id, "stream": False}, _LOAD_SECONDS)
            window = await self._ollama_window(model_id)
        stated = re.search(r"num_ctx\s+(\d+)", str(shown.get("parameters")))
        able = shown.get("capabilities")
        return ModelSpec(
            context_window=window or (int(stated[1]) if stated else None),
            tools="tools" in able if isinstance(able, list) else None,
            images="vision" in able if isinstance(able, list) else None,
        )

    async def _ollama_window(self, model_id: str) -> int | None:
        names = model_id, f"{model_id}:latest"
        loaded = [
            entry for entry in _entries(await self._ask("/api/ps"), "models") if entry.get("name") in names
        ]
        return _size(loaded[0].get("context_length")) if loaded else None


def listed_window(entry: Json) -> int | None:
    return _size(entry.get("max_model_len") or entry.get("context_length") or _dig(entry, "meta", "n_ctx"))


def _entries(answer: Json, field: str) -> list[Json]:
    found = answer.get(field)
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def _dig(answer: Json, outer: str, inner: str) -> Any:
    return table.get(inner) if isinstance(table := answer.get(outer), dict) else None


def _size(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
