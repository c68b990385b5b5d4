"""Running shell commands: no input, bounded output, and nothing left behind by an interrupt."""

import asyncio
import errno
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.paths import project_root, project_state
from tenon.core.settings import Settings
from tenon.workspace.shell.environment import command_environment
from tenon.workspace.shell.output import Output
from tenon.workspace.shell.process import Process
from tenon.workspace.shell.programs import find_program


class ShellResult(Struct):
    output: str  # stdout and stderr as they came, without escape codes; long output loses its middle
    exit_code: int | None  # None if it timed out
    timed_out: bool = False
    spill: Path | None = None  # the file that holds long output


class Launcher(Struct, frozen=True):
    """A way to start the shell inside something else, such as a sandbox."""

    prefix: Sequence[str] = ()
    environment: Mapping[str, str] = {}


class Shell:
    def __init__(self, cwd: Path, settings: Settings, hidden_variables: Callable[[], set[str]] = set) -> None:
        self.cwd = cwd
        # Offered each `bash` call that outlives its timeout. To keep it, return what to tell the model.
        self.adopt: Callable[[Process], str | None] | None = None
        self._root = project_root(cwd)
        self._settings = settings
        self._hidden_variables = hidden_variables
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

    def start(
        self,
        command: str,
        *,
        on_output: Callable[[str], None] | None = None,
        launcher: Launcher | None = None,
    ) -> Process:
        launcher = launcher or Launcher()
        environment = command_environment(self._root, self._hidden_variables(), self._settings.pass_env)
        environment |= {"PWD": str(self.cwd), **launcher.environment}
        argv = [*launcher.prefix, self.program, "-c", command]
        try:
            process = Process(command, argv, self.cwd, environment, Output(self.spill_folder), on_output)
        except (OSError, ValueError) as error:
            raise TenonError(f"The command could not start: {self._why(error)}.") from error
        self._live.add(process)
        process.when_over(lambda: self._live.discard(process))
        return process

    async def run(
        self,
        command: str,
        *,
        timeout: float | None = None,
        on_output: Callable[[str], None] | None = None,
        launcher: Launcher | None = None,
    ) -> ShellResult:
        """Run to the end. A timeout or an interrupt kills the command and all that it started."""
        process = self.start(command, on_output=on_output, launcher=launcher)
        finished = False
        try:
            finished = await process.wait(timeout)
        finally:
            if not finished:
                await process.stop()
            process.on_output = None
        exit_code = process.exit_code if finished else None
        return ShellResult(process.output.text(), exit_code, not finished, process.output.spill)

    async def aclose(self) -> None:
        """End what still runs. Only a process that was detached, with its output redirected, is left."""
        await asyncio.gather(*(process.stop() for process in self._live))

    def _why(self, error: OSError | ValueError) -> str:
        if not self.cwd.is_dir():
            return f"the working directory {self.cwd} no longer exists"
        if isinstance(error, OSError) and error.errno == errno.E2BIG:
            return "it is too long; write it to a file and run that"
        return str(error)
