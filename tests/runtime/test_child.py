from tenon import Usage
from tenon.testing import Reply, call


def delegating(ctx):
    @ctx.register_tool
    async def delegate(task: str) -> str:
        """Delegate."""
        return (await ctx.spawn(task, instructions="Be brief.", tools=["write"])).text

    ctx.on("before_edit", lambda event: {"block": event.path == "locked", "reason": "Locked"})


async def test_a_child_has_a_fresh_context_and_its_parents_guards_undo_and_bill(start_agent, model, project):
    writes = [call("write", path="made", content="1"), call("write", path="locked", content="1")]
    agent = await start_agent(
        call("delegate", task="Make it"),
        Reply(writes, usage=Usage(input=1, output=1, cost=2)),
        "Made",
        "ok",
        extensions=[delegating],
    )
    result = await agent.prompt("the parent's words")
    first = model.requests[1]
    assert "parent's words" not in str(first)
    assert "Be brief." in first["messages"][0]["content"]
    assert [tool["function"]["name"] for tool in first["tools"]] == ["write"]
    assert model.requests[3]["messages"][-1]["content"] == "Made"
    assert ([edit.path for edit in result.edits], result.usage.cost) == (["made"], 2)
    assert agent.session.usage().cost == 2
    await agent.prompt("/undo")
    assert not (project / "made").exists()
