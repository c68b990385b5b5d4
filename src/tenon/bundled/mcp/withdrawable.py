"""Registrations that can be taken back, as a server's lists change. The public API has no such call yet."""

from collections.abc import Awaitable, Callable

from tenon.extensions.context import ExtensionContext
from tenon.extensions.extension import Undo
from tenon.extensions.registry import Command
from tenon.tools.tool import Tool


def add_tool(ctx: ExtensionContext, tool: Tool) -> Undo:
    return ctx._extension.hold(lambda: ctx._host.services.tools.add(tool.name, tool))


def add_command(
    ctx: ExtensionContext, name: str, run: Callable[[str], Awaitable[None]], args: str, description: str
) -> Undo:
    command = Command(name=name, run=run, args=args, description=description, owner="mcp")
    return ctx._extension.hold(lambda: ctx._host.registry.commands.add(name, command))
