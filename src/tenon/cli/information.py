"""`--help` and `--version`."""

import sys

from tenon import __version__
from tenon.cli.arguments import build_parser
from tenon.cli.launch import Launch
from tenon.core.errors import TenonError
from tenon.core.text import harmless


def run(launch: Launch) -> int:
    if launch.options.version:
        print(f"tenon {__version__}")
        return 0
    import asyncio

    asyncio.run(_show_help(launch))
    return 0


async def _show_help(launch: Launch) -> None:
    flags = []
    try:
        async with launch.loaded_agent() as agent:
            flags = list(agent.registry.flags.values())
    except TenonError as error:  # broken settings or extensions must not hide the help
        print(f"tenon: {harmless(str(error))}", file=sys.stderr)
    print(build_parser(flags).format_help(), end="")
