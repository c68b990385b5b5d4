"""Calls as models learn them from other agents."""

import json

import pytest

import tenon
from tenon.testing import Call, Harness, call

PATCH = "*** Begin Patch\n*** Add File: b\n+$x\n*** End Patch"
PATCH_COMMAND = f"apply_patch <<'EOF'\n{PATCH}\nEOF\n"
TEXT = "one\ntwo\nthree\nfour two\n"


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("Read", {"file_path": "a.py", "start_line": 2, "end_line": 3}, "two\nthree\n[Lines 2-3"),
        ("str_replace_editor", {"command": "view", "path": "a.py", "view_range": [4, -1]}, "four two\n["),
        ("Grep", {"pattern": "three", "-n": True, "-A": 1, "output_mode": "content"}, "a.py-4-four"),
        ("grep", {"pattern": "TWO", "-i": True, "output_mode": "files_with_matches", "type": "py"}, "a.py"),
        ("grep_search", {"query": "ONE", "case_sensitive": False, "include_pattern": "*.py"}, "a.py:1:one"),
        ("grep", {"pattern": "t.o", "literal": True}, "No matches."),
        ("read_file", {"target_file": "a.py", "should_read_entire_file": True}, TEXT),
        (
            "read_file",
            {"path": "a.py", "should_read_entire_file": True, "start_line": 2, "end_line": 2},
            TEXT,
        ),
        ("read_file", {"path": "a.py", "end_line": 2, "should_read_entire_file": True}, TEXT),
        ("apply_patch", {"input": PATCH}, "Created b"),
        ("shell", {"command": ["apply_patch", PATCH], "workdir": "."}, "Created b"),
        ("shell", {"command": ["bash", "-lc", PATCH_COMMAND]}, "Created b"),
        ("exec_command", {"cmd": PATCH_COMMAND}, "Created b"),
        ("bash", {"command": PATCH_COMMAND, "workdir": ".git"}, "command not found"),
        ("bash", {"command": PATCH_COMMAND + "cat <<EOF\nEOF"}, "command not found"),
        ("glob", {"pattern": "*.py"}, "a.py"),
        ("read", json.dumps({"path": "a.py"}), "one\n"),
        ("list_directory", {"dir_path": "."}, "a.py"),
        ("shell", {"command": ["bash", "-lc", "echo $((1 + 1))"], "timeout_ms": 9000}, "2"),
        ("exec_command", {"cmd": "basename $PWD", "workdir": ".git", "yield_time_ms": 10}, ".git"),
        ("Bash", {"command": "sleep 9", "run_in_background": True, "description": "Wait"}, "job 1"),
        ("TodoWrite", {"todos": [{"content": "A", "status": "completed", "activeForm": "B"}]}, "1 of 1"),
        ("update_plan", {"plan": [{"step": "A", "status": "pending"}], "explanation": "B"}, "0 of 1"),
        ("read", {"arguments": '{"path": "a.py"}'}, "one\n"),
        ("grep", {"pattern": "a", "multiline": True}, "There is no argument 'multiline'"),
        ("web_search", {"query": "a"}, "There is no tool"),
    ],
)
async def test_a_foreign_call_does_what_it_means(start_agent, project, model, name, arguments, result):
    (project / "a.py").write_text(TEXT)
    await (await start_agent(Call(name, json.dumps(arguments)), "Done.", yes=True)).prompt("Go")
    assert result in model.requests[-1]["messages"][-1]["content"]


async def test_guards_see_a_foreign_call_under_its_own_name(start_agent, project):
    agent = await start_agent(
        call("run_shell_command", cmd="touch made"), "Done.", yes=True, permissions={"deny": ["bash:touch *"]}
    )
    await agent.prompt("Go")
    assert not (project / "made").exists()
    assert tenon.own_tool_name("MultiEdit") == "edit"


async def test_one_edit_of_several_may_replace_all(use, folder):
    (folder / "a.py").write_text(TEXT)
    edits = [{"old_string": "two", "new_string": "2", "replace_all": True}, {"old": "one", "new": 1}]
    await use("edit", file_path="a.py", edits=edits)
    assert (folder / "a.py").read_text() == "1\n2\nthree\nfour 2\n"


async def test_an_object_is_the_content_of_a_json_file_only(use, folder):
    await use("write", path="a.json", content={"name": "é", "size": [1.0]})
    assert (folder / "a.json").read_text() == '{\n  "name": "é",\n  "size": [\n    1.0\n  ]\n}\n'
    with pytest.raises(tenon.TenonError, match="Expected `str`"):
        await use("write", path="a.py", content={"name": "é"})


@pytest.mark.parametrize("name", ["apply_patch", "Write"])
async def test_a_tool_that_was_left_out_stays_out(start_agent, project, model, name):
    await (await start_agent(call(name, patch=PATCH), "Done.", tools=["read", "edit"])).prompt("Go")
    assert model.requests[-1]["messages"][-1]["content"].endswith("Available: read, edit.")
    assert not (project / "b").exists()


def test_the_user_sees_what_each_option_means():
    options = [{"label": "No", "description": "Count later"}, {"label": "Yes"}]
    asking = call("AskUserQuestion", questions=[{"question": "Count?", "options": options}])
    with Harness(replies=[asking, "Done."], answers=["No: Count later"]) as harness:
        harness.prompt("Go")
        assert harness.model.requests[-1]["messages"][-1]["content"].endswith("No: Count later")
