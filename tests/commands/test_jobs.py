import os

import pytest

from tenon.testing.model import call

UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


def heard(model):
    return [
        message["content"] for message in model.requests[-1]["messages"] if message["role"] != "assistant"
    ][2:]


async def test_a_slow_command_becomes_a_job_whose_output_comes_once(start_agent, model):
    agent = await start_agent(
        call("bash", command=f"echo one; {UNTIL_GO}; echo two; exit 4", timeout=0.3),
        call("job", id=1),
        call("bash", command="(sleep 0.3; touch go) >/dev/null 2>&1 &"),
        call("job", id=1, wait=20),
        call("job", id=2),
        "Done.",
        yes=True,
    )
    await agent.prompt("Go")
    started, running, _, ended, missing = heard(model)
    assert started.startswith("one\n[Timed out after 0.3 s. It goes on in the background as job 1")
    assert (running, ended) == ("[Job 1: running.]", "two\n[Job 1: ended with exit code 4.]")
    assert missing.startswith("There is no job 2.")


async def test_the_model_hears_when_a_job_ends(start_agent, model):
    agent = await start_agent(
        call("bash", command=f"{UNTIL_GO}; echo built", timeout=0.05),
        call("bash", command="touch go; sleep 0.5"),
        "Done.",
        yes=True,
    )
    await agent.prompt("Go")
    assert "ended with exit code 0.\nbuilt" in heard(model)[-1]


async def test_jobs_are_stopped_on_request_and_on_exit(start_agent, model, project):
    agent = await start_agent(
        call("bash", command="echo $$ > first; exec sleep 60", background=True),
        call("bash", command="echo $$ > second; exec sleep 60", timeout=0.2),
        call("job", id=1, stop=True),
        "Done.",
        yes=True,
    )
    await agent.prompt("Go")
    assert heard(model)[0].startswith("[It goes on in the background as job 1")
    assert [line.endswith("(running)") for line in (await agent.prompt("/jobs")).text.splitlines()] == [
        False,
        True,
    ]
    await agent.aclose()
    for name in ("first", "second"):
        with pytest.raises(ProcessLookupError):
            os.kill(int((project / name).read_text()), 0)


async def test_a_flood_is_killed_rather_than_kept(start_agent, model, monkeypatch):
    monkeypatch.setattr("tenon.workspace.shell.output.SPILL_BYTES", 100_000)
    await (await start_agent(call("bash", command="yes", timeout=0.2), "Done.", yes=True)).prompt("Go")
    assert heard(model)[0].endswith("It was killed.]")


async def test_a_job_outlives_a_reload(start_agent, model):
    agent = await start_agent(call("bash", command="sleep 60", timeout=0.05), "Done.", yes=True)
    await agent.prompt("Go")
    await agent.prompt("/reload")
    assert (await agent.prompt("/jobs")).text.endswith("(running)")
