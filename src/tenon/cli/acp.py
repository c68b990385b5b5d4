"""`--mode acp`"""

import asyncio
from typing import BinaryIO

from tenon.cli.launch import Launch
from tenon.cli.signals import on_stop_signals
from tenon.core.errors import UsageError
from tenon.frontends.acp.acp_server import AcpServer
from tenon.frontends.stdio import private_stdin, private_stdout


def run(launch: Launch) -> int:
    if launch.options.session or launch.options.latest or launch.pick_session:
        raise UsageError("With --mode acp the editor chooses the session: leave out -c, -r and --session")
    with private_stdout() as stdout:
        return asyncio.run(_serve(launch, private_stdin(), stdout))


async def _serve(launch: Launch, stdin: BinaryIO, stdout: BinaryIO) -> int:
    server = AcpServer(launch, stdin, stdout)
    on_stop_signals(server.interrupt)
    await server.serve()
    return 130 if server.interrupted else 0
