"""Choosing a model, keys, prices and what servers say of themselves."""

import asyncio
import os
import sys

import pytest

from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, ThinkingDelta, ToolCall, Usage, UserMessage
from tenon.core.provider import ModelSpec, Price, Provider
from tenon.llm.directory.api_keys import store_key
from tenon.llm.directory.providers import BUILT_IN
from tenon.llm.model import ModelRequest
from tenon.llm.model_errors import ModelError, NoModel
from tenon.testing.scripted_model import Reply, ScriptedModel

HELLO = ModelRequest("", [UserMessage("Hello")])
KEY = "sk-secret-0123456789"


async def test_with_nothing_set_up_the_choices_are_listed(make_models):
    with pytest.raises(NoModel, match=r"(?s)API_KEY.*ollama/.*local/"):
        await make_models().open()


@pytest.mark.parametrize(
    "wanted, name, api, patches",
    [
        (None, f"deepseek/{BUILT_IN['deepseek'].default_model}", "chat", False),
        ("DeepSeek", f"deepseek/{BUILT_IN['deepseek'].default_model}", "chat", False),
        ("grok-99", "xai/grok-99", "chat", False),
        ("openrouter/openai/gpt-5", "openrouter/openai/gpt-5", "chat", True),
        ("azure/gpt-4o", "azure/gpt-4o", "responses", False),
    ],
)
async def test_names_resolve(make_models, monkeypatch, wanted, name, api, patches):
    for variable in "DEEPSEEK", "XAI", "OPENROUTER", "AZURE_OPENAI":
        monkeypatch.setenv(f"{variable}_API_KEY", KEY)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://mine.example/")
    model = await make_models().open(wanted)
    assert (model.name, model.api, model.uses_patches) == (name, api, patches)
    assert model.provider != "azure" or model.base_url == "https://mine.example/openai/v1"


@pytest.mark.parametrize(
    "wanted, message",
    [
        ("antropic/claude", "Did you mean 'anthropic'"),
        ("mystery", "PROVIDER/mystery"),
        ("claude-opus-5", "set ANTHROPIC_API_KEY or run /login anthropic"),
        ("azure/mine", "AZURE_OPENAI_ENDPOINT"),
        ("custom/x", "--base-url"),
    ],
)
async def test_a_name_that_cannot_be_used_says_why(make_models, wanted, message):
    with pytest.raises(NoModel, match=message):
        await make_models().open(wanted)


@pytest.mark.parametrize(
    "url", ["localhost:8080", "ftp://host", "http://user:hunter2@host:port", "http://a..b"]
)
async def test_a_bad_url_is_named_without_its_password(make_models, url):
    with pytest.raises(ModelError, match="is not a URL") as caught:
        await make_models(model="m", base_url=url).open()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "api, ending, path",
    [
        ("chat", "/v1/", "/v1/chat/completions"),
        ("chat", "/v1/chat/completions?api-version=1", "/v1/chat/completions?api-version=1"),
        ("responses", "/v1", "/v1/responses"),
        ("anthropic", "", "/v1/messages"),
        ("anthropic", "/v1/messages", "/v1/messages"),
        ("gemini", "", "/v1beta/models/scripted:streamGenerateContent?alt=sse"),
    ],
)
async def test_base_urls_as_people_write_them(connect, model, ok, api, ending, path):
    await (await connect(ok(api), api=api, base_url=model.url.removesuffix("/v1") + ending)).ask()
    assert model.paths == [path]


@pytest.mark.parametrize(
    "api, header", [("chat", "authorization"), ("anthropic", "x-api-key"), ("gemini", "x-goog-api-key")]
)
async def test_an_endpoint_gets_its_own_key_and_never_a_providers(
    connect, model, ok, monkeypatch, api, header
):
    for provider in BUILT_IN.values():
        for variable in provider.key_variables:
            monkeypatch.setenv(variable, KEY)
    client = await connect(ok(api), ok(api), api=api, name="openai/some-model")
    await client.ask()
    monkeypatch.setenv("TENON_API_KEY", " mine\n")
    await client.ask()
    assert header not in model.headers[0] and model.headers[1][header].endswith("mine")
    assert KEY not in str(model.headers)


