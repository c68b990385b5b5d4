"""The one door to models: finding them, describing them and asking them."""

from collections.abc import Callable

from tenon.core.messages import AssistantMessage
from tenon.core.provider import Provider
from tenon.core.settings import Settings
from tenon.llm.endpoint import Endpoint, Listener, PayloadEditor
from tenon.llm.http import HttpClient
from tenon.llm.keys import Keys
from tenon.llm.model import Model, ModelRequest
from tenon.llm.providers import CUSTOM_KEY_VARIABLE
from tenon.llm.registry import Registry


async def _ignore(event: object) -> None:
    pass


class Models:
    def __init__(self, settings: Settings, api_key: str | None = None) -> None:
        self._settings = settings
        self._api_key = api_key
        self._keys = Keys()
        self._registry = Registry(settings, self._keys)
        self._http = HttpClient()
        self._endpoints: dict[str, Endpoint] = {}

    def register(self, name: str, provider: Provider) -> Callable[[], None]:
        return self._registry.register(name, provider)

    def key_variables(self) -> set[str]:
        providers = self._registry.providers.values()
        return {CUSTOM_KEY_VARIABLE, *(name for provider in providers for name in provider.key_variables)}

    def redact(self, text: str) -> str:
        return self._keys.redact(text)

    async def open(self, name: str | None = None, progress: Callable[[str], None] = lambda _: None) -> Model:
        owner, model_id = self._registry.resolve(name)
        provider = self._registry.providers[owner]
        if self._api_key:
            self._keys.given[owner], self._api_key = self._api_key, None
        model = Model(owner, model_id, provider.api, provider.base_url)
        model.context_window = self._settings.context_window or model.context_window
        return model

    async def available(self) -> list[Model]:
        return []

    async def complete(
        self,
        model: Model,
        request: ModelRequest,
        *,
        reply: AssistantMessage | None = None,
        on_event: Listener | None = None,
        edit_payload: PayloadEditor | None = None,
    ) -> AssistantMessage:
        reply = AssistantMessage() if reply is None else reply
        reply.provider, reply.model, reply.api = model.provider, model.id, model.api
        provider = self._registry.providers[model.provider]
        if model.name not in self._endpoints:
            self._endpoints[model.name] = Endpoint(model, provider, self._settings, self._http, self._keys)
        await self._endpoints[model.name].complete(request, reply, on_event or _ignore, edit_payload)
        return reply

    async def aclose(self) -> None:
        self._http.close()
