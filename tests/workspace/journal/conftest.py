import asyncio
from contextlib import asynccontextmanager

import pytest

from tenon.workspace.journal.listener import is_available


@pytest.fixture(params=["listen", "scan"])
def way(request):
    if request.param == "listen" and not is_available():
        pytest.skip("This system gives no seccomp listener.")
    return request.param


@pytest.fixture
def recorded(open_workspace, way):
    """A workspace whose commands are recorded in each of the two ways."""
    return open_workspace(undo_recording=way)


@pytest.fixture
def listened(open_workspace):
    if not is_available():
        pytest.skip("This system gives no seccomp listener.")
    return open_workspace(undo_recording="listen")


@pytest.fixture
def in_request():
    """A request, with a function that runs its shell commands."""

    @asynccontextmanager
    async def in_request(workspace, label="a request", session="session"):
        async def shell(command):
            result = await workspace.shell.run(command, timeout=10)
            assert result.exit_code == 0, result.output

        workspace.journal.begin(session, None, label)
        try:
            yield shell
        finally:
            await workspace.journal.end()

    return in_request


@pytest.fixture
def until():
    async def until(condition):
        async with asyncio.timeout(30):
            while not condition():
                await asyncio.sleep(0.005)

    return until
