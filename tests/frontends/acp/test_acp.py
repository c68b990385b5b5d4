import asyncio
import base64
import io
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import acp
import pytest
from acp import schema
from PIL import Image

from tenon.llm.directory.providers import LOCAL_SERVERS
from tenon.testing import call
from tenon.testing.scripted_model import Reply

TENON = str(Path(sys.executable).with_name("tenon"))
QUESTIONS = """
def setup(ctx):
    @ctx.register_command("/order")
    async def order(cmd):
        print("a stray print")
        drink = await cmd.ui.select("Which drink?", ["tea", "coffee"])
        return f"{drink}, {await cmd.ui.confirm('Milk?')}, {await cmd.ui.input('Name?')}"
"""


@pytest.fixture
def questions(tmp_path):
    (path := tmp_path / "questions.py").write_text(QUESTIONS)
    return path


async def test_one_extension_asks_over_acp_and_rpc_and_falls_back_in_print_mode(
    questions, project, endpoint, new_editor, run_tenon, capfd
):
    editor = new_editor()
    editor.answers = ["coffee", "Yes", "Ann"]
    command = [TENON, *endpoint, "-e", str(questions)]
    async with acp.spawn_agent_process(
        editor, *command, env=dict(os.environ), use_unstable_protocol=True
    ) as (editor.agent, process):
        await editor.agent.initialize(
            1, schema.ClientCapabilities.model_validate({"elicitation": {"form": {}}})
        )
        await editor.open(project)
        assert await editor.say("/order") == "end_turn"
    assert "coffee, True, Ann" in editor.text() and process.returncode == 0
    assert "a stray print" in capfd.readouterr().err

    answers = [{"value": "coffee"}, {"confirmed": True}, {"value": "Ann"}]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--mode", "rpc", "/order"], cwd=project, **pipes) as rpc:
        while (record := json.loads(rpc.stdout.readline()))["type"] != "command_output":
            if record["type"] == "extension_ui_request":
                answer = {"type": "extension_ui_response", "id": record["id"], **answers.pop(0)}
                print(json.dumps(answer), file=rpc.stdin, flush=True)
    assert record["text"] == "coffee, True, Ann"

    assert run_tenon("-e", questions, "-p", "/order").stdout == "None, False, None\n"


async def test_without_forms_choices_are_permission_requests(connect, questions):
    editor = await connect("-e", questions)
    editor.answers = ["coffee", "No"]
    await editor.say("/order")
    assert "coffee, False, None" in editor.text() and "cannot ask for text" in editor.text()
    assert "order" in [each.name for each in editor.of("available_commands_update")[-1].available_commands]


async def test_a_question_at_session_start_waits_for_the_session(connect, home, project):
    editor = await connect()
    editor.answers = ["Yes"]
    (home / "extensions").mkdir()
    (home / "extensions/early.py").write_text(
        "def setup(ctx):\n"
        "    @ctx.on('session_start')\n"
        "    async def ask():\n"
        "        ctx.ui.notify(f'got {await ctx.ui.confirm(\"Ready?\")}')\n"
    )
    await editor.open(project)
    await editor.say("/ask")
    assert "got True" in editor.text()


async def test_streaming_and_a_tool_calls_diff(connect, model, project):
    (project / "a.py").write_text("a = 1\nb = 2\n")
    edit = call("edit", path="a.py", edits=[{"old": "b = 2", "new": "b = 3"}])
    model.add(call("read", path="a.py"), edit, Reply("All done here.", thinking="Hmm.", delta_size=3))
    editor = await connect()
    assert await editor.say("go") == "end_turn"
    assert (editor.text(), editor.text("agent_thought_chunk")) == ("All done here.", "Hmm.")
    assert [(each.kind, each.title) for each in editor.of("tool_call")] == [
        ("read", "read a.py"),
        ("edit", "edit a.py"),
    ]
    done = editor.of("tool_call_update")[-1]
    diff, place = done.content[0], done.locations[0]
    assert (done.status, diff.old_text, diff.new_text) == ("completed", "a = 1\nb = 2\n", "a = 1\nb = 3\n")
    assert (diff.path, place.path, place.line) == (str(project / "a.py"), str(project / "a.py"), 2)
    assert editor.of("usage_update")[-1].size == 200_000


