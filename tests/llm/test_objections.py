"""What hosted APIs want, refuse and say, in the words of their SDKs and of reported errors."""

import json
import re

import pytest

from tenon.core.messages import AssistantMessage, Text, Thinking, ToolSpec, UserMessage
from tenon.core.provider import ModelSpec, Price, Provider
from tenon.llm.model import Retrying
from tenon.llm.model_errors import ContextOverflow, ModelError
from tenon.testing import Reply

ANYTHING = {"type": "object", "properties": {}}


def refusal(message, status=400, **fields):
    return Reply(raw=json.dumps({"error": {"message": message, **fields}}), status=status)


@pytest.fixture
def vendor(connect, model):
    """`await vendor("groq/m", *replies)`: a built-in provider, with the scripted model as its server."""

    def start(name, *replies):
        spec = ModelSpec(price=Price())  # so that the catalogue is not consulted
        providers = {
            name.split("/")[0]: Provider(base_url=model.url, api_key="key", models={name.split("/")[1]: spec})
        }
        return connect(*replies, name=name, base_url=None, providers=providers)

    return start


@pytest.mark.parametrize(
    "asked, complaint, sent",
    [
        ("off", "Unsupported value: 'none'. Supported values are: 'low', 'high' and 'max'.", ["none", "low"]),
        ("max", "Must be one of `low`, `medium`, or `high`", ["max", "high"]),
        ("medium", "Must be one of `low`, `high`, or `max`", ["medium", "high"]),
        ("off", "This model cannot stop", ["none", "minimal", "low"]),
        ("max", "Invalid value", ["max", "xhigh", "high"]),
    ],
)
async def test_a_refused_level_gives_way_to_the_nearest_from_then_on(connect, model, asked, complaint, sent):
    def answer(request):
        accepted = request.get("reasoning_effort") in ("low", "high")
        return "ok" if accepted else refusal(complaint, param="reasoning_effort")

    client = await connect(*[answer] * 5)
    await client.ask(thinking=asked)
    await client.ask(thinking=asked)
    assert [request["reasoning_effort"] for request in model.requests] == [*sent, sent[-1]]


@pytest.mark.parametrize(
    "api, name, complaint, low",
    [
        ("anthropic", "claude-opus-5-6", '"thinking.type.disabled" is not supported', '"effort": "low"'),
        ("gemini", "gemini-3.8-flash", "Thinking level MINIMAL is not supported", '"thinkingLevel": "LOW"'),
    ],
)
async def test_a_model_that_always_thinks_thinks_little_when_told_not_to(
    connect, model, ok, api, name, complaint, low
):
    client = await connect(refusal(complaint), ok(api), api=api, name=f"my/{name}")
    await client.ask(thinking="off")
    assert low in json.dumps(model.requests[1])


@pytest.mark.parametrize("name", ["deepseek/deepseek-flash", "kimi/kimi-k3", "glm/glm-5.4"])
async def test_the_three_efforts_are_told_apart(vendor, model, name):
    client = await vendor(name, "a", "b", "c")
    for level in "minimal", "medium", "max":
        await client.ask(thinking=level)
    assert [request["reasoning_effort"] for request in model.requests] == ["low", "high", "max"]


@pytest.mark.parametrize(
    "api, name, asking",
    [
        ("responses", "m", "summary"),
        ("anthropic", "my/claude-opus-5", "summarized"),
        ("gemini", "m", "includeThoughts"),
    ],
)
async def test_summaries_are_asked_for_with_no_level_until_they_are_refused(
    connect, model, ok, api, name, asking
):
    await (
        await connect(refusal("Verify your organization to see reasoning"), ok(api), api=api, name=name)
    ).ask()
    assert [asking in json.dumps(request) for request in model.requests] == [True, False]


async def test_a_chore_thinks_little_has_room_for_it_and_is_not_cached(connect, model, ok):
    client = await connect(ok("anthropic"), api="anthropic", name="my/claude-opus-5")
    await client.ask(max_tokens=1024, is_chore=True)
    (body,) = model.requests
    assert body["output_config"] == {"effort": "low"} and body["max_tokens"] > 8192
    assert "cache_control" not in json.dumps(body)


async def test_deepseek_gets_reasoning_content_on_every_assistant_turn(vendor, model):
    client = await vendor("deepseek/m", "ok")
    await client.ask(UserMessage("A"), AssistantMessage([Text("From another model")]), UserMessage("B"))
    assert model.requests[0]["messages"][2]["reasoning_content"] == ""


async def test_caches_are_told_the_conversation(vendor, model):
    for name in "mistral/m", "openrouter/m":
        await (await vendor(name, "ok")).ask(cache_key="s")
    assert model.requests[0]["prompt_cache_key"] == model.headers[1]["x-session-id"] == "s"


@pytest.mark.parametrize(
    "error",
    [
        refusal("`max_tokens` must be less than or equal to `16384`"),
        refusal("Request too large on tokens per minute (TPM): Limit 20000, Requested 36384", 413),
    ],
)
async def test_groq_gets_an_output_limit_that_shrinks_to_what_it_allows(vendor, model, error):
    await (await vendor("groq/m", error, "ok")).ask()
    assert [request["max_tokens"] for request in model.requests] == [32_768, 16_384]


async def test_a_request_above_the_allowance_for_a_minute_is_too_long(connect):
    client = await connect(
        refusal("Request too large on tokens per min (TPM): Limit 30000, Requested 45000", 429)
    )
    with pytest.raises(ContextOverflow):
        await client.ask()


