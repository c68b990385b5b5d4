"""An extension's slips stay its own: they neither stop the agent nor keep the user from stopping it."""

import asyncio
from contextlib import suppress

import pytest

from tenon.core.errors import TenonError
from tenon.testing import call


async def await_a_cancelled_task():
    task = asyncio.create_task(asyncio.Event().wait())
    task.cancel()
    await task


def last_result(model):
    return model.requests[-1]["messages"][-1]["content"]


async def interrupted(agent, reached):
    prompt = asyncio.create_task(agent.prompt("Go"))
    await asyncio.wait_for(reached.wait(), 10)
    agent.abort()
    return await asyncio.wait_for(prompt, 10)


async def test_a_tool_cannot_swallow_an_interrupt(start_agent, model):
    reached = asyncio.Event()

    async def stubborn():
        reached.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()

    agent = await start_agent(call("stubborn"), "Went on", extensions=[lambda c: c.register_tool(stubborn)])
    assert (await interrupted(agent, reached)).stop_reason == "interrupted"
    assert len(model.requests) == 1


async def test_a_tool_s_own_cancellation_is_no_interrupt(start_agent):
    replies = call("await_a_cancelled_task"), "Went on"
    agent = await start_agent(*replies, extensions=[lambda ctx: ctx.register_tool(await_a_cancelled_task)])
    assert (await agent.prompt("Go")).text == "Went on"


async def test_a_guard_s_own_cancellation_blocks_the_call(start_agent, model):
    agent = await start_agent(
        call("ls"), "Went on", extensions=[lambda ctx: ctx.on("tool_call", await_a_cancelled_task)]
    )
    assert (await agent.prompt("Go")).text == "Went on"
    assert "failed on tool_call" in last_result(model)


@pytest.mark.parametrize("event", ["agent_end", "agent_settled"])
async def test_an_interrupt_ends_a_last_handler_and_keeps_the_outcome(start_agent, event):
    reached = asyncio.Event()

    async def slow():
        reached.set()
        await asyncio.Event().wait()

    replies = call("write", path="a.txt", content="a\n"), "Wrote it"
    agent = await start_agent(*replies, extensions=[lambda ctx: ctx.on(event, slow)])
    outcome = await interrupted(agent, reached)
    assert (outcome.text, [edit.path for edit in outcome.edits]) == ("Wrote it", ["a.txt"])


async def test_none_leaves_a_key_out_of_a_result(start_agent, model, project):
    (project / "a.txt").touch()

    def setup(ctx):
        ctx.on("tool_call", lambda: {"block": False, "reason": None})

    await (await start_agent(call("ls"), "Done", extensions=[setup])).prompt("Go")
    assert "a.txt" in last_result(model)


@pytest.mark.parametrize(
    ("slip", "hint"),
    [
        (lambda ctx: ctx.register_tool(name="greet", execute=print), "first argument"),
        (lambda ctx: ctx.register_tool(descripton="Greet"), "description"),
        (lambda ctx: ctx.register_tool("greet"), "name='greet'"),
        (lambda ctx: ctx.send_message({"content": "Hello"}), "CustomMessage"),
    ],
)
async def test_a_wrong_guess_is_told_the_right_form(start_agent, slip, hint):
    contexts = []
    await start_agent(extensions=[lambda ctx: contexts.append(ctx)])
    with pytest.raises(TenonError, match=hint):
        slip(contexts[0])


async def test_a_sync_tool_can_abort_from_its_thread(start_agent):
    def stop(ctx):
        ctx.abort()

    agent = await start_agent(call("stop"), "Went on", extensions=[lambda ctx: ctx.register_tool(stop)])
    assert (await agent.prompt("Go")).stop_reason == "interrupted"


async def test_a_thread_can_start_a_task_and_a_request(start_agent, model):
    contexts, ran = [], asyncio.Event()

    async def background():
        ran.set()

    def start(ctx):
        contexts.append(ctx)
        ctx.create_task(background())

    agent = await start_agent(call("start"), "One", "Two", extensions=[lambda ctx: ctx.register_tool(start)])
    await agent.prompt("Go")
    assert ran.is_set()
    await asyncio.to_thread(contexts[0].send_user_message, "A file changed")
    await agent.wait_for_idle()
    assert last_result(model) == "A file changed"


async def test_a_needless_await_is_told_so(start_agent, model):
    async def greet(ctx):
        await ctx.ui.notify("Hello")

    def setup(ctx):
        ctx.register_tool(greet)
        ctx.register_command("/greet", greet)

    agent = await start_agent(call("greet"), "Done", extensions=[setup])
    assert "remove its `await`" in (await agent.prompt("/greet")).error
    await agent.prompt("Go")
    assert "remove its `await`" in last_result(model)