async def test_modes_and_a_code_blocks_diff(connect, model, project):
    editor = await connect()
    assert {each.id for each in editor.opened.modes.available_modes} == {
        "agent",
        "edit",
        "ask",
        "plan",
        "auto",
    }
    await editor.agent.set_session_mode(session_id=editor.session, mode_id="edit")
    model.add("```python\n# filepath: new.py\nx = 1\n```")
    await editor.say("go")
    (made,) = editor.of("tool_call")
    assert (made.kind, made.content[0].old_text, made.content[0].new_text) == ("edit", None, "x = 1\n")
    assert "tools" not in model.requests[0]
    await editor.say("/ask")
    assert editor.of("current_mode_update")[-1].current_mode_id == "ask"
    with pytest.raises(acp.RequestError, match="plan"):
        await editor.agent.set_session_mode(session_id=editor.session, mode_id="plam")


async def test_a_plan_is_approved_and_tracked(connect, model):
    editor = await connect("--intent", "plan")
    editor.answers = ["Carry it out"]
    todos = [{"content": "First", "status": "completed"}, {"content": "Second", "status": "pending"}]
    model.add("1. First\n2. Second", call("todo", todos=todos), "ok")
    await editor.say("go")
    steps = [(each.content, each.status) for each in editor.of("plan")[-1].entries]
    assert steps == [("First", "completed"), ("Second", "pending")]
    assert editor.of("current_mode_update")[-1].current_mode_id == "agent"


async def test_choosing_a_model(connect, model):
    editor = await connect()
    answer = await editor.agent.set_config_option(config_id="model", session_id=editor.session, value="other")
    model.add("ok")
    await editor.say("go")
    assert model.requests[0]["model"] == "other" and answer.config_options[1].current_value.endswith("other")


async def test_the_models_on_offer_follow_the_session(connect, endpoint, model, home):
    model.pages["/v1/models"] = {"data": [{"id": "small"}, {"id": "large"}]}
    tables = [f'[providers.{name}]\nbase_url = "{model.url}"\n' for name in LOCAL_SERVERS]
    (home / "settings.toml").write_text("".join(tables))
    endpoint[2:] = ["--model", "vllm/small"]
    editor = await connect()
    while not editor.of("config_option_update"):
        await asyncio.sleep(0.01)
    assert "vllm/large" in [
        each.value for each in editor.of("config_option_update")[0].config_options[1].options
    ]


async def test_permission_requests(connect, model, project):
    outside = project.parent / "out.txt"
    model.add(*[call("write", path=str(outside), content=text) for text in "123"], "ok")
    editor = await connect()
    editor.answers = ["Reject", "Always allow"]
    await editor.say("go")
    assert [each.content[0].new_text for each in editor.asked] == ["1", "2"] and outside.read_text() == "3"
    assert editor.asked[0].tool_call_id == editor.of("tool_call")[0].tool_call_id


async def test_cancel_while_streaming_and_while_asking(connect, model, project):
    editor = await connect()
    model.add(Reply("so far", stall=True), call("write", path="../out.txt", content="x"), "fine")
    turn = asyncio.create_task(editor.say("go"))
    while not editor.text():
        await asyncio.sleep(0.01)
    await editor.agent.cancel(editor.session)
    assert await turn == "cancelled"
    editor.answers = [lambda: editor.agent.cancel(editor.session)]
    assert await editor.say("go") == "cancelled" and not (project.parent / "out.txt").exists()
    assert await editor.say("go") == "end_turn"


