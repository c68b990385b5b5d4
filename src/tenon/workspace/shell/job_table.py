"""The model's commands. One that is started in the background, or outlives its timeout, gets a number."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.workspace.shell.output import Output
from tenon.workspace.shell.process import Process
from tenon.workspace.shell.streams import LogFile, PseudoTerminal

_MOST_RUNNING = 16
_POLL_SECONDS = 0.02
_QUIET_SECONDS = 0.4  # without output, after which a program is taken to be waiting for input
_MATCH_SECONDS = 1  # for one search, as the model may write a pattern that backtracks for ever


class Job:
    def __init__(self, process: Process, output: Output, *, sandboxed: bool = False) -> None:
        self.process = process
        self.output = output
        self.sandboxed = sandboxed
        self.number: int | None = None
        self.notes: list[str] = []  # for the model, with its next output
        self.explainers: list[Callable[[str], None]] = []  # given that output, each may add notes
        self.unapproved = ""  # the refusal of something that it needed, if nobody was there to ask
        self.watched = False  # somebody waits for it or has stopped it, so its end is no news
        self._typed = ""  # what the terminal will echo, which is no answer
        self._told = 0  # bytes of output that the model has had

    @property
    def is_running(self) -> bool:
        return self.process.exit_code is None

    @property
    def may_have_failed(self) -> bool:
        """A pipe or a later command hides the exit code."""
        return bool(self.process.exit_code) or any(mark in self.process.command for mark in "|;\n")

    @property
    def log(self) -> Path | None:
        """Where its output goes, if it is to be left running when Tenon exits."""
        streams = self.process.streams
        return streams.path if isinstance(streams, LogFile) else None

    @property
    def state(self) -> str:
        return "running" if self.is_running else f"ended with exit code {self.process.exit_code}"

    def news(self, *notes: str) -> str:
        """The output that the model has not had yet, and then a line for each note."""
        text = self.output.text(since=self._told)
        self._told = self.output.size
        self._typed = ""
        for explain in self.explainers:
            explain(text)
        lines = "\n".join(f"[{note}]" for note in (*self.notes, *notes) if note)
        self.notes.clear()
        return text + "\n" * bool(lines and text and not text.endswith("\n")) + lines

    async def type(self, text: str) -> None:
        """Enter follows, unless the text ends with a control character such as Ctrl+C."""
        terminal = self.process.streams
        if not self.is_running:
            raise TenonError(self.news(f"Job {self.number} has {self.state}, so it takes no input."))
        if not isinstance(terminal, PseudoTerminal):
            raise TenonError(f"Job {self.number} takes no input. Start the command again with tty=true.")
        self._typed = text.removesuffix("\n") + "\n"
        keys = text if text and text[-1] < " " else text + "\n"
        await terminal.type(keys.replace("\r\n", "\n").replace("\n", "\r").encode(errors="replace"))

    async def wait_for_match(self, pattern: str, seconds: float) -> bool:
        """Wait until its new output matches, it ends, or time runs out. Returns whether it matched."""
        deadline = self.process.clock() + seconds
        searched = -1
        while True:
            over = await self.process.wait(_POLL_SECONDS) or self.process.clock() >= deadline
            if self.output.size > searched:
                searched = self.output.size
                if _matches(pattern, self._answer()):
                    return True
            if over:
                return False

    async def wait_for_quiet(self, seconds: float) -> None:
        """Wait until it has printed something and then nothing more, it ends, or time runs out."""
        deadline = self.process.clock() + seconds
        size = -1
        while self.process.clock() < deadline and (size != self.output.size or not self._answer().strip()):
            size = self.output.size
            if await self.process.wait(min(_QUIET_SECONDS, seconds)):
                return

    def _answer(self) -> str:
        text = self.output.text(since=self._told)
        return "" if self._typed.startswith(text) else text.removeprefix(self._typed)


class Jobs:
    def __init__(self) -> None:
        self._numbered: dict[int, Job] = {}

    def adopt(self, job: Job) -> bool:
        """Give it a number, unless it floods or too many run already."""
        if job.output.is_flood or len(self.running()) >= _MOST_RUNNING:
            return False
        job.number = len(self._numbered) + 1
        job.process.recording.finish()
        self._numbered[job.number] = job
        return True

    def get(self, number: int) -> Job:
        if number not in self._numbered:
            raise TenonError(f"There is no job {number}. {self.listing()}")
        return self._numbered[number]

    def running(self) -> list[Job]:
        return [job for job in self._numbered.values() if job.is_running]

    def listing(self) -> str:
        lines = [f"{n}: {job.process.command[:80]} ({job.state})" for n, job in self._numbered.items()]
        return "\n".join(lines) or "There are no jobs."

    async def stop_all(self) -> None:
        """All but those that are to be left running."""
        ending = [job for job in self.running() if not job.log]
        for job in ending:
            job.watched = True
        await asyncio.gather(*(job.process.stop() for job in ending))


def _matches(pattern: str, text: str) -> bool:
    """To the letter, as with "Continue (y/n", or as a regular expression."""
    import regex

    try:
        return pattern in text or bool(regex.search(f"(?m){pattern}", text, timeout=_MATCH_SECONDS))
    except (regex.error, TimeoutError):
        return False
