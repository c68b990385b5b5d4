"""Reading replies, including those of servers that bend their protocol."""

import asyncio
import json
from contextlib import suppress
from copy import deepcopy

import msgspec
import pytest

from tenon.core.messages import AssistantMessage, TextDelta, ThinkingDelta, ToolCallDelta, Usage
from tenon.llm.model_errors import ContextOverflow, ModelError
from tenon.testing.scripted_model import Call, Reply, call

STOP = {"choices": [{"delta": {}, "finish_reason": "stop"}]}


def change(**delta):
    return {"choices": [{"delta": delta}]}


def entry(arguments, name="", **fields):
    return change(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def gemini(*parts, **candidate):
    return {"candidates": [{"content": {"parts": list(parts)}, **candidate}]}


async def test_a_reply_has_text_thinking_calls_and_usage(connect):
    usage = Usage(10, 5, 100, 20, 0.25)
    client = await connect(
        Reply(["Héllo", call("ls"), call("read", path="a")], thinking="Hm", usage=usage, delta_size=1)
    )
    reply = await client.ask()
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("ls", {}), ("read", {"path": "a"})]
    assert (reply.text, reply.stop_reason, reply.usage) == ("Héllo", "tool_use", usage)
    assert client.events == [  # all of it came in one read
        ThinkingDelta("Hm"),
        TextDelta("Héllo"),
        ToolCallDelta("ls", "{}"),
        ToolCallDelta("read", '{"path": "a"}'),
    ]


async def test_text_arrives_at_once_and_is_kept_when_cancelled(connect):
    client = await connect(Reply(["a", call("ls")], stall=True), "next")
    reply = AssistantMessage()
    task = asyncio.create_task(client.ask(reply=reply))
    while len(client.events) < 2:
        await asyncio.sleep(0.005)
    task.cancel()
    await asyncio.wait([task])
    assert (reply.text, reply.stop_reason) == ("a", "aborted")
    assert reply.tool_calls[0].malformed is not None
    assert (await client.ask()).text == "next"


async def test_one_connection_serves_many_requests(connect, model):
    client = await connect("a", "b", "c")
    assert [(await client.ask()).text for _ in range(3)] == ["a", "b", "c"]
    assert model.connections == 1


@pytest.mark.parametrize(
    "raw, finish", [('{"path": "a', "length"), ('{"path": "a', "stop"), ("[1]", None), ("", "length")]
)
async def test_arguments_that_are_not_a_whole_object_are_never_repaired(connect, raw, finish):
    client = await connect(Reply(Call("write", raw), finish=finish))
    [broken] = (await client.ask()).tool_calls
    assert (broken.arguments, broken.malformed) == ({}, raw)


async def test_a_comma_after_the_last_item_is_dropped_but_not_from_text(connect):
    client = await connect(Call("write", '{"lines": [1, 2,], "content": "f(\\"a\\", [1,]) {b,}",\n}'))
    [mended] = (await client.ask()).tool_calls
    assert mended.arguments == {"lines": [1, 2], "content": 'f("a", [1,]) {b,}'}


@pytest.mark.parametrize("place", [{}, {"index": 0}])
async def test_without_useful_indexes_a_new_id_starts_a_call(connect, sse, place):
    events = (
        entry('{"n":', "f", id="a", **place),
        entry("1}", id="", **place),
        entry({"n": 2}, "f", id="b", **place),
    )
    reply = await (await connect(sse(*events, STOP))).ask()
    assert [(call.id, call.arguments) for call in reply.tool_calls] == [("a", {"n": 1}), ("b", {"n": 2})]


async def test_whole_calls_without_index_or_id_stay_apart(connect, sse):
    reply = await (
        await connect(sse(entry('{"n":1}', "f"), entry('{"n":2}', "f"), entry("{}", "g"), STOP))
    ).ask()
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [
        ("f", {"n": 1}),
        ("f", {"n": 2}),
        ("g", {}),
    ]


async def test_interleaved_calls_with_one_id_get_their_own(connect, sse):
    events = [entry(text, "f", id="0", index=index) for text in ("{", "}") for index in (0, 1)]
    reply = await (await connect(sse(*events, STOP))).ask()
    assert [call.malformed for call in reply.tool_calls] == [None, None]
    assert len({call.id for call in reply.tool_calls}) == 2


