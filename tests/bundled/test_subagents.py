import asyncio
import threading

from tenon.testing import Harness, Reply, call

REVIEWER = "---\ndescription: Finds faults\ntools: Read, Grep\nmodel: elsewhere/big\n---\nBe strict.\n"


def test_tasks_run_side_by_side_and_report_in_order():
    both = threading.Barrier(2)

    def child(request):
        both.wait(10)
        return f"Did {request['messages'][-1]['content']}"

    with Harness(replies=[call("delegate", prompts=["one", "two"]), child, child, "ok"]) as tenon:
        tenon.prompt("go")
        assert tenon.model.requests[3]["messages"][-1]["content"] == "Task 1:\nDid one\n\nTask 2:\nDid two"
        assert "delegate" not in [tool["function"]["name"] for tool in tenon.model.requests[1]["tools"]]
        assert [e.text for e in tenon.events if e.type == "tool_execution_update"][
            -1
        ] == "one: done\ntwo: done"


def test_a_markdown_file_defines_an_agent_but_untrusted_not_its_model():
    replies = [call("delegate", prompts=["look"], agent="reviewer"), "Fine", "ok"]
    with Harness(replies=replies, files={".tenon/agents/Reviewer.md": REVIEWER}) as tenon:
        tenon.prompt("go")
        parent, child, _ = tenon.model.requests
        assert "reviewer (Finds faults)" in str(parent["tools"])
        assert (child["model"], "Be strict." in child["messages"][0]["content"]) == ("scripted", True)
        assert [tool["function"]["name"] for tool in child["tools"]] == ["read", "grep"]


async def test_a_childs_refusal_is_the_parents(start_agent, project):
    write = call("write", path="../outside", content="x")
    agent = await start_agent(call("delegate", prompts=["write"]), write, "Could not", "ok")
    assert (await agent.prompt("go")).exit_code == 3
    assert not (project.parent / "outside").exists()


async def test_an_interrupt_reaches_the_children(start_agent):
    loop = asyncio.get_running_loop()

    def child(request):
        loop.call_soon_threadsafe(agent.abort)
        return Reply("x", stall=True)

    agent = await start_agent(call("delegate", prompts=["wait"]), child)
    assert (await asyncio.wait_for(agent.prompt("go"), 10)).stop_reason == "interrupted"
