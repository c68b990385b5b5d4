import asyncio
import os
import signal
import subprocess
import sys

import pytest

from tenon.testing.scripted_model import call

UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


def heard(model):
    """What the model was told after its first reply."""
    messages = model.requests[-1]["messages"]
    first = [message["role"] for message in messages].index("assistant")
    return [message["content"] for message in messages[first:] if message["role"] != "assistant"]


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


async def test_a_job_on_a_terminal_takes_input(start_agent, model):
    agent = await start_agent(
        call("bash", command=f"{sys.executable} -qIS", tty=True, until=">>> $"),
        call("job", id=1, input="import getpass; getpass.getpass('Word (y/n: ') * 2", until="n: $"),
        call("job", id=1, input="ab", until="abab"),
        call("job", id=1, input="import time; time.sleep(0.2); print(42); input()", until="42"),
        call("job", id=1, input="\x03", until="KeyboardInterrupt"),
        call("job", id=1, input="raise SystemExit(3)", until="never"),
        call("job", id=1, input="again"),
        "Done.",
        yes=True,
    )
    await agent.prompt("Go")
    results = heard(model)
    assert "'abab'" in results[2] and "\n42\n" in results[3]
    assert "KeyboardInterrupt" in results[4]
    assert results[5].endswith("[Job 1: ended with exit code 3.]") and "takes no input" in results[6]


async def test_a_pattern_is_waited_for(start_agent, model):
    agent = await start_agent(
        call("bash", command="echo a; sleep 0.1; echo on port 81; sleep 60", until=r"port \d+"),
        call("job", id=1, until="port", wait=0.05),
        call("job", id=1, input="y"),
        "Done.",
        yes=True,
    )
    await agent.prompt("Go")
    matched, unmatched, typed = heard(model)
    assert matched.startswith("a\non port 81\n[It goes on") and "Nothing matched" in unmatched
    assert "tty=true" in typed


def test_only_a_kept_job_outlives_tenon_and_the_user_is_told(run_tenon, model, project):
    server = f"echo $$ > pid; echo up; {UNTIL_GO}; echo later; mkdir done; sleep 60"
    model.add(
        call("bash", command=server, keep=True, until="up"),
        call("bash", command="echo up; sleep 60", until="up"),
        "Done.",
    )
    done = run_tenon("--yes", "-p", "Go")
    pid = int((project / "pid").read_text())
    try:
        assert f"kill -- -{pid}" in done.stderr and "Stopped job 2" in done.stderr
        assert "failed" not in done.stderr
        subprocess.run(
            "touch go; until [ -e done ]; do sleep 0.02; done", shell=True, cwd=project, timeout=30
        )
    finally:
        os.killpg(pid, signal.SIGKILL)


async def test_the_model_gets_the_output_of_an_interrupted_command(start_agent, model):
    def shout(ctx):
        ctx.on("tool_result", lambda event: {"content": event.content.replace("begun", "BEGUN")})

    agent = await start_agent(
        call("bash", command="echo begun; sleep 60"), "Fine.", yes=True, extensions=[shout]
    )
    agent.events.on("tool_execution_update", lambda event: asyncio.get_running_loop().call_soon(agent.abort))
    await agent.prompt("Go")
    await agent.prompt("And?")
    assert any("BEGUN\n" in each and "Interrupted" in each for each in heard(model))
