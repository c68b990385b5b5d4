"""The `bash` tool, and the `job` tool for the commands that it leaves running."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tenon.core.errors import NotApproved, TenonError
from tenon.tools.function import tool_from_function
from tenon.tools.tool import Tool, ToolResult, ToolRun

if TYPE_CHECKING:
    from tenon.workspace.shell.job_table import Job

Access = Literal["network", "git", "offline", "read_only", "unconfined"]

_MOST_NAMED = 10
_UPDATE_SECONDS = 0.08
_START_SECONDS = 1  # a background command that fails at once is reported at once
_ANSWER_SECONDS = 5  # for a program on a terminal to answer
_STOP_SECONDS = 2  # for a server to shut down by itself
_LONGEST_WAIT = 3600  # models used to milliseconds ask for days


async def bash(
    run: ToolRun,
    command: str,
    timeout: float = 0,
    workdir: str = "",
    background: bool = False,
    tty: bool = False,
    until: str = "",
    keep: bool = False,
    access: list[Access] | None = None,
) -> ToolResult:
    """Run a command in bash. cd and export carry over.

    Args:
        timeout: Seconds
        background: As a job, for servers
        tty: As a job that takes input
        until: Return once output matches this regex
        keep: Leave it running after Tenon exits
    """
    workspace = run.workspace
    shell = workspace.shell
    as_job = background or tty or keep or bool(until)
    if not command.strip():
        raise TenonError("The command is empty.")
    if tty and keep:
        raise TenonError("A terminal closes when Tenon exits, so give tty or keep, not both.")
    if as_job and not shell.keeps_jobs:
        raise TenonError("There are no background jobs here. End the command with `> FILE 2>&1 &` instead.")
    stamps = {path: _stamp(path) for path in workspace.seen}
    folder = shell.state.cwd
    started = await shell.start_job(
        command,
        connection="terminal" if tty else "log" if keep else "pipe",
        cwd=workspace.resolve(workdir) if workdir else None,
        access=access or (),
        call_id=run.id,
        in_background=as_job,
    )
    seconds = _seconds(run, timeout)
    try:
        with _showing(run, started):
            if until:
                await _wait_for_match(started, until, seconds)
            elif tty:
                await started.wait_for_quiet(min(seconds, _ANSWER_SECONDS))
            else:
                await started.process.wait(_START_SECONDS if as_job else seconds)
    except BaseException:
        await started.process.stop()
        run.update(started.news())  # the model is told an interrupted call's last update
        raise
    if started.is_running:
        return await _leave_running(run, started, "" if as_job else f"Timed out after {seconds:g} s. ")
    code = started.process.exit_code
    content = started.news(
        f"Exit code {code}" if code else "",
        f"The shell is now in {workspace.name(shell.state.cwd)}" if shell.state.cwd != folder else "",
        await _outdated(run, stamps),
    )
    if started.unapproved and started.may_have_failed:
        raise NotApproved(started.unapproved, told=content)
    return ToolResult(content or "(no output)", is_error=bool(code), details={"exit_code": code})


@cache
def bash_tool() -> Tool:
    """Always the same object, so that the guards can tell it from an extension's tool of that name."""
    return tool_from_function(bash)


async def job(
    run: ToolRun, id: int, input: str | None = None, until: str = "", wait: float = 0, stop: bool = False
) -> str:
    """Get a job's new output, type into it, or stop it.

    Args:
        input: A line, or \\u0003 for Ctrl+C
        wait: Seconds to wait for its end or for until
    """
    found = run.workspace.shell.jobs.get(id)
    found.watched = True
    try:
        with _showing(run, found):
            if input is not None:
                await run.workspace.journal.claim_jobs()
                await _type(found, input, _seconds(run, wait))
            if stop:
                await found.process.stop(_STOP_SECONDS)
            elif until:
                await _wait_for_match(found, until, _seconds(run, wait))
            elif input is not None:
                await found.wait_for_quiet(min(wait, _LONGEST_WAIT) or _ANSWER_SECONDS)
            else:
                await found.process.wait(min(wait, _LONGEST_WAIT))
    finally:
        found.watched = not found.is_running
    return found.news(f"Job {id}: {'stopped' if stop else found.state}.")


def _seconds(run: ToolRun, asked: float) -> float:
    default = run.settings.bash_timeout
    return min(asked, max(default, _LONGEST_WAIT)) if asked > 0 else default


async def _type(found: Job, text: str, seconds: float) -> None:
    try:
        await asyncio.wait_for(found.type(text), seconds)
    except TimeoutError:
        found.notes.append("It is not reading, so only part of the input was typed.")


async def _wait_for_match(found: Job, pattern: str, seconds: float) -> None:
    if not await found.wait_for_match(pattern, seconds) and found.is_running:
        found.notes.append(f"Nothing matched {pattern!r} in {seconds:g} s.")


async def _leave_running(run: ToolRun, started: Job, lateness: str) -> ToolResult:
    shell = run.workspace.shell
    if not (shell.keeps_jobs and shell.jobs.adopt(started)):
        await started.process.stop()
        reason = lateness or "It printed too much, or too many jobs are running. "
        return ToolResult(started.news(f"{reason}It was killed."), is_error=True, details={"exit_code": None})
    if started.log:
        fate = f"It will be left running when Tenon exits, and its output goes to {started.log}."
    else:
        fate = "You will hear when it ends. It is stopped when Tenon exits, unless started with keep=true."
    content = started.news(f"{lateness}It goes on in the background as job {started.number}. {fate}")
    return ToolResult(content, is_error=bool(lateness), details={"exit_code": None, "job": started.number})


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ctime_ns, found.st_size


async def _outdated(run: ToolRun, stamps: dict[Path, tuple[int, int] | None]) -> str:
    """Files that the model has read and a formatter, say, has rewritten."""
    touched = [path for path, stamp in stamps.items() if _stamp(path) not in (None, stamp)]
    names = await run.workspace.note_command_changes(touched)
    listed = ", ".join(names[:_MOST_NAMED]) + ", …" * (len(names) > _MOST_NAMED)
    return listed and f"Changed on disk, so quote the new text when you edit: {listed}"


@contextmanager
def _showing(run: ToolRun, running: Job) -> Iterator[None]:
    """Show its latest output a few times a second."""
    loop = asyncio.get_running_loop()
    shown = 0
    timer: asyncio.TimerHandle

    def show() -> None:
        nonlocal shown, timer
        if running.output.size > shown:
            shown = running.output.size
            run.update(running.output.recent())
        timer = loop.call_later(_UPDATE_SECONDS, show)

    timer = loop.call_later(_UPDATE_SECONDS, show)
    try:
        yield
    finally:
        timer.cancel()
