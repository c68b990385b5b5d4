import json
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon.testing import Reply, call


def test_print_puts_the_answer_alone_on_stdout(run_tenon, model):
    model.add(["Writing.", call("write", path="a.txt", content="1\n")], "Written", "Done")
    done = run_tenon("make", "-p", "it", stdin="piped @not_a/file.py\n")
    assert (done.returncode, done.stdout) == (0, "Done\n")
    assert done.stderr.startswith("Created a.txt\nChanged 1 file: a.txt")
    assert model.requests[0]["messages"][-1]["content"].startswith("make it\n\n<stdin>\npiped @not_a/file.py")


def test_continue_brings_back_the_conversation(run_tenon, model):
    model.add("Noted", "Blue")
    run_tenon("-p", "I like blue")
    assert run_tenon("-c", "-p", "Which?").stdout == "Blue\n"
    assert [m["content"] for m in model.requests[1]["messages"][2:]] == ["I like blue", "Noted", "Which?"]


def test_json_is_not_corrupted_by_a_stray_print(run_tenon, model, tmp_path):
    extension = tmp_path / "noisy.py"
    extension.write_text(
        "import os\nprint('import')\n"
        "def setup(ctx):\n    ctx.on('turn_start', lambda: os.system('echo child') and None)\n"
        "    ctx.on('session_shutdown', lambda: print('bye'))\n"
    )
    model.add("a\u2028b")
    done = run_tenon("--mode", "json", "-e", extension, "go")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert (events[-1]["type"], events[-1]["stop_reason"], events[-1]["text"]) == (
        "result",
        "done",
        "a\u2028b",
    )
    assert done.stderr.split() == ["import", "child", "bye"]


def test_a_refusal_exits_3_and_names_the_way_out(run_tenon, model, project):
    model.add(call("write", path="../outside.txt", content="x"), "Could not")
    done = run_tenon("-p", "go")
    assert (done.returncode, done.stdout) == (3, "Could not\n")
    assert "--allow" in done.stderr and "--yes" in done.stderr
    assert not (project.parent / "outside.txt").exists()


@pytest.mark.parametrize(
    ("arguments", "reply", "code", "cause"),
    [
        (["-p", "go"], Reply("bad key", status=401), 1, "401"),
        (["-p", "@missing.py", "go"], None, 1, "missing.py"),
        (["-p"], None, 2, "no prompt"),
        (["-p", "--thinkin", "x", "go"], None, 2, "Did you mean '--thinking'"),
        (["-p", "--thinking", "deep", "go"], None, 2, "thinking"),
        (["-p", "-e", "missing.py", "go"], None, 1, "missing.py"),
        (["-p", "--session", "nope", "go"], None, 1, "nope"),
    ],
)
def test_bad_input_gets_one_line(run_tenon, model, arguments, reply, code, cause):
    if reply:
        model.add(reply)
    done = run_tenon(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (code, "", 1)
    assert cause in done.stderr


def test_no_model_is_explained(run_tenon):
    done = run_tenon("-p", "go", bare=True)
    assert done.returncode == 1
    assert "--model" in done.stderr and "Traceback" not in done.stderr


def test_a_refused_connection_is_explained(run_tenon, home):
    (home / "settings.toml").write_text("retry_seconds = 0")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        done = run_tenon("-p", "--model", "m", "--base-url", url, "go", bare=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "refused" in done.stderr.lower()


def test_ctrl_c_exits_130(model, project):
    asked = threading.Event()
    model.add(lambda request: asked.set() or Reply("x", stall=True))
    command = [sys.executable, "-m", "tenon", "-p", "--model", "m", "--base-url", model.url, "go"]
    # Under `pytest &` the signal is ignored, and a child would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command, cwd=project, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
    signal.signal(signal.SIGINT, before)
    with process:
        assert asked.wait(30)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert b"Traceback" not in process.stderr.read()


def test_the_first_request_imports_nothing_heavy(model, project):
    model.add("ok")
    command = [sys.executable, "-X", "importtime", "-m", "tenon", "-p", "--model", "m", "go"]
    endpoint = ["--base-url", model.url, "--context-window", "100000"]
    done = subprocess.run([*command, *endpoint], cwd=project, input="", capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    heavy = {
        "rich",
        "prompt_toolkit",
        "pydantic",
        "mcp",
        "acp",
        "chardet",
        "tree_sitter",
        "yaml",
        "genai_prices",
    }
    assert (done.stdout, "tenon" in imported, imported & heavy) == ("ok\n", True, set())


@pytest.mark.parametrize("flag", [["--deploy-env=staging"], ["--deploy-env", "staging"]])
def test_an_extension_adds_flags_and_commands(run_tenon, tmp_path, flag):
    extension = tmp_path / "deploy.py"
    extension.write_text(
        "def setup(ctx):\n"
        "    ctx.register_flag('deploy-env', type=str, description='Where to, 100%')\n"
        "    ctx.register_command('/deploy', lambda cmd, args: ctx.flag_values['deploy-env'] + ' ' + args)\n"
    )
    assert run_tenon("-e", extension, *flag, "-p", "/deploy now", bare=True).stdout == "staging now\n"
    assert "Where to, 100%" in run_tenon("-e", extension, "--help", bare=True).stdout


def test_every_refusal_is_told_once(run_tenon, model, project):
    writes = [call("write", path=f"../{name}", content="x") for name in ("one", "two", "two", "one")]
    model.add(*writes, "Done.")
    result = run_tenon("-p", "go")
    assert (result.returncode, result.stderr.count("/one'"), result.stderr.count("/two'")) == (3, 1, 1)


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-"])
def test_a_closed_standard_stream_is_taken_for_an_empty_one(model, project, closed):
    model.add(call("write", path="a.txt", content="1\n"), "Done")
    command = [sys.executable, "-m", "tenon", "--model", "m", "--base-url", model.url, "-p", "Go"]
    done = subprocess.run(
        ["sh", "-c", f'"$@" {closed}', "sh", *command], cwd=project, input="", capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "" if closed == ">&-" else "Done\n")
    assert (project / "a.txt").read_text() == "1\n"


def test_a_stream_that_closes_early_fails_the_run(run_tenon, model, home):
    (home / "settings.toml").write_text("retry_seconds = 0\n")
    model.add(Reply("Half", drop=True))
    assert run_tenon("-p", "Go").returncode == 1


def test_several_instances_start_at_once(run_tenon, model):
    model.add(*["Done"] * 4)
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: run_tenon("-p", "Go"), range(4)))
    assert {(run.returncode, run.stdout, run.stderr) for run in runs} == {(0, "Done\n", "")}


@pytest.mark.parametrize("arguments", [["--help"], ["--mode", "rpc", "--model", "anthropic/claude"]])
def test_starting_needs_no_network_and_nothing_heavy(project, arguments):
    program = """
import sys
from tenon.cli import main
seen = []
network = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in network and seen.append(event))
heavy = {"pydantic", "chardet", "tree_sitter", "genai_prices"}
print(main(), seen, heavy & set(sys.modules), file=sys.stderr)
"""
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, cwd=project, input="", capture_output=True, text=True)
    assert done.stderr == "0 [] set()\n"