async def test_calls_stream_eagerly_unless_a_gateway_objects(connect, model, ok):
    complaint = "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"
    client = await connect(refusal(complaint), ok("anthropic"), api="anthropic")
    await client.ask(tools=[ToolSpec(name, "", ANYTHING) for name in "ab"])
    assert [[tool.get("eager_input_streaming") for tool in body["tools"]] for body in model.requests] == [
        [True, True],
        [None, None],
    ]


async def test_alternatives_at_the_root_of_a_schema_are_folded_into_one_object(connect, model, ok):
    by_id = {"properties": {"kind": {"const": "id"}, "id": {"type": "integer"}}, "required": ["kind", "id"]}
    by_name = {
        "properties": {"kind": {"const": "name"}, "name": {"type": "string"}},
        "required": ["kind", "name"],
    }
    schema = {
        "oneOf": [by_id, {"$ref": "#/$defs/named"}],
        "allOf": [{"$ref": "#"}],
        "$defs": {"named": by_name},
    }
    await (await connect(ok("anthropic"), api="anthropic")).ask(tools=[ToolSpec("find", "", schema)])
    assert model.requests[0]["tools"][0]["input_schema"] == {
        "type": "object",
        "properties": {
            "kind": {"anyOf": [{"const": "id"}, {"const": "name"}]},
            "id": {"type": "integer"},
            "name": {"type": "string"},
        },
        "required": ["kind"],
        "$defs": {"named": by_name},
    }


@pytest.mark.parametrize(
    "error",
    [
        refusal("tools.1.custom.input_schema: JSON schema is invalid"),
        refusal("Invalid schema for function 'draw_image': array schema missing items"),
        refusal("Invalid value", param="tools[1].function.parameters"),
        refusal("GenerateContentRequest.tools[0].function_declarations[1].parameters: missing field"),
    ],
)
async def test_a_refused_tool_is_named_and_costs_only_itself(connect, model, error):
    client = await connect(error, "ok", "ok")
    for _ in range(2):
        await client.ask(tools=[ToolSpec(name, "", ANYTHING) for name in ("read", "draw_image", "edit")])
    assert [tool["function"]["name"] for tool in model.requests[2]["tools"]] == ["read", "edit"]
    assert "draw_image is left out" in next(e.error for e in client.events if isinstance(e, Retrying))


@pytest.mark.parametrize(
    "error, advice",
    [
        (refusal("API key not valid. Please pass a valid API key."), "set TENON_API_KEY"),
        (refusal("Usage limit reached for 5 hour", 429, code="1308"), "5 hour"),
        (
            refusal("Used up", 429, code="subscription_sharing_usage_limit_exceeded"),
            "chatgpt.com/settings/usage",
        ),
    ],
)
async def test_a_lasting_failure_is_not_retried(connect, model, error, advice):
    with pytest.raises(ModelError, match=re.escape(advice)):
        await (await connect(error, "unused")).ask()
    assert len(model.requests) == 1


async def test_a_bad_sample_is_no_objection_to_the_tool_that_it_called(connect, model):
    error = refusal("Parameters for tool 'edit' did not match the schema", code="tool_use_failed")
    error.headers = {"retry-after": "0"}
    await (await connect(error, "ok")).ask(tools=[ToolSpec(name, "", ANYTHING) for name in ("read", "edit")])
    assert model.requests[0] == model.requests[1]


async def test_the_reason_for_an_ending_is_kept(connect, sse):
    def claude(reason, **more):
        return sse({"type": "message_delta", "delta": {"stop_reason": reason, **more}})

    client = await connect(
        claude("refusal", stop_details={"category": "cyber", "explanation": "Malware"}),
        claude("pause_turn"),
        claude("brand_new"),
        api="anthropic",
        retry_seconds=0,
    )
    assert (await client.ask()).error == "cyber: Malware"
    for reason in "pause_turn", "brand_new":
        with pytest.raises(ModelError, match=reason):
            await client.ask()
    endings = [sse({"candidates": [{"finishReason": reason}]}) for reason in ("CONTINUATION", "RECITATION")]
    client = await connect(*endings, api="gemini")
    assert ((await client.ask()).stop_reason, (await client.ask()).error) == ("length", "RECITATION")


@pytest.mark.parametrize("size", [1, 5, 100])
@pytest.mark.parametrize(
    "sent, parts",
    [
        ("\n<think>a < b</think>\n\nYes", [Thinking("a < b"), Text("Yes")]),
        ("<think>\n\n</think>\nYes", [Text("Yes")]),
        ("<thinking>Cut o", [Thinking("Cut o")]),
        ("Well\n</think>\n\nYes", [Thinking("Well\n"), Text("Yes")]),
        ("Strip <think>x</think> tags", None),
        ("```\n</think>\n\n```", None),
        (" <th>A table</th>", None),
        ("<", None),
    ],
)
async def test_think_tags_that_open_a_reply_are_reasoning(connect, sent, parts, size):
    client = await connect(Reply(sent, delta_size=size))
    assert (await client.ask()).content == (parts or [Text(sent)])


@pytest.mark.parametrize(
    "chunks",
    [['{"a"', '{"a": 1', '{"a": 1}'], ['{"a": 1}'] * 2, ['{"a"', ": 1}", '{"a": 1}'], ["{}", '{"a": 1}']],
)
async def test_arguments_that_are_sent_again_count_once(connect, sse, chunks):
    entries = [{"index": 0, "id": "c", "function": {"name": "f", "arguments": chunk}} for chunk in chunks]
    events = [{"choices": [{"delta": {"tool_calls": [entry]}}]} for entry in entries]
    ending = {"choices": [{"finish_reason": "tool_calls"}], "x_groq": {"usage": {"prompt_tokens": 7}}}
    reply = await (await connect(sse(*events, ending))).ask()
    assert ([call.arguments for call in reply.tool_calls], reply.usage.input) == ([{"a": 1}], 7)
