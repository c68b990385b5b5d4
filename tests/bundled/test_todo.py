from tenon.testing import Harness, call

TODOS = [{"content": "Read", "status": "completed"}, {"content": "Write", "status": "in_progress"}]


def test_the_checklist_shows_what_is_left_and_follows_the_branch():
    with Harness(replies=[call("todo", todos=TODOS), "Paused"]) as tenon:
        tenon.prompt("work")
        assert tenon.ui.widgets["checklist"] == ["To do: 1 of 2 done", "▸ 2. Write"]
        tenon.run(lambda: tenon.agent.navigate_tree(tenon.agent.session.branch()[0].id))
        assert "checklist" not in tenon.ui.widgets


def test_a_bad_list_is_refused_with_its_cause():
    with Harness(replies=[call("todo", todos=[{"content": "a", "status": "soon"}]), "Oh"]) as tenon:
        tenon.prompt("work")
        assert "soon" in tenon.model.requests[1]["messages"][-1]["content"]
        assert tenon.prompt("/todo").text == "There is no checklist."


def test_a_child_agent_cannot_replace_it():
    def spawning(ctx):
        ctx.register_command("child", lambda: ctx.spawn("help"))

    with Harness(spawning, replies=[call("todo", todos=TODOS), "Oh"]) as tenon:
        tenon.prompt("/child")
        assert len(tenon.model.requests) == 2 and "checklist" not in tenon.ui.widgets


def test_the_ticks_of_a_plan_from_the_first_release_are_read():
    with Harness() as tenon:
        plan = {"text": "1. Read\n2. Write", "approved": True, "done": [1]}
        tenon.agent.session.append_custom("tenon.plan", plan)
        assert tenon.prompt("/todo").text == "✓ 1. Read\n☐ 2. Write"


def test_other_agents_argument_names_are_understood():
    codex = call("todo", explanation="Why", plan=[{"step": "Read", "status": "pending"}])
    claude = call("todo", todos=[{"content": "Write", "status": "pending", "activeForm": "Writing"}])
    with Harness(replies=[codex, "Paused", claude, "Paused"]) as tenon:
        for item in ("Read", "Write"):
            tenon.prompt("work")
            assert tenon.prompt("/todo").text == f"☐ 1. {item}"
