import pytest

from tenon.testing.scripted_model import call


@pytest.fixture
def library(tmp_path):
    folder = tmp_path / "library"
    (folder / ".git").mkdir(parents=True)
    (folder / "a.py").write_text("a = 1\n")
    (folder / "data.csv").write_text("1,2\n")
    return folder


@pytest.mark.parametrize("way", ["auto", "scan"])
@pytest.mark.parametrize("added", ["../library", ".."])
async def test_tools_commands_review_and_undo_reach_it(start_agent, model, library, way, added):
    edit = call("edit", path=str(library / "a.py"), edits=[{"old": "a = 1", "new": "a = 2"}])
    command = call("bash", command="rm ../library/data.csv; touch here")
    agent = await start_agent(edit, command, "Done.", add_dirs=[added], undo_recording=way)
    if await agent.workspace.shell.sandbox_obstacle():
        pytest.skip("There is no sandbox.")
    outcome = await agent.prompt("go")
    assert {edit.path for edit in outcome.edits} == {str(library / "a.py"), str(library / "data.csv"), "here"}
    assert "Also open to your tools" in model.requests[0]["messages"][0]["content"]
    assert "-1,2" in (await agent.prompt("/diff ../library")).text
    await agent.prompt("/undo")
    assert [(library / name).read_text() for name in ("a.py", "data.csv")] == ["a = 1\n", "1,2\n"]


@pytest.mark.parametrize("path", [".git/config", ".mcp.json", "server.lock"])
async def test_what_is_guarded_in_the_project_is_guarded_there(start_agent, library, path):
    write = call("write", path=str(library / path), content="x\n")
    agent = await start_agent(write, "Done.", add_dirs=[str(library)], permissions={"deny": ["edit:*.lock"]})
    await agent.prompt("go")
    assert not (library / path).exists()


def test_the_option_adds_to_the_setting_and_undo_needs_neither(run_tenon, model, home, library, tmp_path):
    (tmp_path / "notes").mkdir()
    (home / "settings.toml").write_text('add_dirs = ["../notes"]\n')
    paths = [library / "new.py", tmp_path / "notes/new.md"]
    model.add(*(call("write", path=str(path), content="x\n") for path in paths), "Done.")
    run_tenon("--add-dir", "../library", "-p", "go")
    assert all(path.exists() for path in paths)
    run_tenon("undo", bare=True)
    assert not any(path.exists() for path in paths)


@pytest.mark.parametrize(("folder", "complaint"), [("missing", "does not exist"), ("~", "your home folder")])
def test_an_unfit_folder_is_refused(run_tenon, folder, complaint):
    done = run_tenon("--add-dir", folder, "-p", "go")
    assert done.returncode == 2 and complaint in done.stderr
