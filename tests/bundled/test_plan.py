import pytest

from tenon.testing import Harness, call
from tenon.workspace.shell.programs import sandbox_obstacle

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
    work = [call("write", path="a", content="x"), call("ls")]
    answers = ["Edit it first", PLAN + "3. Rest\n"]
    with Harness(replies=[PLAN, work, "Paused"], answers=answers, intent="plan") as tenon:
        assert tenon.prompt("a change").text == "Paused"
        assert "3. Rest" in str(tenon.model.requests[1])
        assert (tenon.cwd / "a").exists()
        assert tenon.ui.widgets["checklist"] == [
            "To do: 0 of 3 done",
            "☐ 1. Write `a`",
            "☐ 2. Check it",
            "☐ 3. Rest",
        ]
        tenon.prompt("/new")
        assert "checklist" not in tenon.ui.widgets


def test_headless_it_stops_at_the_plan_until_that_is_approved(run_tenon, model, project):
    model.add(PLAN, call("write", path="a", content="x"), "Done")
    assert run_tenon("-p", "--intent", "plan", "a change").stdout == PLAN
    assert run_tenon("-c", "-p", "/approve").stdout == "Done\n"
    assert (project / "a").exists()


WRITE = call("write", path="a", content="x")


@pytest.mark.parametrize(
    "between", ["/session", "/clear", "/reload", "/ask why?", "/tree {first}", "/fork {first}"]
)
def test_a_plan_stays_read_only_until_it_is_left_on_purpose(between):
    with Harness(replies=[PLAN], answers=["Not yet"], yes=True) as tenon:
        tenon.prompt("/plan a change")
        first = next(entry.id for entry in tenon.agent.session.branch() if hasattr(entry, "message"))
        tenon.ui.answers.append(None)
        tenon.model.add(*["Because"] * between.startswith("/ask"), WRITE, "I cannot", WRITE, "Done")
        tenon.prompt(between.format(first=first))
        tenon.prompt("skip step 2")
        assert tenon.agent.intent == "plan" and not (tenon.cwd / "a").exists()
        tenon.prompt("/agent")
        tenon.prompt("do it")
        assert (tenon.cwd / "a").exists()


@pytest.mark.parametrize("way_out", [("/approve",), ("--intent", "agent", "go on")])
def test_plan_mode_outlasts_the_process_and_so_does_leaving_it(run_tenon, model, project, way_out):
    model.add(PLAN, WRITE, "I cannot", "Begun", WRITE, "Done")
    run_tenon("-p", "/plan a change")
    assert "Plan mode stays on" in run_tenon("-c", "-p", "--yes", "skip step 2").stderr
    assert not (project / "a").exists()
    assert run_tenon("-c", "-p", *way_out).stdout == "Begun\n"
    run_tenon("-c", "-p", "finish")
    assert (project / "a").exists()


def test_resuming_a_session_that_was_planning_enters_plan_mode():
    with Harness(replies=[PLAN], answers=["Not yet"]) as tenon:
        tenon.prompt("/plan a change")
        planning = tenon.agent.session.id
        for command in ("/new", "/agent", f"/resume {planning}"):
            tenon.prompt(command)
        assert tenon.agent.intent == "plan"


@pytest.mark.parametrize(
    "reply",
    [
        "Before I plan:\n1. Which database?\n2. Should it be async?",
        "1. **Storage**\n   Files or SQLite? I would take SQLite.\n2. **Is a CLI needed?** I assume so.",
        "Which do you prefer?\n\n1. Postgres\n2. SQLite",
        "1. 用哪个数据库？\n2. 需要测试吗？",
        "Like so:\n~~~\n1. not a step\n~~~",
    ],
)
def test_questions_are_no_plan(reply):
    with Harness(replies=[reply]) as tenon:
        assert tenon.prompt("/plan a change").stop_reason == "done"
        assert not tenon.ui.questions and "no plan yet" in tenon.prompt("/approve").error


def test_questions_after_a_plan_are_not_its_steps():
    reply = "1. Match `a?` in x\n2. Test it\n\nOpen points:\n1. Keep the old name?"
    with Harness(replies=[reply, "Begun"], answers=["Carry it out"]) as tenon:
        tenon.prompt("/plan a change")
        assert tenon.prompt("/todo").text == "☐ 1. Match `a?` in x\n☐ 2. Test it"


def test_an_approved_plan_and_its_checklist_survive_compaction_until_dismissed():
    todos = [{"content": "Write it", "status": "completed"}, {"content": "Check it", "status": "in_progress"}]
    replies = [
        PLAN,
        call("todo", todos=todos),
        "Words. " * 300,
        "More",
        "The gist",
        "On",
        "Words. " * 300,
        "The gist",
        "End",
    ]
    with Harness(replies=replies, answers=["Carry it out"], compaction={"keep_tokens": 10}) as tenon:
        for text in ("/plan a change", "next", "/compact", "go on"):
            tenon.prompt(text)
        summary = tenon.model.requests[-1]["messages"][1]["content"]
        assert "The gist" in summary and PLAN.strip() in summary and "[in_progress] Check it" in summary
        for text in ("/todo clear", "next", "/compact", "go on"):
            tenon.prompt(text)
        assert "checklist" not in tenon.ui.widgets and "carefully" not in str(tenon.model.requests[-1])


def test_commands_run_while_planning_but_cannot_write():
    code = "print(6 * 7); open('made', 'w')"
    replies = [call("bash", command=f'python3 -c "{code}"', access=["unconfined"]), "I looked"]
    with Harness(replies=replies, intent="plan", yes=True) as tenon:
        if obstacle := sandbox_obstacle(tenon.agent.settings, tenon.cwd):
            pytest.skip(obstacle)
        tenon.prompt("a change")
        assert "42\n" in tenon.model.requests[1]["messages"][-1]["content"]
        assert not (tenon.cwd / "made").exists()


def test_without_a_sandbox_only_commands_known_to_look_run():
    replies = [
        [call("bash", command="python3 -c \"open('made', 'w')\""), call("bash", command="cat seen")],
        "No",
    ]
    with Harness(replies=replies, intent="plan", yes=True, sandbox=False, files={"seen": "visible"}) as tenon:
        tenon.prompt("a change")
        assert "visible" in tenon.model.requests[1]["messages"][-1]["content"]
        assert not (tenon.cwd / "made").exists()


@pytest.mark.parametrize("name", ["Edit", "apply_patch"])
def test_an_edit_by_any_name_is_told_of_plan_mode(name):
    with Harness(replies=[call(name, file_path="a"), PLAN], answers=[None], intent="plan") as tenon:
        tenon.prompt("a change")
        system, *_, result = tenon.model.requests[1]["messages"]
        assert result["content"].startswith("Plan mode is read-only")
        assert "writes only the project" not in system["content"]
