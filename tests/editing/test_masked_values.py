"""Secrets reach the model as masks, and masks never reach the disk."""

import json
import re

import pytest

from tenon.testing import call

KEY = "lm-studio"
TOKEN = "ghp_q7Rw2LmZ9vTb4XkP1sNc8YhD3fGj6UaE5oWi"
PASSWORD = "tiger"
SOURCE = (
    f'KEY = "{KEY}"\nTOKEN = "{TOKEN}"\nURL = "mysql://app:{PASSWORD}@db/shop"\nANIMAL = "tiger"\nSIZE = 1\n'
)


@pytest.fixture
async def shown(start_agent, project, model):
    """An agent whose model has read `a.py`, and the text that it got."""
    (project / "a.py").write_text(SOURCE)
    agent = await start_agent(call("read", path="a.py"), "Read.", api_key=KEY, yes=True)
    await agent.prompt("Read it")
    return agent, model.requests[-1]["messages"][-1]["content"]


def assert_nothing_leaked(model):
    assert not re.search(f"{KEY}|{TOKEN}|{PASSWORD}@", json.dumps(model.requests))


@pytest.mark.parametrize(
    "route",
    [
        lambda old, new: [call("write", path="a.py", content=new), "Done."],
        lambda old, new: [call("edit", path="a.py", edits=[{"old": old, "new": new}]), "Done."],
        lambda old, new: [call("edit", path="a.py", snippet=new), "Done."],
        lambda old, new: [f"```python\n# filepath: a.py\n{new}```\n"],
    ],
)
async def test_what_the_model_writes_back_keeps_the_real_values(shown, project, model, route):
    agent, text = shown
    assert 'ANIMAL = "tiger"' in text
    model.add(*route(text, text.replace("SIZE = 1", "SIZE = 2")))
    await agent.prompt("Change the size")
    assert (project / "a.py").read_text() == SOURCE.replace("SIZE = 1", "SIZE = 2")
    assert_nothing_leaked(model)


@pytest.mark.parametrize("line", range(3))
async def test_a_mask_is_not_copied_to_another_file(shown, project, model, line):
    agent, text = shown
    copied = text.splitlines()[line]
    model.add(
        call("write", path="b.py", content=copied), call("bash", command=f"echo '{copied}' > b.py"), "No."
    )
    await agent.prompt("Copy it")
    assert not (project / "b.py").exists()
    assert "is a mask" in model.requests[-1]["messages"][-1]["content"]


async def test_attachments_searches_and_commands_are_masked(start_agent, project, model, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "plain4real5value")
    (project / "a.py").write_text(SOURCE + "# plain4real5value\n")
    calls = [call("grep", pattern="."), call("bash", command="cat a.py")]
    await (await start_agent(calls, "Done.", api_key=KEY, yes=True)).prompt("Look at @a.py")
    assert json.dumps(model.requests[-1]).count("SIZE = 1") == 3
    assert "plain4real5value" not in json.dumps(model.requests)
    assert_nothing_leaked(model)


async def test_a_secret_file_that_the_user_opens_is_shown(play, project):
    (project / ".env").write_text(f"GH_TOKEN={TOKEN}\n")
    assert await play(call("read", path=".env"), allow=["read:.env"]) == [f"GH_TOKEN={TOKEN}\n"]


async def test_masks_hold_after_a_restart(shown, start_agent, project):
    _, text = shown
    later = await start_agent(call("write", path="a.py", content=text + "MORE = 1\n"), "Done.", api_key=KEY)
    await later.prompt("Add more")
    assert (project / "a.py").read_text() == SOURCE + "MORE = 1\n"


async def test_a_cut_leaves_no_part_of_a_secret(play, project):
    (project / "a.js").write_text("x" * 280 + f' "{TOKEN}"\n')
    results = await play([call("grep", pattern="^x"), call("read", path="a.js", column=290)])
    assert TOKEN[4:10] not in results[0] and TOKEN[-6:] not in results[1]
