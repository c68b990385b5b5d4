"""All the servers of one agent."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from tenon import ExtensionContext, Finding, TenonError, UsageError, did_you_mean, tenon_home
from tenon.bundled.mcp.config import McpOptions, ServerConfig, is_turned_off, parse_entry
from tenon.bundled.mcp.prompts import Prompts
from tenon.bundled.mcp.server import Server, left_out
from tenon.bundled.mcp.toolbox import Toolbox
from tenon.events import BeforeAgentStartEvent

_LONGEST_INSTRUCTIONS = 2_000


class Hub:
    def __init__(self, ctx: ExtensionContext, on_change: Callable[[], None]) -> None:
        self._ctx = ctx
        self._on_change = on_change
        self._from_files: Mapping[str, ServerConfig] = {}
        self._added: dict[str, Any] = {}
        self._problems: list[str] = []
        self._servers: dict[str, Server] = {}
        self._stopping: set[asyncio.Task[None]] = set()
        self._toolbox = Toolbox(ctx, self._servers)
        self._prompts = Prompts(ctx, self._servers)
        ctx.register_prompt_section("mcp", self._instructions, intents=("agent", "plan"))
        ctx.on("before_agent_start", self._prepare)

    def load(self, configs: Mapping[str, ServerConfig]) -> None:
        self._from_files = configs
        self._problems = []
        self._reconcile()

    def add(self, entries: Mapping[str, Any]) -> None:
        self._added |= entries
        self._reconcile()

    async def close(self) -> None:
        for name in list(self._servers):
            self._retire(name)
        await asyncio.gather(*self._stopping)

    async def command(self, args: str, findings: list[Finding]) -> str:
        if not args.strip():
            return await self._overview(findings)
        verb, _, name = args.strip().partition(" ")
        if verb not in ("restart", "login", "logout") or args.strip() in self._servers:
            server = self._named(args.strip())
            await server.waited_for.wait()
            return self._details(server)
        server = self._named(name.strip())
        if verb == "login":
            return f"{await server.log_in()}\n{self._status(server)}"
        if verb == "logout":
            return await server.log_out()
        server.start()
        await server.settled.wait()
        return self._details(server)

    def _named(self, name: str) -> Server:
        if not name:
            raise UsageError(f"Name a server. There are: {', '.join(self._servers) or 'none'}.")
        if name not in self._servers:
            raise UsageError(f"There is no MCP server {name!r}.{did_you_mean(name, self._servers)}")
        return self._servers[name]

    async def _overview(self, findings: list[Finding]) -> str:
        if not self._ctx.has_ui:  # there will be no second look
            await self._wait()
        lines = [self._status(server) for _, server in sorted(self._servers.items())] or [
            f"There are no MCP servers. List them in {tenon_home() / 'mcp.json'} or a trusted project's "
            ".mcp.json, then /reload."
        ]
        root = self._ctx.workspace.root
        lines += [
            f"{each.state.capitalize()}: {each.describe(root)}"
            for each in findings
            if each.state != "used" and each.kind.startswith("MCP")
        ]
        return "\n".join([*lines, *self._problems])

    def _reconcile(self) -> None:
        """A server whose entry has not changed keeps running."""
        wanted = self._configs()
        options = self._options()
        for name, server in list(self._servers.items()):
            if server.failure or (server.config, server.options) != (wanted.get(name), options):
                self._retire(name)
        for name, config in wanted.items():
            if name not in self._servers:
                self._servers[name] = Server(self._ctx, name, config, options, self._refresh)
                self._servers[name].start()
        self._refresh()

    def _configs(self) -> dict[str, ServerConfig]:
        configs = {name: each for name, each in self._from_files.items() if name not in self._added}
        for name, entry in self._added.items():
            try:
                if not is_turned_off(entry):
                    configs[name] = parse_entry(entry, variables=None)
            except TenonError as error:
                self._report(f"The MCP server {name} is skipped: {error}.")
        return configs

    def _options(self) -> McpOptions:
        try:
            return msgspec.convert(self._ctx.config, McpOptions)
        except msgspec.ValidationError as error:
            self._report(f"[extensions.mcp] in settings is ignored: {error}.")
            return McpOptions()

    def _retire(self, name: str) -> None:
        task = self._ctx.create_task(self._servers.pop(name).stop(), daemon=True)
        self._stopping.add(task)
        task.add_done_callback(self._stopping.discard)

    def _report(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.append(problem)
            self._ctx.ui.notify(problem, "warning")

    def _refresh(self) -> None:
        self._toolbox.refresh()
        self._prompts.refresh()
        self._on_change()

    async def _wait(self) -> None:
        for server in list(self._servers.values()):
            await server.waited_for.wait()

    async def _prepare(self, event: BeforeAgentStartEvent) -> None:
        if event.intent not in ("ask", "edit"):  # they have no tools
            await self._wait()
            self._toolbox.refresh()  # the model, and so the room, may have changed

    async def _instructions(self) -> str:
        await self._wait()
        return "\n\n".join(
            f"The MCP server {name} says this of its own tools:\n{text[:_LONGEST_INSTRUCTIONS]}"
            for name, server in sorted(self._servers.items())
            if (text := server.listing.instructions.strip())
        )

    def _status(self, server: Server) -> str:
        if server.failure or not server.settled.is_set():
            return f"{server.name}: {f'failed: {server.failure}' if server.failure else 'starting'}"
        listing = server.listing
        offers = f"tools: {len(listing.tools)}, prompts: {len(listing.prompts)}"
        offers += ", resources" * listing.has_resources
        offers += f"; {left_out(listing)}" if listing.left_out else ""
        return f"{server.name}: connected over {server.transport}; {offers}"

    def _details(self, server: Server) -> str:
        tools = [f"  {tool.name}" for tool in self._toolbox.by_server.get(server.name, ())]
        prompts = [f"  /{name}" for name, (owner, _) in self._prompts.by_name.items() if owner is server]
        log = [f"Its log ends:\n{server.log}"] if server.log else []
        return "\n".join([self._status(server), *tools, *prompts, *log])
