"""`/jobs`, the count of jobs in the footer, and telling the model when one ends."""

from __future__ import annotations

import asyncio
from contextvars import Context
from typing import TYPE_CHECKING

from tenon.core.errors import UsageError

if TYPE_CHECKING:
    from tenon.events.lifecycle import SessionShutdownEvent
    from tenon.events.requests import ToolResultEvent
    from tenon.extensions.context import ExtensionContext
    from tenon.workspace.shell.job_table import Job

_STOP_SECONDS = 2  # for a server to shut down by itself


class JobWatcher:
    def __init__(self, ctx: ExtensionContext) -> None:
        self._ctx = ctx
        # Not the extension's tasks, which a headless run waits for: a server never ends.
        self._watches: dict[Job, asyncio.Task[None]] = {}

    def watch(self, event: ToolResultEvent) -> None:
        number = event.tool_name == "bash" and isinstance(event.details, dict) and event.details.get("job")
        if number:
            job = self._ctx.workspace.shell.jobs.get(number)
            self._watches[job] = asyncio.create_task(self._announce_end(job), context=Context())
            self._show_count()

    def close(self, event: SessionShutdownEvent) -> None:
        if event.reason == "reload":
            return
        for job, watch in self._watches.items():
            watch.cancel()
            if job.is_running:
                self._ctx.ui.notify(_farewell(job))

    async def _announce_end(self, job: Job) -> None:
        await job.process.wait()
        del self._watches[job]
        self._show_count()
        if not job.watched:
            ending = f"Job {job.number} ({job.process.command[:200]}) {job.state}."
            self._ctx.send_message(f"{ending}\n{job.news()}".rstrip())

    def _show_count(self) -> None:
        count = len(self._watches)
        self._ctx.ui.set_status("jobs", f"{count} job{'s' * (count > 1)}" if count else None)


def _farewell(job: Job) -> str:
    name = f"job {job.number} ({job.process.command[:80]})"
    if job.log:
        stop = f"kill -- -{job.process.child.pid}"
        return f"Left {name} running. Its output goes to {job.log}, and `{stop}` stops it."
    return f"Stopped {name}."


async def jobs_command(cmd: ExtensionContext, args: str) -> str:
    jobs = cmd.workspace.shell.jobs
    *verb, number = args.split() or [""]
    if not number:
        return jobs.listing()
    if verb not in ([], ["stop"]) or not number.isdecimal():
        raise UsageError("Use /jobs, /jobs ID or /jobs stop ID, with the ID of a listed job.")
    job = jobs.get(int(number))
    if verb:
        await job.process.stop(_STOP_SECONDS)
        return f"Stopped job {number}."
    return f"{job.output.recent()}[Job {number}: {job.state}.]"


def setup(ctx: ExtensionContext) -> None:
    watcher = JobWatcher(ctx)
    ctx.register_command("/jobs", jobs_command, args="[[stop] ID]", description="List, show or stop jobs")
    ctx.on("tool_result", watcher.watch)
    ctx.on("session_shutdown", watcher.close)
    # The model of another conversation knows nothing of what this one left in the shell.
    ctx.on("session_switch", lambda: ctx.workspace.shell.state.reset())
