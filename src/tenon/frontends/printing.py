"""`-p`: the final text on stdout, and all else on stderr."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from tenon.core.outcome import Outcome
from tenon.core.paths import project_root
from tenon.core.text import counted, harmless, shortened_list, without_surrogates
from tenon.events.base import MAIN_AGENT, Event
from tenon.events.dispatcher import Phase
from tenon.events.files import AfterEditEvent
from tenon.events.requests import RetryEvent, ToolCallEvent, ToolExecutionStartEvent, ToolResultEvent
from tenon.extensions.ui import UI, Level
from tenon.frontends.stdio import write_all
from tenon.runtime.agent import Agent

_DONE = {"create": "Created", "update": "Edited", "delete": "Deleted", "move": "Moved to"}
_NAMED_FILES = 20


def say(message: str) -> None:
    with suppress(OSError):  # nobody reads it any more, which is no reason to stop the work
        print(harmless(message), file=sys.stderr, flush=True)


class PrintFrontend(UI):
    mode = "print"

    def __init__(self, stdout: BinaryIO, *, only_valid_output: bool = False) -> None:
        self._stdout = stdout
        self._only_valid_output = only_valid_output
        self._place = ""  # where undo has to be run, if not here

    def attach(self, agent: Agent) -> None:
        self._redact = agent.models.redact
        if agent.workspace.root != project_root(Path.cwd().resolve()):
            self._place = f"in {agent.workspace.root}, "
        agent.events.on("after_edit", self._show_edit)
        agent.events.on("retry", self._show_retry)
        agent.events.on("compaction_start", lambda _: say("Compacting the conversation…"))
        agent.events.on("tool_call", self._show_command, phase=Phase.LAST)
        agent.events.on("tool_result", self._show_failure, phase=Phase.LAST)
        if sys.stderr.isatty():
            agent.events.on("tool_execution_start", self._show_call)

    def finish(self, outcome: Outcome) -> None:
        self._show_text(outcome)
        if paths := list(dict.fromkeys(edit.path for edit in outcome.edits)):
            changed = (
                f"Changed {counted(len(paths), 'file')}: {', '.join(shortened_list(paths, _NAMED_FILES))}"
            )
            say(f"{changed} · {self._place}`tenon -c -p /diff` to see, `tenon undo` to take back")

    def _show_text(self, outcome: Outcome) -> None:
        if self._only_valid_output and outcome.stop_reason not in ("done", "not_approved"):
            return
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
        if event.tool_name != "bash":
            say(f"· {self._redact(event.summary)}")

    def _show_command(self, event: ToolCallEvent) -> None:
        """Each command that really runs, a child agent's too, so that a job's log shows what was done."""
        if event.tool_name == "bash":
            lines = self._redact(str(event.input.get("command", ""))).splitlines()
            say(f"{_speaker(event)}$ " + "\n> ".join(lines))

    def _show_failure(self, event: ToolResultEvent) -> None:
        if event.tool_name == "bash" and event.is_error:
            last_line = self._redact(event.content).rstrip().rpartition("\n")[2]
            say(f"{_speaker(event)}Failed: {last_line[:300]}")


def _speaker(event: Event) -> str:
    return "" if event.agent == MAIN_AGENT else f"[{event.agent}] "
