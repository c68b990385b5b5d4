"""What is known about a model: from settings first, then its server, then the catalogue."""

import asyncio
import re

from tenon.core.provider import ModelSpec, Provider
from tenon.llm.directory.catalogue import look_up, remembered
from tenon.llm.directory.providers import CUSTOM, family_of
from tenon.llm.model import DEFAULT_WINDOW, SMALL_PARAMETERS, Model

_HEAD_START = 0.05  # seconds in which the first request has the machine to itself
_STRONG = (
    r"(^|[/.])(claude-|gpt-(4\.1|[5-9])|codex-|o[34]\b|gemini-(2\.5|[3-9]|pro|flash)|grok-([3-9]|code)"
    r"|deepseek-(v[3-9]|chat|reasoner|flash)|kimi-|k[3-9]\b|glm-(4\.[5-9]|[5-9])|minimax-m|mimo-v"
    r"|qwen[\d.]+-(coder-)?(max|plus|flash)|qwen-(max|plus)|mistral-(large|medium))"
)
_SMALL = r"nano|lite|distill|\b\d{1,2}b\b"
_PATCHES = r"(^|/)(gpt-(4\.1|[5-9]|\d\d(?!-turbo))|codex-)"
_LEAST_PRICE_STEP = 100_000  # compacting any sooner would cost more than it saves
# For models that the catalogue lacks. The first match counts.
_FAMILY_WINDOWS = [
    (r"-256k", 262_144),
    (r"gemini-(2|[3-9]|pro|flash)|mistral-large-(latest|[4-9]\b)|mimo-v2\.[5-9]", 1_048_576),
    (r"qwen(3\.[5-9]|[4-9][\d.]*)-(max|plus|flash)|qwen3-coder-(plus|flash)|qwen-(plus|flash)", 1_000_000),
    (
        r"deepseek-(v[4-9]|flash)|glm-(5\.[2-9]|[6-9])|(kimi-|^)k[3-9]|claude-[a-z]+-(4[-.][6-9]\b|[5-9])",
        1_000_000,
    ),
    (r"gpt-[5-9]", 272_000),
    (r"qwen3?-max|kimi-(k2\.|for-coding)|mistral-(large|medium|small)-(latest|2[6-9])", 262_144),
    (r"claude-", 200_000),
]
_MODEL_FIELDS = {  # by the field of a spec that sets it
    "context_window": "context_window",
    "max_output": "max_output",
    "tools": "supports_tools",
    "images": "supports_images",
    "patches": "uses_patches",
    "schemas": "supports_schema",
    "strong": "is_strong",
    "small": "is_small",
    "temperature": "temperature",
}


def make_model(
    owner: str, model_id: str, provider: Provider, *found: ModelSpec | None, window: int | None = None
) -> Model:
    """What its name suggests, under what was `found` out, under what the user states. Later specs win."""
    name = model_id.lower()
    billions = re.search(r"(?<![a-z\d.])(\d+(?:\.\d+)?)b\b", name)
    model = Model(
        owner,
        model_id,
        provider.api or "chat",
        provider.base_url,
        uses_patches=bool(re.search(_PATCHES, name)),
        is_strong=bool(re.search(_STRONG, name)) and not re.search(_SMALL, name),
        is_small=bool(billions and float(billions[1]) * 1e9 < SMALL_PARAMETERS),
    )
    stated = provider.every_model, provider.models.get(model_id), ModelSpec(context_window=window)
    specs = [spec for spec in (*found, *stated) if spec]
    for spec in specs:
        for theirs, ours in _MODEL_FIELDS.items():
            if getattr(spec, theirs) is not None:
                setattr(model, ours, getattr(spec, theirs))
        model.prices = {0: spec.price} if spec.price else model.prices
    model.window_is_guess = not any(spec.context_window for spec in specs)
    if model.window_is_guess and all(spec.strong is not False for spec in found if spec):  # not self-hosted
        windows = (tokens for family, tokens in _FAMILY_WINDOWS if re.search(family, name))
        model.context_window = next(windows, DEFAULT_WINDOW)
    return model


def catalogue_id(model: Model, provider: Provider) -> str | None:
    """Where to look the model up; empty if its name must tell, None if it cannot be listed."""
    if provider.catalogue:
        return provider.catalogue
    keyed = provider.key_variables or provider.key_command or provider.api_key or provider.get_key
    return "" if (keyed or model.provider == CUSTOM) and family_of(model.id) else None


class CatalogueFacts:
    """Fills in what was not known of a model when it was opened, without making anybody wait who need not."""

    def __init__(self, model: Model, source: str) -> None:
        self._subject = source, model.id
        self._lacks_window = model.window_is_guess
        self._lacks_prices = not model.prices
        self._listing = remembered(*self._subject)
        self._lookup: asyncio.Task[None] | None = None

    def refresh(self, delay: float = _HEAD_START) -> None:
        """Start a look-up in the background, if one is due."""
        due = not (self._listing and self._listing.is_fresh) and (self._lacks_window or self._lacks_prices)
        if due and not self._lookup:
            self._lookup = asyncio.create_task(self._look_up(delay))

    async def fill(self, model: Model, *, wait: bool) -> None:
        """With `wait`, a model that has never been looked up is waited for."""
        if wait and not self._listing:
            self.refresh(0)
            if self._lookup:
                await asyncio.wait([self._lookup])
        if self._listing and self._listing.context_window and self._lacks_window:
            model.context_window = self._listing.context_window
            model.window_is_guess = False
        if self._listing and self._lacks_window:  # a window that the user states is theirs to fill
            steps = (start for start in self._listing.prices_now() if start >= _LEAST_PRICE_STEP)
            model.price_step = min(steps, default=None)
        if self._listing and self._lacks_prices:
            model.prices = self._listing.prices_now()

    async def aclose(self) -> None:
        if self._lookup and self._lookup.cancel():
            await asyncio.wait([self._lookup])

    async def _look_up(self, delay: float) -> None:
        await asyncio.sleep(delay)
        self._listing = await look_up(*self._subject) or self._listing
