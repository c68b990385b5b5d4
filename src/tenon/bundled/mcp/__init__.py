"""MCP servers' tools, resources and prompts. Until a server is configured, only this module is loaded."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tenon import ExtensionContext, tenon_home
from tenon.events import SessionShutdownEvent

if TYPE_CHECKING:
    from tenon.bundled.mcp.hub import Hub

# Channels of the bus between extensions.
ADD_SERVERS = "mcp.add_servers"  # its data is like the value of "mcpServers"
CHANGED = "mcp.changed"  # the servers' tools or prompts may have changed


def setup(ctx: ExtensionContext) -> None:
    loaded: list[Hub] = []

    def hub() -> Hub:
        if not loaded:
            from tenon.bundled.mcp.hub import Hub

            loaded.append(Hub(ctx, lambda: ctx.events.emit(CHANGED)))
        return loaded[0]

    @ctx.on("session_start")
    def connect() -> None:
        files = [path for path in _config_files(ctx) if os.path.exists(path)]
        if files or loaded:
            hub().load(files)

    @ctx.on("session_shutdown")
    async def disconnect(event: SessionShutdownEvent) -> None:
        if loaded and event.reason == "exit":
            await hub().close()

    def add_servers(entries: Mapping[str, Any]) -> None:
        hub().add(entries)

    ctx.events.on(ADD_SERVERS, add_servers)

    @ctx.register_command("/mcp", args="[SERVER | restart SERVER]", description="Show the MCP servers")
    async def show(cmd: ExtensionContext, args: str) -> str:
        return await hub().command(args)


def _config_files(ctx: ExtensionContext) -> list[Path]:
    """A later file's server replaces an earlier one of the same name."""
    root = ctx.workspace.root
    return [tenon_home() / "mcp.json", *[root / ".mcp.json", root / ".tenon/mcp.json"] * ctx.trusted]
