import pytest

from tenon.testing import ScriptedUI, call

SKILL = "---\nname: release\ndescription: Use when: cutting a release\n---\nTag it, then push.\n"


def put(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(SKILL, "utf-8"), ("\n" + SKILL.replace("name", "Name").replace("\n", "\r\n"), "utf-8-sig")],
)
async def test_a_skill_is_listed_readable_and_callable(start_agent, model, home, text, encoding):
    file = home.parent / ".agents/skills/any/SKILL.md"
    put(file, text, encoding)
    agent = await start_agent(call("read", path=str(file)), "ok", "ok")
    assert (await agent.prompt("go")).stop_reason == "done"
    system = model.requests[0]["messages"][0]["content"]
    assert "Use when: cutting a release" in system and "Tag it" not in system
    assert "Tag it" in model.requests[1]["messages"][-1]["content"]
    await agent.prompt("/skill:release v2")
    assert model.requests[2]["messages"][-1]["content"].endswith("Tag it, then push.\n</skill>\n\nv2")


async def test_a_bad_or_hidden_skill_is_not_listed(start_agent, model, project):
    put(project / ".tenon/skills/bare/SKILL.md", "No header")
    put(
        project / ".tenon/skills/shy/SKILL.md",
        SKILL.replace("name:", "disable-model-invocation: true\nname:"),
    )
    ui = ScriptedUI()
    await (await start_agent("ok", ui=ui)).prompt("go")
    assert "needs a `description`" in ui.notices[0]
    assert "release" not in model.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("body", "expanded"),
    [
        ("Fix $2 in $1 for $100", "Fix b c in a for $100"),
        ("All: $ARGUMENTS", 'All: a "b c" don\'t $1'),
        ("Rest: ${@:3} / ${@:1:2} / $9.", "Rest: don't $1 / a b c / ."),
        ("No place", 'No place\n\na "b c" don\'t $1'),
    ],
)
async def test_a_template_takes_arguments(start_agent, model, tmp_path, body, expanded):
    put(tmp_path / "prompts/Fix.md", f"---\nargument-hint: [file] [what]\n---\n{body}")

    def setup(ctx):
        ctx.on("resources_discover", lambda: {"prompt_paths": [tmp_path / "prompts"]})

    agent = await start_agent("ok", extensions=[setup])
    await agent.prompt('/fix a "b c" don\'t $1')
    assert model.requests[0]["messages"][-1]["content"] == expanded
    assert [command.args for command in agent.commands() if command.name == "fix"] == ["[file] [what]"]


async def test_an_untrusted_template_cannot_be_a_link_to_a_private_file(start_agent, project, tmp_path):
    put(tmp_path / "diary.md", "private")
    (project / ".tenon/prompts").mkdir(parents=True)
    (project / ".tenon/prompts/help-me.md").symlink_to(tmp_path / "diary.md")
    agent = await start_agent(ui=ScriptedUI())
    assert "help-me" not in agent.registry.commands