async def test_surrogates_are_joined_across_deltas_or_replaced(connect, sse):
    events = [change(content=text) for text in ("a\ud83d", "\ude00 \udc00")] + [
        entry('{"k": "\\ud83d"}', "f", id="1")
    ]
    reply = await (await connect(sse(*events, STOP, split=40, delay=0.001))).ask()
    assert (reply.text, reply.tool_calls[0].arguments) == ("a😀 \ufffd", {"k": "\ufffd"})


@pytest.mark.parametrize(
    "body",
    [
        "\ufeffdata:{0}\r\n\r\n: ping\r\n\r\ndata: {1}",
        "data: {0}\ndata: {1}\n",
        "id: 1\nretry: 5\nevent: message\ndata: {0}\r\rdata:\r\rdata: [DONE]\r\r",
        'data: {0}\n\ndata: {{"choices":\ndata: [{{"finish_reason": "stop"}}]}}\n\n',
        "event: ping\ndata: ping\n\ndata: {0}\n\ndata: {1}\n\n",
    ],
)
async def test_framing_varies(connect, body):
    raw = body.format(json.dumps(change(content="a\u2028b"), ensure_ascii=False), json.dumps(STOP))
    assert (await (await connect(Reply(raw=raw), retry_seconds=0)).ask()).text == "a\u2028b"


async def test_a_server_may_ignore_the_request_to_stream(connect):
    calls = [{"id": id, "function": {"name": "f", "arguments": "{}"}} for id in "ab"]
    choice = {"message": {"content": "Hi", "tool_calls": calls}, "finish_reason": "tool_calls"}
    reply = await (await connect(Reply(raw=json.dumps({"choices": [choice]}, indent=2)))).ask()
    assert (reply.text, len(reply.tool_calls)) == ("Hi", 2)


async def test_a_server_that_stays_on_the_line_after_the_end_is_not_waited_for(connect):
    client = await connect(
        Reply(raw=f"data: {json.dumps(change(content='a'))}\n\ndata: [DONE]\n\n", stall=True)
    )
    assert (await client.ask()).text == "a"


@pytest.mark.parametrize(
    "api, body, message",
    [
        ("chat", "<html><h1>Sign in</h1></html>", "not an event stream.*Sign in$"),
        ("chat", '{"error": "No such model"}', "No such model"),
        ("chat", 'error: {"message": "Busy"}\n\n', "Busy"),
        ("chat", "event: error\ndata: Out of memory\n\n", "Out of memory"),
        ("chat", "data: {broken\n\n", "broken JSON"),
        ("chat", 'data: {"choices": [{"delta": {"content": "a"}}]}\n\n', "ended before"),
        ("chat", "", "ended before"),
        ("chat", "data: [DONE]\n\n", "ended before"),
        ("chat", 'data: {"choices": 3}\n\n', "protocol"),
        ("chat", 'data: {"choices": [{"delta": {"tool_calls": [{"function": 1}]}}]}\n\n', "protocol"),
        ("responses", 'data: {"type": "error", "code": "server_error", "message": "Flat"}\n\n', "Flat"),
        (
            "responses",
            'data: {"type": "response.failed", "response": {"error": {"message": "No"}}}\n\n',
            "No",
        ),
        (
            "responses",
            'data: {"type": "response.output_text.delta", "delta": "a"}\n\ndata: [DONE]\n\n',
            "ended",
        ),
        (
            "anthropic",
            'event: error\ndata: {"type": "error", "error": {"message": "Overloaded"}}\n\n',
            "Overloaded",
        ),
        ("gemini", 'data: {"error": {"code": 503, "message": "Unavailable"}}\n\n', "Unavailable"),
        ("gemini", 'data: {"candidates": []}\n\n{\n  "error": {"message": "Bare"}\n}\n', "Bare"),
        ("gemini", 'data: {"promptFeedback": {"blockReason": "SAFETY"}}\n\n', "blocked"),
        ("gemini", 'data: {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}\n\n', "MALFORMED"),
    ],
)
async def test_status_200_can_still_be_a_failure(connect, api, body, message):
    client = await connect(Reply(raw=body), api=api, retry_seconds=0)
    with pytest.raises(ModelError, match=message):
        await client.ask()


