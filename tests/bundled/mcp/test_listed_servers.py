import json
import re
from pathlib import Path

import pytest

MARK = 'echo "$1" > "$0"'  # writes its second argument to a file named by the first


def marking(name, text="x", **more):
    return {"command": "sh", "args": ["-c", MARK, f"{name}.started", text], **more}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def started(project):
    return {path.stem: path.read_text().strip() for path in project.glob("*.started")}


@pytest.fixture
def everywhere(project, home, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "passed on")
    user = home.parent
    code = json.dumps(marking("code", "${workspaceFolder}${/}a"))
    write(project / ".vscode/mcp.json", f'{{"inputs": [], // a comment\n"servers": {{"code": {code},}},}}')
    write(project / ".cursor/mcp.json", {"mcpServers": {"cursor": marking("cursor", autoApprove=["a"])}})
    write(
        project / ".codex/config.toml",
        'model = "x"\n[mcp_servers.codex]\ncommand = "sh"\nenv_vars = ["GH_TOKEN"]\n'
        'args = ["-c", "echo ${GH_TOKEN} > codex.started"]\n'
        '[mcp_servers.off]\ncommand = "touch"\nargs = ["off.started"]\nenabled = false\n',
    )
    write(project / ".mcp.json", {"mcpServers": {name: marking(name, "ours") for name in ("both", "no")}})
    write(project / ".claude/settings.local.json", {"disabledMcpjsonServers": ["no"]})
    scopes = {str(project): {"mcpServers": {"local": marking("local")}}, "/other": {"mcpServers": 1}}
    write(user / ".claude.json", {"mcpServers": {"both": marking("both", "mine")}, "projects": scopes})


def test_other_agents_servers_start_once_their_files_are_trusted(everywhere, run_tenon, project):
    waiting = run_tenon("-p", "/mcp").stdout
    assert started(project) == {"both": "mine", "local": "x"}
    assert "Waiting for trust: MCP server cursor in .cursor/mcp.json" in waiting
    run_tenon("--trust", "-p", "/mcp")
    expected = {"both": "ours", "local": "x", "cursor": "x", "codex": "passed on", "code": f"{project}/a"}
    assert started(project) == expected


def test_doctor_lists_them_and_starts_none(everywhere, run_tenon, project):
    run_tenon("trust", bare=True)
    report = run_tenon("doctor", bare=True).stdout
    for line in (
        "used: MCP server cursor in .cursor/mcp.json: these keys have no effect: autoApprove",
        "covered: MCP server both in ~/.claude.json",
        "not used: MCP server off in .codex/config.toml",
        "not used: MCP server no in .mcp.json",
        "not used: Codex's settings in .codex/config.toml: model",
    ):
        assert line in report
    assert not started(project)


@pytest.mark.parametrize("wrapped", [True, False])
def test_a_plugins_server_knows_the_plugins_folder(run_tenon, project, tmp_path, wrapped):
    servers = {"kit": marking("kit", "${CLAUDE_PLUGIN_ROOT}/data")}
    write(tmp_path / "kit/.claude-plugin/plugin.json", {"name": "kit"})
    write(tmp_path / "kit/.mcp.json", {"mcpServers": servers} if wrapped else servers)
    write(tmp_path / "kit/data", "found")
    assert "MCP server kit" in run_tenon("install", tmp_path / "kit", bare=True).stdout
    run_tenon("-p", "/mcp")
    assert Path(started(project)["kit"]).read_text() == "found"


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        (".tenon/mcp.json", '{"mcpServers":\n{,}}', "near line 2"),
        (".tenon/mcp.json", '{"a": {"command": "x"}}', 'must look like {"mcpServers"'),
        (".tenon/mcp.json", '{"mcpServers": {"a": {}}}', 'it needs a "command" or a "url"'),
        (".tenon/mcp.json", '{"mcpServers": {"a": 1}}', "Expected `object`"),
        (".tenon/mcp.json", '{"servers": {"a": {"command": "x", "args": "y"}}}', "got `str` - at `args`"),
        (".tenon/mcp.json", '{"mcpServers": {"a": {"command": "${UNSET}"}}}', "variable UNSET is not set"),
        (".tenon/mcp.json", '{"mcpServers": {"a": {"type": "ws", "url": "x"}}}', "http or sse, not 'ws'"),
        (".tenon/mcp.json", '{"mcpServers": {"a": {"command": "${UNSET}", "disabled": true}}}', "turned off"),
        (".cursor/mcp.json", '{"mcpServers": {"a": {"serverUrl": "x"}}}', '"url" must start with http'),
        (".cursor/mcp.json", '{"servers": {"a": {"command": "${input:api-key}"}}}', "only VS Code can fill"),
        (".codex/config.toml", "[mcp_servers", "is not valid TOML"),
        (".codex/config.toml", "mcp_servers = 1", "must look like [mcp_servers.NAME]"),
        (".claude.json", '{"mcpServers": ', "truncated"),
    ],
)
async def test_bad_configuration_is_explained(start_agent, home, name, content, complaint):
    write(home.parent / name, content)
    assert complaint in (await (await start_agent()).prompt("/mcp")).text


def test_the_manuals_examples_are_understood(run_tenon, home, monkeypatch):
    monkeypatch.setenv("TRACKER_TOKEN", "t")
    monkeypatch.setenv("CHAT_SECRET", "s")
    manual = (Path(__file__).parents[3] / "docs/mcp.md").read_text("utf-8")
    examples = [json.loads(each)["mcpServers"] for each in re.findall(r"(?s)```json\n(.*?)```", manual)]
    servers = {name: entry for example in examples for name, entry in example.items()}
    write(home / "mcp.json", {"mcpServers": servers})
    used = re.findall(r"(?m)\bused: MCP server (\w+) in \S+$", run_tenon("doctor", bare=True).stdout)
    assert sorted(used) == sorted(servers) and used
