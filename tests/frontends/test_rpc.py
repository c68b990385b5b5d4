import json
import subprocess
import sys
from pathlib import Path

import pytest

from tenon.testing import Reply, call

ASKING = """
def setup(ctx):
    @ctx.register_keybinding("ctrl+y")
    async def show(cmd):
        cmd.ui.notify(f"{cmd.ui.get_editor_text()}: {(await cmd.get_system_prompt())[:13]}")

    @ctx.register_command("/where", complete=lambda typed: [typed + "aging"])
    async def where(cmd, args):
        print("stray")
        return f"To {await cmd.ui.select('Where?', ['staging', 'prod'], timeout=float(args or 30))}"
"""


class Client:
    def __init__(self, process):
        self.process, self.seen = process, []

    def send(self, **record):
        self.process.stdin.write(json.dumps(record).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, kind, **fields):
        for line in self.process.stdout:
            self.seen.append(record := json.loads(line))
            if record["type"] == kind and fields.items() <= record.items():
                return record
        raise AssertionError(f"No {kind} in {self.seen}")

    def ask(self, kind, **fields):
        self.send(type=kind, id=kind, **fields)
        return self.until("response", id=kind)


@pytest.fixture
def options(model, tmp_path):
    (tmp_path / "asking.py").write_text(ASKING)
    endpoint = ["--model", "m", "--base-url", model.url, "--context-window", "99999"]
    return [*endpoint, "-e", str(tmp_path / "asking.py")]


@pytest.fixture
def client(project, options):
    command = [sys.executable, "-m", "tenon", "--mode", "rpc", *options]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Client(process)
        process.stdin.close()
        process.stdout.read()
        assert process.wait(30) == 0


def test_a_conversation_with_an_approval_an_interrupt_and_a_move(client, model, project):
    model.add(call("write", path="../out.txt", content="x"), "Done", Reply("Half", stall=True))
    client.send(type="prompt", id=1, message="write it")
    question = client.until("extension_ui_request", method="approve")
    client.send(type="extension_ui_response", id=question["id"], value="once")
    assert client.until("response", id=1)["data"]["text"] == "Done"
    assert (project.parent / "out.txt").read_text() == "x"

    client.send(type="prompt", id=2, message="more")
    client.until("message_update")
    client.ask("follow_up", message="later")
    assert client.ask("abort")["data"] == {"queued": ["later"]}

    entries = client.ask("get_entries")["data"]["entries"]
    [second] = [each for each in entries if each.get("message", {}).get("content") == "more"]
    assert client.ask("navigate_tree", entry_id=second["id"])["data"] == {"done": True, "editor_text": "more"}
    assert client.ask("get_messages")["data"]["messages"][-1]["content"][0]["text"] == "Done"
    assert client.ask("get_state")["data"]["is_idle"]
    assert client.ask("bash", command="echo hi")["data"]["output"].strip() == "hi"


def test_keys_completion_and_settings_reach_the_agent(client):
    assert client.ask("complete_argument", name="/where", text="st")["data"] == {"candidates": ["staging"]}
    client.ask("set_editor_text", text="draft")
    client.send(type="press_key", key="ctrl+y")
    assert client.until("notice")["message"] == "draft: You are Tenon"
    client.ask("set_model", model="other")
    client.ask("set_thinking", level="high")
    client.ask("set_intent", intent="ask")
    client.ask("set_session_name", name="trial")
    state = client.ask("get_state")["data"]
    chosen = (state["model"], state["thinking"], state["intent"], state["session"]["name"])
    assert chosen == ("custom/other", "high", "ask", "trial")


def test_a_dialog_that_times_out_is_withdrawn(client):
    assert client.ask("prompt", message="/where 0.01")["data"]["text"] == "To None"
    assert "extension_ui_cancel" in [record["type"] for record in client.seen]


def test_bad_lines_get_errors_and_the_server_goes_on(client):
    client.process.stdin.write(b"\r\n{nope\n[]\r\n")
    assert "Did you mean 'prompt'" in client.ask("promt")["error"]
    assert [record["success"] for record in client.seen if record["type"] == "response"] == [False] * 3
    assert "message" in client.ask("prompt", message=3)["error"]
    assert "where" in [each["name"] for each in client.ask("get_commands")["data"]["commands"]]


def test_piped_commands_finish_after_the_input_ends(run_tenon, model):
    model.add("Hi")
    done = run_tenon("--mode", "rpc", stdin='{"type": "prompt", "message": "go"}')
    assert json.loads(done.stdout.splitlines()[-2])["data"]["text"] == "Hi"


def test_the_example_client_answers_a_dialog(project, options):
    example = Path(__file__).parents[2] / "examples/rpc_client.py"
    command = [sys.executable, example, "/where", *options]
    done = subprocess.run(command, cwd=project, input="prod\n", capture_output=True, text=True, timeout=60)
    assert done.stdout.endswith("To prod\n")


def test_questions_a_session_approval_the_checklist_and_a_commands_changes(client, model):
    todos = [{"content": "Paint", "status": "pending"}]
    outside = [call("write", path="../out.txt", content=text) for text in "12"]
    work = [call("todo", todos=todos), *outside, call("bash", command="echo 1 > made.txt")]
    model.add(call("ask", question="Which?", options=["red", "blue"]), *work, "Done")
    client.send(type="prompt", id=1, message="go")
    for method, value in (("select", "blue"), ("approve", "session")):
        question = client.until("extension_ui_request", method=method)
        client.send(type="extension_ui_response", id=question["id"], value=value)
    edits = client.until("agent_end")["result"]["edits"]
    assert [each["path"] for each in edits if each.get("by_command")] == ["made.txt"]
    assert "answered: blue" in json.dumps(model.requests[-1])
    assert "Paint" in json.dumps(client.ask("prompt", message="/todo"))
