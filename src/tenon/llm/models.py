"""The one door to models: finding them, describing them and asking them."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tenon.core.errors import UsageError
from tenon.core.messages import AssistantMessage
from tenon.core.provider import Api, ModelSpec, Provider
from tenon.core.settings import Settings
from tenon.llm.directory.facts import CatalogueFacts, catalogue_id, make_model
from tenon.llm.directory.keys import Keys
from tenon.llm.directory.provider_registry import ProviderRegistry
from tenon.llm.directory.providers import CUSTOM, CUSTOM_KEY_VARIABLE, LOCAL, LOCAL_SERVERS
from tenon.llm.endpoint import Endpoint, Listener, PayloadEditor
from tenon.llm.model import Model, ModelRequest
from tenon.llm.model_errors import NoModel
from tenon.llm.transport.http import HttpClient
from tenon.llm.transport.network import Address

if TYPE_CHECKING:
    from tenon.llm.directory.servers import ModelServer
    from tenon.llm.llama import LlamaServer

Progress = Callable[[str], None]


async def _ignore(event: object) -> None:
    pass


def _server_kind(name: str, provider: Provider) -> str | None:
    """The program that serves a provider's models, if that is plain without asking it."""
    if provider.api == "ollama" or (provider.base_url and Address.parse(provider.base_url).port == 11434):
        return "ollama"
    return "llamacpp" if name == LOCAL else name if name in LOCAL_SERVERS else None


