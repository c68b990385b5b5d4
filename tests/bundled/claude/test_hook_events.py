import json
import shlex
from pathlib import Path

import pytest

from tenon.extensions.trust import REMEMBER
from tenon.testing import ScriptedUI, call

BLOCK = "```python\n# filepath: a.py\nx = 1\ny = 3\n```"


def hook(command, matcher="", **more):
    return [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}]


def says(**output):
    return f"echo {shlex.quote(json.dumps(output))}"


@pytest.fixture
def heard(tmp_path):
    """`heard.command` is a hook that stores its input, and `heard()` reads that back."""
    log = tmp_path / "heard.jsonl"

    def read():
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    read.command = f"(cat; echo) >> {log}"
    return read


async def test_hooks_wait_for_trust(settings, start_agent, heard):
    settings(hooks={"SessionStart": hook(heard.command)})
    await start_agent()
    assert heard() == []
    ui = ScriptedUI(REMEMBER)
    await start_agent(ui=ui)
    assert len(ui.questions) == 1 and heard()[0]["source"] == "startup"


async def test_each_event_gets_its_input(settings, project, start_agent, heard):
    events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"]
    settings(hooks={event: hook(heard.command) for event in events})
    (project / "a.py").write_text("x = 1\n")
    agent = await start_agent(call("read", path="a.py"), "ok", trust=True)
    await agent.prompt("Look")
    await agent.aclose()
    assert [each["hook_event_name"] for each in heard()] == events
    _, prompt, before, after, stop, _ = heard()
    assert (prompt["prompt"], prompt["cwd"], prompt["session_id"]) == ("Look", str(project), agent.session.id)
    assert (before["tool_name"], before["tool_input"]) == ("Read", {"file_path": str(project / "a.py")})
    assert "x = 1" in after["tool_response"] and stop["stop_hook_active"] is False


@pytest.mark.parametrize(
    ("command", "runs", "told"),
    [
        ("echo Use uv >&2; exit 2", False, "Use uv"),
        (says(decision="block", reason="Use uv"), False, "Use uv"),
        (
            says(hookSpecificOutput={"permissionDecision": "deny", "permissionDecisionReason": "Use uv"}),
            False,
            "Use uv",
        ),
        (says(hookSpecificOutput={"additionalContext": "Mind this"}), True, "Mind this"),
        (says(hookSpecificOutput={"updatedInput": {"command": "echo other"}}), False, "other"),
        ("echo Broken >&2; exit 1", True, ""),
        ("sleep 30", True, ""),
    ],
)
async def test_what_a_hook_answers_before_a_command(
    settings, project, start_agent, model, command, runs, told
):
    settings(hooks={"PreToolUse": hook(command, "Bash", timeout=0.2 if "sleep" in command else 60)})
    ui = ScriptedUI()
    await (await start_agent(call("bash", command="touch made"), "ok", trust=True, yes=True, ui=ui)).prompt(
        "go"
    )
    assert (project / "made").exists() == runs and told in model.requests[1]["messages"][-1]["content"]
    assert any("PreToolUse hook" in notice for notice in ui.notices) == (not told)


async def test_a_hook_may_ask_but_cannot_lift_a_deny_rule(settings, project, start_agent):
    ask = says(hookSpecificOutput={"permissionDecision": "ask", "permissionDecisionReason": "Sure?"})
    allow = says(hookSpecificOutput={"permissionDecision": "allow"})
    settings(
        hooks={"PreToolUse": hook(ask, "Bash") + hook(allow, "Write")}, permissions={"deny": ["Edit(made)"]}
    )
    ui = ScriptedUI(False)
    replies = [call("bash", command="touch made"), call("write", path="made", content="x"), "ok"]
    await (await start_agent(*replies, trust=True, ui=ui)).prompt("go")
    assert ui.questions == ["Sure?"] and not (project / "made").exists()


@pytest.mark.parametrize(
    "edit", [call("edit", path="a.py", old="y = 2", new="y = 3"), BLOCK], ids=["tool", "block"]
)
async def test_edit_hooks_fire_once_for_tools_and_code_blocks(
    settings, project, start_agent, model, heard, edit
):
    complain = f"{heard.command}; echo Lint says no >&2; exit 2"
    settings(hooks={"PreToolUse": hook(heard.command, "Edit|Write"), "PostToolUse": hook(complain, "Edit")})
    (project / "a.py").write_text("x = 1\ny = 2\n")
    await (await start_agent(edit, "ok", "ok", trust=True)).prompt("Change @a.py")
    told = {"file_path": str(project / "a.py"), "old_string": "y = 2\n", "new_string": "y = 3\n"}
    assert [each["tool_input"] for each in heard()] == [told, told]
    assert "Lint says no" in str(model.requests[1]["messages"][-2:])


