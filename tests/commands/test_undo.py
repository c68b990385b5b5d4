import subprocess
from pathlib import Path

import pytest

from tenon.testing.scripted_model import call


async def test_undo_and_redo_change_the_files_and_tell_the_model(start_agent, project, model):
    agent = await start_agent(call("write", path="a.py", content="x = 1\n"), "Written.", "Noted.")
    await agent.prompt("Write a.py")
    assert (await agent.prompt("/undo")).text == 'Undid "Write a.py".\nRemoved a.py'
    assert not (project / "a.py").exists()
    await agent.prompt("What happened?")
    assert "The user undid" in str(model.requests[-1]["messages"])
    assert (await agent.prompt("/redo")).text == 'Redid "Write a.py".\nRestored a.py'
    assert (project / "a.py").read_text() == "x = 1\n"


async def test_undo_stays_in_its_session(start_agent, project):
    first = await start_agent(call("write", path="a.py", content="x = 1\n"), "Written.")
    await first.prompt("Write a.py")
    result = await (await start_agent()).prompt("/undo")
    assert result.error == "Nothing to undo."
    assert (project / "a.py").exists()


async def test_the_documented_command_is_one_step_of_the_session(start_agent, project, tmp_path):
    page = (Path(__file__).parents[2] / "docs/undo.md").read_text()
    (tmp_path / "archive.py").write_text(page.split("```python\n")[1].partition("```")[0])
    (project / "a.txt").write_text("a\n")
    agent = await start_agent(extensions=[tmp_path / "archive.py"])
    await agent.prompt("/archive a.txt")
    assert (project / "archive/INDEX").read_text() == "a.txt\n"
    result = await agent.prompt("/undo")
    assert result.text.endswith("Restored a.txt\nRemoved archive/INDEX\nRemoved archive/a.txt")


@pytest.mark.parametrize(
    ("command", "last_line"),
    [
        ("git status", "Removed a.py"),
        ("git add a.py", "What was staged in git is still staged"),
        ("git add a.py && git -c user.name=A -c user.email=a@b commit -m A", "Commits are not undone"),
    ],
)
async def test_undo_says_what_git_still_holds(start_agent, project, command, last_line):
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    calls = [call("write", path="a.py", content="x = 1\n"), call("bash", command=command)]
    agent = await start_agent(calls, "Done.", yes=True)
    await agent.prompt("Go")
    assert ("git show" in (await agent.prompt("/diff")).text) == ("commit" in command)
    assert (await agent.prompt("/undo")).text.splitlines()[-1].startswith(last_line)
