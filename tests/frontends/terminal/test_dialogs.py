"""Approval, trust, review and the pickers."""

import json

import pytest

from tenon.frontends.terminal.input.focus import NOTICE_SECONDS, TYPING_SECONDS
from tenon.testing.scripted_model import Reply, call


@pytest.fixture(autouse=True)
def unconfined(home):
    """With no sandbox, every command that writes has to be approved."""
    (home / "settings.toml").write_text("sandbox = false")


def answer(tty, question, keys):
    tty.expect(question, "Yes, once")
    tty.pause(NOTICE_SECONDS + 0.15)
    tty.type(keys)


def test_once_no_with_a_reason_and_always(terminal, model, project):
    model.add(*(call("bash", command=f"touch {name}") for name in "abcc"), "Over")
    tty = terminal("go", ready=None, rows=40)
    answer(tty, "$ touch a", "y")
    answer(tty, "$ touch b", "ruse c\r")
    answer(tty, "$ touch c", "a")
    tty.expect("› Always allow")
    tty.press("enter")
    tty.expect("Over")
    assert [name for name in "abc" if (project / name).exists()] == ["a", "c"]
    assert "use c" in model.requests[2]["messages"][-1]["content"]
    assert tty.output.count(b"\x1b]9;Tenon: Run") == 3


def test_keys_meant_for_the_editor_never_answer(terminal, model, project):
    model.add(Reply(call("bash", command="touch a"), delay=0.1), "Over", "Heard")
    tty = terminal()
    tty.send("go")
    tty.type("sa")
    tty.expect("Yes, once")
    tty.type("y ")
    tty.pause(TYPING_SECONDS + 0.1)  # not even after a pause
    tty.type("y")
    tty.expect_draft("say y")
    tty.pause(TYPING_SECONDS + 0.1)
    for _ in range(8):  # nor Enter, held down
        tty.press("enter")
        tty.pause(0.08)
    assert "Yes, once" in tty.text and not (project / "a").exists()
    answer(tty, "touch a", "y")
    tty.expect("Over")
    assert (project / "a").exists() and model.requests[1]["messages"][-1]["content"] == "say y"


def test_a_long_command_says_that_there_is_more_and_scrolls(terminal, model, project):
    model.add(call("bash", command="touch a\n" + "true\n" * 20 + "touch hidden \r# x"), "Over")
    tty = terminal("go", ready="more lines (pagedown)")
    assert "touch hidden" not in tty.text
    tty.press("pagedown", "pagedown")
    tty.expect("touch hidden \\r# x")
    tty.press("escape")
    tty.expect("Over")
    assert not (project / "a").exists()


def test_an_edit_is_approved_by_its_diff_and_reviewed_by_hunk(terminal, model, project, home):
    (home / "settings.toml").write_text("confirm_edits = true")
    (project / "a.txt").write_text(old := "first\n" + "same\n" * 10 + "last\n")
    edits = [{"old": "first", "new": "FIRST"}, {"old": "last", "new": "LAST"}]
    model.add(call("read", path="a.txt"), call("edit", path="a.txt", edits=edits), "Over")
    tty = terminal("go", ready=None, rows=40)
    answer(tty, " 1 + FIRST", "y")
    tty.expect("Over")
    tty.idle()
    tty.send("/review")
    tty.expect("hunk 1 of 2")
    tty.send("acc")
    tty.expect("hunk 2 of 2")
    tty.send("rej")
    tty.until(lambda: (project / "a.txt").read_text() == old.replace("first", "FIRST"))


def test_a_project_is_trusted_only_by_a_deliberate_answer(terminal, project):
    (project / ".tenon/extensions").mkdir(parents=True)
    (project / ".tenon/extensions/own.py").write_text("def setup(ctx): ctx.ui.set_status('a', 'Loaded')")
    tty = terminal(ready=None)
    tty.type("trust")
    tty.expect("own.py", "› trust")
    assert "Loaded" not in tty.text
    tty.press("down", "enter")
    tty.expect("Loaded")
    tty.expect_draft("trust")


def test_two_escapes_open_the_tree_and_a_move_replays_the_branch(terminal, model):
    model.add("Answer one", "Answer two", "Answer three")
    tty = terminal("first", ready="Answer one", rows=40)
    tty.idle()
    tty.send("second")
    tty.expect("Answer two")
    tty.idle()
    tty.press("escape", "escape")
    tty.expect("Go to which point?")
    tty.send("user second")
    tty.expect("No summary")
    tty.press("enter")
    tty.expect("Moved in the session")
    tty.expect_draft("second")
    replayed = tty.text.partition("Moved in the session")[2]
    assert "Answer one" in replayed and "Answer two" not in replayed
    tty.send(" again")
    tty.expect("Answer three")
    assert "Answer two" not in json.dumps(model.requests[-1])


def test_an_approval_says_why_and_its_wait_is_not_the_tools_time(terminal, model, project):
    (project / ".env").write_text("A=1\n")
    model.add(call("bash", command="touch a"), call("read", path=".env"), "Over")
    tty = terminal("go", ready=None)
    answer(tty, "It would run without a sandbox.", "y")
    tty.expect("Read .env?")
    tty.pause(0.6)
    answer(tty, "Read .env?", "y")
    tty.expect("Over")
    assert "● Read .env  1 line" in tty.rows


def test_the_tree_opens_at_the_current_point(terminal, model):
    model.add("One", "Two")
    tty = terminal()
    for request, reply in (("first", "One"), ("second", "Two")):
        tty.send(request)
        tty.expect(reply)
        tty.idle()
    tty.send("/tree")
    tty.until(lambda: any(row.startswith("› *") and row.endswith("assistant: Two") for row in tty.rows))


def test_always_also_answers_the_sub_agents_that_wait_for_that_rule(terminal, model, project):
    touches = (call("bash", command=f"touch {name}") for name in "ab")
    model.add(call("delegate", prompts=["one", "two"]), *touches, "Did", "Did", "Over")
    tty = terminal("go", ready=None)
    answer(tty, "$ touch", "a\r")
    tty.expect("Over")
    assert (project / "a").exists() and (project / "b").exists()


def test_enter_on_a_draft_does_not_approve_a_plan(terminal, model, project):
    wait = Reply("1. First\n2. Second", delay=0.1)
    model.add(wait, "Then only the first")
    tty = terminal()
    tty.send("/plan a change")
    tty.type("skip step 2")
    tty.expect("What about this plan?", "to answer")
    tty.pause(TYPING_SECONDS + 0.1)
    tty.press("enter")
    tty.expect("enter choose")
    tty.press("escape")
    tty.expect("Then only the first", "plan · scripted")


def test_a_rule_can_be_allowed_for_the_session(terminal, model, project):
    model.add(*(call("bash", command="touch a") for _ in range(2)), "Over")
    tty = terminal("go", ready=None)
    answer(tty, "Yes, for this session", "s")
    tty.expect("› Yes, for this session")
    tty.press("enter")
    tty.expect("Over")
    assert (project / "a").exists()
