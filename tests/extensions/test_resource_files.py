"""Skills, commands and agents that were written for other agents."""

import pytest

from tenon.extensions.trust import REMEMBER
from tenon.testing import ScriptedUI, call


@pytest.fixture
def put(project):
    def write(name, text, folder=project):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    return write


def last_prompt(model):
    return model.requests[-1]["messages"][-1]["content"]


async def test_a_skill_in_several_folders_is_listed_once_and_called_by_its_name(
    put, home, start_agent, model
):
    for folder in (".claude", ".codex", ".github"):
        put(
            f"{folder}/skills/ship/SKILL.md",
            f"---\ndescription: Ships. {'long ' * 300}\n---\nShip $ARGUMENTS.",
        )
    put(".claude/skills/mine/SKILL.md", "Has no header.\n\nBut a body.", home.parent)
    ui = ScriptedUI()
    agent = await start_agent("ok", ui=ui)
    await agent.prompt("/ship v2")
    system = model.requests[0]["messages"][0]["content"]
    assert system.count("Ships.") == 1 and system.count("long") < 300 and "Has no header." in system
    assert last_prompt(model).endswith("Ship v2.\n</skill>") and ui.notices == []


@pytest.mark.parametrize(
    ("file", "body", "typed", "expanded"),
    [
        (".claude/commands/opsx/apply-it.md", "Do $ARGUMENTS", "/opsx:apply-it a b", "Do a b"),
        (".claude/commands/opsx/apply-it.md", "Do $2 $1", "/apply-it a b", "Do b a"),
        (".claude/commands/move.md", "From $0 to $1, $ARGUMENTS[1]", "/move a b", "From a to b, b"),
        (".claude/commands/undo.md", "Mine", "/project:undo", "Mine"),
        (".cursor/commands/tidy.md", "Tidy", "/tidy now", "Tidy\n\nnow"),
        (".github/prompts/form.prompt.md", "---\nmode: agent\n---\nA form", "/form", "A form"),
        (".tenon/prompts/own.md", "Not run: !`echo hi`", "/own", "Not run: !`echo hi`"),
    ],
)
async def test_commands(put, start_agent, model, file, body, typed, expanded):
    put(file, body)
    await (await start_agent("ok")).prompt(typed)
    assert last_prompt(model) == expanded


async def test_inline_shell_needs_trust_and_keeps_arguments_as_text(put, project, start_agent, model):
    put(".claude/commands/say.md", 'Out: !`touch ran; echo "$1" $ARGUMENTS`')
    refused = await (await start_agent()).prompt("/say x")
    assert "waits for trust" in refused.error and not (project / "ran").exists() and model.requests == []
    ui = ScriptedUI(REMEMBER)
    await (await start_agent("ok", ui=ui)).prompt("/say '$(touch hacked)' ;id")
    assert last_prompt(model) == "Out: $(touch hacked) '$(touch hacked)' ;id"
    assert ".claude/commands/say.md" in ui.questions[0] and not (project / "hacked").exists()


async def test_only_files_with_power_are_bound_to_the_trust_record(put, start_agent, model, run_tenon):
    put(".claude/commands/plain.md", "Plain")
    put(".claude/commands/run.md", "!`sh tools/info.sh`")
    put("tools/info.sh", "echo one")
    run_tenon("trust", bare=True)
    put(".claude/commands/plain.md", "Changed")
    agent = await start_agent("ok")
    await agent.prompt("/run")
    assert last_prompt(model) == "one"
    put("tools/info.sh", "echo two")
    assert "waits for trust" in (await agent.prompt("/run")).error
    assert "waits for trust" in (await (await start_agent()).prompt("/run")).error


async def test_a_change_to_another_agents_files_leaves_tenons_own_trusted(put, start_agent, run_tenon):
    put(".tenon/settings.toml", "max_rounds = 7")
    run_tenon("trust", bare=True)
    put(".claude/commands/run.md", "!`date`")
    agent = await start_agent()
    assert agent.settings.max_rounds == 7 and "waits for trust" in (await agent.prompt("/run")).error


async def test_claudes_agent_runs_on_the_parents_model_with_its_tools(put, start_agent, model):
    header = "name: critic\ndescription: Finds faults. Examples:\\n<example>user: hi</example>\n"
    put(".claude/agents/team/a.md", f"---\n{header}tools: Read, Grep, Telepathy\nmodel: opus\n---\nBe harsh.")
    agent = await start_agent(
        call("delegate", prompts=["look"], agent="critic"), "Found.", "Done.", trust=True
    )
    assert (await agent.prompt("go")).text == "Done."
    parent, child = model.requests[:2]
    assert "critic (Finds faults.)" in str(parent["tools"])
    assert (child["model"], {tool["function"]["name"] for tool in child["tools"]}) == (
        "scripted",
        {"read", "grep"},
    )
    assert "no tool called telepathy" in (await agent.prompt("/status")).text.lower()


def test_status_and_doctor_list_all_that_was_found(put, run_tenon):
    put("CLAUDE.md", "Rules")
    put(".claude/commands/run.md", "!`date`")
    put(".claude/skills/bad/SKILL.md", '---\nname: "open\n---\n')
    put(".cursorignore", "data/")
    doctor = run_tenon("doctor", bare=True).stdout
    status = run_tenon("-p", "/status").stdout
    for state, line in [
        ("used", "instructions CLAUDE.md"),
        ("waiting for trust", "command .claude/commands/run.md: /run runs shell commands"),
        ("not understood", "skill .claude/skills/bad/SKILL.md: the header is not valid YAML"),
        ("not used", "set-up .cursorignore: it hides nothing"),
    ]:
        assert f"{state}: {line}" in doctor
        assert f"{state.capitalize()}:\n  {line}" in status