class Models:
    def __init__(self, settings: Settings, api_key: str | None = None) -> None:
        """`api_key` is for the provider of the configured model, and goes to no other."""
        self._settings = settings
        self._api_key = api_key
        self._keys = Keys()
        self._keys.note([api_key])
        self._registry = ProviderRegistry(settings, self._keys)
        self._http = HttpClient()
        self._endpoints: dict[str, Endpoint] = {}
        self._facts: dict[str, CatalogueFacts] = {}
        self._served_apis: dict[str, Api | None] = {}
        self._llamas: dict[str, LlamaServer] = {}
        self._opening = asyncio.Lock()
        self._asked = False

    @property
    def providers(self) -> dict[str, Provider]:
        return self._registry.providers

    def register(self, name: str, provider: Provider) -> Callable[[], None]:
        """Add a provider, or change the stated fields of an existing one. Returns the way to undo that."""
        return self._registry.register(name, provider)

    def defaults(self) -> list[str]:
        """The default model of each provider that is set up, best first."""
        return self._registry.defaults()

    def key_variables(self) -> set[str]:
        return {CUSTOM_KEY_VARIABLE}.union(*(p.key_variables for p in self._registry.every_provider()))

    def redact(self, text: str) -> str:
        self._keys.watch(self._registry.every_provider())
        return self._keys.redact(text)

    async def available(self, *, keyless: bool = False) -> list[Model]:
        """The models of every provider that is set up, and of the local servers that are running.

        With `keyless`, also those of providers that lack a key.
        """
        from tenon.llm.directory.offer import models_on_offer

        opened = {name: endpoint.model for name, endpoint in self._endpoints.items()}
        offered = await models_on_offer(self._registry, self._local_server, keyless)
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
            if self._settings.max_cost and not model.prices:
                progress(
                    f"The price of {model.name} is unknown, so --max-cost holds only if the provider reports "
                    "costs. Give its price in settings, or use --max-time."
                )
            return model

    def _assign_key(self, key: str) -> None:
        if not (self._settings.model or self._settings.base_url):
            raise UsageError("An api_key needs a model or a base_url, to say whose key it is")
        self._keys.given[self._registry.resolve(None)[0]], self._api_key = key, None

    async def _open(self, owner: str, model_id: str, progress: Progress) -> Model:
        provider, settings = self.providers[owner], self._settings
        if owner == LOCAL:
            provider = replace(provider, base_url=await self._start_llama(model_id, progress))
        model_id = model_id or await self._served_model(owner, provider)
        stated = [
            provider.models.get(model_id, ModelSpec()),
            ModelSpec(context_window=settings.context_window),
        ]
        kind = _server_kind(owner, provider)
        ask = kind or not any(spec.context_window for spec in stated)
        server = await self._local_server(owner, provider) if ask else None
        served = await server.describe(model_id) if server else None
        model = make_model(owner, model_id, provider, None, *([served.spec] if served else []), *stated)
        if served:
            model.self_hosted = served.self_hosted
            model.loaded_window = served.loaded_window
            self._served_apis[model.name] = served.api
        if earlier := self._facts.pop(model.name, None):
            await earlier.aclose()
        if (source := catalogue_id(model, provider)) is not None:
            self._facts[model.name] = CatalogueFacts(model, source)
        self._endpoint(model)
        return model

    async def _served_model(self, owner: str, provider: Provider) -> str:
        server = await self._local_server(owner, provider)
        if server and (served := await server.models()):
            return next(iter(served))
        hint = (
            f"no server at {Address.parse(provider.base_url).origin} offers one"
            if server
            else "there is no default"
        )
        raise NoModel(f"Name a model with --model {'' if owner == CUSTOM else owner + '/'}NAME: {hint}")

    async def _local_server(self, name: str, provider: Provider) -> "ModelServer | None":
        if provider.stream or not provider.base_url:
            return None
        kind = _server_kind(name, provider)
        if not kind and not Address.parse(provider.base_url).is_local:
            return None
        from tenon.llm.directory.servers import ModelServer

        return ModelServer(self._http, provider.base_url, await self._keys.find(name, provider), kind)

    async def _start_llama(self, name: str, progress: Progress) -> str:
        from tenon.llm.llama import LlamaServer

        if name not in self._llamas or not self._llamas[name].is_running:
            self._stop_llamas()  # two models rarely fit in memory together
            self._llamas[name] = server = LlamaServer(name, self._settings.context_window)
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

    def _endpoint(self, model: Model) -> Endpoint:
        """Follows the provider as it is now: an extension may have changed or removed it."""
        if (provider := self.providers.get(model.provider)) is None:
            raise NoModel(f"The provider {model.provider} is no longer registered; choose another model")
        if model.provider != LOCAL:
            model.base_url = provider.base_url
            model.api = (
                self._registry.api_for(model.provider)
                or provider.api
                or self._served_apis.get(model.name)
                or "chat"
            )
        endpoint = self._endpoints.get(model.name)
        if endpoint is None or endpoint.provider != provider:
            endpoint = self._endpoints[model.name] = Endpoint(
                model, provider, self._settings, self._http, self._keys
            )
        endpoint.model = model
        return endpoint

    async def complete(
        self,
        model: Model,
        request: ModelRequest,
        *,
        reply: AssistantMessage | None = None,
        on_event: Listener | None = None,
        edit_payload: PayloadEditor | None = None,
    ) -> AssistantMessage:
        """Stream an answer into `reply`, which keeps what had arrived if this fails or is cancelled."""
        self._asked = True
        if model.provider == LOCAL:
            model.base_url = await self._start_llama(model.id, lambda text: None)
        endpoint, facts = self._endpoint(model), self._facts.get(model.name)
        reply = AssistantMessage() if reply is None else reply
        reply.provider, reply.model, reply.api = model.provider, model.id, model.api
        if facts:
            facts.refresh()
            await facts.fill(model, wait=False)
        try:
            await endpoint.complete(request, reply, on_event or _ignore, edit_payload)
        except asyncio.CancelledError:
            reply.stop_reason = "aborted"
            raise
        except Exception as error:
            reply.stop_reason, reply.error = "error", self.redact(str(error))
            raise
        if facts:
            await facts.fill(model, wait=not reply.usage.cost)
            reply.usage.cost = reply.usage.cost or model.cost(reply.usage)
        return reply

    async def aclose(self) -> None:
        self._http.close()
        for facts in self._facts.values():
            await facts.aclose()
        self._stop_llamas()
