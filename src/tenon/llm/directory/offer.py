"""Every model that could be chosen now, as a list for the user to read and search."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from tenon.core.errors import TenonError
from tenon.core.provider import ModelSpec, Price, Provider
from tenon.core.text import harmless
from tenon.llm.directory.catalogue import CatalogueEntry, list_all
from tenon.llm.directory.facts import make_model
from tenon.llm.directory.provider_registry import ProviderRegistry, default_model
from tenon.llm.directory.providers import FAMILIES, LOCAL, LOCAL_SERVERS, family_of
from tenon.llm.directory.servers import ModelServer, listed_window
from tenon.llm.model import Model

ServerFinder = Callable[[str, Provider], Awaitable[ModelServer | None]]


async def models_on_offer(
    registry: ProviderRegistry, find_server: ServerFinder, keyless: bool
) -> list[Model]:
    ready = {
        name: p
        for name, p in registry.providers.items()
        if name != LOCAL and (keyless or registry.is_ready(name))
    }
    listing = asyncio.ensure_future(list_all([p.catalogue for p in ready.values() if p.catalogue]))
    try:
        served = await asyncio.gather(*(_served(name, p, find_server) for name, p in ready.items()))
        listed = await listing
    finally:
        listing.cancel()
    return [
        model
        for (name, provider), specs in zip(ready.items(), served, strict=True)
        for model in _models(name, provider, specs, listed.get(provider.catalogue or "", []))
    ]


async def _served(name: str, provider: Provider, find_server: ServerFinder) -> dict[str, ModelSpec]:
    try:
        server = await find_server(name, provider)
    except TenonError:  # one provider's bad address or key command need not hide the others
        return {}
    entries = await server.models() if server else {}
    price = Price() if name in LOCAL_SERVERS else None
    return {
        model_id: ModelSpec(context_window=listed_window(entry), price=price)
        for model_id, entry in entries.items()
    }


def _models(
    name: str, provider: Provider, served: dict[str, ModelSpec], listed: list[CatalogueEntry]
) -> list[Model]:
    known = {
        listing.id.lower(): ModelSpec(
            context_window=listing.context_window, price=listing.prices_now().get(0)
        )
        for listing in listed
        if name not in FAMILIES or family_of(listing.id) == name  # not retired ones, or those of Vertex
    }
    ids = dict.fromkeys(filter(None, [default_model(provider), *provider.models, *served, *known]))
    sources = known, served, provider.models
    return [
        make_model(
            name, model_id, provider, None, *(specs[model_id] for specs in sources if model_id in specs)
        )
        for model_id in ids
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
    return "?" if model.window_is_guess else f"{model.context_window // 1000:,}k"


def _price(model: Model) -> str:
    if (price := model.prices.get(0)) is None:
        return "price unknown"
    return f"${price.input:g} in, ${price.output:g} out" if price.input or price.output else "free"
