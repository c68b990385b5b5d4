"""What is known about a model: from settings first, then its server, then the catalogue."""

import asyncio
import re

from tenon.core.provider import Api, ModelSpec, Provider
from tenon.llm.directory.providers import CUSTOM, family_of
from tenon.llm.model import SMALL_PARAMETERS, Model

_HEAD_START = 0.05  # seconds in which the first request has the machine to itself
_STRONG = (
    r"(^|[/.])(claude-|gpt-(4\.1|[5-9])|codex-|o[34]\b|gemini-(2\.5|[3-9]|pro|flash)|grok-([3-9]|code)"
    r"|deepseek-(v[3-9]|chat|reasoner|flash)|kimi-|k[3-9]\b|glm-(4\.[5-9]|[5-9])|minimax-m|mimo-v"
    r"|qwen[\d.]+-(coder-)?(max|plus)|mistral-(large|medium))"
)
_SMALL = r"nano|lite|distill|\b\d{1,2}b\b"


def make_model(owner: str, model_id: str, provider: Provider, api: Api | None, *specs: ModelSpec) -> Model:
    """Later specs take precedence."""
    patches = bool(re.search(r"(^|/)(gpt-(4\.1|[5-9]|\d\d(?!-turbo))|codex-)", model_id.lower()))
    model = Model(owner, model_id, api or provider.api or "chat", provider.base_url, uses_patches=patches)
    model.is_strong = bool(re.search(_STRONG, model_id.lower())) and not re.search(_SMALL, model_id.lower())
    billions = re.search(r"(?<![a-z\d.])(\d+(?:\.\d+)?)b\b", model_id.lower())
    model.is_small = bool(billions and float(billions[1]) * 1e9 < SMALL_PARAMETERS)
    model.window_is_guess = not any(spec.context_window for spec in specs)
    for spec in specs:
        model.context_window = spec.context_window or model.context_window
        model.max_output = spec.max_output or model.max_output
        model.supports_tools = model.supports_tools if spec.tools is None else spec.tools
        model.supports_images = model.supports_images if spec.images is None else spec.images
        model.uses_patches = model.uses_patches if spec.patches is None else spec.patches
        model.supports_schema = model.supports_schema if spec.schemas is None else spec.schemas
        model.is_strong = model.is_strong if spec.strong is None else spec.strong
        model.is_small = model.is_small if spec.small is None else spec.small
        model.temperature = model.temperature if spec.temperature is None else spec.temperature
        model.prices = {0: spec.price} if spec.price else model.prices
    return model


def catalogue_id(model: Model, provider: Provider) -> str | None:
    """Where to look the model up; empty if its name must tell, None if it cannot be listed."""
    if provider.catalogue:
        return provider.catalogue
    gateway = model.provider == CUSTOM or bool(
        provider.key_variables or provider.key_command or provider.api_key
    )
    return "" if gateway and family_of(model.id) else None


class CatalogueFacts:
    """Fills in what was not known of a model when it was opened, without making anybody wait who need not."""

    def __init__(self, model: Model, source: str) -> None:
        from tenon.llm.directory.catalogue import remembered

        self._subject = source, model.id
        self._lacks_window, self._lacks_prices = model.window_is_guess, not model.prices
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
            model.context_window, model.window_is_guess = self._listing.context_window, False
        if self._listing and self._lacks_prices:
            model.prices = self._listing.prices_now()

    async def aclose(self) -> None:
        if self._lookup and self._lookup.cancel():
            await asyncio.wait([self._lookup])

    async def _look_up(self, delay: float) -> None:
        from tenon.llm.directory.catalogue import look_up

        await asyncio.sleep(delay)
        self._listing = await look_up(*self._subject) or self._listing
