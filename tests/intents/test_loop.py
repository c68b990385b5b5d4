import asyncio
import json

from tenon import Usage
from tenon.testing import Call, Reply, ScriptedUI, call


def tool_results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


async def test_reads_run_side_by_side_and_results_keep_their_order(start_agent, model):
    both = asyncio.Barrier(2)

    def setup(ctx):
        @ctx.register_tool(read_only=True)
        async def look(name: str) -> str:
            """Look."""
            await asyncio.wait_for(both.wait(), 5)
            await asyncio.sleep(0.02 * (name == "first"))
            return name

    agent = await start_agent(
        [call("look", name="first"), call("look", name="second")], "ok", extensions=[setup]
    )
    await agent.prompt("go")
    assert tool_results(model.requests[1]) == ["first", "second"]


async def test_a_read_after_a_write_sees_it(start_agent, model):
    agent = await start_agent(
        [call("write", path="a.txt", content="fresh\n"), call("read", path="a.txt")], "ok"
    )
    await agent.prompt("go")
    assert "fresh" in tool_results(model.requests[1])[1]


async def test_bad_calls_go_back_to_the_model(start_agent, model):
    agent = await start_agent([call("raed", path="a"), call("read"), Call("read", '{"path": "a')], "ok")
    result = await agent.prompt("go")
    unknown, invalid, cut = tool_results(model.requests[1])
    assert "Did you mean 'read'" in unknown
    assert "path" in invalid
    assert "cut off" in cut
    assert result.stop_reason == "stuck"


async def test_the_last_call_of_a_reply_that_hit_the_output_limit_is_not_run(start_agent, project):
    calls = [call("write", path="whole", content="1"), call("write", path="doubtful", content="2")]
    agent = await start_agent(Reply(calls, finish="length"), "ok")
    await agent.prompt("go")
    assert (project / "whole").exists()
    assert not (project / "doubtful").exists()


async def test_a_repeated_failing_call_is_pointed_out(start_agent, model):
    agent = await start_agent(*[call("read", path="missing")] * 3, "ok")
    await agent.prompt("go")
    assert ["repeated" in each for each in tool_results(model.requests[3])] == [False, False, True]


async def test_the_loop_stops_at_max_rounds_and_can_go_on(start_agent):
    agent = await start_agent(call("ls"), call("ls"), "Finished", max_rounds=2)
    stopped = await agent.prompt("go")
    assert (stopped.stop_reason, stopped.exit_code) == ("max_rounds", 1)
    assert "2 rounds" in stopped.error
    assert (await agent.prompt("go on")).text == "Finished"


async def test_the_loop_stops_at_max_cost(start_agent, model):
    dear = Reply(call("ls"), usage=Usage(input=10, output=10, cost=0.6))
    agent = await start_agent(dear, dear, dear, max_cost=1)
    result = await agent.prompt("go")
    assert (result.stop_reason, len(model.requests)) == ("max_cost", 2)
    assert round(result.usage.cost, 2) == 1.2


async def test_the_loop_stops_at_max_time(start_agent):
    agent = await start_agent(Reply("partial", stall=True), max_time=0.2)
    assert (await agent.prompt("go")).stop_reason == "max_time"


async def test_a_cut_off_answer_is_a_failure(start_agent):
    agent = await start_agent(Reply("Half an ans", finish="length"))
    result = await agent.prompt("go")
    assert (result.text, result.stop_reason) == ("Half an ans", "length")


async def test_a_tool_that_raises_fails_only_its_call(start_agent, model):
    def setup(ctx):
        @ctx.register_tool
        def divide() -> str:
            """Divide."""
            return 1 / 0

    agent = await start_agent(call("divide"), "ok", extensions=[setup])
    assert (await agent.prompt("go")).stop_reason == "done"
    assert "ZeroDivisionError" in tool_results(model.requests[1])[0]
    assert "test_loop.py:" in tool_results(model.requests[1])[0]


async def test_each_request_starts_with_the_bytes_of_the_last(start_agent, model, project):
    (project / "a.py").write_text("x = 1\n")
    agent = await start_agent(
        call("read", path="a.py"), call("write", path="b.py", content="y\n"), "one", "two"
    )
    await agent.prompt("first @a.py")
    await agent.prompt("second")
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        assert later["tools"] == earlier["tools"]
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]


async def test_the_first_request_is_small(start_agent, model):
    await (await start_agent("ok")).prompt("go")
    assert len(json.dumps(model.requests[0], separators=(",", ":"))) <= 7_500


async def test_a_request_is_recorded_in_the_session(start_agent):
    agent = await start_agent(call("write", path="a", content="1\n"), "ok")
    await agent.prompt("go")
    [record] = agent.session.custom("tenon.request")
    assert (record["intent"], record["rounds"], record["stop_reason"]) == ("agent", 2, "done")
    assert record["edits"][0]["path"] == "a"
    assert record["usage"]["input"] > 0


async def test_a_handler_can_send_the_model_back_to_work(start_agent, model):
    verdicts = iter([{"feedback": "Tests fail"}, {"error": "Still failing"}])
    ui = ScriptedUI()
    agent = await start_agent(
        "a", "b", ui=ui, extensions=[lambda ctx: ctx.on("before_agent_end", lambda: next(verdicts))]
    )
    result = await agent.prompt("go")
    assert model.requests[1]["messages"][-1]["content"] == "Tests fail"
    assert (result.stop_reason, ui.errors) == ("error", ["Still failing"])