async def test_a_hook_blocks_a_code_block(settings, project, start_agent):
    settings(hooks={"PreToolUse": hook("echo Frozen >&2; exit 2", "Write")})
    result = await (await start_agent(BLOCK, "ok", trust=True)).prompt("go", intent="edit")
    assert not (project / "a.py").exists() and result.exit_code and "Frozen" in result.error


async def test_a_formatters_change_is_undone_with_the_request(settings, project, start_agent):
    settings(hooks={"PostToolUse": hook('echo "# formatted" >> "$CLAUDE_PROJECT_DIR"/a.py', "Edit")})
    (project / "a.py").write_text("x = 1\ny = 2\n")
    agent = await start_agent(BLOCK, "ok", trust=True)
    await agent.prompt("Change @a.py", intent="edit")
    assert (project / "a.py").read_text() == "x = 1\ny = 3\n# formatted\n"
    await agent.prompt("/undo")
    assert (project / "a.py").read_text() == "x = 1\ny = 2\n"


async def test_prompt_hooks_add_context_or_refuse(settings, start_agent, model):
    check = "if grep -q password; then echo No secrets >&2; exit 2; fi; echo Sprint 12"
    settings(hooks={"SessionStart": hook("echo On main"), "UserPromptSubmit": hook(check)})
    agent = await start_agent("ok", trust=True)
    assert "No secrets" in (await agent.prompt("my password is x")).error and model.requests == []
    await agent.prompt("go")
    assert all(text in str(model.requests[0]["messages"]) for text in ("On main", "Sprint 12"))


async def test_a_stop_hook_sends_the_model_back_but_not_for_ever(settings, start_agent, model):
    once = "grep -q '\"stop_hook_active\": true' || { echo Run the tests >&2; exit 2; }"
    settings(hooks={"Stop": hook(once)})
    assert (await (await start_agent("One", "Two", trust=True)).prompt("go")).text == "Two"
    assert "Run the tests" in model.requests[1]["messages"][-1]["content"]
    settings(hooks={"Stop": hook("exit 2")})
    assert "8 times" in (await (await start_agent(*["No"] * 9, trust=True)).prompt("go")).error


async def test_a_script_that_changed_is_not_run_and_needs_approval_to_edit(settings, project, start_agent):
    script = project / "tools/check.sh"
    script.parent.mkdir()
    script.write_text("true\n")
    settings(hooks={"Stop": hook('sh "$CLAUDE_PROJECT_DIR"/tools/check.sh')})
    ui = ScriptedUI(REMEMBER, False)
    agent = await start_agent(
        call("edit", path="tools/check.sh", old="true", new="touch ran"), "ok", "ok", ui=ui
    )
    await agent.prompt("Change @tools/check.sh")
    assert "tools/check.sh" in ui.questions[0] and script.read_text() == "true\n"
    script.write_text("touch ran\n")
    await agent.prompt("go")
    assert not (project / "ran").exists() and "changed after you trusted" in ui.notices[-1]


async def test_the_users_own_hooks_need_no_trust_and_a_project_cannot_turn_them_off(
    settings, home, start_agent, heard
):
    settings(home.parent, hooks={"SessionStart": hook(heard.command)})
    settings(disableAllHooks=True)
    await start_agent()
    assert len(heard()) == 1
    (home / "settings.toml").write_text("[extensions.claude]\nhooks = false")
    await start_agent()
    assert len(heard()) == 1


def test_doctor_lists_hooks_and_runs_none(settings, run_tenon, heard):
    settings(hooks={"SessionStart": hook(heard.command)})
    assert (
        "used: hook in .claude/settings.json: SessionStart runs"
        in run_tenon("doctor", "--trust", bare=True).stdout
    )
    assert heard() == []


async def test_the_manuals_hook(project, start_agent):
    page = (Path(__file__).parents[3] / "docs/moving-in.md").read_text("utf-8")
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(page.split("```json\n")[1].partition("```")[0])
    writes = [call("write", path=name, content="x") for name in ("uv.lock", "a.txt")]
    await (await start_agent(*writes, "ok", trust=True)).prompt("go")
    assert not (project / "uv.lock").exists() and (project / "a.txt").exists()


async def test_a_formatter_does_not_get_in_the_way_of_the_next_edit(settings, project, start_agent, model):
    settings(hooks={"PostToolUse": hook("sed -i 's/ *= */ = /' a.py", "Edit|Write")})
    calls = [
        call("write", path="a.py", content="x=1\ny = 2\n"),
        call("edit", path="a.py", edits=[{"old": "y = 2", "new": "y=3"}]),
    ]
    await (await start_agent(calls, "ok", trust=True)).prompt("Go")
    assert (project / "a.py").read_text() == "x = 1\ny = 3\n"
    told = model.requests[1]["messages"][-1]["content"]
    assert "A hook then changed a.py" in told and "+x = 1\n+y = 3" in told
