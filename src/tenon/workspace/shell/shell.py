"""The one way to run a command. The journal hears of each, and an interrupt leaves nothing behind."""

import asyncio
import codecs
import errno
import os
import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.errors import TenonError
from tenon.core.masks import Masks
from tenon.core.paths import project_state
from tenon.core.rules import Rules
from tenon.core.settings import Settings
from tenon.events import NoticeEvent
from tenon.events.dispatcher import Dispatcher
from tenon.workspace.journal import Journal
from tenon.workspace.journal.recording import Recording
from tenon.workspace.policy import PathPolicy
from tenon.workspace.shell.descendants import MARK_VARIABLE, Descendants
from tenon.workspace.shell.environment import command_environment, withheld_variables
from tenon.workspace.shell.job_table import Job, Jobs
from tenon.workspace.shell.output import Output, new_log_path
from tenon.workspace.shell.process import LocalChild, Process, ProgramStart, popen
from tenon.workspace.shell.programs import find_program, sandbox_obstacle
from tenon.workspace.shell.scratch import Scratch
from tenon.workspace.shell.state import Script, ShellState, may_change_state
from tenon.workspace.shell.streams import LogFile, Pipes, PseudoTerminal, Streams
from tenon.workspace.shell.tether import Tether

if TYPE_CHECKING:
    from tenon.workspace.shell.sandbox.confinement import Confinement
    from tenon.workspace.shell.sandbox.sandbox import Sandbox

# Given a shell line and its working directory, the local program and arguments that run it elsewhere.
RemoteShell = Callable[[str, Path], Sequence[str]]
Connection = Literal["pipe", "terminal", "log"]

_MOST_CAPTURED = 2**28
_LEADS_TO_PACKAGES = r"(?i)proxy|index|registry"  # without these, an installer just fails to connect
_MISSES_SECRET = (
    r"(?i)\b(not set|unauthori[sz]ed|unauthenticated|401|(missing|no) (api.?key|token|credentials))\b"
)


class ShellResult(Struct):
    """What a command printed, and how it ended."""

    output: str  # stdout and stderr together, in the order in which they arrived
    exit_code: int | None  # None if it timed out
    timed_out: bool = False
    stdout: str = ""  # `.encode(errors="surrogateescape")` gives the very bytes
    stderr: str = ""


class ShellOwner(Protocol):
    """The parts of a workspace that its shell works with."""

    cwd: Path
    root: Path
    settings: Settings
    events: Dispatcher
    journal: Journal
    policy: PathPolicy
    rules: Rules
    masks: Masks
    hidden_variables: Callable[[], set[str]]


