import shutil

import pytest

from tenon.testing import ScriptedUI, call

DENIED = [
    ("Bash(touch:*)", call("bash", command="echo a && touch made")),
    ("Bash(touch *)", call("bash", command="env touch made")),
    ("Bash(touch made)", call("bash", command="touch made")),
    ("Bash", call("bash", command="touch made")),
    ("Read(./data/**)", call("read", path="data/a.csv")),
    ("Read(/data/**)", call("bash", command="cat data/a.csv")),
    ("Read(*.csv)", call("grep", pattern="hid", path="data/a.csv")),
    ("Read(**/a.csv)", call("read", path="data/a.csv")),
    ("Edit(made)", call("write", path="made", content="x")),
    ("Write(./made)", "```text\n# filepath: made\nx\n```"),
    ("Edit", call("write", path="made", content="x")),
    ("Task(Explore)", call("delegate", prompts=["look"], agent="explore")),
]


@pytest.mark.parametrize(("rule", "reply"), DENIED, ids=[rule for rule, _ in DENIED])
async def test_a_deny_rule_holds_untrusted_and_under_yes(settings, project, start_agent, model, rule, reply):
    settings(permissions={"deny": [rule]})
    (project / "data").mkdir()
    (project / "data/a.csv").write_text("hidden-row")
    ui = ScriptedUI()
    result = await (await start_agent(reply, "ok", "ok", yes=True, ui=ui)).prompt("go")
    assert not (project / "made").exists() and "hidden-row" not in str(model.requests) and ui.questions == []
    assert "denied" in f"{model.requests[-1]['messages'][-1]} {result.error}".lower()


async def test_ask_rules_hold_from_every_file(settings, project, home, start_agent):
    (project / "app").mkdir()
    settings(home.parent, permissions={"ask": ["Edit(a)"]})
    settings(name="settings.local.json", permissions={"ask": ["Edit(b)"]})
    settings(project / "app", permissions={"ask": ["Edit(./c)"]})
    ui = ScriptedUI(False, False, False)
    writes = [call("write", path=name, content="x") for name in "abcd"]
    await (await start_agent(*writes, "ok", cwd=project / "app", ui=ui)).prompt("go")
    assert [path.name for path in (project / "app").glob("?")] == ["d"] and len(ui.questions) == 3


@pytest.mark.parametrize("trust", [False, True])
async def test_an_allow_rule_needs_trust(settings, project, run_tenon, model, home, trust):
    (home / "settings.toml").write_text("sandbox = false")
    settings(permissions={"allow": ["Bash(touch:*)"]})
    model.add(call("bash", command="touch made"), "ok", "ok")
    run_tenon(*["--trust"] * trust, "-p", "go")
    assert (project / "made").exists() == trust


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
async def test_an_allow_rule_opens_neither_the_sandbox_nor_guarded_files(
    settings, home, project, start_agent
):
    settings(permissions={"allow": ["Bash(touch:*)", "Bash", "Edit(**)", "Edit(~/**)", "Write"]})
    outside = home.parent / "outside"
    replies = [call("bash", command=f"touch {outside}"), call("write", path=str(outside), content="x")]
    replies += [
        call("write", path=f".claude/{name}", content="{}")
        for name in ("settings.local.json", "commands/a.md")
    ]
    await (await start_agent(*replies, "ok", "ok", trust=True)).prompt("go")
    assert not outside.exists() and [path.name for path in (project / ".claude").iterdir()] == [
        "settings.json"
    ]


async def test_what_is_not_understood_costs_only_itself_and_is_listed(settings, project, start_agent):
    rules = {"deny": ["Bash(oops", 7, "WebSearch", "Edit(made)"], "defaultMode": "plan"}
    settings(permissions=rules, statusLine={}, hooks={"Stop": "echo"})
    (project / ".claude/settings.local.json").write_text('{\n"permissions": [,]')
    ui = ScriptedUI(None)
    agent = await start_agent(call("write", path="made", content="x"), "ok", ui=ui, trust=True)
    await agent.prompt("go")
    assert not (project / "made").exists()
    assert len([notice for notice in ui.notices if notice.startswith("Skipped")]) == 4
    status = (await agent.prompt("/status")).text
    for part in ("Bash(oops", "WebSearch: Tenon has no such tool", "defaultMode", "statusLine", "line 2"):
        assert part in status
