"""The one door to models: finding them, describing them and asking them."""

import asyncio
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tenon.core.errors import UsageError
from tenon.core.messages import AssistantMessage
from tenon.core.provider import ModelSpec, Provider
from tenon.core.settings import Settings
from tenon.core.spelling import did_you_mean
from tenon.llm.custom import call_extension
from tenon.llm.directory.api_keys import ApiKeys
from tenon.llm.directory.facts import CatalogueFacts, catalogue_id, make_model
from tenon.llm.directory.offer import models_on_offer
from tenon.llm.directory.provider_registry import ProviderRegistry
from tenon.llm.directory.providers import CUSTOM, LOCAL
from tenon.llm.directory.servers import ServedModel, ServerProbe, is_nearby, server_kind
from tenon.llm.endpoint import Endpoint, Exchange
from tenon.llm.model import Listener, Model, ModelRequest, PayloadEditor, Taps
from tenon.llm.model_errors import NoModel
from tenon.llm.transport.http import HttpClient
from tenon.llm.transport.network import Address

if TYPE_CHECKING:
    from tenon.llm.llama import LlamaServer

Progress = Callable[[str], None]
_NO_TAPS = Taps()
_MOST_ROUTES = 8


async def _ignore(event: object) -> None:
    pass


class Models:
    """The providers in force, and the connections to them."""

    def __init__(self, settings: Settings, api_key: str | None = None) -> None:
        """`api_key` is for the provider of the configured model, and goes to no other."""
        self._settings = settings
        self._api_key = api_key
        self._keys = ApiKeys()
        self._keys.note([api_key])
        self._registry = ProviderRegistry(settings, self._keys)
        self._watched: dict[str, Provider] | None = None
        self._key_variables: set[str] = set()
        self._http = HttpClient()
        self._endpoints: dict[str, Endpoint] = {}
        self._facts: dict[str, CatalogueFacts] = {}
        self._served: dict[str, ServedModel] = {}
        self._routed: dict[str, Model] = {}  # by the name that a route gave
        self._llamas: dict[str, LlamaServer] = {}
        self._opening = asyncio.Lock()
        self._asked = False

    @property
    def providers(self) -> dict[str, Provider]:
        """Every provider by name, whether or not it has a key."""
        return self._registry.providers

    def register(self, name: str, provider: Provider) -> Callable[[], None]:
        """Add a provider, or change the stated fields of an existing one. Returns the way to undo that."""
        return self._registry.register(name, provider)

    def defaults(self) -> list[str]:
        """The default model of each provider that is set up, best first."""
        return self._registry.defaults()

    def key_variables(self) -> set[str]:
        """The names of the environment variables that may hold a provider's key."""
        self._watch_providers()
        return set(self._key_variables)

    def known_keys(self) -> set[str]:
        """The values that `redact` replaces."""
        self._watch_providers()
        return self._keys.known()

    def redact(self, text: str) -> str:
        """The text without any provider's key."""
        self._watch_providers()
        return self._keys.redact(text)

    def _watch_providers(self) -> None:
        if self._watched is not self.providers:  # it is made anew whenever one changes
            self._watched = self.providers
            every = self._registry.every_provider()
            self._keys.watch(every)
            self._key_variables = {name for provider in every for name in provider.key_variables}

    async def available(self, *, keyless: bool = False, only: Iterable[str] | None = None) -> list[Model]:
        """The models of every provider that is set up, and of the local servers that are running.

        With `keyless`, also those of providers that lack a key. `only` names the providers to ask.
        """
        opened = {name: endpoint.model for name, endpoint in self._endpoints.items()}
        offered = await models_on_offer(self._registry, self._http, keyless=keyless, only=only)
        return list(({model.name: model for model in offered} | opened).values())

    async def open(self, name: str | None = None, progress: Progress = lambda text: None) -> Model:
        """`name` defaults to the setting, then to `defaults`. `progress` also gets warnings."""
        async with self._opening:
            if self._api_key:
                self._assign_key(self._api_key)
            owner, model_id = self._registry.resolve(name)
            self._registry.require_key(owner)
            model = await self._open(owner, model_id, progress)
            if facts := self._facts.get(model.name):
                await facts.fill(model, wait=self._asked or bool(self._settings.max_cost))
            if self._settings.max_cost and not model.prices and not self.providers[owner].route:
                progress(
                    f"The price of {model.name} is unknown, so --max-cost holds only if the provider reports "
                    "costs. Give its price in settings, or use --max-time."
                )
            return model

    async def key(self, provider: str) -> str | None:
        """The key that a request to this provider would carry now."""
        if provider not in self.providers:
            raise UsageError(f"There is no provider {provider!r}.{did_you_mean(provider, self.providers)}")
        return await self._keys.find(provider, self.providers[provider])

    def _assign_key(self, key: str) -> None:
        if not (self._settings.model or self._settings.base_url):
            raise UsageError("An api_key needs a model or a base_url, to say whose key it is")
        owner, _ = self._registry.resolve(None)
        self._keys.given[owner] = key
        self._api_key = None

    async def _open(self, owner: str, model_id: str, progress: Progress) -> Model:
        provider = self.providers[owner]
        if owner == LOCAL:
            provider = replace(provider, base_url=await self._start_llama(model_id, progress))
        model_id = model_id or await self._served_model(owner, provider)
        spec = provider.models.get(model_id, ModelSpec())
        window = self._settings.context_window or spec.context_window or provider.every_model.context_window
        served = ServedModel()
        if is_nearby(owner, provider) and (server_kind(owner, provider) or not window):
            served = await (await self._server(owner, provider)).describe(model_id)
        model = make_model(owner, model_id, provider, served.spec, window=window)
        model.self_hosted = served.self_hosted
        model.loaded_window = served.loaded_window
        self._served[model.name] = served
        if earlier := self._facts.pop(model.name, None):
            await earlier.aclose()
        source = catalogue_id(model, provider)
        if source is not None:
            self._facts[model.name] = CatalogueFacts(model, source)
        self._endpoint(model)
        return model

    async def _served_model(self, owner: str, provider: Provider) -> str:
        hint = "there is no default"
        if is_nearby(owner, provider):
            if served := await (await self._server(owner, provider)).offer():
                return next(iter(served))
            hint = f"no server at {Address.parse(provider.base_url).origin} offers one"
        raise NoModel(f"Name a model with --model {'' if owner == CUSTOM else owner + '/'}NAME: {hint}")

    async def _server(self, name: str, provider: Provider) -> ServerProbe:
        provider = replace(provider, api=self._registry.api_for(name))
        return ServerProbe(self._http, name, provider, await self._keys.find(name, provider))

    async def _start_llama(self, name: str, progress: Progress) -> str:
        from tenon.llm.llama import LlamaServer

        if name not in self._llamas or not self._llamas[name].is_running:
            self._stop_llamas()  # two models rarely fit in memory together
            server = LlamaServer(name, self._settings.context_window)
            self._llamas[name] = server
            try:
                await server.wait_until_ready(self._http, progress)
            except BaseException:
                self._stop_llamas()
                raise
            self._keys.given[LOCAL] = server.key
        return self._llamas[name].url

    def _stop_llamas(self) -> None:
        while self._llamas:
            self._llamas.popitem()[1].stop()

    def _provider_of(self, model: Model) -> Provider:
        if model.provider not in self.providers:
            raise NoModel(f"The provider {model.provider} is no longer registered; choose another model")
        return self.providers[model.provider]

    def _endpoint(self, model: Model) -> Endpoint:
        """Follows the provider as it is now: an extension may have changed or removed it."""
        provider = self._provider_of(model)
        if model.provider != LOCAL:
            model.base_url = provider.base_url
            served = self._served.get(model.name, ServedModel())
            model.api = self._registry.api_for(model.provider) or served.api or "chat"
        endpoint = self._endpoints.get(model.name)
        if endpoint is None or endpoint.provider != provider:
            endpoint = Endpoint(model, provider, self._settings, self._http, self._keys)
            self._endpoints[model.name] = endpoint
        endpoint.model = model
        return endpoint

    async def _follow_routes(self, model: Model, request: ModelRequest) -> Model:
        """The real model behind a virtual one."""
        for _ in range(_MOST_ROUTES):
            route = self._provider_of(model).route
            if not route:
                return model
            name = await call_extension(f"route of {model.name}", route, model, request)
            if not isinstance(name, str) or not name.strip():
                raise UsageError(f"The route of {model.name} must return a model's name, not {name!r}")
            if name not in self._routed:
                self._routed[name] = await self.open(name)
            model = self._routed[name]
        raise UsageError(f"The route of {model.name} leads round in a circle")

    async def complete(
        self,
        model: Model,
        request: ModelRequest,
        *,
        reply: AssistantMessage | None = None,
        on_event: Listener = _ignore,
        edit_payload: PayloadEditor | None = None,
        taps: Taps = _NO_TAPS,
    ) -> AssistantMessage:
        """Stream an answer into `reply`, which keeps what had arrived if this fails or is cancelled."""
        self._asked = True
        model = await self._follow_routes(model, request)
        if model.provider == LOCAL:
            model.base_url = await self._start_llama(model.id, lambda text: None)
        endpoint = self._endpoint(model)
        reply = AssistantMessage() if reply is None else reply
        reply.provider = model.provider
        reply.model = model.id
        reply.api = model.api
        facts = self._facts.get(model.name)
        if facts:
            facts.refresh()
            await facts.fill(model, wait=False)
        try:
            await endpoint.complete(Exchange(request, reply, on_event, edit_payload, taps))
        except asyncio.CancelledError:
            reply.stop_reason = "aborted"
            raise
        except Exception as error:
            reply.stop_reason = "error"
            reply.error = self.redact(str(error))
            raise
        if facts:
            await facts.fill(model, wait=not reply.usage.cost)
            reply.usage.cost = reply.usage.cost or model.cost(reply.usage)
        return reply

    async def aclose(self) -> None:
        """Close the connections, and stop any server that was started."""
        self._http.close()
        for facts in self._facts.values():
            await facts.aclose()
        self._stop_llamas()
