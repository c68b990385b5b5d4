"""The one way to run a command. The journal hears of each, and an interrupt leaves nothing behind."""

import asyncio
import codecs
import errno
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.paths import project_state
from tenon.core.settings import Settings
from tenon.workspace.journal import Journal
from tenon.workspace.journal.recording import Recording
from tenon.workspace.shell.environment import command_environment
from tenon.workspace.shell.jobs import Job, Jobs
from tenon.workspace.shell.output import Output, new_log_path
from tenon.workspace.shell.process import Launch, LocalChild, Process, popen
from tenon.workspace.shell.programs import find_program
from tenon.workspace.shell.state import Script, ShellState
from tenon.workspace.shell.streams import LogFile, Pipes, PseudoTerminal, Streams

# Given a shell line and its working directory, the local program and arguments that run it elsewhere.
RemoteShell = Callable[[str, Path], Sequence[str]]
Connection = Literal["pipe", "terminal", "log"]

_MOST_CAPTURED = 2**28


class ShellResult(Struct):
    """What a command printed, and how it ended."""

    output: str  # stdout and stderr together, in the order in which they arrived
    exit_code: int | None  # None if it timed out
    timed_out: bool = False
    stdout: str = ""  # `.encode(errors="surrogateescape")` gives the very bytes
    stderr: str = ""


class Shell:
    def __init__(
        self,
        cwd: Path,
        root: Path,
        settings: Settings,
        journal: Journal,
        hidden_variables: Callable[[], set[str]],
        parent: "Shell | None" = None,
    ) -> None:
        self.cwd = cwd
        self.state = ShellState(cwd)
        self.jobs = Jobs()
        self.keeps_jobs = parent is None  # a child agent is gone before it could hear of their end
        self._root = root
        self._settings = settings
        self._journal = journal
        self._hidden_variables = hidden_variables
        self._remotes: list[RemoteShell] = parent._remotes if parent else []
        self._live: set[Process] = set()

    @cached_property
    def spill_folder(self) -> Path:
        return project_state(self._root) / "output"

    @cached_property
    def program(self) -> str:
        """Bash whatever the user's own shell is, because that is what models write."""
        if path := find_program("bash", self._root) or find_program("sh", self._root):
            return path
        raise TenonError("Commands need bash or sh, and neither is on PATH.")

    @property
    def is_remote(self) -> bool:
        return bool(self._remotes)

    def use_remote(self, remote: RemoteShell) -> Callable[[], None]:
        """Send the workspace's commands elsewhere, where no sandbox or undo reaches. Returns its undoing."""
        self._remotes.append(remote)
        return partial(self._remotes.remove, remote)

    def environment(self, *, secrets: bool = False) -> dict[str, str]:
        passed = ["*"] if secrets else self._settings.pass_env
        return command_environment(self._root, self._hidden_variables(), passed)

    async def run(
        self,
        command: str,
        *,
        timeout: float | None = None,
        stdin: str | bytes = b"",
        cwd: str | os.PathLike[str] = ".",
        env: Mapping[str, str | None] = {},
        for_model: bool = False,
    ) -> ShellResult:
        """Run to the end, and give all of the output unaltered. `ExtensionContext.exec` says more."""
        folder = self.cwd / os.path.expanduser(cwd)
        merged = {**self.environment(secrets=not for_model), "PWD": str(folder), **env}
        environment = {name: value for name, value in merged.items() if value is not None}
        capture = _Capture()
        data = stdin.encode(errors="surrogateescape") if isinstance(stdin, str) else stdin
        streams = Pipes(partial(capture.add, "stdout"), partial(capture.add, "stderr"), data)
        if for_model and self._remotes:
            exports = "".join(f"export {name}={shlex.quote(value or '')}; " for name, value in env.items())
            launch = self._remote_launch(exports + command, folder, streams)
        else:
            launch = Launch([self.program, "-c", command], folder, environment, streams)
        process = await self._start(command, launch)
        capture.on_overflow = partial(process.child.send_signal, 9)
        finished = await _see_out(process, timeout)
        return capture.result(process.exit_code if finished else None)

    async def run_for_user(self, command: str, on_output: Callable[[str], None] | None) -> ShellResult:
        """The user's own `!command`. Long output is shortened, and undo leaves its work alone."""
        output = Output(self.spill_folder)
        decoder = codecs.getincrementaldecoder("utf-8")("replace")

        def receive(data: bytes) -> None:
            output.add(data)
            if on_output and (text := decoder.decode(data, final=not data)):
                on_output(text)

        streams = Pipes(receive)
        if self._remotes:
            launch = self._remote_launch(command, self.cwd, streams)
        else:
            environment = self.environment() | {"PWD": str(self.cwd)}
            launch = Launch([self.program, "-c", command], self.cwd, environment, streams)
        process = await self._start(command, launch, recorded=False)
        try:
            await _see_out(process, None)
        finally:
            on_output = None  # what it left running may print on
        return ShellResult(output.text(), process.exit_code)

    async def start_job(
        self,
        command: str,
        *,
        connection: Connection = "pipe",
        cwd: Path | None = None,
        prefix: Sequence[str] = (),
        variables: Mapping[str, str] = {},
    ) -> Job:
        """Start a command of the model's, where the last one left off, or in `cwd` for this one only."""
        if "\0" in command:
            raise TenonError("The command could not start: it holds a null byte.")
        self.state.leave_missing_folder()
        folder = cwd or self.state.cwd
        environment = self.state.applied_to(self.environment() | dict(variables)) | {"PWD": str(folder)}
        output = Output(self.spill_folder)
        streams = self._connect(connection, output)
        if self._remotes:
            return Job(await self._start(command, self._remote_launch(command, folder, streams)), output)
        if os.path.basename(self.program) != "bash":
            launch = Launch([*prefix, self.program, "-c", command], folder, environment, streams)
            return Job(await self._start(command, launch), output)
        script = Script(command)
        argv = [*prefix, self.program, "-c", script.wrapper, "bash"]
        try:
            process = await self._start(
                command, Launch(argv, folder, environment, streams, (script.descriptor,))
            )
        except BaseException:
            script.close()
            raise
        job = Job(process, output, sandboxed=bool(prefix))

        def take_state(_: object) -> None:
            if job.number is None:
                self.state.update(script.read_state(), environment, vetted=not job.sandboxed, moves=not cwd)
            script.close()

        process.child.exited.add_done_callback(take_state)
        return job

    async def aclose(self) -> None:
        """End what still runs, but for jobs that are to be left running, and processes that detached."""
        await self.jobs.stop_all()
        await asyncio.gather(*(each.stop() for each in self._live if not isinstance(each.streams, LogFile)))
        await self._journal.aclose()

    def _connect(self, connection: Connection, output: Output) -> Streams:
        if connection == "terminal":
            return PseudoTerminal(output.add, *os.openpty())
        if connection == "log":
            return LogFile(output.add, new_log_path(self.spill_folder))
        return Pipes(output.add)

    def _remote_launch(self, command: str, folder: Path, streams: Streams) -> Launch:
        return Launch(self._remotes[-1](command, folder), self.cwd, self.environment(), streams)

    async def _start(self, command: str, launch: Launch, *, recorded: bool = True) -> Process:
        recording = Recording()
        try:
            if recorded:
                with suppress(TenonError):  # where undo is required, the guard has already asked
                    recording = await self._journal.record(confined=False)
            child = LocalChild(recording.spawn(partial(popen, launch)))
        except BaseException as error:
            launch.streams.abandon()
            recording.close()
            if isinstance(error, OSError | ValueError):
                raise TenonError(f"The command could not start: {_why(error, launch)}.") from error
            raise
        process = Process(command, child, launch.streams, recording)
        self._live.add(process)
        process.when_over(partial(self._live.discard, process))
        return process


