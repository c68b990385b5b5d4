"""A home folder that a release wrote opens whole. `write_home.py` made it, and shows what it holds."""

import json
import os
import re
import tarfile
from hashlib import blake2b
from pathlib import Path

import pytest

from tenon.testing import call

ARCHIVE = Path(__file__).parent / "4ad6618/home.tar.gz"


@pytest.fixture
def project(tmp_path, home):
    """The archive's project, with its state stored as that release would have for this place and user."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    project = tmp_path / "shop"
    [written] = (tmp_path / "home/projects").iterdir()
    state = home / "projects" / f"shop-{blake2b(os.fsencode(project), digest_size=8).hexdigest()}"
    state.parent.mkdir()
    written.rename(state)
    (tmp_path / "home/settings.toml").rename(home / "settings.toml")
    [session] = state.glob("sessions/*.jsonl")
    session.write_bytes(re.sub(rb'"root":"[^"]*"', b'"root":"%s"' % bytes(project), session.read_bytes()))
    log = state / "undo/log.jsonl"
    log.write_text(log.read_text().replace(",0,0]", f",{os.getuid()},{os.getgid()}]"))
    return project


def sent(model):
    return "\n".join(str(message["content"]) for message in model.requests[-1]["messages"][1:])


def tree(project):
    files = (path for path in project.rglob("*") if not path.relative_to(project).parts[0].startswith("."))
    return {
        path.relative_to(project).as_posix(): path.is_file() and (path.read_bytes(), os.access(path, os.X_OK))
        for path in files
    }


def test_every_entry_label_and_name_is_there(project, home, run_tenon):
    [file] = home.glob("projects/*/sessions/*.jsonl")
    stored = [json.loads(line) for line in file.read_text("utf-8").splitlines()[1:]]
    done = run_tenon("--session", "shop", "--mode", "rpc", stdin='{"id":1,"type":"get_entries"}\n')
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    [data] = [line["data"] for line in lines if line["type"] == "response"]
    opened = {entry["id"]: entry.get("parent_id") for entry in data["entries"]}
    assert opened.items() >= {(entry["id"], entry.get("parent_id")) for entry in stored if "id" in entry}
    assert sorted(data["labels"].values()) == ["raised", "side"]
    assert [line for line in lines if line["type"] == "notice"] == []


async def test_the_session_goes_on_from_its_summary_and_from_its_other_branch(start_agent, model):
    agent = await start_agent("One.", "Two.", continue_session=True)
    assert (await agent.prompt("Go on")).text == "One."
    assert "The tax was raised" in sent(model) and "Take a note" in sent(model)
    assert "Tidied." not in sent(model)
    await agent.prompt("/tree side")
    assert (await agent.prompt("And here?")).text == "Two."
    assert "An answer on the side branch." in sent(model) and "Take a note" not in sent(model)


def test_every_step_is_undone_and_redone(project, run_tenon):
    last = tree(project)
    assert [run_tenon("undo", bare=True).returncode for _ in range(3)] == [0, 0, 0]
    assert tree(project) == {
        "cart.py": (b"TAX = 1\n", False),
        "old.txt": (b"kept\r\n", False),
        "run.sh": (b"echo run\n", False),
    }
    assert [run_tenon("redo", bare=True).returncode for _ in range(3)] == [0, 0, 0]
    assert tree(project) == last
    assert (project / "link").readlink() == Path("cart.py")


async def test_edits_still_await_review(start_agent):
    agent = await start_agent(continue_session=True)
    assert "+Grüße" in (await agent.prompt("/diff")).text


async def test_the_project_is_still_trusted_and_the_settings_hold(start_agent, project):
    agent = await start_agent(call("write", path="migrations/1.sql", content="x"), "No.", yes=True)
    assert (await agent.prompt("/greet")).text == "Ahoy"
    await agent.prompt("Migrate")
    assert not (project / "migrations").exists()


async def test_trust_still_ends_when_the_files_change(start_agent, project):
    (project / ".tenon/settings.toml").write_text("max_rounds = 78\n")
    assert not (await start_agent()).trusted


async def test_remembered_answers_hold(start_agent, project):
    agent = await start_agent(call("bash", command="mkdir more"), "Made.", sandbox=False)
    await agent.prompt("Make a folder")
    assert (project / "more").is_dir()