async def test_a_given_key_goes_to_the_configured_provider_only(make_models, model):
    model.add("a", "b")
    models = make_models(KEY, model="a/m", providers={name: Provider(base_url=model.url) for name in "ab"})
    for name in "b/m", "a/m":
        await models.complete(await models.open(name), HELLO)
    assert [headers.get("authorization") for headers in model.headers] == [None, f"Bearer {KEY}"]
    with pytest.raises(TenonError, match="whose key"):
        await make_models(KEY).open("openai")


async def test_a_redirect_is_not_followed(connect):
    with ScriptedModel("stolen") as other:
        client = await connect(Reply(status=307, headers={"Location": other.url}), api_key=KEY)
        with pytest.raises(ModelError, match="redirected to"):
            await client.ask()
        assert other.connections == 0


@pytest.mark.parametrize("padding", [0, 480])
async def test_a_key_that_a_server_echoes_is_redacted(connect, padding):
    echo = f"{'-' * padding} bad key {KEY}"
    client = await connect(
        Reply(echo, status=503, headers={"retry-after": "0"}), Reply(echo, status=401), api_key=KEY
    )
    reply = AssistantMessage()
    with pytest.raises(ModelError) as caught:
        await client.ask(reply=reply)
    assert "bad key" in reply.error and "sk-" not in f"{caught.value} {client.events} {reply}"