@pytest.mark.parametrize(
    "api, event, reason",
    [
        ("chat", {"choices": [{"finish_reason": "content_filter"}]}, "refusal"),
        ("responses", {"type": "response.incomplete", "response": {"incomplete_details": {}}}, "length"),
        ("anthropic", {"type": "message_delta", "delta": {"stop_reason": "refusal"}}, "refusal"),
        ("gemini", gemini(finishReason="MAX_TOKENS"), "length"),
        ("gemini", gemini(finishReason="RECITATION"), "refusal"),
    ],
)
async def test_stop_reasons(connect, sse, api, event, reason):
    assert (await (await connect(sse(event), api=api)).ask()).stop_reason == reason


async def test_a_full_window_can_come_as_a_finish_reason(connect):
    with pytest.raises(ContextOverflow):
        await (await connect(Reply(finish="model_context_window_exceeded"))).ask()


async def test_responses_arguments_may_come_only_at_the_end(connect, sse):
    item = {"type": "function_call", "call_id": "c", "name": "f"}
    events = [
        {"type": "response.output_item.added", "item": item | {"id": "fc"}},
        {"type": "response.function_call_arguments.delta", "item_id": "fc", "delta": '{"n"'},
        {"type": "response.function_call_arguments.done", "item_id": "fc", "arguments": '{"n": 1}'},
        {"type": "response.completed", "response": {}},
    ]
    [made] = (await (await connect(sse(*events), api="responses")).ask()).tool_calls
    assert (made.id, made.arguments) == ("c", {"n": 1})


async def test_anthropic_usage_is_cumulative_and_a_proxy_may_omit_some(connect, sse):
    counts = {
        "input_tokens": 5,
        "cache_read_input_tokens": 7,
        "cache_creation_input_tokens": 9,
        "output_tokens": 1,
    }
    events = [
        {"type": "message_start", "message": {"usage": counts}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 30}},
    ]
    assert (await (await connect(sse(*events), api="anthropic")).ask()).usage == Usage(5, 30, 7, 9)


async def test_vertex_streams_arguments_value_by_value(connect, sse):
    pieces = [
        {"jsonPath": "$.edits[0].old", "stringValue": "a", "willContinue": True},
        {"jsonPath": "$.edits[0].old", "stringValue": "b"},
        {"jsonPath": "$.edits[1]['a.b']", "numberValue": 0},
        {"jsonPath": "$.all", "boolValue": False},
    ]
    calls = [
        {"name": "f", "willContinue": True},
        *({"partialArgs": [p], "willContinue": True} for p in pieces),
        {},
    ]
    events = [gemini({"functionCall": fields}) for fields in [*calls, {}]] + [gemini(finishReason="STOP")]
    [made] = (await (await connect(sse(*events), api="gemini")).ask()).tool_calls
    assert made.arguments == {"edits": [{"old": "ab"}, {"a.b": 0}], "all": False}


SAMPLES = {
    "chat": [
        entry("{}", "f", id="a", index=0),
        change(reasoning_details=[{"text": "a"}]),
        STOP | {"usage": {"cost": 1}},
    ],
    "responses": [
        {"type": "response.output_text.delta", "delta": "a", "output_index": 0},
        {
            "type": "response.output_item.done",
            "item": {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"},
        },
        {"type": "response.completed", "response": {"usage": {"input_tokens": 1}}},
    ],
    "anthropic": [
        {
            "type": "content_block_start",
            "content_block": {"type": "tool_use", "id": "a", "name": "f", "input": {}},
        },
        {
            "type": "content_block_start",
            "content_block": {"type": "thinking", "thinking": "a", "signature": "s"},
        },
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}},
    ],
    "gemini": [
        gemini({"functionCall": {"name": "f", "id": "a", "args": {}}}, {"text": "a"}, finishReason="STOP")
    ],
}


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


@pytest.mark.parametrize("api", SAMPLES)
async def test_a_wrong_value_anywhere_gives_a_storable_reply_or_a_model_error(api, connect, model, sse):
    client = await connect(api=api, retry_seconds=0)
    for position in range(len(list(slots(SAMPLES[api])))):
        for wrong in None, -1, 1e300, 10**400, "\ud83d", [], [1], {}, {"a": []}:
            events = deepcopy(SAMPLES[api])
            holder, key = list(slots(events))[position]
            holder[key] = wrong
            model.add(sse(*events))
            reply = AssistantMessage()
            with suppress(ModelError):
                await client.ask(reply=reply)
            assert msgspec.convert(msgspec.to_builtins(reply), AssistantMessage) == reply
            assert reply.usage.total < 10**10  # or later sums with it overflow
