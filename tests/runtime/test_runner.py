import asyncio

import pytest

from tenon import AssistantMessage
from tenon.testing import Reply, ScriptedUI, call


def said(request):
    return [(message["role"], message.get("content")) for message in request["messages"][1:]]


def on_first(agent, name, action):
    def once(event):
        stop()
        action()

    stop = agent.events.on(name, once)


async def test_steering_keeps_the_calls_already_made_and_reaches_the_next_model_call(
    start_agent, model, project
):
    agent = await start_agent(
        [call("write", path="a", content="1"), call("write", path="b", content="2")], "ok"
    )
    on_first(agent, "tool_execution_end", lambda: agent.steer("Use tabs"))
    await agent.prompt("go")
    assert [(project / name).exists() for name in "ab"] == [True, True]
    assert said(model.requests[1])[-1] == ("user", "Use tabs")


async def test_a_follow_up_waits_until_the_agent_would_stop(start_agent, model):
    agent = await start_agent(call("ls"), "first", "second")
    names = []
    agent.subscribe(lambda event: names.append(event.type))
    on_first(agent, "turn_start", lambda: agent.follow_up("And then"))
    result = await agent.prompt("go")
    assert said(model.requests[2])[-2:] == [("assistant", "first"), ("user", "And then")]
    assert result.text == "second"
    assert (names.count("agent_end"), names.count("agent_settled"), names[-1]) == (2, 1, "agent_settled")


async def test_an_interrupt_keeps_the_partial_reply_and_gives_back_the_queue(start_agent):
    agent = await start_agent(Reply("Half a tho", stall=True), "fine")
    returned = []
    on_first(agent, "turn_start", lambda: agent.follow_up("later"))
    on_first(agent, "message_update", lambda: returned.extend(agent.abort()))
    result = await agent.prompt("go")
    assert (result.stop_reason, result.exit_code, result.text) == ("interrupted", 130, "Half a tho")
    assert returned == ["later"]
    last = agent.session.context()[-1]
    assert isinstance(last, AssistantMessage) and last.stop_reason == "aborted"
    assert (await agent.prompt("again")).text == "fine"


async def test_an_interrupt_answers_every_call(start_agent, model):
    def setup(ctx):
        @ctx.register_tool
        async def hang() -> str:
            """Hang."""
            ctx.abort()
            await asyncio.sleep(60)

    agent = await start_agent([call("hang"), call("ls")], "fine", extensions=[setup])
    assert (await agent.prompt("go")).stop_reason == "interrupted"
    await agent.prompt("again")
    results = [content for role, content in said(model.requests[1]) if role == "tool"]
    assert [text.split()[0] for text in results] == ["Interrupted", "Not"]


async def test_cancelling_the_caller_stops_the_request(start_agent):
    agent = await start_agent(Reply("x", stall=True))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(agent.prompt("go"), 0.2)
    assert agent.is_idle


async def test_prompts_made_at_once_take_turns(start_agent):
    agent = await start_agent("one", "two")
    results = await asyncio.gather(agent.prompt("a"), agent.prompt("b"))
    assert [result.text for result in results] == ["one", "two"]


@pytest.mark.parametrize("source", ["tool", "sync tool", "handler"])
async def test_session_control_inside_a_request_waits_for_idle(start_agent, source):
    def setup(ctx):
        async def restart() -> str:
            """Restart."""
            await ctx.new_session()
            await ctx.wait_for_idle()
            return "scheduled"

        def restart_sync() -> None:
            """Restart."""
            ctx.new_session()

        ctx.register_tool(restart_sync if source == "sync tool" else restart, name="restart")
        if source == "handler":
            ctx.on("agent_end", restart)

    replies = ["ok"] if source == "handler" else [call("restart"), "ok"]
    agent = await start_agent(*replies, extensions=[setup])
    before = agent.session
    assert (await asyncio.wait_for(agent.prompt("go"), 10)).text == "ok"
    assert before.context()[-1].text == "ok"
    assert agent.session.context() == []


async def test_a_command_waits_for_the_request_that_it_starts(start_agent):
    def setup(ctx):
        ctx.register_command("/hi", lambda cmd, args: cmd.send_user_message(f"Greet {args}"))

    agent = await start_agent("Hello, Ada", extensions=[setup])
    assert (await agent.prompt("/hi Ada")).text == "Hello, Ada"


async def test_a_mistyped_command_costs_no_model_call_but_a_path_does(start_agent, model):
    agent = await start_agent("It is a folder", ui=ScriptedUI())
    assert "Did you mean '/reload'" in (await agent.prompt("/relaod")).error
    assert not model.requests
    assert (await agent.prompt("/usr/bin is what?")).text == "It is a folder"


async def test_a_failure_of_control_that_nobody_awaited_is_reported(start_agent):
    ui = ScriptedUI()
    agent = await start_agent(
        ui=ui,
        extensions=[lambda ctx: ctx.register_command("/go", lambda cmd: cmd.switch_session("nope") and None)],
    )
    assert (await agent.prompt("/go")).stop_reason == "error"
    assert "nope" in ui.errors[0]


async def test_the_users_own_shell_command_joins_the_conversation(start_agent, model):
    agent = await start_agent("ok")
    assert (await agent.run_shell("echo seen")).output.strip() == "seen"
    await agent.run_shell("echo private", exclude_from_context=True)
    await agent.prompt("go")
    assert "seen" in str(said(model.requests[0]))
    assert "private" not in str(said(model.requests[0]))


@pytest.mark.parametrize("queue", ["steer", "follow_up"])
async def test_an_interrupt_gives_back_a_message_that_a_handler_still_holds(start_agent, queue):
    reached = asyncio.Event()

    async def slow(event):
        if event.text == "Also this":
            reached.set()
            await asyncio.Event().wait()

    agent = await start_agent("One", "Two", extensions=[lambda ctx: ctx.on("input", slow)])
    stop = agent.events.on("turn_end", lambda _: getattr(agent, queue)("Also this"))
    prompt = asyncio.create_task(agent.prompt("Go"))
    await asyncio.wait_for(reached.wait(), 10)
    stop()
    assert agent.take_queued() == []
    assert agent.abort() == ["Also this"]
    await prompt
    assert agent.abort() == []
