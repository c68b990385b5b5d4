"""Compaction, queues and interrupts, as the model's server sees them."""

import asyncio

import pytest

from tenon.session.summary import SYSTEM
from tenon.testing.scripted_model import Reply, call

TOO_LONG = Reply("This model's maximum context length is 8000 tokens.", status=400)


def is_summary(request):
    return request["messages"][0]["content"] == SYSTEM


def assert_every_call_is_answered(request):
    calls = [each["id"] for message in request["messages"] for each in message.get("tool_calls", ())]
    assert calls == [message["tool_call_id"] for message in request["messages"] if message["role"] == "tool"]


def when(agent, name):
    happened = asyncio.Event()
    agent.events.on(name, lambda event: happened.set())
    return happened.wait()


async def test_a_long_request_fits_a_small_window(start_agent, project, model):
    (project / "goal.py").write_text("WORKING_SET = 1\n")
    for number in range(24):
        (project / f"{number}.txt").write_text(f"line of file {number}\n" * (2000 if number == 9 else 80))
    steps = iter([*(call("read", path=f"{number}.txt") for number in range(24)), "All read."])
    agent = await start_agent(
        *[lambda request: "The gist." if is_summary(request) else next(steps)] * 60, context_window=8000
    )

    outcome = await agent.prompt("Read them all, for @goal.py")

    assert (outcome.stop_reason, outcome.text) == ("done", "All read.")
    rounds = [request for request in model.requests if not is_summary(request)]
    assert 2 <= len(model.requests) - len(rounds) <= 10
    for request in rounds:
        assert_every_call_is_answered(request)
        assert "Read them all, for @goal.py" in str(request) and str(request).count("WORKING_SET") == 1
        assert "left out here" not in str(request)
    assert all(len(str(request)) < 8000 * 4 for request in model.requests)
    assert "The gist." in str(rounds[-1]) and "0.txt, 1.txt" in str(rounds[-1])
    assert "goal.py" in str(next(filter(is_summary, model.requests))).split("[Attached files]")[1][:20]


async def test_an_overflow_is_compacted_and_retried(start_agent, model):
    agent = await start_agent("An old answer.", TOO_LONG, "The gist.", "Fits now.")
    await agent.prompt("An old question")
    assert (await agent.prompt("A new one")).text == "Fits now."
    assert "The gist." in str(model.requests[-1]) and "An old question" not in str(model.requests[-1])


async def test_endless_overflow_ends_with_its_cause(start_agent, model):
    agent = await start_agent("ok", *[lambda request: "Gist." if is_summary(request) else TOO_LONG] * 50)
    await agent.prompt("one")
    outcome = await agent.prompt("two")
    assert outcome.stop_reason == "error" and "context" in outcome.error and len(model.requests) < 8


async def test_steering_follows_the_tools_and_a_follow_up_waits(start_agent, project, model):
    writes = [call("write", path=name, content="x") for name in ("first", "second")]
    agent = await start_agent(writes, "Steered.", "Followed up.")

    def type_meanwhile(event):
        if event.path == "first":
            agent.follow_up("afterwards")
            agent.steer("stop there")

    agent.events.on("after_edit", type_meanwhile)
    await agent.prompt("write two files")

    assert (project / "first").exists() and (project / "second").exists()
    assert [request["messages"][-1]["content"] for request in model.requests[1:]] == [
        "stop there",
        "afterwards",
    ]
    assert_every_call_is_answered(model.requests[1])


async def test_an_interrupt_keeps_the_partial_reply_and_returns_the_queue(start_agent, model):
    agent = await start_agent(Reply("Half a thought", stall=True), "Resumed.")
    running = asyncio.create_task(agent.prompt("think"))
    await when(agent, "message_update")
    agent.follow_up("queued")
    assert agent.abort() == ["queued"]
    assert (await running).stop_reason == "interrupted"
    await agent.aclose()

    resumed = await start_agent(continue_session=True)
    await resumed.prompt("go on")
    assert "Half a thought" in str(model.requests[-1]) and "queued" not in str(model.requests[-1])


@pytest.mark.parametrize("crash", [False, True])
async def test_calls_left_without_results_are_answered(start_agent, model, crash):
    commands = [call("bash", command="echo started; sleep 60"), call("bash", command="true")]
    agent = await start_agent(commands, "Resumed.", yes=True)
    running = asyncio.create_task(agent.prompt("run"))
    await when(agent, "tool_execution_update")
    path = agent.session.path
    while_running = path.read_bytes()
    agent.abort()
    await running
    await agent.aclose()
    if crash:
        path.write_bytes(while_running)

    resumed = await start_agent(continue_session=True)
    assert (await resumed.prompt("go on")).text == "Resumed."
    assert [message["role"] for message in model.requests[-1]["messages"]].count("tool") == 2
    assert_every_call_is_answered(model.requests[-1])


async def test_an_interrupted_compaction_changes_nothing(start_agent):
    agent = await start_agent("1", Reply("Half a summ", stall=True))
    await agent.prompt("one")
    running = asyncio.create_task(agent.prompt("/compact"))
    await when(agent, "compaction_start")
    agent.abort()
    assert (await running).stop_reason == "interrupted"
    assert [message.text for message in agent.session.context()][-2:] == ["one", "1"]
