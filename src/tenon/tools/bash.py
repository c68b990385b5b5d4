"""The `bash` tool."""

from __future__ import annotations

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING

from tenon.core.errors import TenonError
from tenon.tools.tool import ToolResult, ToolRun

if TYPE_CHECKING:
    from tenon.workspace.shell.process import Process
    from tenon.workspace.shell.shell import Launcher

_MOST_NAMED = 10
_UPDATE_SECONDS = 0.08
_START_SECONDS = 1  # a background command that fails at once is reported at once
_LONGEST_WAIT = 3600  # models used to milliseconds ask for days


async def bash(run: ToolRun, command: str, timeout: float = 0, background: bool = False) -> ToolResult:
    """Run a command in a fresh bash in the working directory, without stdin.

    Args:
        timeout: Seconds
        background: For servers and watchers
    """
    return await run_command(run, command, timeout, background)


async def run_command(
    run: ToolRun, command: str, timeout: float = 0, background: bool = False, launcher: Launcher | None = None
) -> ToolResult:
    """All of the tool, for extensions that replace it in order to start the shell their own way."""
    if not command.strip():
        raise TenonError("The command is empty.")
    default = run.settings.bash_timeout
    seconds = min(timeout, max(default, _LONGEST_WAIT)) if timeout > 0 else default
    shell = run.workspace.shell
    if background and not shell.adopt:
        raise TenonError("There are no background jobs here. End the command with `> FILE 2>&1 &` instead.")
    stamps = {path: _stamp(path) for path in run.workspace.seen}
    process = _start(run, command, launcher)
    try:
        finished = await _follow(run, process, _START_SECONDS if background else seconds)
    except BaseException:
        await process.stop()
        raise
    if finished:
        result = _result(
            process, f"Exit code {process.exit_code}" if process.exit_code else "", process.exit_code
        )
        if outdated := await _outdated(run, stamps):
            note = f"[Changed on disk, so read again before you edit: {outdated}]"
            result.content = result.content.removesuffix("\n") + "\n" + note
        return result
    fate = shell.adopt(process) if shell.adopt else None
    if fate is None:
        await process.stop()
        fate = "It was killed."
    elif background:
        return _result(process, fate)
    result = _result(process, fate if background else f"Timed out after {seconds:g} s. {fate}")
    result.is_error = True
    return result


def _start(run: ToolRun, command: str, launcher: Launcher | None) -> Process:
    """The journal counts what changes while it runs as the request's doing, which undo takes back."""
    ended = run.workspace.journal.command_started()
    try:
        process = run.workspace.shell.start(command, launcher=launcher)
    except TenonError:
        ended()
        raise
    process.when_over(ended)
    return process


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ctime_ns, found.st_size


async def _outdated(run: ToolRun, stamps: dict[Path, tuple[int, int] | None]) -> str:
    """Files that the model has read and a formatter, say, has rewritten: its next edit would be refused."""
    workspace = run.workspace
    touched = [path for path, stamp in stamps.items() if _stamp(path) not in (None, stamp)]
    names = [
        workspace.name(path)
        for path in touched
        if await workspace.current_version(path) != workspace.seen.get(path)
    ]
    return ", ".join(names[:_MOST_NAMED]) + ", …" * (len(names) > _MOST_NAMED)


async def _follow(run: ToolRun, process: Process, seconds: float) -> bool:
    """Wait for the command, showing its latest output a few times a second."""
    loop = asyncio.get_running_loop()
    shown = 0
    timer: asyncio.TimerHandle

    def show() -> None:
        nonlocal shown, timer
        if process.output.size > shown:
            shown = process.output.size
            run.update(process.output.recent())
        timer = loop.call_later(_UPDATE_SECONDS, show)

    timer = loop.call_later(_UPDATE_SECONDS, show)
    try:
        return await process.wait(seconds)
    finally:
        timer.cancel()


def _result(process: Process, note: str, exit_code: int | None = None) -> ToolResult:
    output = process.output.text()
    if note:
        output += f"[{note}]" if not output or output.endswith("\n") else f"\n[{note}]"
    return ToolResult(output or "(no output)", is_error=bool(exit_code), details={"exit_code": exit_code})
