"""Where the environment says that a provider is, which key goes there, and what it serves."""

import pytest

from tenon.core.messages import UserMessage
from tenon.core.provider import Provider
from tenon.llm.directory.api_keys import store_key
from tenon.llm.directory.providers import BUILT_IN
from tenon.llm.model import ModelRequest
from tenon.llm.model_errors import NoModel
from tenon.testing import Reply

HELLO = ModelRequest("", [UserMessage("Hello")])


@pytest.mark.parametrize(
    "name, address, variable, header, value",
    [
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "x-api-key", "k"),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "authorization", "Bearer k"),
        ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY", "authorization", "Bearer k"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "x-goog-api-key", "k"),
    ],
)
async def test_a_gateways_key_goes_to_the_gateway_and_never_to_the_vendor(
    make_models, model, ok, monkeypatch, name, address, variable, header, value
):
    monkeypatch.setenv(address, model.url)
    monkeypatch.setenv(variable, "k")
    model.add(ok(BUILT_IN[name].api))
    models = make_models(context_window=1000)
    await models.complete(await models.open(), HELLO)
    assert model.headers[0][header] == value
    pinned = make_models(providers={name: Provider(base_url=BUILT_IN[name].base_url)})
    assert pinned.defaults() == []


async def test_a_gateways_token_is_not_used_without_its_address(make_models, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "a-gateways-token")
    models = make_models()
    with pytest.raises(NoModel, match="only with ANTHROPIC_BASE_URL"):
        await models.open("anthropic")
    assert "token" not in models.redact("a-gateways-token")


async def test_a_stored_key_stays_with_the_address_that_it_was_given_for(make_models, model, monkeypatch):
    store_key("openai", "the-vendors-key")
    assert make_models().defaults()
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    assert not make_models().defaults()


async def test_one_providers_bad_address_does_not_hide_the_others(make_models, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "[nonsense")
    monkeypatch.setenv("XAI_API_KEY", "k")
    assert [name.split("/")[0] for name in make_models().defaults()] == ["xai"]


async def test_a_gateway_without_responses_gets_chat_completions(make_models, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    model.add(Reply(status=404), "a", "b")
    models = make_models(context_window=1000)
    opened = await models.open("openai/m")
    assert [(await models.complete(opened, HELLO)).text for _ in range(2)] == ["a", "b"]
    assert model.paths == ["/v1/responses", "/v1/chat/completions", "/v1/chat/completions"]


@pytest.mark.parametrize(
    "name, variable, value, url",
    [
        ("ollama", "OLLAMA_HOST", "0.0.0.0", "http://127.0.0.1:11434"),
        ("ollama", "OLLAMA_HOST", ":8000", "http://127.0.0.1:8000"),
        ("ollama", "OLLAMA_HOST", "https://gpu.example", "https://gpu.example"),
        (
            "azure",
            "AZURE_OPENAI_ENDPOINT",
            "https://openai-mine.example/openai/deployments/d/chat/completions?api-version=1",
            "https://openai-mine.example/openai/v1",
        ),
        (
            "azure",
            "AZURE_OPENAI_ENDPOINT",
            "https://mine.example/api/projects/p",
            "https://mine.example/openai/v1",
        ),
        ("bedrock", "AWS_REGION", "eu-west-1", "https://bedrock-mantle.eu-west-1.api.aws/anthropic"),
        (
            "vertex",
            "GOOGLE_CLOUD_PROJECT",
            "p",
            "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/google",
        ),
    ],
)
async def test_addresses_as_people_write_them(make_models, monkeypatch, name, variable, value, url):
    monkeypatch.setenv(variable, value)
    models = make_models()
    assert models.providers[name].base_url == url and not models.defaults()


@pytest.mark.parametrize("name, api", [("bedrock", "anthropic"), ("vertex", "gemini")])
async def test_the_clouds_take_a_bearer_token(connect, model, ok, name, api):
    providers = {name: Provider(base_url=model.url, key_command="echo token")}
    await (await connect(ok(api), name=f"{name}/m", base_url=None, providers=providers)).ask()
    assert model.headers[0]["authorization"] == "Bearer token"


@pytest.mark.parametrize(
    "api, path, page",
    [
        ("anthropic", "/v1/models?limit=1000", {"data": [{"id": "new", "max_input_tokens": 5000}]}),
        (
            "chat",
            "/v1/models",
            {"data": [{"id": "new", "context_window": 5000}, {"id": "old", "active": False}]},
        ),
        (
            "gemini",
            "/v1/models?pageSize=1000",
            {
                "models": [
                    {"name": "models/new", "inputTokenLimit": 5000},
                    {"name": "x", "supportedGenerationMethods": []},
                ]
            },
        ),
        (
            "responses",
            "/v1/models",
            {"models": [{"slug": "new", "context_window": 5000}, {"slug": "x", "visibility": "hide"}]},
        ),
    ],
)
async def test_a_provider_is_asked_what_it_serves(make_models, model, api, path, page):
    model.pages[path] = page
    models = make_models(providers={"mine": Provider(base_url=model.url, api=api, default_model="retired")})
    assert [(each.id, each.context_window) for each in await models.available(only=["mine"])] == [
        ("new", 5000)
    ]


@pytest.mark.parametrize("name", ["gemini-pro-latest", "mistral-large-latest", "qwen3.8-max"])
async def test_a_model_that_the_catalogue_lacks_has_its_familys_window(connect, name):
    assert (await connect(name=name, context_window=None)).model.context_window >= 1_000_000


async def test_a_conversation_stays_under_the_first_price_step_unless_its_window_is_given(connect):
    client = await connect("ok", name="gpt-5.5", context_window=None)
    await client.ask()
    assert client.model.working_window == sorted(client.model.prices)[1] < client.model.context_window
    assert (await connect(name="gpt-5.5", context_window=900_000)).model.working_window == 900_000
