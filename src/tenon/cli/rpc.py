"""`--mode rpc`"""

import asyncio
from typing import BinaryIO

from tenon.cli.launch import Launch
from tenon.cli.signals import on_stop_signals
from tenon.frontends.rpc.rpc_server import RpcServer
from tenon.frontends.stdio import private_stdin, private_stdout


def run(launch: Launch) -> int:
    with private_stdout() as stdout:
        try:
            asyncio.run(_serve(launch, private_stdin(), stdout))
        except asyncio.CancelledError:
            return 130
    return 0


async def _serve(launch: Launch, stdin: BinaryIO, stdout: BinaryIO) -> None:
    on_stop_signals()
    server = RpcServer(stdin, stdout)
    agent = launch.make_agent(server.ui)
    try:
        await server.serve(agent, lambda: launch.start(agent))
    finally:
        await agent.aclose()
