"""The protocol's methods. The SDK validates their parameters and calls them by name."""

import asyncio
import sys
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
from tenon.llm.model_errors import NoModel
from tenon.session.finding import known_projects, list_sessions

_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "additionalDirectories": {}},
}
_LAST_ANSWERS_SECONDS = 5
_SETUP = "setup"
Servers = Sequence[object] | None
Folders = Sequence[str] | None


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
            auth_methods=[_auth_method(self._client)],
        )

    async def authenticate(self, method_id: str, **_: Any) -> None:
        """The set-up happens in a terminal. The next session reads what it saved, or says what is missing."""
        if method_id != _SETUP:
            raise RequestError.invalid_params({"details": f"The only method is {_SETUP!r}"})

    async def new_session(
        self, cwd: str, mcp_servers: Servers = None, additional_directories: Folders = None, **_: Any
    ) -> schema.NewSessionResponse:
        session = await self._open(cwd, None, mcp_servers, additional_directories or ())
        return schema.NewSessionResponse(session_id=session.peer.session_id, **session.state.opening())

    async def load_session(
        self,
        cwd: str,
        session_id: str,
        mcp_servers: Servers = None,
        additional_directories: Folders = None,
        **_: Any,
    ) -> schema.LoadSessionResponse:
        session = await self._open(cwd, session_id, mcp_servers, additional_directories or ())
        session.transcript.replay()
        return schema.LoadSessionResponse(**session.state.opening())

    async def resume_session(
        self,
        cwd: str,
        session_id: str,
        mcp_servers: Servers = None,
        additional_directories: Folders = None,
        **_: Any,
    ) -> schema.ResumeSessionResponse:
        session = await self._open(cwd, session_id, mcp_servers, additional_directories or ())
        return schema.ResumeSessionResponse(**session.state.opening())

    async def close_session(self, session_id: str, **_: Any) -> None:
        session = self._session(session_id)
        del self._sessions[session_id]
        await session.close()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        return schema.ListSessionsResponse(sessions=await asyncio.to_thread(_saved_sessions, cwd))

    async def prompt(self, session_id: str, prompt: Sequence[object], **_: Any) -> schema.PromptResponse:
        with _failures():
            return schema.PromptResponse(stop_reason=await self._session(session_id).prompt(prompt))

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

    async def _open(
        self, cwd: str, saved_id: str | None, mcp_servers: Servers, folders: Sequence[str]
    ) -> EditorSession:
        with _failures():
            for folder in (cwd, *folders):
                if not Path(folder).is_absolute():
                    raise UsageError(f"A session's folders must be absolute paths, not {folder!r}")
            if saved_id in self._sessions:
                await self.close_session(saved_id)
            peer = Peer(self._connection, self._wire, self._client)
            session = EditorSession(self._launcher, peer, Path(cwd), saved_id, folders)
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


def _auth_method(client: schema.ClientCapabilities) -> schema.TerminalAuthMethod | schema.AuthMethodAgent:
    """Only a client that says it can run a terminal method may be offered one."""
    name = "Set up a model"
    is_older = (client.field_meta or {}).get("terminal-auth") is True  # these want the whole command
    if not (is_older or (client.auth and client.auth.terminal)):
        return schema.AuthMethodAgent(id=_SETUP, name=name, description="Run `tenon --setup` in a terminal")
    command = {"command": sys.executable, "args": ["-P", "-m", "tenon", "--setup"], "label": name}
    return schema.TerminalAuthMethod(
        id=_SETUP,
        name=name,
        description="Paste a key, sign in with ChatGPT or choose a local model",
        args=["--setup"],
        field_meta={"terminal-auth": command} if is_older else None,
    )


def _saved_sessions(cwd: str | None) -> list[schema.SessionInfo]:
    """With no folder to filter by, those of every project that is still there. The latest come first."""
    if cwd:
        roots = {cwd: project_root(Path(cwd).resolve())}
    else:
        roots = {str(root): root for root in known_projects() if root.is_dir()}
    found = [(folder, info) for folder, root in roots.items() for info in list_sessions(root)]
    return [
        schema.SessionInfo(
            session_id=info.id,
            cwd=folder,
            title=info.name or info.title,
            updated_at=datetime.fromtimestamp(info.modified, UTC).isoformat(),
        )
        for folder, info in sorted(found, key=lambda each: each[1].modified, reverse=True)
    ]


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except NoModel as error:
        raise RequestError(RequestError.auth_required().code, str(error)) from None
    except TenonError as error:
        kind = (
            RequestError.invalid_params() if isinstance(error, UsageError) else RequestError.internal_error()
        )
        raise RequestError(kind.code, str(error)) from None
