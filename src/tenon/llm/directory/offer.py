"""Every model that could be chosen now, as a list for the user to read and search."""

import asyncio
import re
from collections.abc import Iterable
from typing import Any

from tenon.core.errors import TenonError
from tenon.core.provider import ModelSpec, Provider
from tenon.core.text import harmless
from tenon.llm.directory.catalogue import CatalogueEntry, list_all
from tenon.llm.directory.facts import make_model
from tenon.llm.directory.provider_registry import ProviderRegistry, default_model
from tenon.llm.directory.providers import FAMILIES, LOCAL, family_of
from tenon.llm.directory.servers import NOT_FOR_CHAT, ServerProbe, is_nearby
from tenon.llm.model import DEFAULT_WINDOW, Model
from tenon.llm.transport.http import HttpClient


async def models_on_offer(
    registry: ProviderRegistry, http: HttpClient, *, keyless: bool, only: Iterable[str] | None = None
) -> list[Model]:
    """What each provider says that it serves. For a silent one, the catalogue's list, retired models too."""
    wanted = {*(registry.providers if only is None else only)} - {LOCAL}
    ready = {
        name: provider
        for name, provider in registry.providers.items()
        if name in wanted and (keyless or registry.is_ready(name))
    }
    catalogues = {provider.catalogue for provider in ready.values() if provider.catalogue}
    listing = asyncio.ensure_future(list_all(sorted(catalogues)))
    try:
        served = await asyncio.gather(*(_served(name, registry, http) for name in ready))
        listed = await listing
    finally:
        listing.cancel()
    return [
        model
        for (name, provider), specs in zip(ready.items(), served, strict=True)
        for model in _models(name, provider, specs, listed.get(provider.catalogue or "", []))
    ]


async def _served(name: str, registry: ProviderRegistry, http: HttpClient) -> dict[str, ModelSpec]:
    provider = registry.providers[name]
    try:
        if not (provider.base_url and registry.is_ready(name)) or provider.stream or provider.route:
            return {}
        if provider.key_command and not is_nearby(name, provider):  # it may ask for a passphrase
            return {}
        return await ServerProbe(http, name, provider, await registry.keys.find(name, provider)).offer()
    except TenonError:  # one provider's bad address or key need not hide the others
        return {}


def _models(
    name: str, provider: Provider, served: dict[str, ModelSpec], listed: list[CatalogueEntry]
) -> list[Model]:
    known = {
        entry.id.lower(): ModelSpec(context_window=entry.context_window, price=entry.prices_now().get(0))
        for entry in listed
        if not re.search(NOT_FOR_CHAT, entry.id) and (name not in FAMILIES or family_of(entry.id) == name)
    }
    first = default_model(provider)
    ids: list[Any] = [first if first in served or not served else None, *provider.models, *(served or known)]
    return [
        make_model(name, model_id, provider, known.get(model_id.lower()), served.get(model_id))
        for model_id in dict.fromkeys(filter(None, ids))
    ]


def matching(models: Iterable[Model], pattern: str) -> list[Model]:
    """Those whose name holds every word of the pattern, in any letter case."""
    words = pattern.lower().replace("*", " ").split()
    return [model for model in models if all(word in model.name.lower() for word in words)]


def table(models: list[Model]) -> list[str]:
    """A row for each model: its name, window and price."""
    width = max((len(model.name) for model in models), default=0)
    return [harmless(f"{model.name:{width}}  {_window(model):>6}  {_price(model)}") for model in models]


def _window(model: Model) -> str:
    unknown = model.window_is_guess and model.context_window == DEFAULT_WINDOW
    return "?" if unknown else f"{model.context_window // 1000:,}k"


def _price(model: Model) -> str:
    price = model.prices.get(0)
    if price is None:
        return "price unknown"
    return f"${price.input:g} in, ${price.output:g} out" if price.input or price.output else "free"