class Shell:
    def __init__(self, owner: ShellOwner, parent: "Shell | None" = None) -> None:
        """A child agent's shell has a state of its own, and shares the rest with its `parent`."""
        self.cwd = owner.cwd
        self.state = ShellState(owner.cwd)
        self._states: dict[str, ShellState] = parent._states if parent else {}  # by agent
        self._states[owner.events.agent] = self.state
        self.jobs = Jobs()
        self.scratch: Scratch = parent.scratch if parent else Scratch(owner.root)
        self.keeps_jobs = parent is None  # a child agent is gone before it could hear of their end
        self._owner: ShellOwner = owner
        self._top: Shell = parent._top if parent and parent._owner.root == owner.root else self
        self._root = owner.root
        self._settings = owner.settings
        self._journal = owner.journal
        self._remotes: list[RemoteShell] = parent._remotes if parent else []
        self._sandbox: Sandbox | None = None
        self._live: set[Process] = set()
        self._tether = Tether()
        self._named_as_withheld: set[str] = set()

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

    def state_of(self, agent: str) -> ShellState:
        """What this agent's commands, or those of a child agent, have left behind."""
        return self._states.get(agent) or ShellState(self.cwd)

    def use_remote(self, remote: RemoteShell) -> Callable[[], None]:
        """Send the workspace's commands elsewhere, where no sandbox or undo reaches. Returns its undoing."""
        self._remotes.append(remote)
        return partial(self._remotes.remove, remote)

    def environment(self, *, secrets: bool = False) -> dict[str, str]:
        passed = ["*"] if secrets else self._settings.pass_env
        return command_environment(self._root, self._owner.hidden_variables(), passed)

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
            launch = self._remote_start(exports + command, folder, streams)
        else:
            launch = ProgramStart([self.program, "-c", command], folder, environment, streams)
        process = await self._start(command, launch)
        capture.on_overflow = process.kill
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
            launch = self._remote_start(command, self.cwd, streams)
        else:
            environment = self.environment() | {"PWD": str(self.cwd)}
            launch = ProgramStart([self.program, "-c", command], self.cwd, environment, streams)
        process = await self._start(command, launch, recorded=False)
        try:
            await _see_out(process, None)
        finally:
            on_output = None  # what it left running may print on
        return ShellResult(output.text(), process.exit_code)

    async def sandbox_obstacle(self) -> str | None:
        """Get the sandbox ready, and say why it cannot be used, if so."""
        top = self._top
        if self._remotes:
            return "an extension runs the commands elsewhere"
        if not top._sandbox:
            if obstacle := sandbox_obstacle(self._settings, self._root):
                return obstacle
            from tenon.workspace.shell.sandbox.sandbox import Sandbox

            owner = top._owner
            top._sandbox = Sandbox(
                owner.policy.folders,
                owner.events,
                owner.policy,
                owner.rules,
                owner.masks,
                self.scratch,
                owner.journal.can_listen,
            )
        return await top._sandbox.obstacle()

    async def shows_to_commands(self, path: str) -> bool:
        """Whether the model's commands can read at this real path unasked, unless it is a secret."""
        if self.scratch.owns(path):
            return True
        sandbox = None if await self.sandbox_obstacle() else self._top._sandbox
        return bool(sandbox and sandbox.shows(path))

    async def start_job(
        self,
        command: str,
        *,
        connection: Connection = "pipe",
        cwd: Path | None = None,
        access: Collection[str] = (),
        call_id: str = "",
        in_background: bool = False,
    ) -> Job:
        """Start a command of the model's, where the last one left off, or in `cwd` for this one only.

        It runs in the sandbox if there is one, with the `access` that the guards have let it keep.
        """
        if "\0" in command:
            raise TenonError("The command could not start: it holds a null byte.")
        self.state.leave_missing_folder()
        folder = cwd or self.state.cwd
        confinement = await self._confine(command, access, connection, call_id, in_background)
        base = self.environment() | (confinement.variables() if confinement else {})
        environment = self.state.applied_to(base) | {"PWD": str(folder)}
        output = Output(self.spill_folder)
        streams = self._connect(connection, output, confinement)
        script = None
        if self._remotes:
            start = self._remote_start(command, folder, streams)
        elif os.path.basename(self.program) == "bash" and may_change_state(command):
            script = Script(command)
            argv = [self.program, "-c", script.wrapper, "bash"]
            start = ProgramStart(argv, folder, environment, streams, (script.descriptor,))
        else:
            start = ProgramStart([self.program, "-c", command], folder, environment, streams)
        try:
            process = await self._start(command, start, confinement=confinement)
        except BaseException:
            if script:
                script.close()
            raise
        job = Job(process, output, sandboxed=confinement is not None)
        job.explainers.append(partial(self._name_withheld, job, environment))
        if confinement:
            confinement.attach(job)

        def take_state(_: object) -> None:
            if script and job.number is None:
                self.state.update(script.read_state(), base, vetted=not job.sandboxed, moves=not cwd)
            if script:
                script.close()

        process.child.exited.add_done_callback(take_state)
        return job

    async def aclose(self) -> None:
        """End what still runs, but for jobs that are to be left running, and processes that detached."""
        await self.jobs.stop_all()
        await asyncio.gather(*(each.stop() for each in self._live if not isinstance(each.streams, LogFile)))
        self._tether.close()
        if self._sandbox:
            await self._sandbox.aclose()
        self._states.pop(self._owner.events.agent, None)
        self.scratch.settle()
        await self._journal.aclose()

    async def _confine(
        self, command: str, access: Collection[str], connection: Connection, call_id: str, in_background: bool
    ) -> "Confinement | None":
        if "read_only" in access:
            if obstacle := await self.sandbox_obstacle():
                raise TenonError(f"Not run, because it has to be read-only and {obstacle}.")
        elif (
            self._settings.yes
            or "unconfined" in access
            or connection == "log"
            or await self.sandbox_obstacle()
        ):
            return None
        assert self._top._sandbox
        return await self._top._sandbox.confine(command, access, call_id, in_background)

    def _name_withheld(self, job: Job, environment: Mapping[str, str], output: str) -> None:
        """A script that misses a variable rarely knows why."""
        command = job.process.command
        if not (job.process.exit_code or re.search("[A-Z]_[A-Z]|[A-Z]{5}", command + output)):
            return
        withheld = set(withheld_variables(self._settings.pass_env)) - environment.keys()
        missed = {name for name in withheld if name in command or name in output}
        if job.process.exit_code:
            missed |= {name for name in withheld if re.search(_LEADS_TO_PACKAGES, name)}
            missed = missed or (withheld if re.search(_MISSES_SECRET, output) else set())
        if names := sorted(missed - self._named_as_withheld):
            self._named_as_withheld.update(names)
            advice = "The user can pass one with the pass_env setting."
            job.notes.append(f"Withheld from commands as secret: {', '.join(names)}. {advice}")

    def _connect(self, connection: Connection, output: Output, confinement: "Confinement | None") -> Streams:
        if connection == "terminal":
            return PseudoTerminal(output.add, *(confinement.open_terminal() if confinement else os.openpty()))
        if connection == "log":
            return LogFile(output.add, new_log_path(self.spill_folder))
        return Pipes(output.add)

    def _remote_start(self, command: str, folder: Path, streams: Streams) -> ProgramStart:
        return ProgramStart(self._remotes[-1](command, folder), self.cwd, self.environment(), streams)

    async def _start(
        self,
        command: str,
        launch: ProgramStart,
        *,
        confinement: "Confinement | None" = None,
        recorded: bool = True,
    ) -> Process:
        descendants = Descendants()
        launch = replace(launch, environment={**launch.environment, MARK_VARIABLE: descendants.mark})
        recording = Recording()
        try:
            if confinement:  # it runs unasked, so it does not run unless it can be undone
                recording = await self._journal.record(confined=True, supervisor=confinement.supervisor)
                child = confinement.spawn(launch, recording)
            else:
                recording = await self._record_unconfined() if recorded else recording
                child = LocalChild(recording.spawn(partial(popen, launch)))
        except BaseException as error:
            launch.streams.abandon()
            recording.close()
            if isinstance(error, OSError | ValueError):
                raise TenonError(f"The command could not start: {_why(error, launch)}.") from error
            raise
        process = Process(command, child, launch.streams, recording, descendants)
        if not (confinement or isinstance(launch.streams, LogFile)):
            self._tether.watch(child.pid)
            child.exited.add_done_callback(lambda _: self._tether.forget(child.pid))
        self._live.add(process)
        process.when_over(partial(self._live.discard, process))
        return process

    async def _record_unconfined(self) -> Recording:
        """The user has let it run, so it runs even if the journal cannot be used."""
        try:
            return await self._journal.record(confined=False)
        except TenonError as error:
            await self._owner.events.emit(NoticeEvent(f"This command cannot be undone. {error}", "warning"))
            return Recording()


async def _see_out(process: Process, timeout: float | None) -> bool:
    """Wait for its end. A timeout or an interrupt kills the command and all that it started."""
    finished = False
    try:
        finished = await process.wait(timeout)
    finally:
        if not finished:
            await process.stop()
    return finished


def _why(error: OSError | ValueError, launch: ProgramStart) -> str:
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
