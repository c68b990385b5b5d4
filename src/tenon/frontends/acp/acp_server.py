"""The protocol's methods. The SDK validates their parameters and calls them by name."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, cast

from acp import PROTOCOL_VERSION, Agent, RequestError, schema
from acp.agent.connection import AgentSideConnection

from tenon import __version__
from tenon.core.errors import TenonError, UsageError
from tenon.core.paths import project_root
from tenon.frontends.acp.editor_session import AgentMaker, EditorSession
from tenon.frontends.acp.peer import Peer
from tenon.frontends.acp.wire import Wire
from tenon.session.finding import list_sessions

_STOP_REASONS: dict[str, schema.StopReason] = {
    "interrupted": "cancelled",
    "length": "max_tokens",
    **dict.fromkeys(("max_rounds", "max_cost", "max_time"), "max_turn_requests"),
}
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}},
}
_LAST_ANSWERS_SECONDS = 5
Servers = Sequence[object] | None


class AcpServer:
    def __init__(self, launcher: AgentMaker, stdin: BinaryIO, stdout: BinaryIO) -> None:
        self._launcher = launcher
        self._sessions: dict[str, EditorSession] = {}
        self._client = schema.ClientCapabilities()
        self.interrupted = False
        self._wire = Wire(stdin, stdout, self._responded)
        self._connection = AgentSideConnection(cast(Agent, self), self._wire, listening=False)

    async def serve(self) -> None:
        """Until the client goes away."""
        try:
            await self._connection.listen()
            for session in self._sessions.values():
                session.cancel()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wire.answered.wait(), _LAST_ANSWERS_SECONDS)
        finally:
            await self._connection.close()
            await asyncio.gather(*(session.close() for session in self._sessions.values()))

    def interrupt(self) -> None:
        self.interrupted = True
        self._wire.hang_up()

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._client = client_capabilities or self._client
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities.model_validate(_CAPABILITIES),
            agent_info=schema.Implementation(name="tenon", title="Tenon", version=__version__),
            auth_methods=[],
        )

    async def new_session(self, cwd: str, mcp_servers: Servers = None, **_: Any) -> schema.NewSessionResponse:
        session = await self._open(cwd, None, mcp_servers)
        return schema.NewSessionResponse(session_id=session.peer.session_id, **session.state.opening())

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Servers = None, **_: Any
    ) -> schema.LoadSessionResponse:
        session = await self._open(cwd, session_id, mcp_servers)
        session.transcript.replay()
        return schema.LoadSessionResponse(**session.state.opening())

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: Servers = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        session = await self._open(cwd, session_id, mcp_servers)
        return schema.ResumeSessionResponse(**session.state.opening())

    async def close_session(self, session_id: str, **_: Any) -> None:
        session = self._session(session_id)
        del self._sessions[session_id]
        await session.close()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        folder = cwd or str(Path.cwd())
        found = await asyncio.to_thread(list_sessions, project_root(Path(folder).resolve()))
        sessions = [
            schema.SessionInfo(
                session_id=each.id,
                cwd=folder,
                title=each.name or each.title,
                updated_at=datetime.fromtimestamp(each.modified, UTC).isoformat(),
            )
            for each in found
        ]
        return schema.ListSessionsResponse(sessions=sessions)

    async def prompt(self, session_id: str, prompt: Sequence[object], **_: Any) -> schema.PromptResponse:
        with _failures():
            outcome = await self._session(session_id).prompt(prompt)
            if outcome.stop_reason == "error":
                raise TenonError(outcome.error)
        return schema.PromptResponse(stop_reason=_STOP_REASONS.get(outcome.stop_reason, "end_turn"))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        await self.set_config_option("mode", session_id, mode_id)

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        state = self._session(session_id).state
        with _failures():
            await state.choose(config_id, str(value))
        return schema.SetSessionConfigOptionResponse(config_options=state.options())

    async def _open(self, cwd: str, saved_id: str | None, mcp_servers: Servers) -> EditorSession:
        with _failures():
            if not Path(cwd).is_absolute():
                raise UsageError(f"A session's cwd must be an absolute path, not {cwd!r}")
            if saved_id in self._sessions:
                await self.close_session(saved_id)
            peer = Peer(self._connection, self._wire, self._client)
            session = EditorSession(self._launcher, peer, Path(cwd), saved_id)
            try:
                await session.start(mcp_servers or ())
            except BaseException:
                await session.close()
                raise
        self._sessions[peer.session_id] = session
        if saved_id:
            self._introduce(session)
        return session

    def _responded(self, result: Any) -> None:
        if isinstance(result, dict) and (session := self._sessions.get(result.get("sessionId", ""))):
            self._introduce(session)

    def _introduce(self, session: EditorSession) -> None:
        session.peer.introduce()
        session.state.tell()

    def _session(self, session_id: str) -> EditorSession:
        if session_id not in self._sessions:
            raise RequestError.session_not_found(session_id)
        return self._sessions[session_id]


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except TenonError as error:
        kind = (
            RequestError.invalid_params() if isinstance(error, UsageError) else RequestError.internal_error()
        )
        raise RequestError(kind.code, str(error)) from None
