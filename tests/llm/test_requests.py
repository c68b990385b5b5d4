"""What is sent: valid for each vendor, with reasoning replayed only while its signature holds."""

import json
from copy import deepcopy
from typing import get_args

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from tenon.core.messages import (
    AssistantMessage,
    CustomMessage,
    Image,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    ToolSpec,
    UserMessage,
)
from tenon.core.provider import Api, ModelSpec, Provider, ThinkingLevel
from tenon.llm.codec import encode
from tenon.llm.encoded_history import EncodedHistory
from tenon.llm.model import Model, ModelRequest
from tenon.llm.turns import Recipient
from tenon.llm.wire import wire_for
from tenon.testing.scripted_model import Reply, call

APIS = [api for api in get_args(Api) if api != "ollama"]  # those with signed reasoning and an SDK here
PICTURE = Image("aGVsbG8=", "image/png")
TOOLS = [ToolSpec("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})]
SIGNATURE = "U0lHTkVE"


def signed_events(api):
    """Signed reasoning, some text, then two calls."""
    paths = [(0, "call_a", {"path": "a"}), (1, "call_b", {"path": "b"})]
    if api == "chat":
        details = [
            {"type": "reasoning.text", "index": 0} | end for end in ({"text": "Hm"}, {"signature": SIGNATURE})
        ]
        calls = [
            {"index": i, "id": id, "function": {"name": "read", "arguments": json.dumps(a)}}
            for i, id, a in paths
        ]
        deltas = [{"reasoning": "Hm", "reasoning_details": details[:1]}, {"reasoning_details": details[1:]}]
        deltas += [{"content": "Looking"}, {"tool_calls": calls}]
        return [{"choices": [{"delta": delta}]} for delta in deltas] + [
            {"choices": [{"finish_reason": "tool_calls"}]}
        ]
    if api == "responses":
        summary = [{"type": "summary_text", "text": "Hm"}]
        items = [
            {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE},
            {"type": "message", "id": "msg_1", "phase": "commentary", "content": [{"text": "Looking"}]},
            *(
                {
                    "type": "function_call",
                    "id": f"fc_{i}",
                    "call_id": id,
                    "name": "read",
                    "arguments": json.dumps(a),
                }
                for i, id, a in paths
            ),
        ]
        done = [
            {"type": "response.output_item.done", "output_index": i, "item": x} for i, x in enumerate(items)
        ]
        return [*done, {"type": "response.completed", "response": {}}]
    if api == "anthropic":
        blocks = [
            {"type": "thinking", "thinking": "Hm", "signature": SIGNATURE},
            {"type": "text", "text": "Looking"},
        ]
        blocks += [{"type": "tool_use", "id": id, "name": "read", "input": a} for _, id, a in paths]
        starts = [
            {"type": "content_block_start", "index": i, "content_block": b} for i, b in enumerate(blocks)
        ]
        return [*starts, {"type": "message_stop"}]
    calls = [{"functionCall": {"name": "read", "args": a}} for _, _, a in paths]
    parts = [
        {"text": "Hm", "thought": True},
        {"text": "Looking"},
        calls[0] | {"thoughtSignature": SIGNATURE},
        calls[1],
    ]
    return [{"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}]


def answered(reply):
    first, second = reply.tool_calls
    return [
        reply,
        ToolResultMessage(second.id, "read", "No such file", is_error=True),
        ToolResultMessage(first.id, "read", "A picture", images=[PICTURE]),
    ]


def plain(value):
    """Pydantic validates iterables lazily, as they are consumed."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return (
        value if isinstance(value, str) or not hasattr(value, "__iter__") else [plain(item) for item in value]
    )


@pytest.fixture(scope="session")
def validate():
    from anthropic.types.message_create_params import MessageCreateParamsStreaming
    from google.genai import types
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    kinds = CompletionCreateParamsStreaming, ResponseCreateParamsStreaming, MessageCreateParamsStreaming
    adapters = dict(zip(APIS, map(TypeAdapter, kinds), strict=False))

    def check(api, body):
        body = deepcopy(body)
        if api == "gemini":  # these models forbid unknown fields
            for content in [*body.pop("contents"), body.pop("systemInstruction")]:
                types.Content.model_validate_json(json.dumps(content))
            types.GenerateContentConfig(tools=body.pop("tools"), **body.pop("generationConfig"))
            assert not body
            return
        for message in body.get("messages", []):
            message.pop("reasoning_details", None)  # OpenRouter's, sent only to a server that gave it
        assert plain(adapters[api].validate_python(body)) == body  # an unknown field would be missing

    return check


@pytest.mark.parametrize("first", APIS)
@pytest.mark.parametrize("second", APIS)
async def test_a_conversation_that_changes_provider_is_valid(
    first, second, connect, model, sse, ok, validate
):
    history = [UserMessage("What is this?", [PICTURE])]
    for api in first, second:
        client = await connect(sse(*signed_events(api)), api=api)
        reply = await client.ask(*history, tools=TOOLS, thinking="high", cache_key="session")
        assert [call.arguments for call in reply.tool_calls] == [{"path": "a"}, {"path": "b"}]
        history += answered(reply)
    history += [
        AssistantMessage([Thinking("Cut"), Text("I will"), ToolCall("x", "read", malformed="")], "aborted"),
        ToolResultMessage("gone", "read", "An orphan"),
        CustomMessage("note", "A reminder"),
        AssistantMessage([ToolCall("functions.read:0", "functions.read")], "tool_use"),
        UserMessage("Half a pair: \ud83d"),
    ]
    model.add(ok(second))
    assert (await client.ask(*history, tools=TOOLS, thinking="high", max_tokens=4000)).text == "ok"
    for api, body in zip((first, second, second), model.requests, strict=True):
        validate(api, body)
    sent = json.dumps(model.requests[-1])
    assert sent.count(SIGNATURE) == (2 if first == second else 1)
    assert sent.count(PICTURE.data) == 3
    assert "A reminder" in sent and "interrupted" in sent and "I will" in sent
    assert "An orphan" not in sent and "Cut" not in sent and "functions.read" not in sent


@pytest.mark.parametrize(
    "api, name",
    [
        ("chat", "m"),
        ("responses", "m"),
        ("anthropic", "my-claude-sonnet-4-5"),
        ("anthropic", "my-claude-opus-4-7"),
        ("gemini", "my-gemini-2.5-pro"),
        ("gemini", "my-gemini-3-pro"),
    ],
)
async def test_every_thinking_level_is_valid(api, name, connect, model, ok, validate):
    levels = get_args(ThinkingLevel)
    client = await connect(*[ok(api)] * len(levels), api=api, name=name)
    for level in levels:
        await client.ask(tools=TOOLS, thinking=level)
        validate(api, model.requests[-1])
    assert model.requests[0] != model.requests[-1]
    if api == "anthropic":
        assert model.requests[-1]["thinking"]["type"] == ("adaptive" if "4-7" in name else "enabled")


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("change", ["system", "tools", "history", "model"])
async def test_signed_reasoning_is_dropped_when_its_prefix_changes(api, change, connect, model, sse, ok):
    client = await connect(sse(*signed_events(api)), *[ok(api)] * 4, api=api)
    history = [UserMessage("Read a and b")]
    history += answered(await client.ask(*history, tools=TOOLS))
    for _ in range(3):
        history += [await client.ask(*history, tools=TOOLS), UserMessage("And?")]
        assert SIGNATURE in json.dumps(model.requests[-1])

    if change == "history":
        history[0].content = "A summary"
    if change == "model":
        client.model = await client.models.open("other")
    await client.ask(
        *history, tools=[] if change == "tools" else TOOLS, system="Be brief." + "!" * (change == "system")
    )
    sent = json.dumps(model.requests[-1])
    assert SIGNATURE not in sent and "rs_1" not in sent and "fc_0" not in sent and "Looking" in sent
    assert ("skip_thought_signature_validator" in sent) == (api == "gemini")
    assert ("commentary" in sent) == (api == "responses" and change != "model")


async def test_unsigned_reasoning_goes_back_even_after_a_change(connect, model):
    client = await connect(Reply(call("read"), thinking="Hm"), "ok")
    reply = await client.ask()
    await client.ask(UserMessage("A summary"), reply)
    assert model.requests[1]["messages"][2]["reasoning_content"] == "Hm"


async def test_anthropic_is_asked_to_cache_the_system_prompt_and_the_last_two_turns(connect, model, ok):
    client = await connect(ok("anthropic"), api="anthropic")
    await client.ask(*[UserMessage("Q"), AssistantMessage([Text("A")])] * 5, UserMessage("Q"))
    body = model.requests[0]
    assert "cache_control" in body["system"][0]
    assert [i for i, message in enumerate(body["messages"]) if "cache_control" in message["content"][-1]] == [
        8,
        10,
    ]
    assert model.paths == ["/v1/messages"]


async def test_mistral_gets_short_ids_and_alternating_roles(connect, model):
    providers = {
        "mistral": Provider(base_url=model.url, api_key="key", models={"m": ModelSpec(images=False)})
    }
    client = await connect("ok", name="mistral/m", base_url=None, providers=providers)
    calls = AssistantMessage([ToolCall("toolu_01ABCDEFGHIJK", "read")])
    await client.ask(UserMessage("A", [PICTURE]), UserMessage("B"), calls, UserMessage("C"), cache_key="s")
    messages = model.requests[0]["messages"]
    assert [m["role"] for m in messages] == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert len(messages[3]["tool_call_id"]) == 9 and "image is left out" in messages[1]["content"]
    assert model.headers[0]["x-affinity"] == "s" and "stream_options" not in model.requests[0]


async def test_a_handler_can_edit_the_payload(connect, model):
    async def edit(payload):
        payload["messages"][1]["content"] = "Changed"
        return payload | {"temperature": 0}

    client = await connect("ok", "ok")
    history = [UserMessage("Q"), AssistantMessage([Text("A")])] * 4
    await client.ask(*history, edit_payload=edit)
    await client.ask(*history)
    assert [body["messages"][1]["content"] for body in model.requests] == ["Changed", "Q"]
    assert model.requests[0]["temperature"] == 0


words = st.sampled_from(["", " ", "a", "b"])
ids = st.sampled_from(["0", "1", "a:b", ""])
parts = st.builds(Text, words) | st.builds(Thinking, words) | st.builds(ToolCall, ids, words)
messages = (
    st.builds(UserMessage, words)
    | st.builds(AssistantMessage, st.lists(parts, max_size=3), st.sampled_from(["stop", "aborted"]))
    | st.builds(ToolResultMessage, ids, words, words)
)


@settings(
    derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(messages, min_size=1, max_size=14), st.lists(st.tuples(st.integers(0, 14), messages), max_size=5)
)
def test_any_history_is_well_formed_and_what_was_kept_from_earlier_requests_never_shows(history, rewrites):
    wire, kept = wire_for(Provider(), Recipient(Model("p", "m", "anthropic"))), EncodedHistory()
    for variant in [history, *([*history[:end], message] for end, message in rewrites), history]:
        request = ModelRequest("", variant)
        sent, digest = json.loads(encode(kept.encode(wire, request)))
        assert [sent, digest] == json.loads(encode(EncodedHistory().encode(wire, request)))

        assert [m["role"] for m in sent] == ["user", "assistant"] * (len(sent) // 2) + ["user"]
        used = [[b["id"] for b in m["content"] if b["type"] == "tool_use"] for m in sent]
        results = [[b["tool_use_id"] for b in m["content"] if b["type"] == "tool_result"] for m in sent]
        assert [[], *used[:-1]] == results
        every_id = [id for turn in used for id in turn]
        assert len(set(every_id)) == len(every_id) and all(id.isalnum() for id in every_id)
        assert all(b["text"].strip() for m in sent for b in m["content"] if b["type"] == "text")
