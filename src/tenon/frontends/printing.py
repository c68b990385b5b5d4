"""`-p`: the final text on stdout, and all else on stderr."""

import sys
from typing import BinaryIO

from tenon.core.outcome import Outcome
from tenon.core.text import harmless, without_surrogates
from tenon.events.agent import RetryEvent, ToolExecutionStartEvent
from tenon.events.files import AfterEditEvent
from tenon.extensions.ui import UI, Level
from tenon.frontends.stdio import write_all
from tenon.runtime.agent import Agent

_DONE = {"create": "Created", "update": "Edited", "delete": "Deleted", "move": "Moved to"}


def say(message: str) -> None:
    print(harmless(message), file=sys.stderr, flush=True)


class PrintFrontend(UI):
    mode = "print"

    def __init__(self, stdout: BinaryIO) -> None:
        self._stdout = stdout

    def attach(self, agent: Agent) -> None:
        agent.events.on("after_edit", self._show_edit)
        agent.events.on("retry", self._show_retry)
        agent.events.on("compaction_start", lambda _: say("Compacting the conversation…"))
        if sys.stderr.isatty():
            agent.events.on("tool_execution_start", self._show_call)

    def finish(self, outcome: Outcome) -> None:
        if text := without_surrogates(outcome.text):
            shown = harmless(text) if self._stdout.isatty() else text
            write_all(self._stdout, shown.encode() + b"\n" * (not text.endswith("\n")))

    def notify(self, message: str, level: Level) -> None:
        say(message if level == "info" else f"tenon: {message}")

    def _show_edit(self, event: AfterEditEvent) -> None:
        say(f"{_DONE[event.action]} {event.path}")

    def _show_retry(self, event: RetryEvent) -> None:
        say(f"Retrying in {event.delay:.1f} s: {event.error}")

    def _show_call(self, event: ToolExecutionStartEvent) -> None:
        say(f"· {event.summary}")
