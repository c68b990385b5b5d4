"""Failures: which are tried again, for how long, and what the user is told."""

import asyncio
import json
import socket
import time
from email.utils import formatdate

import pytest

from tenon.core.messages import AssistantMessage, Image, Text, UserMessage
from tenon.llm.model import Retrying
from tenon.llm.model_errors import ContextOverflow, ModelError, ToolsUnsupported
from tenon.testing.scripted_model import Reply, call


@pytest.fixture
def pauses(monkeypatch):
    """The pauses taken, on a clock that they move forward at once."""
    taken, sleep, now = [], asyncio.sleep, time.monotonic

    async def skip(seconds):
        taken.append(seconds)
        await sleep(0)

    monkeypatch.setattr("tenon.llm.endpoint.sleep", skip)
    monkeypatch.setattr("tenon.llm.backoff.monotonic", lambda: now() + sum(taken))
    return taken


def after_the_last_retry(events):
    last = max(index for index, event in enumerate(events) if isinstance(event, Retrying))
    return events[last + 1 :]


async def test_a_bad_server_causes_no_repeated_text_or_call(connect, pauses):
    content = ["Running it", call("bash", command="deploy")]
    faults = Reply(status=429), Reply(status=529), Reply(content, stall=True), Reply(content, drop=True)
    client = await connect(*faults, content, idle_timeout=0.2)
    reply = await client.ask()
    assert (reply.text, len(reply.tool_calls)) == ("Running it", 1)
    assert [event.attempt for event in client.events if isinstance(event, Retrying)] == [1, 2, 3, 4]
    assert (
        "".join(event.text for event in after_the_last_retry(client.events))
        == 'Running it{"command": "deploy"}'
    )


async def test_through_the_agent_the_tool_runs_once(start_agent, project, pauses):
    content = ["Noting it. ", call("bash", command="echo x >> log")]
    faults = Reply(status=429), Reply(status=529), Reply(content, stall=True), Reply(content, drop=True)
    agent = await start_agent(*faults, content, Reply("Do", drop=True), "Done", yes=True, idle_timeout=0.2)
    assert (await agent.prompt("Go")).text == "Done"
    assert (project / "log").read_text() == "x\n"


async def test_retries_end_and_the_last_partial_text_is_kept(connect, model, pauses):
    client, reply = await connect(*[Reply("Half", drop=True)] * 9), AssistantMessage()
    with pytest.raises(ModelError, match="connection was closed"):
        await client.ask(reply=reply)
    assert (reply.text, reply.stop_reason, len(model.requests)) == ("Half", "error", 6)
    assert 10 < sum(pauses) < 16


@pytest.mark.parametrize("setting", [{"max_cost": 5}, {"max_time": 3600}, {"retry_seconds": 400}])
async def test_an_unattended_run_outlasts_a_five_minute_outage(connect, pauses, setting):
    client = await connect(
        *[lambda request: Reply(status=503) if sum(pauses) < 310 else "Back"] * 60, **setting
    )
    assert (await client.ask()).text == "Back"


async def test_a_rate_limit_is_waited_out_for_a_full_minute(connect, pauses):
    client = await connect(*[lambda request: Reply(status=429) if sum(pauses) < 60 else "Back"] * 20)
    assert (await client.ask()).text == "Back"


@pytest.mark.parametrize("beat", [": ping\n\n", 'data: {"choices": [{"delta": {"content": ""}}]}\n\n'])
async def test_keep_alives_are_not_progress_and_each_stall_earns_more_time(connect, pauses, beat):
    endless = Reply(raw=beat * 5000, split=len(beat), delay=0.01)
    client = await connect(endless, endless, "ok", idle_timeout=0.1)
    assert (await client.ask()).text == "ok"
    stalls = [event.error.rpartition("for ")[2] for event in client.events if isinstance(event, Retrying)]
    assert stalls[:2] == ["0.1 s", "0.2 s"]


async def test_patience_has_an_end(connect, pauses):
    with pytest.raises(ModelError, match="503"):
        await (await connect(*[Reply(status=503)] * 30, retry_seconds=60)).ask()
    assert sum(pauses) == pytest.approx(60, abs=2)


