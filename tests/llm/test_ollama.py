"""Ollama's own API. The streams in ollama/ were recorded from SmolLM3-3B on Ollama 0.24."""

import json
from pathlib import Path

import pytest

from tenon.core.messages import Image, Thinking, ToolResultMessage, ToolSpec, UserMessage
from tenon.core.provider import Provider
from tenon.llm.model_errors import ContextOverflow
from tenon.testing.scripted_model import Reply

LS = ToolSpec("ls", "List", {"type": "object", "properties": {"path": {"type": "string"}}})
NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
TOO_LONG = Reply(raw='{"error":"the input length exceeds the context length"}', status=400)


def recorded(name):
    return Reply(raw=(Path(__file__).with_name("ollama") / f"{name}.ndjson").read_bytes(), split=37)


@pytest.fixture
def ollama(connect, model):
    async def start(*replies, parameters="", loaded=None, extra_body=None, **settings):
        model.pages = {
            "/api/show": {
                "parameters": parameters,
                "capabilities": ["completion", "tools", "vision"],
                "model_info": {
                    "general.architecture": "small",
                    "small.context_length": 65_536,
                    "general.parameter_count": 3_075_098_624,
                },
            },
            "/api/ps": {"models": [{"name": "m:latest", "context_length": loaded}] if loaded else []},
        }
        providers = {"ollama": Provider(base_url=model.url, extra_body=extra_body or {})}
        options = {"name": "ollama/m", "base_url": None, "context_window": None, "providers": providers}
        return await connect(*replies, **options | settings)

    return start


def windows(model):
    return [request["options"]["num_ctx"] for request in model.requests]


async def test_a_call_and_its_result_make_the_round_trip(ollama, model):
    client = await ollama(recorded("call"), recorded("text"))
    question = UserMessage("List src", [Image("AAAA", "image/png")])
    first = await client.ask(question, tools=[LS])
    (call,) = first.tool_calls
    assert (call.name, call.arguments, first.usage.input) == ("ls", {"path": "/src"}, 121)
    second = await client.ask(question, first, ToolResultMessage(call.id, "ls", "a.py"), tools=[LS])
    assert second.text.startswith("Hello!") and model.paths == ["/api/chat"] * 2
    _, asked, called, answered = model.requests[1]["messages"]
    assert asked["images"] == ["AAAA"]
    assert called["tool_calls"][0]["function"] == {"name": "ls", "arguments": {"path": "/src"}}
    assert (answered["role"], answered["tool_name"], answered["content"]) == ("tool", "ls", "a.py")


@pytest.mark.parametrize("parameters, sent", [("temperature   0.7", None), ('stop  "<end>"', 0.2)])
async def test_a_models_own_temperature_is_kept_and_the_servers_is_not(ollama, model, parameters, sent):
    await (await ollama(recorded("text"), parameters=parameters, extra_body={"options": {"seed": 1}})).ask()
    options = model.requests[0]["options"]
    assert options.get("temperature") == sent and {"seed", "num_ctx"} <= set(options)


async def test_the_window_doubles_to_hold_the_request_and_never_shrinks(ollama, model):
    client = await ollama(*[recorded("text")] * 5, loaded=4096)
    for size in 10, 9000, 60_000, 10, 400_000:
        await client.ask(UserMessage("x" * size))
    assert windows(model) == [16_384, 16_384, 32_768, 32_768, 65_536]
    assert model.requests[0]["truncate"] is False


@pytest.mark.parametrize("options, window", [({"loaded": 20_000}, 20_000), ({"context_window": 6000}, 6000)])
async def test_a_loaded_window_is_kept_and_a_given_one_is_the_limit(ollama, model, options, window):
    await (await ollama(recorded("text"), **options)).ask()
    assert windows(model) == [window]


async def test_an_estimate_that_ran_low_widens_the_window_up_to_the_models_own(ollama, model):
    client = await ollama(TOO_LONG, TOO_LONG, TOO_LONG)
    with pytest.raises(ContextOverflow):
        await client.ask()
    assert windows(model) == [16_384, 32_768, 65_536]


async def test_thinking_is_read_and_is_dropped_for_a_model_that_has_none(ollama, model):
    lines = [
        {"message": {"thinking": "Hm"}},
        {"message": {"content": "Hi"}, "done": True, "done_reason": "length"},
    ]
    refusal = Reply(raw=json.dumps({"error": '"m" does not support thinking'}), status=400)
    client = await ollama(Reply(raw="\n".join(map(json.dumps, lines))), refusal, recorded("text"))
    reply = await client.ask(thinking="high")
    assert (reply.content[0], reply.text, reply.stop_reason) == (Thinking("Hm"), "Hi", "length")
    await client.ask(thinking="high")
    assert [request.get("think") for request in model.requests] == [True, True, None]


async def test_a_schema_constrains_the_reply(ollama, model):
    client = await ollama(recorded("schema"))
    assert client.model.supports_schema and client.model.is_small and not client.model.is_strong
    assert json.loads((await client.ask(schema=NUMBER)).text) == {"n": 4}
    assert model.requests[0]["format"] == NUMBER


async def test_ollama_is_recognised_behind_a_base_url(connect, model):
    model.pages = {"/v1/models": {"data": [{"id": "m", "owned_by": "library"}]}, "/api/show": {}}
    await (await connect(recorded("text"), name="m", context_window=None)).ask()
    assert model.paths == ["/api/chat"]


@pytest.mark.parametrize(
    "owner, temperature, sent",
    [("llamacpp", 0.800000011, 0.2), ("llamacpp", 0.6, None), ("vllm", None, 0.2), ("a-gateway", None, None)],
)
async def test_other_local_servers_get_a_schema_and_a_low_temperature(
    connect, model, owner, temperature, sent
):
    model.pages = {
        "/v1/models": {"data": [{"id": "m", "owned_by": owner}]},
        "/props": {"default_generation_settings": {"params": {"temperature": temperature}}},
    }
    client = await connect("{}", name="m", context_window=None)
    await client.ask(schema=NUMBER, tools=[LS])
    (request,) = model.requests
    assert request.get("temperature") == sent
    assert ("response_format" in request) == client.model.supports_schema == (owner != "a-gateway")


@pytest.mark.parametrize(
    "name, strong",
    [
        ("claude-opus-5", True),
        ("openai/gpt-6.2-sol", True),
        ("gpt-5-nano", False),
        ("qwen3-8b", False),
        ("x", False),
    ],
)
async def test_only_a_known_model_is_taken_to_be_strong(connect, name, strong):
    assert (await connect(name=name)).model.is_strong == strong
    assert (await connect(name=name)).model.is_small == (name == "qwen3-8b")
