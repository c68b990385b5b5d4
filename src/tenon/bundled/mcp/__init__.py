"""MCP servers' tools, resources and prompts. Until a server is configured, only this module is loaded."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tenon import ExtensionContext, personal_path, tenon_home
from tenon.events import SessionShutdownEvent

if TYPE_CHECKING:
    from tenon.bundled.mcp.hub import Hub
    from tenon.bundled.mcp.listed_servers import Catalogue

# Channels of the bus between extensions.
ADD_SERVERS = "mcp.add_servers"  # its data is like the value of "mcpServers"
CHANGED = "mcp.changed"  # the servers' tools or prompts may have changed

_PROJECT_FILES = (
    ".codex/config.toml",
    ".vscode/mcp.json",
    ".cursor/mcp.json",
    ".mcp.json",
    ".tenon/mcp.json",
)


def setup(ctx: ExtensionContext) -> None:
    loaded: list[Hub] = []
    catalogue: Catalogue | None = None
    has_session = False

    def hub() -> Hub:
        if not loaded:
            from tenon.bundled.mcp.hub import Hub

            loaded.append(Hub(ctx, lambda: ctx.events.emit(CHANGED)))
        return loaded[0]

    @ctx.on("session_start")
    def connect() -> None:
        nonlocal catalogue, has_session
        has_session = True
        catalogue = _read_files(ctx)
        servers = catalogue.servers if catalogue else {}
        if servers or loaded:
            hub().load(servers)

    @ctx.on("resources_discover")
    def report() -> None:
        found = catalogue if has_session else _read_files(ctx)  # `tenon doctor` starts no session
        for finding in found.findings if found else ():
            ctx.report(finding.kind, finding.path, finding.state, finding.note)

    @ctx.on("session_shutdown")
    async def disconnect(event: SessionShutdownEvent) -> None:
        if loaded and event.reason == "exit":
            await hub().close()

    def add_servers(entries: Mapping[str, Any]) -> None:
        hub().add(entries)

    ctx.events.on(ADD_SERVERS, add_servers)

    @ctx.register_command(
        "/mcp", args="[[restart | login | logout] SERVER]", description="Show the MCP servers, or sign in"
    )
    async def show(cmd: ExtensionContext, args: str) -> str:
        return await hub().command(args, catalogue.findings if catalogue else [])


def _read_files(ctx: ExtensionContext) -> Catalogue | None:
    if files := [path for path in _places(ctx) if os.path.exists(path)]:
        from tenon.bundled.mcp.listed_servers import Catalogue

        return Catalogue(ctx, files)
    return None


def _places(ctx: ExtensionContext) -> list[Path]:
    """The one that wins comes last."""
    claude_state = ".claude/.claude.json" if os.environ.get("CLAUDE_CONFIG_DIR") else ".claude.json"
    places = [plugin / ".mcp.json" for plugin in ctx.plugins]
    places += [personal_path(name) for name in (".codex/config.toml", ".cursor/mcp.json", claude_state)]
    places.append(tenon_home() / "mcp.json")
    places += [ctx.workspace.root / name for name in _PROJECT_FILES]
    return list(dict.fromkeys(places))
