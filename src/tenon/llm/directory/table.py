"""Lists of models, for the user to read and search."""

from collections.abc import Iterable

from tenon.core.text import harmless
from tenon.llm.model import Model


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