async def test_images_and_resources(connect, model, project):
    (project / "my notes.txt").write_text("linked text")
    (project / "private.txt").write_text("swordfish")
    Image.new("RGB", (2, 2)).save(picture := io.BytesIO(), "PNG")
    model.add("ok")
    editor = await connect()
    await editor.say(
        "Compare",
        schema.ResourceContentBlock(name="notes", uri=(project / "my notes.txt").as_uri()),
        schema.EmbeddedResourceContentBlock(
            resource={"uri": "file:///x.py#L1:2", "text": "embedded ```\n@private.txt"}
        ),
        schema.ImageContentBlock(data=base64.b64encode(picture.getvalue()).decode(), mime_type="image/png"),
    )
    sent = json.dumps(model.requests[0])
    assert all(each in sent for each in ("linked text", "embedded", "/x.py:1-2", "data:image/png"))
    assert "swordfish" not in sent
    with pytest.raises(acp.RequestError, match="not a PNG"):
        await editor.say(schema.ImageContentBlock(data="AAAA", mime_type="image/png"))


async def test_sessions_have_their_own_folders_and_can_be_loaded(connect, model, project, tmp_path):
    (other := tmp_path / "other").mkdir()
    editor = await connect()
    first, second = editor.session, await editor.open(other)
    model.add(call("write", path="a", content="1"), "First done.", call("write", path="b", content="2"), "ok")
    await editor.say("make a", session=first)
    await editor.say("make b", session=second)
    assert (project / "a").exists() and (other / "b").exists()
    await editor.agent.set_session_mode(session_id=first, mode_id="ask")
    await editor.agent.close_session(first)

    later = await connect()
    assert [each.session_id for each in (await later.agent.list_sessions(str(project))).sessions] == [first]
    await later.agent.load_session(cwd=str(project), session_id=first, mcp_servers=[])
    assert (later.text("user_message_chunk"), later.text()) == ("make a", "First done.")
    assert later.of("tool_call_update")[0].status == "completed"
    model.add("ok")
    await later.say("more", session=first)
    assert "First done." in json.dumps(model.requests[-1]) and "tools" not in model.requests[-1]


async def test_failures_are_errors_that_name_the_cause(connect, model, project):
    editor = await connect()
    model.add(Reply("no credit", status=400))
    for attempt, cause in [
        (editor.say("go"), "400"),
        (editor.say("go", session="nope"), "not found"),
        (editor.open(project / "missing"), "not a folder"),
        (editor.open("relative"), "absolute"),
        (editor.agent.load_session(cwd=str(project), session_id="nope", mcp_servers=[]), "no session"),
    ]:
        with pytest.raises(acp.RequestError, match=cause):
            await attempt


def test_bad_lines_and_the_end_of_input(run_tenon):
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}
    done = run_tenon("--mode", "acp", stdin=f"nonsense\n\n[1]\n{json.dumps(request)}\r\n")
    *errors, answer = map(json.loads, done.stdout.splitlines())
    assert [each["error"]["code"] for each in errors] == [-32700] * 2
    assert (done.returncode, done.stderr, answer["result"]["protocolVersion"]) == (0, "", 1)


async def test_the_clients_mcp_servers(connect, model):
    script = Path(__file__).parents[2] / "bundled/mcp/peer_server.py"
    server = schema.McpServerStdio(name="peer", command=sys.executable, args=[str(script)], env=[])
    editor = await connect(mcp_servers=[server])
    editor.answers = ["Allow once"]
    model.add(call("mcp__peer__echo", n=1), "ok")
    await editor.say("go")
    assert model.requests[-1]["messages"][-1]["content"] == 'echo {"n": 1}'
    commands = editor.of("available_commands_update")[-1].available_commands
    assert "mcp__peer__greet" in [each.name for each in commands]