async def _see_out(process: Process, timeout: float | None) -> bool:
    """Wait for its end. A timeout or an interrupt kills the command and all that it started."""
    finished = False
    try:
        finished = await process.wait(timeout)
    finally:
        if not finished:
            await process.stop()
    return finished


def _why(error: OSError | ValueError, launch: Launch) -> str:
    if not launch.cwd.is_dir():
        return f"the working directory {launch.cwd} does not exist"
    if isinstance(error, OSError) and error.errno == errno.E2BIG:
        return "it is too long; write it to a file and run that"
    return str(error)


class _Capture:
    """All of stdout and stderr, in memory."""

    def __init__(self) -> None:
        self.on_overflow: Callable[[], None] = lambda: None
        self._pieces: list[tuple[str, bytes]] | None = []
        self._size = 0

    def add(self, stream: str, data: bytes) -> None:
        self._size += len(data)
        if self._pieces is None:
            return
        self._pieces.append((stream, data))
        if self._size > _MOST_CAPTURED:
            self._pieces = None
            self.on_overflow()

    def result(self, exit_code: int | None) -> ShellResult:
        pieces = self._pieces
        self._pieces = None  # what it left running may print on
        if pieces is None:
            raise TenonError(f"The command printed over {_MOST_CAPTURED >> 20} MB. Send that to a file.")
        decoders = {name: codecs.getincrementaldecoder("utf-8")("replace") for name in ("stdout", "stderr")}
        output = "".join(decoders[name].decode(data, final=not data) for name, data in pieces)
        stdout, stderr = (
            b"".join(data for name, data in pieces if name == stream).decode(errors="surrogateescape")
            for stream in decoders
        )
        return ShellResult(output, exit_code, exit_code is None, stdout, stderr)
