"""Reading commands, running each as a task, and writing their responses among the events."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, BinaryIO

import msgspec

from tenon.core.callbacks import resolved
from tenon.core.errors import TenonError
from tenon.core.failures import explain
from tenon.core.spelling import did_you_mean
from tenon.events.base import Event
from tenon.events.requests import NoticeEvent
from tenon.frontends.rpc.methods import Methods
from tenon.frontends.rpc.rpc_ui import Answer, RpcUI
from tenon.frontends.stdio import LineWriter, decode_line, event_line, follow_lines, json_line
from tenon.runtime.agent import Agent

COMMANDS = [name for name in vars(Methods) if not name.startswith("_")]


class RpcServer:
    def __init__(self, stdin: BinaryIO, stdout: BinaryIO) -> None:
        self._stdin = stdin
        self._loop = asyncio.get_running_loop()
        self._stdout = LineWriter(stdout, lambda: self._loop.call_soon_threadsafe(self._abandon))
        self._ended = asyncio.Event()
        self._started = asyncio.Event()
        self._running: set[asyncio.Task[None]] = set()
        self.ui = RpcUI(self.send, self._ended.set)

    async def serve(self, agent: Agent, start: Callable[[], Awaitable[str]]) -> None:
        """Until the input ends and the work that it asked for is done."""
        self._agent = agent
        self._methods = Methods(agent, self.ui, self.send)
        agent.subscribe(self._show)
        follow_lines(self._stdin, self._receive, self._hang_up)
        prompt = await start()
        self.send({"type": "ready", "version": 1})
        self._started.set()
        if prompt:
            self._receive(json_line({"type": "prompt", "message": prompt}))
        await self._ended.wait()
        self.ui.hang_up()
        while self._running:
            await asyncio.wait(self._running)
        await agent.wait_for_background()

    def send(self, record: Any) -> None:
        self._stdout.write(event_line(record) if isinstance(record, Event) else json_line(record))

    def _show(self, event: Event) -> None:
        if not isinstance(event, NoticeEvent):  # those come through the UI
            self.send(event)

    def _abandon(self) -> None:
        self._agent.abort()
        self._hang_up()

    def _hang_up(self) -> None:
        self.ui.hang_up()
        self._ended.set()

    def _receive(self, line: bytes) -> None:
        if line.strip():
            task = self._loop.create_task(self._respond(line))
            self._running.add(task)
            task.add_done_callback(self._running.discard)

    async def _respond(self, line: bytes) -> None:
        response: dict[str, Any] = {"type": "response", "id": None, "command": None}
        try:
            fields = decode_line(line)
            name = fields.pop("type", None)
            response |= {"id": fields.get("id"), "command": name}
            if name == "extension_ui_response":
                self.ui.answer(msgspec.convert(fields, Answer))
                return
            fields.pop("id", None)
            arguments = msgspec.structs.asdict(msgspec.convert(fields, _fields_of(str(name))))
            await self._started.wait()
            response |= {"success": True, "data": await resolved(getattr(self._methods, name)(**arguments))}
        except Exception as error:
            message = str(error) if isinstance(error, msgspec.ValidationError) else explain(error)
            response |= {"success": False, "error": self._agent.models.redact(message)}
        self.send(response)


@cache
def _fields_of(name: str) -> type[msgspec.Struct]:
    if name not in COMMANDS:
        raise TenonError(f"There is no command of type {name!r}.{did_you_mean(name, COMMANDS)}")
    _, *parameters = inspect.signature(getattr(Methods, name)).parameters.values()
    fields = [
        (p.name, p.annotation) if p.default is p.empty else (p.name, p.annotation, p.default)
        for p in parameters
    ]
    return msgspec.defstruct(name, fields, forbid_unknown_fields=True)
