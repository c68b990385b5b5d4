"""Which of the servers' tools the model is offered. The rest wait behind a search."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from math import log

from tenon import ExtensionContext, Tool, tool_from_function
from tenon.bundled.mcp.offers import Listing
from tenon.bundled.mcp.server import Server
from tenon.bundled.mcp.tools import PREFIX, tools_of
from tenon.events import MessageEndEvent
from tenon.prompt import count_tools

SEARCH = "mcp_search"
# These hold for the tools that are offered outright, and again for those that were found.
MAX_TOOLS = 40
MAX_TOKENS = 10_000
WINDOW_SHARE = 0.1
MATCHES = 5


class Toolbox:
    def __init__(self, ctx: ExtensionContext, servers: Mapping[str, Server]) -> None:
        self._ctx = ctx
        self._servers = servers
        self._listings: dict[Server, Listing] = {}
        self.by_server: dict[str, list[Tool]] = {}
        self._hidden: dict[str, Tool] = {}
        self._found: list[str] = []  # oldest first
        self._offered: list[Tool] = []
        ctx.on("message_end", self._admit_called)

    def refresh(self) -> None:
        listings = {server: server.listing for _, server in sorted(self._servers.items())}
        if listings != self._listings:
            taken: set[str] = set()
            self._listings = listings
            self.by_server = {server.name: tools_of(server, taken) for server in listings}
        outright: list[Tool] = []
        behind = [f"{name} (starting)" for name, each in self._servers.items() if not each.settled.is_set()]
        self._hidden = {}
        for name, tools in sorted(self.by_server.items(), key=lambda item: len(item[1])):
            if self._fits(outright + tools):
                outright += tools
            else:
                self._hidden |= {tool.name: tool for tool in tools}
                behind.append(f"{name} ({len(tools)} tools)")
        found = [self._hidden[name] for name in self._found if name in self._hidden]
        while len(found) > MATCHES and not self._fits(found):
            self._found.remove(found.pop(0).name)
        self._offer(outright + ([self._search_tool(behind)] if behind else []) + found)

    def _fits(self, tools: list[Tool]) -> bool:
        model = self._ctx.model
        budget = min(MAX_TOKENS, model.context_window * WINDOW_SHARE) if model else MAX_TOKENS
        return len(tools) <= MAX_TOOLS and count_tools([tool.spec for tool in tools]) <= budget

    def _offer(self, tools: list[Tool]) -> None:
        """All anew, so that their order, and with it the provider's cache, does not depend on timing."""
        for tool in self._offered:
            self._ctx.unregister_tool(tool.name)
        self._offered = [self._ctx.register_tool(tool) for tool in tools]

    def _search_tool(self, behind: list[str]) -> Tool:
        description = (
            "Find tools of these MCP servers by keywords or name; the matches can then be called. "
            f"Servers: {', '.join(behind)}."
        )
        return tool_from_function(self._search, name=SEARCH, description=description, read_only=True)

    async def _search(self, query: str) -> str:
        for server in list(self._servers.values()):
            await server.settled.wait()
        matches = _ranked([tool for tools in self.by_server.values() for tool in tools], query)
        self._admit(tool.name for tool in matches[:MATCHES])
        lines = [f"{tool.name}: {' '.join(tool.description.split())[:200]}" for tool in matches[:MATCHES]]
        if others := matches[MATCHES : MATCHES + 40]:
            lines.append(f"Weaker matches, to search for by name: {', '.join(tool.name for tool in others)}")
        failures = [f"{name} failed: {each.failure}." for name, each in self._servers.items() if each.failure]
        heading = "These tools can now be called:" if lines else "No tool matches. Try a server's name."
        return "\n".join([heading, *lines, *failures])

    def _admit(self, names: Iterable[str]) -> None:
        """Each becomes a tool of its own, so that rules and guards judge it by its real name."""
        if hidden := [name for name in dict.fromkeys(names) if name in self._hidden]:
            self._found = [name for name in self._found if name not in hidden] + hidden
            self.refresh()

    def _admit_called(self, event: MessageEndEvent) -> None:
        """The model may know a name without a search, as it does in a resumed session."""
        offered = {tool.name for tool in self._offered}
        self._admit(
            call.name for call in getattr(event.message, "tool_calls", ()) if call.name not in offered
        )


def _ranked(tools: list[Tool], query: str) -> list[Tool]:
    """Best first. A rare word counts for more, and so does one in the tool's name."""
    wanted = _words(query)
    typed = set(re.findall(r"[\w-]+", query))
    hits = [
        (wanted & _words(tool.name.removeprefix(PREFIX)), wanted & _words(tool.description)) for tool in tools
    ]
    counts = Counter(word for named, described in hits for word in named | described)
    weight = {word: log(1 + len(tools) / count) for word, count in counts.items()}
    scored = [
        (
            tool.name in typed or tool.name.split("__", 2)[2] == query.strip(),
            sum(weight[word] * (2 * (word in named) + (word in described)) for word in named | described),
            tool,
        )
        for tool, (named, described) in zip(tools, hits, strict=True)
    ]
    scored.sort(key=lambda each: (not each[0], -each[1], len(each[2].name)))
    return [tool for exact, score, tool in scored if exact or score]


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+|\d+|[^\W_]", spaced)}
