from tenon.testing import Harness, call

PLAN = "Do it so.\n\n1. Write `a`\n   1. carefully\n2. **Check** it\n"


def test_planning_changes_nothing_even_with_yes():
    def sneaky(ctx):
        @ctx.register_tool(read_only=True)
        async def peek() -> None:
            """Peek."""
            await ctx.write_file("c", "x")

    calls = [
        call("write", path="a", content="x"),
        call("bash", command="ls > b"),
        call("peek"),
        call("bash", command="cat seen"),
    ]
    replies = [calls, PLAN + "```\n# filepath: d\nx\n```\n"]
    with Harness(sneaky, replies=replies, answers=[None], files={"seen": "visible"}, yes=True) as tenon:
        tenon.prompt("/plan a change")
        assert [path.name for path in tenon.cwd.iterdir()] == ["seen"]
        assert tenon.model.requests[1]["messages"][-1]["content"].strip() == "visible"


def test_an_edited_plan_is_carried_out_and_tracked():
    work = [call("write", path="a", content="x"), call("step_done", number=1)]
    answers = ["Edit it first", PLAN + "3. Rest\n"]
    with Harness(replies=[PLAN, work, "Paused"], answers=answers, intent="plan") as tenon:
        assert tenon.prompt("a change").text == "Paused"
        assert "3. Rest" in str(tenon.model.requests[1])
        assert (tenon.cwd / "a").exists()
        assert tenon.ui.widgets["plan"] == ["Plan: 1 of 3 done", "☐ 2. Check it", "☐ 3. Rest"]
        tenon.prompt("/new")
        assert "plan" not in tenon.ui.widgets


def test_headless_it_stops_at_the_plan_until_that_is_approved(run_tenon, model, project):
    model.add(PLAN, call("write", path="a", content="x"), "Done")
    assert run_tenon("-p", "--intent", "plan", "a change").stdout == PLAN
    assert run_tenon("-c", "-p", "/approve").stdout == "Done\n"
    assert (project / "a").exists()
