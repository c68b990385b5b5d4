"""`--mode json`: every event as a line of JSON, and last the result."""

from typing import BinaryIO

import msgspec

from tenon.core.outcome import Outcome
from tenon.events.base import Event
from tenon.events.requests import NoticeEvent
from tenon.extensions.ui import UI, Level
from tenon.frontends.printing import say
from tenon.frontends.stdio import LineWriter, event_line, json_line
from tenon.runtime.agent import Agent


class JsonFrontend(UI):
    mode = "json"

    def __init__(self, stdout: BinaryIO) -> None:
        self._stdout = LineWriter(stdout, self._abandon)
        self._agent: Agent | None = None

    def attach(self, agent: Agent) -> None:
        self._agent = agent
        agent.subscribe(self._show)

    def finish(self, outcome: Outcome) -> None:
        session = self._agent.session.id if self._agent else None
        self._stdout.write(
            json_line({"type": "result", **msgspec.structs.asdict(outcome), "session_id": session})
        )

    def notify(self, message: str, level: Level) -> None:
        self._stdout.write(event_line(NoticeEvent(message, level)))
        if level != "info":
            say(f"tenon: {message}")

    def _show(self, event: Event) -> None:
        if not isinstance(event, NoticeEvent):  # those come through `notify`
            self._stdout.write(event_line(event))

    def _abandon(self) -> None:
        if self._agent:  # the reader has gone, so the work is for nobody
            self._agent.abort()