async def test_a_server_that_never_answered_is_not_waited_for(connect, pauses):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = await connect(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1", max_time=3600)
        with pytest.raises(ModelError, match=r"cannot connect to http://127.0.0.1:\d+: connection refused"):
            await client.ask()
    assert sum(pauses) < 1


async def test_a_server_that_went_away_is_waited_for(connect, model, pauses):
    client = await connect("Hello", max_time=3600)
    await client.ask()
    model.close()
    with pytest.raises(ModelError, match="connection refused"):
        await client.ask()
    assert sum(pauses) > 300


@pytest.mark.parametrize(
    "reply, seconds",
    [
        (lambda _: Reply(status=429, headers={"Retry-After": "7"}), 7),
        (lambda _: Reply(status=429, headers={"Retry-After": "7", "retry-after-ms": "2500"}), 2.5),
        (lambda _: Reply(status=503, headers={"Retry-After": formatdate(time.time() + 30, usegmt=True)}), 30),
        (lambda _: Reply(status=429, raw='{"error": {"details": [{"retryDelay": "12.5s"}]}}'), 12.5),
        (lambda _: Reply("Rate limit reached. Please try again in 1m2.5s.", status=429), 62.5),
        (lambda _: Reply(raw='data: {"error": {"message": "Rate limit. Retry after 34 seconds."}}\n\n'), 34),
        (lambda _: Reply(status=400, headers={"x-should-retry": "true", "Retry-After": "soon"}), 0.5),
    ],
)
async def test_the_provider_can_name_the_pause(connect, pauses, reply, seconds):
    await (await connect(reply, "ok")).ask()
    assert pauses == [pytest.approx(seconds, rel=0.26)]


@pytest.mark.parametrize(
    "reply, message",
    [
        (Reply("Bad key", status=401), "HTTP 401: Bad key. To give it a key, set TENON_API_KEY"),
        (Reply(status=402), "402"),
        (Reply(status=404, raw="<html><title>Not\nFound</title></html>"), "404: Not Found. Check the model"),
        (Reply(status=429, raw='{"error": {"code": "insufficient_quota"}}'), "insufficient_quota"),
        (Reply(status=429, raw='{"error": {"details": [{"quotaId": "RequestsPerDay"}]}}'), "PerDay"),
        (Reply(status=429, headers={"Retry-After": "3600"}), "pause of 3600 s"),
        (Reply(status=500, headers={"x-should-retry": "false"}), "500"),
        (Reply("Red \x1b[31m " + "long " * 9000, status=400), r"Red \\x1b\[31m [a-z ]{1,500}…$"),
    ],
)
async def test_a_hopeless_request_fails_at_once_with_one_line(connect, model, reply, message):
    with pytest.raises(ModelError, match=message):
        await (await connect(reply, "unused")).ask()
    assert len(model.requests) == 1


async def test_a_limit_by_the_minute_is_retried_whatever_else_it_mentions(connect, pauses):
    text = "Rate limit reached: reduce the length of the messages, or add credits for 1000 requests per day"
    client = await connect(Reply(text, status=429, headers={"Retry-After": "2"}), "ok")
    assert (await client.ask()).text == "ok"


@pytest.mark.parametrize(
    "text",
    [
        "context_length_exceeded",
        "Your input exceeds the context window of this model",
        "prompt is too long: 213462 tokens > 200000 maximum",
        "The input token count (1196265) exceeds the maximum number of tokens allowed",
        "This model's maximum context length is 65536 tokens",
        "Range of input length should be [1, 30720]",
        "Your request exceeded model token limit: 262144",
        "Prompt contains 9 tokens, too large for model with 8 maximum",
        "Please reduce the length of the messages or completion",
        "request (9 tokens) exceeds the available context size",
        "The input (9 tokens) is longer than the model's context length (8 tokens)",
        "prompt token count of 9 exceeds the limit of 8",
        "invalid params, context window exceeds limit",
        "Input length 9 exceeds the maximum allowed input length of 8 tokens",
        "prompt too long; exceeded max context length by 12 tokens",
    ],
)
async def test_overflow_is_recognised(connect, sse, text):
    client = await connect(Reply(text, status=400), sse({"error": {"message": text.upper()}}))
    for _ in range(2):
        with pytest.raises(ContextOverflow):
            await client.ask()


@pytest.mark.parametrize(
    "text", ["library/gemma does not support tools", "tools param requires --jinja flag"]
)
async def test_a_model_without_tools_is_pointed_to_the_edit_intent(connect, text):
    with pytest.raises(ToolsUnsupported, match="--intent edit"):
        await (await connect(Reply(text, status=400))).ask()


@pytest.mark.parametrize(
    "complaint, cause",
    [
        ("Unknown parameter: stream_options", "stream_options"),
        ("Use max_completion_tokens instead", '"max_tokens"'),
        ("reasoning_effort is not supported with this model", "reasoning_effort"),
        ("Could not process image", "image_url"),
        ("property reasoning_content is unsupported", "reasoning_content"),
        ("Conversation roles must alternate", '"content": "B"'),
    ],
)
async def test_what_a_provider_objects_to_is_left_out_from_then_on(connect, model, complaint, cause):
    def answer(request):
        return Reply(complaint, status=400) if cause in json.dumps(request) else "ok"

    client = await connect(Reply("Hi", thinking="Hm"), *[answer] * 3)
    history = [
        UserMessage("Hello"),
        await client.ask(),
        UserMessage("A", [Image("YmFk", "image/png")]),
        UserMessage("B"),
    ]
    for _ in range(2):
        assert (await client.ask(*history, thinking="low", max_tokens=50)).text == "ok"
    assert len(model.requests) == 4


async def test_one_rejected_image_does_not_bar_later_ones(connect, model):
    client = await connect(Reply("Invalid image", status=400), "ok", "ok")
    history = [UserMessage("A", [Image("YmFk", "image/png")])]
    await client.ask(*history)
    await client.ask(
        *history, AssistantMessage([Text("ok")]), UserMessage("B", [Image("Z29vZA==", "image/png")])
    )
    sent = json.dumps(model.requests[-1])
    assert "Z29vZA==" in sent and "YmFk" not in sent


async def test_a_server_error_that_mentions_a_feature_does_not_cost_it(connect, model, pauses):
    client = await connect(Reply("The reasoning backend and image service are overloaded", status=500), "ok")
    await client.ask(UserMessage("A", [Image("YmFk", "image/png")]), thinking="low")
    assert model.requests[0] == model.requests[1]
