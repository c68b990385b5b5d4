import pytest

from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.tools.builtin import builtin_tools
from tenon.tools.tool import ToolRun
from tenon.workspace.workspace import Workspace


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TENON_HOME", str(tmp_path / "state"))
    (tmp_path / "work" / ".git").mkdir(parents=True)
    return tmp_path / "work"


@pytest.fixture
async def workspace(folder):
    workspace = Workspace(folder, Dispatcher(), Settings(sandbox=False))
    yield workspace
    await workspace.shell.aclose()


@pytest.fixture
def updates():
    return []


@pytest.fixture
def run(workspace, updates):
    return ToolRun("call", workspace, workspace.settings, updates.append)


@pytest.fixture
def use(run):
    """Call a built-in tool as the loop does."""
    tools = {tool.name: tool for tool in builtin_tools()}

    async def call(name, /, **arguments):
        tools[name].validate(arguments)
        return await tools[name].execute(arguments, run)

    return call
