"""The process that reads genai-prices. Each argument is PROVIDER/MODEL, or PROVIDER for all its models."""

import sys
import time
from datetime import UTC, datetime, timedelta

import msgspec
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from tenon.core.provider import Price
from tenon.llm.directory.catalogue import CatalogueEntry


def listings(provider: str, model_id: str) -> list[CatalogueEntry]:
    catalogue = get_snapshot()
    try:
        if model_id:
            return [_listing(catalogue.find_provider_model(model_id, None, provider or None, None)[1])]
        models = catalogue.find_provider(None, provider, None).models
    except LookupError:
        return [CatalogueEntry(model_id, fetched=time.time())] if model_id else []
    return [_listing(model) for model in models if not model.deprecated]


def _listing(model: ModelInfo) -> CatalogueEntry:
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    tariffs = {}
    previous = None
    for minute in range(0, 1440, 30):
        prices = model.get_prices(midnight + timedelta(minutes=minute, seconds=1))
        if prices is not previous:
            tariffs[minute] = _tiers(prices)
            previous = prices
    return CatalogueEntry(model.id, model.context_window, tariffs, time.time())


def _tiers(prices: ModelPrice) -> dict[int, Price]:
    steps: dict[str, dict[int, float]] = {}
    for kind in Price.__struct_fields__:
        rate = getattr(prices, f"{kind}_mtok", None)
        if isinstance(rate, TieredPrices):
            steps[kind] = {0: float(rate.base)} | {tier.start + 1: float(tier.price) for tier in rate.tiers}
        elif rate is not None:
            steps[kind] = {0: float(rate)}
    return {
        start: Price(**{kind: rates[max(s for s in rates if s <= start)] for kind, rates in steps.items()})
        for start in sorted({start for rates in steps.values() for start in rates})
    }


if __name__ == "__main__":
    subjects = [subject.partition("/") for subject in sys.argv[1:]]
    sys.stdout.buffer.write(msgspec.json.encode({name: listings(name, model) for name, _, model in subjects}))
