"""The providers in force, and which of them a model's name refers to."""

from collections.abc import Callable

import msgspec
from msgspec.structs import asdict, replace

from tenon.core.errors import UsageError
from tenon.core.provider import Api, Provider
from tenon.core.settings import Settings
from tenon.core.spelling import did_you_mean
from tenon.llm.directory.api_keys import ApiKeys
from tenon.llm.directory.providers import (
    ADDRESS_VARIABLES,
    BUILT_IN,
    CUSTOM,
    CUSTOM_KEY_VARIABLE,
    GATEWAY_TOKEN_VARIABLE,
    LOCAL,
    LOCAL_SERVERS,
    address_in_environment,
    family_of,
    same_host,
    with_own_keys,
)
from tenon.llm.model_errors import NoModel

SETUP_CHOICES = """No model is set up. Choose one:
  - Set a provider's key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or DEEPSEEK_API_KEY.
  - Use your ChatGPT plan: run `tenon` in a terminal and choose Continue with ChatGPT.
  - Use a local server: --model ollama/NAME (or llamacpp/, lmstudio/, vllm/), or --base-url URL --model NAME.
  - Run a local model with llama.cpp: --model local/FILE.gguf, or --model local/OWNER/REPOSITORY.
  - Run `tenon` in a terminal, which guides you."""


class ProviderRegistry:
    def __init__(self, settings: Settings, keys: ApiKeys) -> None:
        self._settings = settings
        self.keys = keys
        self._registered: list[tuple[str, Provider]] = []
        self._providers: dict[str, Provider] = {}
        self._built_from: object = None

    def register(self, name: str, provider: Provider) -> Callable[[], None]:
        if not name or "/" in name:
            raise UsageError(f"{name!r} cannot name a provider: it must not be empty or hold a slash")
        try:
            entry = name, msgspec.convert(asdict(provider), Provider)
        except msgspec.ValidationError as error:
            raise UsageError(f"The provider {name}: {error}") from None
        self._registered.append(entry)

        def undo() -> None:
            self._registered = [other for other in self._registered if other is not entry]

        return undo

    @property
    def providers(self) -> dict[str, Provider]:
        """The built-in ones, under those in settings, under those of extensions. Settings change in place."""
        settings = self._settings
        layers = [*settings.providers.items(), *self._registered]
        sources = settings.base_url, settings.api, layers
        if self._built_from != sources:
            providers = {name: _located(name, provider) for name, provider in BUILT_IN.items()}
            if settings.base_url:
                providers[CUSTOM] = _custom(settings.base_url, settings.api)
            for name, provider in layers:
                providers[name] = _overlay(providers[name], provider) if name in providers else provider
            self._providers = providers | {name: with_own_keys(name, providers[name]) for name in BUILT_IN}
            self._built_from = sources
        return self._providers

    def every_provider(self) -> list[Provider]:
        """With the built-in ones that were changed, and unused variables: their keys are no less secret."""
        unused = Provider(key_env=[CUSTOM_KEY_VARIABLE, GATEWAY_TOKEN_VARIABLE])
        return [unused, *BUILT_IN.values(), *self.providers.values()]

    def api_for(self, name: str) -> Api | None:
        """The stated protocol. The `api` setting is about the configured model, not every provider."""
        configured = (self._settings.model or "").partition("/")[0]
        chosen = configured if configured in self.providers else family_of(configured)
        stated = self._settings.api if name == chosen and not self._settings.base_url else None
        return stated or self.providers[name].api

    def require_key(self, name: str) -> None:
        if not self.is_ready(name):
            raise NoModel(f"There is no key for {name}. {self.keys.advice(name, self.providers[name])}")

    def is_ready(self, name: str) -> bool:
        """Whether a provider has all that it needs to be asked."""
        provider = self.providers[name]
        if provider.stream or provider.route or name in (CUSTOM, LOCAL, *LOCAL_SERVERS):
            return True
        if not provider.base_url:
            return False
        needs_key = provider.key_variables or provider.login or BUILT_IN.get(name, provider).key_variables
        return not needs_key or self.keys.has(name, provider)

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
        for field in "stream", "route", "login", "get_key":
            if getattr(provider, field) is not None and not callable(getattr(provider, field)):
                raise UsageError(f"The {field} of provider {name} must be a function, given by an extension")
        if not (provider.base_url or provider.stream or provider.route or name == LOCAL):
            setting = ADDRESS_VARIABLES.get(name, [f"providers.{name}.base_url"])[0]
            raise NoModel(f"The provider {name} has no address: set {setting}")
        return name, model_id or default_model(provider) or ""

    def _split(self, wanted: str) -> tuple[str, str]:
        prefix, _, rest = wanted.partition("/")
        if self._settings.base_url and wanted == (self._settings.model or "").strip():
            # A gateway's own ids look like "openai/gpt-5", so a prefix goes only if it names the endpoint.
            native = prefix in BUILT_IN and self._settings.api and BUILT_IN[prefix].api == self._settings.api
            return CUSTOM, rest if native or prefix in (CUSTOM, *LOCAL_SERVERS) else wanted
        if prefix.lower() in self.providers or prefix in self.providers:
            return prefix if prefix in self.providers else prefix.lower(), rest
        if not wanted:
            if not (defaults := self.defaults()):
                raise NoModel(SETUP_CHOICES)
            return self._split(defaults[0])
        listing = [name for name, provider in self.providers.items() if wanted in provider.models]
        if owner := next(iter(listing), CUSTOM if self._settings.base_url else family_of(wanted)):
            return owner, wanted
        if prefix == CUSTOM:
            raise NoModel(f"{wanted} needs the --base-url that it was used with")
        if rest:
            raise NoModel(f"There is no provider {prefix!r}.{did_you_mean(prefix, self.providers)}")
        raise NoModel(f"Whose model is {wanted!r}? Write PROVIDER/{wanted}, or give --base-url")


def default_model(provider: Provider) -> str | None:
    return provider.default_model or next(iter(provider.models), None)


def _located(name: str, provider: Provider) -> Provider:
    address = address_in_environment(name)
    return replace(provider, base_url=address) if address else provider


def _custom(base_url: str, api: Api | None) -> Provider:
    """A known vendor's address brings its dialect and prices, but never its key."""
    known = (p for p in BUILT_IN.values() if same_host(p.base_url, base_url))
    vendor = next(known, Provider())
    extra_body = vendor.extra_body if (api or "chat") == (vendor.api or "chat") else {}
    return replace(vendor, base_url=base_url, api=api, key_env=CUSTOM_KEY_VARIABLE, extra_body=extra_body)


def _overlay(base: Provider, changes: Provider) -> Provider:
    """What `changes` states, on top of `base`."""
    blank = asdict(Provider())
    stated = {name: value for name, value in asdict(changes).items() if value != blank[name]}
    return replace(base, **stated | {"models": base.models | changes.models})