async def test_unused_and_stored_keys_are_redacted_too(make_models, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    path = store_key("kimi", ' "another-secret-key"\r\n')
    models = make_models(providers={"mine": Provider(key_env="MY_PASS")})
    assert models.redact(f"{KEY} another-secret-key") == "[redacted key] [redacted key]"
    assert {"GROQ_API_KEY", "TENON_API_KEY", "MY_PASS"} <= models.key_variables()
    assert [name.split("/")[0] for name in models.defaults()] == ["kimi", "groq"]
    assert path.stat().st_mode & 0o077 == 0


async def test_a_key_with_a_line_break_cannot_add_a_header(connect, model):
    with pytest.raises(ModelError, match="character that HTTP does not allow"):
        await (await connect(api_key="a\r\nX-Evil: 1")).ask()
    assert not model.requests


async def test_a_key_can_come_from_a_command_which_runs_once(make_models, model, tmp_path):
    model.add("a", "b")
    command = f"echo >> {tmp_path}/runs; echo {KEY}; echo notes"
    provider = Provider(
        base_url=model.url, key_command=command, key_header="api-key", headers={"X-Team": "a"}
    )
    models = make_models(
        providers={
            "mine": provider,
            "bad": Provider(base_url=model.url, key_command="echo Locked >&2; exit 3"),
        }
    )
    for _ in range(2):
        await models.complete(await models.open("mine/m"), HELLO)
    assert (model.headers[1]["api-key"], model.headers[1]["x-team"]) == (KEY, "a")
    assert (tmp_path / "runs").read_text() == "\n" and KEY not in models.redact(KEY)
    with pytest.raises(TenonError, match="exited with 3: Locked"):
        await models.open("bad/m")


async def test_registering_changes_a_built_in_provider_until_it_is_undone(make_models, model):
    model.add("Proxied")
    models = make_models(KEY, model="openai", context_window=1000)
    opened = await models.open("openai/some-model")
    undo = models.register("openai", Provider(base_url=model.url, api="chat", extra_body={"seed": 1}))
    assert (await models.complete(opened, HELLO)).text == "Proxied"
    assert model.requests[0]["seed"] == 1
    undo()
    assert models.providers["openai"] == BUILT_IN["openai"]
    with pytest.raises(TenonError, match="api"):
        models.register("odd", Provider(api="soap"))


async def test_an_extension_can_stream_replies_itself(make_models):
    async def stream(model, request):
        yield ThinkingDelta("Hm")
        yield f"{model.id} saw {[message.role for message in request.messages]}"
        yield ToolCall("", "ls", {"path": "."})
        yield Usage(input=1_000_000)

    async def broken(model, request):
        yield 1 / 0

    models = make_models()
    models.register("mine", Provider(stream=stream, models={"m": {"price": {"input": 2}}}))
    models.register("broken", Provider(stream=broken))
    opened = await models.open()
    reply = await models.complete(opened, HELLO)
    assert (reply.stop_reason, reply.usage.cost, reply.tool_calls[0].arguments) == (
        "tool_use",
        2,
        {"path": "."},
    )
    reply = await models.complete(opened, ModelRequest("", [UserMessage("Hello"), reply]))
    assert reply.text == "m saw ['user', 'assistant', 'tool_result']"
    with pytest.raises(ModelError, match=r"ZeroDivisionError.*test_providers.py"):
        await models.complete(await models.open("broken/m"), HELLO)


async def test_costs_agree_with_the_catalogue_which_is_then_remembered(connect, monkeypatch):
    import genai_prices

    usages = Usage(1000, 500, 20_000, 3000), Usage(400_000, 500)  # the second is in a dearer tier
    client = await connect(*(Reply(usage=usage) for usage in usages), name="gpt-5.5", context_window=None)
    for usage in usages:
        counts = {"cache_read_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write}
        theirs = genai_prices.Usage(
            input_tokens=usage.total - usage.output, output_tokens=usage.output, **counts
        )
        expected = genai_prices.calc_price(theirs, "gpt-5.5")
        assert (await client.ask()).usage.cost == pytest.approx(float(expected.total_price))
    monkeypatch.setattr(sys, "executable", os.devnull)
    again = await connect(name="gpt-5.5", context_window=None)
    assert again.model.context_window == expected.model.context_window and again.model.prices


async def test_an_unknown_model_never_consults_the_catalogue(connect, monkeypatch):
    monkeypatch.setattr(asyncio, "create_subprocess_exec", lambda *args, **options: pytest.fail("looked up"))
    assert (await (await connect("ok")).ask()).usage.cost == 0


async def test_a_cost_limit_without_a_price_is_pointed_out(make_models, model):
    priced = Provider(models={"priced": ModelSpec(price=Price(input=1))})
    models, notes = make_models(base_url=model.url, max_cost=1, providers={"custom": priced}), []
    await models.open("priced", notes.append)
    assert not notes
    await models.open("unpriced", notes.append)
    assert "price of custom/unpriced is unknown" in notes[0]


@pytest.mark.parametrize(
    "entry, pages, tools, images",
    [
        ({"owned_by": "vllm", "max_model_len": 4096}, {}, True, True),
        (
            {"owned_by": "llamacpp"},
            {
                "/props": {
                    "default_generation_settings": {"n_ctx": 4096},
                    "chat_template_caps": {"supports_tool_calls": False},
                }
            },
            False,
            True,
        ),
        (
            {"owned_by": "organization_owner"},
            {
                "/api/v0/models": {
                    "data": [
                        {"id": "m", "type": "llm", "loaded_context_length": 4096, "max_context_length": 9}
                    ]
                }
            },
            True,
            False,
        ),
        (
            {"owned_by": "library"},
            {
                "/api/show": {"capabilities": ["vision"]},
                "/api/ps": {"models": [{"name": "m:latest", "context_length": 4096}]},
            },
            False,
            True,
        ),
    ],
)
async def test_a_local_server_is_asked_for_its_model_and_real_window(
    connect, model, entry, pages, tools, images
):
    model.pages = {"/v1/models": {"data": [{"id": "m", **entry}]}, **pages}
    found = (await connect(name=None, context_window=None)).model
    assert (found.id, found.context_window, found.supports_tools, found.supports_images) == (
        "m",
        4096,
        tools,
        images,
    )


async def test_nothing_is_asked_when_the_window_is_given(connect, model):
    await connect()
    assert model.connections == 0
