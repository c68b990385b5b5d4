"""The client, as one session talks to it."""

import asyncio
from pathlib import Path
from typing import Any

from acp import RequestError, schema
from acp.agent.connection import AgentSideConnection
from acp.utils import serialize_params
from pydantic import BaseModel, ValidationError

from tenon.frontends.acp.wire import Wire

CLIENT_FAILURES = (RequestError, ConnectionError, ValidationError, TimeoutError)
_FILE_SECONDS = 30


class Peer:
    def __init__(
        self, connection: AgentSideConnection, wire: Wire, capabilities: schema.ClientCapabilities
    ) -> None:
        self.connection = connection
        self._wire = wire
        self.capabilities = capabilities
        self.files = capabilities.fs or schema.FileSystemCapabilities()
        self.session_id = ""
        self.wanted = asyncio.Event()  # something is waiting for the introduction
        self._introduced = asyncio.Event()
        self._held: list[dict[str, Any]] = []

    def introduce(self) -> None:
        """The client now knows the session. It would have dropped whatever came earlier."""
        self._introduced.set()
        while self._held:
            self.update(self._held.pop(0))

    async def introduction(self) -> None:
        self.wanted.set()
        await self._introduced.wait()

    def update(self, update: BaseModel | dict[str, Any]) -> None:
        fields = update if isinstance(update, dict) else serialize_params(update)
        if self._introduced.is_set():
            params = {"sessionId": self.session_id, "update": fields}
            self._wire.write({"method": "session/update", "params": params})
        else:
            self._held.append(fields)

    def stream(self, text: str, kind: str = "agent_message_chunk") -> None:
        # The SDK's model would cost more than all else that happens to a token.
        self.update({"sessionUpdate": kind, "content": {"type": "text", "text": text}})

    async def read(self, path: Path) -> str | None:
        await self.introduction()
        try:
            async with asyncio.timeout(_FILE_SECONDS):
                return (await self.connection.read_text_file(self.session_id, str(path))).content
        except CLIENT_FAILURES:
            return None

    async def write(self, path: Path, text: str) -> bool:
        if not self.files.write_text_file:
            return False
        try:
            async with asyncio.timeout(_FILE_SECONDS):
                await self.connection.write_text_file(self.session_id, str(path), text)
        except CLIENT_FAILURES:
            return False
        return True