@pytest.mark.parametrize(
    ("capabilities", "kind"),
    [
        ({"auth": {"terminal": True}}, "terminal"),
        ({"_meta": {"terminal-auth": True}}, "terminal"),
        ({}, "agent"),
    ],
)
async def test_with_no_key_the_editor_is_told_to_sign_in(connect, endpoint, project, capabilities, kind):
    endpoint[2:] = ["--model", "anthropic/any"]
    editor = await connect(opens=False, **capabilities)
    (method,) = editor.initialized.auth_methods
    assert getattr(method, "args", None) == (["--setup"] if kind == "terminal" else None)
    await editor.agent.authenticate(method_id=method.id)
    with pytest.raises(acp.RequestError, match="no key") as refusal:
        await editor.open(project)
    assert refusal.value.code == -32000


def test_the_terminal_method_sets_up_a_model(run_tenon, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-test")
    done = run_tenon("--mode", "acp", "--setup", stdin="y\n", bare=True)
    assert done.returncode == 0 and 'model = "anthropic/' in (home / "settings.toml").read_text()


async def test_a_refused_prompt_is_not_sent_again(connect, model):
    editor = await connect()
    model.add("Hello.", Reply("No.", finish="content_filter"), "Fine.")
    assert [await editor.say(text) for text in ("hi", "the unspeakable", "else")] == [
        "end_turn",
        "refusal",
        "end_turn",
    ]
    assert "Hello." in json.dumps(model.requests[-1]) and "unspeakable" not in json.dumps(model.requests[-1])


async def test_with_no_folder_every_session_is_listed(connect, model, project, tmp_path):
    (other := tmp_path / "other").mkdir()
    editor = await connect()
    model.add("ok", "ok")
    await editor.say("first")
    await editor.open(other)
    await editor.say("second")
    listed = (await editor.agent.list_sessions()).sessions
    assert {(each.title, each.cwd) for each in listed} == {("first", str(project)), ("second", str(other))}


async def test_additional_directories_are_open_and_undone(connect, model, project, tmp_path):
    (library := tmp_path / "library").mkdir()
    editor = await connect(opens=False)
    await editor.open(project, additional_directories=[str(library)])
    model.add(call("write", path=str(library / "a"), content="1"), "ok")
    await editor.say("go")
    assert (library / "a").exists() and not editor.asked
    await editor.say("/undo")
    assert not (library / "a").exists()


async def test_plan_mode_stays_and_its_questions_reach_the_editor(connect, model, project):
    editor = await connect()
    await editor.agent.set_session_mode(session_id=editor.session, mode_id="plan")
    editor.answers = ["blue", None, None]
    model.add(call("ask", question="Which?", options=["red", "blue"]), "1. Paint\n2. Dry")
    await editor.say("go")
    assert "answered: blue" in model.requests[-1]["messages"][-1]["content"]
    model.add(call("write", path="a", content="1"), "1. Paint twice\n2. Dry")
    await editor.say("twice")
    assert not (project / "a").exists()
    assert {each.current_mode_id for each in editor.of("current_mode_update")} == {"plan"}


async def test_what_commands_changed_is_shown(connect, model, project):
    editor = await connect()
    editor.answers = ["Allow once"] * 2
    model.add(call("bash", command="echo made > made.txt"), "ok")
    await editor.say("go")
    shown = editor.of("tool_call")[-1]
    assert shown.title == "Commands changed 1 file" and "+made" in shown.content[0].content.text
    assert [each.path for each in shown.locations] == [str(project / "made.txt")]


async def test_a_running_command_asks_under_its_own_call_and_once_a_session(connect, model):
    editor = await connect()
    editor.answers = ["Allow network for this session"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        reach = call("bash", command=f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo reached")
        model.add(reach, reach, "ok")
        await editor.say("go")
    if not editor.asked or "network" not in editor.asked[0].title:
        pytest.skip("commands cannot ask while they run here")
    assert [each.tool_call_id for each in editor.asked] == [editor.of("tool_call")[0].tool_call_id]
    assert model.requests[-1]["messages"][-1]["content"].strip() == "reached"
