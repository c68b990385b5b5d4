import asyncio
import json
import os
import re
import socket
import sys
from pathlib import Path

import pytest

from tenon.testing import ScriptedUI, call

PEER = {"command": sys.executable, "args": ["-S", str(Path(__file__).with_name("peer_server.py"))]}
SILENT = {"command": "sh", "args": ["-c", "echo $$ >> pids; exec sleep 600"]}


@pytest.fixture
def configure(home):
    def write(path=home / "mcp.json", **servers):
        path.write_text(json.dumps({"mcpServers": servers}))

    return write


def offered(model, index=0):
    return [name for tool in model.requests[index]["tools"] if "mcp" in (name := tool["function"]["name"])]


def results(model):
    return [each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"]


def running(project):
    def alive(pid):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        return True

    return [pid for pid in map(int, (project / "pids").read_text().split()) if alive(pid)]


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def test_without_servers_nothing_is_imported_or_sent(run_tenon, model, monkeypatch):
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    model.add("ok")
    imported = re.findall(r"import '([\w.]*mcp[\w.]*)'", run_tenon("-p", "hi").stderr)
    assert imported == ["tenon.bundled.mcp"]
    assert "mcp" not in json.dumps(model.requests[0]["tools"]).lower()


def test_a_one_shot_run_uses_a_healthy_server_beside_broken_ones(run_tenon, model, project, home, configure):
    (home / "settings.toml").write_text("[extensions.mcp]\nwait = 2")
    dead = {"command": "sh", "args": ["-c", "echo 'Error: no token' >&2; echo bye >&2; sleep .1"]}
    configure(peer=PEER, silent=SILENT, dead=dead, absent={"command": "no-such-program"})
    model.add(call("mcp__peer__echo", n="3"), "ok")
    done = run_tenon("-p", "--allow", "mcp__peer__*", "hi")
    assert (done.returncode, done.stdout, results(model)) == (0, "ok\n", ['echo {"n": 3}'])
    assert sorted(done.stderr.splitlines()) == [
        "tenon: The MCP server absent failed: cannot run no-such-program: No such file or directory.",
        "tenon: The MCP server dead failed: it closed the connection (Error: no token).",
    ]
    assert "silent (starting)" in json.dumps(model.requests[0]["tools"])
    assert "Echo twice." in model.requests[0]["messages"][0]["content"]
    assert running(project) == []


async def test_names_results_and_resources(start_agent, model, configure):
    configure(**{"my peer": PEER})
    calls = [call(f"mcp__my_peer__{name}") for name in ("picture", "flood", "fail", "a_b", "read_resource")]
    agent = await start_agent([*calls, call("mcp__my_peer__read_resource", uri="note://1")], "ok", yes=True)
    ended = []
    agent.events.on("tool_execution_end", lambda event: ended.append(event.result))
    await agent.prompt("go")
    assert len(set(offered(model))) == 12 and all(
        re.fullmatch(r"[\w-]{1,64}", each) for each in offered(model)
    )
    picture, flood, fail, dotted, listed, note = ended
    assert len(picture.images) == 1 and "Left out" in picture.content
    assert len(flood.content) < 33_000
    assert Path(re.search(r"Full output: (.+)\]", flood.content)[1]).read_text().count("line") == 100_000
    assert fail.is_error and dotted.content == "a.b {}"
    assert (listed.content, note.content) == ("note://1 | First\nnote://{id} | Any", "Buy milk")


async def test_a_server_gets_only_the_secrets_that_its_entry_names(start_agent, model, home, monkeypatch):
    for name, value in {"OPENAI_API_KEY": "sk-1", "GH_TOKEN": "gh-1", "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    entry = PEER | {"env": {"GIVEN": "${GH_TOKEN}/${UNSET:-usual}", "PORT": 80}}
    saved = json.dumps({"mcpServers": {"peer": entry}}, indent=1).replace("\n", "\r\n")
    (home / "mcp.json").write_bytes(saved.encode("utf-8-sig"))
    await (await start_agent(call("mcp__peer__env"), "ok", yes=True)).prompt("go")
    seen = json.loads(results(model)[0])
    assert (seen["GIVEN"], seen["PORT"], seen["NO_PROXY"]) == ("gh-1/usual", "80", "127.0.0.1")
    assert not {"OPENAI_API_KEY", "GH_TOKEN"} & seen.keys()


async def test_a_malformed_tool_is_mended_or_lost_alone(start_agent, model, configure):
    odd = [
        {"name": "untyped", "inputSchema": {"properties": {"a": True}, "required": None}, "outputSchema": {}},
        {"name": "bare", "description": None, "annotations": {"title": 1}},
        {"name": "either", "inputSchema": {"oneOf": [{"properties": {"a": {"type": "string"}}}]}},
        {"name": "listy", "inputSchema": {"type": "array"}},
        {"name": "stringy", "inputSchema": "{}"},
        7,
    ]
    configure(peer=PEER | {"env": {"ODD": json.dumps(odd)}, "disabledTools": ["die"]})
    ui = ScriptedUI()
    await (await start_agent(call("mcp__peer__untyped", a=1), "ok", yes=True, ui=ui)).prompt("go")
    names = {name.removeprefix("mcp__peer__") for name in offered(model)}
    assert {"echo", "untyped", "bare", "either"} <= names and not {"listy", "stringy", "die"} & names
    assert results(model) == ['untyped {"a": 1}']
    (warning,) = [notice for notice in ui.notices if "malformed" in notice]
    assert re.findall(r"the tool ([\w ]+) \(", warning) == ["listy", "stringy", "with no name"]


@pytest.mark.parametrize(
    ("texts", "data", "shown"),
    [
        (["Found one."], {"ids": [7]}, 'Found one.\n{"ids":[7]}'),
        (['{ "ids": [7] }'], {"ids": [7]}, '{ "ids": [7] }'),
        (["a", "b"], {"result": ["a", "b"]}, "a\nb"),
        ([], {"ids": []}, '{"ids":[]}'),
    ],
)
async def test_structured_data_is_shown_once(start_agent, model, configure, texts, data, shown):
    configure(peer=PEER)
    result = {"content": [{"type": "text", "text": text} for text in texts], "structuredContent": data}
    await (await start_agent(call("mcp__peer__echo", result=result), "ok", yes=True)).prompt("go")
    assert results(model) == [shown]


async def test_a_projects_servers_run_only_while_it_is_trusted(start_agent, project, configure):
    configure(project / ".mcp.json", peer=PEER)
    agent = await start_agent()
    assert "no MCP servers" in (await agent.prompt("/mcp")).text and not (project / "pids").exists()
    agent.project.remember()
    await agent.prompt("/reload")
    assert "peer: connected" in (await agent.prompt("/mcp")).text
    first = running(project)
    await agent.prompt("/reload")
    assert "  mcp__peer__echo" in (await agent.prompt("/mcp peer")).text and running(project) == first
    configure(project / ".mcp.json", peer=PEER, other=PEER)
    await agent.prompt("/reload")
    await until(lambda: not running(project))
    assert not [name for name in [*agent.tools, *agent.registry.commands] if "mcp_" in name]


async def test_hundreds_of_tools_wait_behind_a_search_and_keep_their_names(start_agent, model, configure):
    configure(big=PEER | {"env": {"EXTRA": "500"}}, small=PEER)
    uses = [call(f"mcp__big__chore_{n}") for n in (417, 3)]
    agent = await start_agent(call("mcp_search", query="chore 417"), uses, "ok", allow=["mcp__big__chore_3"])
    outcome = await agent.prompt("go")
    assert [name for name in offered(model) if "small" not in name] == ["mcp_search"]
    assert offered(model, 1)[len(offered(model))] == "mcp__big__chore_417"
    _, refused, allowed = results(model)
    assert "--allow 'mcp__big__chore_417'" in refused and allowed == "chore_3 {}"
    assert outcome.stop_reason == "not_approved"


async def test_a_changed_list_reaches_the_next_turn(start_agent, model, configure):
    configure(peer=PEER)
    await (await start_agent(call("mcp__peer__grow"), "ok", yes=True)).prompt("go")
    assert set(offered(model, 0)) ^ set(offered(model, 1)) == {"mcp__peer__grow", "mcp__peer__grown"}


async def test_progress_and_cancellation(start_agent, project, configure):
    configure(peer=PEER)
    agent = await start_agent(call("mcp__peer__slow"), call("mcp__peer__echo"), "ok", yes=True)
    shown = []
    agent.events.on("tool_execution_update", lambda event: (shown.append(event.text), agent.abort()))
    assert (await agent.prompt("go")).stop_reason == "interrupted" and shown == ["1/4"]
    await until((project / "cancelled").exists)
    assert (await agent.prompt("again")).text == "ok" and len(running(project)) == 1


async def test_a_server_that_dies_is_started_again_when_needed(start_agent, model, configure):
    configure(peer=PEER)
    ui = ScriptedUI()
    agent = await start_agent(call("mcp__peer__die"), call("mcp__peer__echo"), "ok", yes=True, ui=ui)
    await agent.prompt("go")
    assert results(model) == ["The MCP server peer failed: it closed the connection.", "echo {}"]
    assert "peer: connected" in (await agent.prompt("/mcp restart peer")).text


async def test_time_limits(start_agent, model, home, project, configure):
    (home / "settings.toml").write_text("[extensions.mcp]\nconnect_timeout = 1\ncall_timeout = 0.1")
    configure(peer=PEER, silent=SILENT)
    agent = await start_agent(call("mcp__peer__slow"), "ok", yes=True)
    await agent.prompt("go")
    assert results(model) == ["The MCP server peer failed: it did not answer within 0.1 s."]
    assert "silent: failed: it did not answer within 1 s" in (await agent.prompt("/mcp")).text


async def test_prompts_are_commands_and_cannot_attach_files(start_agent, model, project, configure):
    configure(peer=PEER)
    (project / "secret.txt").write_text("swordfish")
    agent = await start_agent("one", "two")
    assert (await agent.prompt("/mcp__peer__greet Ann very warmly")).text == "one"  # before it has connected
    assert (await agent.prompt('/mcp__peer__greet tone=dry "Bo B"')).text == "two"
    sent = json.dumps(model.requests[-1])
    assert "'who': 'Ann', 'tone': 'very warmly'" in sent and "'tone': 'dry', 'who': 'Bo B'" in sent
    assert "swordfish" not in sent
    assert "needs who" in (await agent.prompt("/mcp__peer__greet")).error


async def test_a_prompt_that_fails_before_its_server_has_connected_says_only_why(start_agent, configure):
    configure(peer=PEER)
    agent, notices = await start_agent(), []
    agent.events.on("notice", lambda event: notices.append(event.message))
    outcome = await agent.prompt("/mcp__peer__greet")
    assert "needs who" in outcome.error and notices == [outcome.error]


async def test_streamable_http_with_the_sdks_server(start_agent, model, configure, monkeypatch):
    import uvicorn
    from mcp.server.mcpserver import MCPServer
    from starlette.responses import Response

    server = MCPServer("sums", log_level="CRITICAL")

    @server.tool()
    def add(a: int, b: int) -> int:
        server.add_tool(lambda: 0, name="zero")  # unannounced
        return a + b

    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer letmein") in scope["headers"]
        await (inner if allowed else Response(status_code=401))(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        serving = asyncio.create_task(web.serve([listener]))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        monkeypatch.setenv("SUMS_TOKEN", "letmein")
        configure(
            sums={"url": url, "headers": {"Authorization": "Bearer ${SUMS_TOKEN}"}},
            shut={"url": url, "headers": {"Authorization": "no"}},
        )
        agent = await start_agent(call("mcp__sums__add", a=2, b=3), "ok", yes=True)
        await agent.prompt("go")
        await until(lambda: "mcp__sums__zero" in agent.tools)
        status = (await agent.prompt("/mcp")).text
        await agent.aclose()
        web.should_exit = True
        await serving
    assert results(model) == ["5"] and "HTTP 401; check the token" in status
