"""One of the client's sessions: an agent of its own, in a folder of its own."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from acp import schema

from tenon.bundled.mcp import ADD_SERVERS, CHANGED
from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, Message
from tenon.core.outcome import Outcome
from tenon.events.requests import ToolExecutionEndEvent
from tenon.extensions.context import ExtensionContext
from tenon.extensions.ui import UI
from tenon.frontends.acp.acp_ui import AcpUI
from tenon.frontends.acp.calls import Calls
from tenon.frontends.acp.content_blocks import read_prompt
from tenon.frontends.acp.peer import Peer
from tenon.frontends.acp.surroundings import Surroundings
from tenon.frontends.acp.updates import Updates
from tenon.llm.model_errors import NoModel
from tenon.runtime.agent import Agent
from tenon.workspace.buffers import Buffers

_STOP_REASONS: dict[str, schema.StopReason] = {
    "interrupted": "cancelled",
    "length": "max_tokens",
    **dict.fromkeys(("max_rounds", "max_cost", "max_time"), "max_turn_requests"),
}


class AgentMaker(Protocol):
    overrides: dict[str, Any]

    def make_agent(self, ui: UI, **changes: Any) -> Agent: ...

    def start(self, agent: Agent) -> Awaitable[object]: ...


class EditorSession:
    def __init__(
        self, launcher: AgentMaker, peer: Peer, cwd: Path, saved_id: str | None, folders: Sequence[str]
    ) -> None:
        self._launcher = launcher
        self.peer = peer
        calls = Calls(peer, cwd)
        self.agent = agent = launcher.make_agent(
            AcpUI(peer, calls),
            cwd=cwd,
            session=saved_id,
            continue_session=False,
            add_dirs=[*launcher.overrides.get("add_dirs", ()), *folders],
        )
        peer.session_id = saved_id or agent.session.id
        self.state = Surroundings(agent, peer)
        self.transcript = Updates(agent, peer, calls)
        self._buffers = Buffers(peer) if peer.files.read_text_file else None
        agent.workspace.buffers = self._buffers
        self._starting: asyncio.Future[object] | None = None
        self._listing: asyncio.Task[None] | None = None
        self._cancels = 0
        self._heard: list[Message] = []  # during the current prompt
        agent.events.on("message_end", lambda event: self._heard.append(event.message))
        agent.events.on("tool_execution_end", self._after_call)
        for name in ("turn_end", "agent_start", "agent_settled", "model_select"):
            agent.events.on(name, lambda _: self.state.tell())

    async def start(self, mcp_servers: Sequence[object]) -> None:
        """Returns early if an extension has a question, which the client cannot take before our response."""
        self.agent.add_extension(_adding(mcp_servers, self.state.tell), "acp")
        self._starting = asyncio.ensure_future(self._launcher.start(self.agent))
        asking = asyncio.ensure_future(self.peer.wanted.wait())
        try:
            await asyncio.wait([self._starting, asking], return_when=asyncio.FIRST_COMPLETED)
        finally:
            asking.cancel()
        if self._starting.done():
            self._starting.result()
            await self.require_model()
        if not self.agent.settings.base_url:
            self._listing = asyncio.create_task(self._list_models())

    async def require_model(self) -> None:
        """Raises `NoModel` if there is no key. Any other failure is for a request to report."""
        try:
            await self.agent.current_model()
        except NoModel:
            raise
        except TenonError:
            pass

    async def prompt(self, blocks: Sequence[object]) -> schema.StopReason:
        assert self._starting
        cancels = self._cancels
        prompt = await asyncio.to_thread(read_prompt, blocks)
        await asyncio.shield(self._starting)
        if self._buffers and self.agent.is_idle:
            await self._buffers.rebase()
        outcome = Outcome()
        session = self.agent.session
        began_at = session.leaf_id
        self._heard.clear()
        if cancels == self._cancels:
            for resource in prompt.resources:
                self.agent.send(resource, "next_turn")
            outcome = await self.agent.prompt(prompt.text, images=prompt.images)
        if self._buffers:
            await self._buffers.catch_up()
        replies = [each for each in self._heard if isinstance(each, AssistantMessage)]
        refused = outcome.stop_reason == "error" and replies and replies[-1].stop_reason == "refusal"
        if refused and len(replies) == 1 and not outcome.edits and session is self.agent.session:
            session.move_to(began_at)  # the editor drops the prompt, so the model must not see it again
        self.state.tell()
        if cancels != self._cancels:  # the protocol wants this reason, whatever the interrupt led to
            return "cancelled"
        if refused:
            return "refusal"
        if outcome.stop_reason == "error":
            await self.require_model()
            raise TenonError(outcome.error)
        return _STOP_REASONS.get(outcome.stop_reason, "end_turn")

    def cancel(self) -> None:
        self._cancels += 1
        self.agent.abort()

    async def close(self) -> None:
        self.cancel()
        if tasks := [task for task in (self._starting, self._listing) if task]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        await self.agent.aclose()

    async def _after_call(self, event: ToolExecutionEndEvent) -> None:
        tool = self.agent.tools.get(event.tool_name)
        if self._buffers and tool and not tool.read_only:
            await self._buffers.catch_up()

    async def _list_models(self) -> None:
        with suppress(TenonError):  # the current model is still on offer
            await self.state.list_models()


def _adding(servers: Sequence[object], on_change: Callable[[], None]) -> Callable[[ExtensionContext], None]:
    """An extension that hands the client's MCP servers to Tenon's MCP client."""
    entries: dict[str, Any] = {}
    for each in servers:
        if isinstance(each, schema.McpServerStdio):
            env = {variable.name: variable.value for variable in each.env}
            entries[each.name] = {"command": each.command, "args": each.args, "env": env}
        elif isinstance(each, schema.HttpMcpServer | schema.SseMcpServer):
            headers = {header.name: header.value for header in each.headers}
            entries[each.name] = {"type": each.type, "url": each.url, "headers": headers}

    def setup(ctx: ExtensionContext) -> None:
        ctx.events.on(CHANGED, lambda _: on_change())  # their prompts are commands
        if entries:
            ctx.on("session_start", lambda: ctx.events.emit(ADD_SERVERS, entries))

    return setup
