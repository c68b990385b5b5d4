"""Commands that outlive their timeout, or were started in the background, become jobs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from tenon.core.errors import TenonError, UsageError

if TYPE_CHECKING:
    from tenon.events.agent import ToolCallEvent
    from tenon.events.session import SessionShutdownEvent
    from tenon.extensions.context import ExtensionContext
    from tenon.workspace.shell.process import Process

_MOST_RUNNING = 16
_LONGEST_WAIT = 3600
_STOP_SECONDS = 2  # for a server to shut down by itself


class _Job(Struct):
    process: Process
    told: int  # bytes of output that the model has had
    watched: bool = False  # the model is waiting for it or stopping it, so its end is no news

    @property
    def state(self) -> str:
        code = self.process.exit_code
        return "running" if code is None else f"ended with exit code {code}"

    def news(self) -> str:
        output = self.process.output
        text, self.told = output.text(since=self.told), output.size
        return text if not text or text.endswith("\n") else text + "\n"


class Jobs:
    def __init__(self, ctx: ExtensionContext) -> None:
        self._ctx = ctx
        self._jobs: dict[int, _Job] = {}

    def adopt(self, process: Process) -> str | None:
        if process.output.is_flood or len(self._running()) >= _MOST_RUNNING:
            return None
        number = len(self._jobs) + 1
        self._jobs[number] = _Job(process, process.output.size)
        self._ctx.create_task(self._announce_end(number))
        self._show_count()
        return f"It goes on in the background as job {number}, and you will hear when it ends."

    async def job(self, id: int, wait: float = 0, stop: bool = False) -> str:
        """Get a background command's new output, or stop it.

        Args:
            wait: Seconds to wait for its end
        """
        if id not in self._jobs:
            raise TenonError(f"There is no job {id}. {self._listing()}")
        job = self._jobs[id]
        job.watched = True
        try:
            await (job.process.stop(_STOP_SECONDS) if stop else job.process.wait(min(wait, _LONGEST_WAIT)))
        finally:
            job.watched = job.process.exit_code is not None
        return f"{job.news()}[Job {id}: {'stopped' if stop else job.state}.]"

    async def command(self, cmd: ExtensionContext, args: str) -> str:
        *verb, number = args.split() or [""]
        if not number:
            return self._listing()
        if verb not in ([], ["stop"]) or not number.isdecimal() or int(number) not in self._jobs:
            raise UsageError("Use /jobs, /jobs ID or /jobs stop ID, with the ID of a listed job.")
        job = self._jobs[int(number)]
        if verb:
            await job.process.stop(_STOP_SECONDS)
            return f"Stopped job {number}."
        return f"{job.process.output.recent()}[Job {number}: {job.state}.]"

    async def close(self, event: SessionShutdownEvent) -> None:
        import asyncio

        if event.reason == "reload":
            return
        for job in self._jobs.values():
            job.watched = True
        await asyncio.gather(*(job.process.stop() for job in self._running()))

    async def _announce_end(self, number: int) -> None:
        job = self._jobs[number]
        await job.process.wait()
        self._show_count()
        if not job.watched:
            self._ctx.send_message(
                f"Job {number} ({job.process.command[:200]}) {job.state}.\n{job.news()}".rstrip()
            )

    def _running(self) -> list[_Job]:
        return [job for job in self._jobs.values() if job.process.exit_code is None]

    def _show_count(self) -> None:
        count = len(self._running())
        self._ctx.ui.set_status("jobs", f"{count} job{'s' * (count > 1)}" if count else None)

    def _listing(self) -> str:
        lines = [f"{number}: {job.process.command[:80]} ({job.state})" for number, job in self._jobs.items()]
        return "\n".join(lines) or "There are no jobs."


def setup(ctx: ExtensionContext) -> None:
    jobs = Jobs(ctx)
    ctx.register_tool(jobs.job)
    ctx.register_command(
        "/jobs", jobs.command, args="[[stop] ID]", description="List, show or stop background jobs"
    )
    ctx.on("session_shutdown", jobs.close)

    @ctx.on("tool_call")
    def offer_adoption(event: ToolCallEvent) -> None:
        if event.tool_name == "bash":  # not before, so that start-up does not load the shell
            ctx.workspace.shell.adopt = jobs.adopt
