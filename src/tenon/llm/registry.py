"""The providers in force, and which of them a model's name refers to."""

import os
from collections.abc import Callable

from msgspec.structs import asdict, replace

from tenon.core.errors import UsageError
from tenon.core.provider import Provider
from tenon.core.settings import Settings
from tenon.core.spelling import did_you_mean
from tenon.llm.errors import NoModel
from tenon.llm.keys import Keys
from tenon.llm.providers import BUILT_IN, CUSTOM, CUSTOM_KEY_VARIABLE, LOCAL, LOCAL_SERVERS, family_of

SETUP_CHOICES = """No model is set up. Choose one:
  - Set a provider's key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or DEEPSEEK_API_KEY.
  - Use a local server: --model ollama/NAME (or llamacpp/, lmstudio/, vllm/), or --base-url URL --model NAME.
  - Run a local model with llama.cpp: --model local/FILE.gguf, or --model local/OWNER/REPOSITORY.
  - Run `tenon` in a terminal, which guides you."""


class Registry:
    def __init__(self, settings: Settings, keys: Keys) -> None:
        self._settings = settings
        self._keys = keys
        self._registered: list[tuple[str, Provider]] = []
        self.providers: dict[str, Provider] = {}
        self._rebuild()

    def register(self, name: str, provider: Provider) -> Callable[[], None]:
        if not name or "/" in name:
            raise UsageError(f"{name!r} cannot name a provider: it must not be empty or hold a slash")
        self._registered.append(entry := (name, provider))
        self._rebuild()

        def undo() -> None:
            self._registered = [other for other in self._registered if other is not entry]
            self._rebuild()

        return undo

    def _rebuild(self) -> None:
        providers = dict(BUILT_IN)
        if endpoint := os.environ.get("AZURE_OPENAI_ENDPOINT", "").strip().rstrip("/"):
            url = endpoint.removesuffix("/v1").removesuffix("/openai") + "/openai/v1"
            providers["azure"] = replace(providers["azure"], base_url=url)
        if self._settings.base_url:
            providers[CUSTOM] = _custom(self._settings.base_url, self._settings)
        for name, provider in (*self._settings.providers.items(), *self._registered):
            providers[name] = _overlay(providers[name], provider) if name in providers else provider
        self.providers = providers
        self._keys.watch(providers.values())

    def is_ready(self, name: str) -> bool:
        """Whether a provider has all that it needs to be asked."""
        provider = self.providers[name]
        if provider.stream or name in (CUSTOM, LOCAL, *LOCAL_SERVERS):
            return True
        return bool(provider.base_url) and (not provider.key_variables or self._keys.has(name, provider))

    def defaults(self) -> list[str]:
        """The default model of each provider that is ready, the user's own providers first."""
        names = sorted(self.providers, key=lambda name: name in BUILT_IN)
        found = [(name, default_model(self.providers[name])) for name in names if name != LOCAL]
        return [f"{name}/{model}" for name, model in found if model and self.is_ready(name)]

    def resolve(self, wanted: str | None) -> tuple[str, str]:
        """A provider's name and a model's id, which is empty if the provider's server is to be asked."""
        wanted = (wanted or self._settings.model or "").strip()
        name, model_id = self._split(wanted)
        provider = self.providers[name]
        if provider.stream is not None and not callable(provider.stream):
            raise UsageError(f"The stream of provider {name} must be a function, given by an extension")
        if not (provider.base_url or provider.stream or name == LOCAL):
            way = "set AZURE_OPENAI_ENDPOINT" if name == "azure" else f"set providers.{name}.base_url"
            raise NoModel(f"The provider {name} has no address: {way}")
        return name, model_id or default_model(provider) or ""

    def _split(self, wanted: str) -> tuple[str, str]:
        prefix, _, rest = wanted.partition("/")
        if self._settings.base_url and wanted == (self._settings.model or "").strip():
            # The endpoint may be a gateway, whose own ids look like "openai/gpt-5".
            return CUSTOM, rest if prefix == CUSTOM else wanted
        if prefix.lower() in self.providers or prefix in self.providers:
            return prefix if prefix in self.providers else prefix.lower(), rest
        if not wanted:
            if not (defaults := self.defaults()):
                raise NoModel(SETUP_CHOICES)
            return self._split(defaults[0])
        listing = [name for name, provider in self.providers.items() if wanted in provider.models]
        if owner := next(iter(listing), CUSTOM if self._settings.base_url else family_of(wanted)):
            return owner, wanted
        if rest:
            raise NoModel(f"There is no provider {prefix!r}.{did_you_mean(prefix, self.providers)}")
        raise NoModel(f"Whose model is {wanted!r}? Write PROVIDER/{wanted}, or give --base-url")


def default_model(provider: Provider) -> str | None:
    return provider.default_model or next(iter(provider.models), None)


def _custom(base_url: str, settings: Settings) -> Provider:
    """A known vendor's address brings its dialect and prices, but never its key."""
    known = (p for p in BUILT_IN.values() if p.catalogue and p.base_url and _same_host(p.base_url, base_url))
    vendor = next(known, Provider())
    api = settings.api or "chat"
    extra_body = vendor.extra_body if api == vendor.api else {}
    return replace(vendor, base_url=base_url, api=api, key_env=CUSTOM_KEY_VARIABLE, extra_body=extra_body)


def _same_host(first: str, second: str) -> bool:
    return first.split("/")[2:3] == second.split("/")[2:3]


def _overlay(base: Provider, changes: Provider) -> Provider:
    """What `changes` states, on top of `base`."""
    blank = asdict(Provider())
    stated = {name: value for name, value in asdict(changes).items() if value != blank[name]}
    return replace(base, **stated | {"models": base.models | changes.models})
