"""What a script or a CI job needs of `-p`: a typed answer, chosen tools and prompts, a log, and an end."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tenon.testing import call

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.fixture
def schema(tmp_path):
    path = tmp_path / "schema.json"
    path.write_text(json.dumps(SCHEMA, indent=1).replace("\n", "\r\n"), encoding="utf-8-sig")
    return str(path)


def test_a_mismatch_goes_back_and_only_valid_json_is_printed(run_tenon, model, schema):
    model.add('Sure: {"n": 1}', '{"n": "one"}', '```json\n{"n": 1}\n```')
    done = run_tenon("-p", "Count", "--output-schema", schema)
    assert (done.returncode, done.stdout) == (0, '{"n": 1}\n')
    assert '"required":["n"]' in json.dumps(model.requests[0]["messages"]).replace('\\"', '"')
    assert "'one' is not of type 'integer' at `n`" in model.requests[2]["messages"][-1]["content"]


def test_an_answer_that_never_matches_prints_nothing(run_tenon, model, schema):
    model.add(*["{}"] * 4)
    done = run_tenon("-p", "Count", "--output-schema", schema)
    assert (done.returncode, done.stdout) == (1, "")
    assert "did not match the output schema in 4 tries: 'n' is a required property" in done.stderr


@pytest.mark.parametrize(
    ("text", "why"), [("{", "not valid JSON"), ('{"type": "dict"}', "not valid: 'dict'")]
)
def test_a_bad_schema_costs_no_model_call(run_tenon, model, schema, text, why):
    Path(schema).write_text(text)
    done = run_tenon("-p", "Count", "--output-schema", schema)
    assert (done.returncode, model.requests) == (2, [])
    assert why in done.stderr


def test_tools_and_prompts_from_the_command_line(run_tenon, model, project):
    (project / "extra.md").write_text("Answer in French.")
    model.add(call("write", path="a.txt", content="x"), "```\n# filepath: b.py\nx = 1\n```")
    prompts = ["--system-prompt", "You audit.", "--append-system-prompt", "@extra.md"]
    run_tenon("-p", "Go", "--tools", "read,grep", *prompts)
    request = model.requests[0]
    assert {tool["function"]["name"] for tool in request["tools"]} == {"read", "grep"}
    system = request["messages"][0]["content"]
    assert system.startswith("You audit.\n") and system.endswith("Answer in French.")
    assert not (project / "a.txt").exists() and not (project / "b.py").exists()
    assert "Did you mean 'grep'?" in run_tenon("-p", "Go", "--tools", "Grep").stderr


def test_commands_and_the_verdict_are_on_stderr(run_tenon, model):
    model.add(call("bash", command="echo oops; exit 4"), "Done")
    done = run_tenon("-p", "Go", "--yes", "--verify", "true")
    assert done.stdout == "Done\n"
    assert done.stderr.startswith("$ echo oops; exit 4\nFailed: ")
    assert done.stderr.endswith("Verified: `true` passed.\n")


def test_the_time_limit_ends_the_wait_for_stdin(project):
    command = [sys.executable, "-m", "tenon", "-p", "Go", "--max-time", "0.2"]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 1
        assert b"Standard input did not end" in process.stderr.read()


def test_a_flag_with_a_bad_type_is_named_in_the_help(run_tenon, project):
    (project / "x.py").write_text("def setup(ctx):\n    ctx.register_flag('env', type='string')\n")
    done = run_tenon("-e", "x.py", "--help")
    assert done.returncode == 0 and "usage: tenon" in done.stdout
    assert "The type of --env is a function" in done.stderr and "x.py:2" in done.stderr


def test_a_session_is_found_after_its_folder_is_renamed(run_tenon, model, project):
    model.add("One", "Two", "Three")
    session = json.loads(run_tenon("--mode", "json", "First").stdout.splitlines()[-1])["session_id"]
    other = project.with_name("other")
    other.mkdir()
    assert f"It belongs to {project}" in run_tenon("-p", "x", "--session", session, cwd=other).stderr
    renamed = project.rename(project.with_name("renamed"))
    assert f"--session {session}" in run_tenon("-c", "-p", "/session", cwd=renamed).stderr
    assert run_tenon("-p", "Second", "--session", session, cwd=renamed).stdout == "Two\n"
    run_tenon("-c", "-p", "Third", cwd=renamed)
    assert [each["content"] for each in model.requests[2]["messages"] if each["role"] == "assistant"] == [
        "One",
        "Two",
    ]


def test_an_internal_error_names_its_saved_traceback_and_debug_logs_requests(
    run_tenon, model, project, home, monkeypatch
):
    key = "sk-0123456789abcdefghij"
    monkeypatch.setenv("TENON_API_KEY", key)
    (project / "fault.py").write_text(
        "from tenon.intents.loop import Loop\ndef setup(ctx):\n    Loop._last_word = None\n"
    )
    model.add("Done")
    done = run_tenon("-p", f"My key is {key}", "--debug", "-e", "fault.py")
    [log], [traceback] = (list((home / "logs").glob(f"{kind}-*")) for kind in ("debug", "error"))
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert str(log) in done.stderr and str(traceback) in done.stderr
    assert "loop.py" in traceback.read_text()
    assert "My key is" in log.read_text() and "Traceback" in log.read_text() and key not in log.read_text()
