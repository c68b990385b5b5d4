"""The sandbox of one session.

One idle process holds a network and a process namespace, so that commands can reach and signal each other's
servers. Each command enters those, and then gets a view of the files of its own.
"""

import asyncio
import os
import re
import shlex
from collections.abc import AsyncIterator, Collection
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.rules import Rules
from tenon.core.threads import in_thread
from tenon.permissions.files import FileGuard
from tenon.permissions.sandbox.caches import Caches
from tenon.permissions.sandbox.failures import explanation
from tenon.permissions.sandbox.mounts import GUARDED, Protected, find_protected, mounts
from tenon.tools.tool import ToolResult
from tenon.workspace.shell.process import Process
from tenon.workspace.shell.programs import find_program
from tenon.workspace.workspace import Workspace

_PROGRAMS = ("bwrap", "nsenter", "sleep")
_START_SECONDS = 10
# These could make the programs that build the sandbox load a library from the project.
_LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")


class Launcher(Struct):
    prefix: list[str]
    environment: dict[str, str]


class Sandbox:
    def __init__(self, workspace: Workspace, rules: Rules, files: FileGuard) -> None:
        self._workspace, self._rules, self._files = workspace, rules, files
        self._root = workspace.root
        self.was_ready = False  # from then on, a failure is an error and never a reason to run unconfined
        self._broken: str | None = None
        self._lock = asyncio.Lock()
        self._cleanup = ExitStack()
        self._programs: dict[str, str] = {}
        self._holder: Process | None = None
        self._holder_pid = ""
        self._temporary: Path | None = None
        self._caches: Caches | None = None
        self._protected: Protected | None = None
        self._placeholders: set[Path] = set()
        self._running = 0

    async def obstacle(self) -> str | None:
        """Get it ready. Returns why it cannot be used, if it cannot."""
        if not self._workspace.settings.sandbox:
            return "it is turned off in the settings"
        async with self._lock:
            try:
                if not self._broken:
                    await self._get_ready()
            except (TenonError, OSError) as error:
                self._broken = str(error)
                await self.close()
        return self._broken

    def look_again(self) -> None:
        """Between requests, the user may add secrets or rules."""
        self._protected = None

    @asynccontextmanager
    async def launcher(self, access: Collection[str], cwd: Path) -> AsyncIterator[Launcher]:
        if obstacle := await self.obstacle():
            raise TenonError(f"Not run, because the sandbox cannot be used: {obstacle}.")
        self._running += 1
        try:
            self._add_placeholders(access)
            yield self._launcher(access, cwd)
        finally:
            self._running -= 1
            if self._placeholders and self._is_idle():
                self._remove_placeholders()

    def explain(self, command: str, result: ToolResult, access: Collection[str]) -> str:
        hidden = self._protected.hidden if self._protected else []
        return explanation(command, result, access, hidden)

    def private_file(self, path: str) -> str | None:
        """Where a file really is that a command wrote to its own /tmp."""
        if not (self._temporary and path.startswith("/tmp/")) or os.path.lexists(path):
            return None
        real = self._temporary / path.removeprefix("/tmp/")
        return str(real) if os.path.isfile(real) else None

    async def close(self) -> None:
        if self._holder:
            await self._holder.stop()
        self._remove_placeholders()
        self._holder = self._temporary = self._caches = None
        await asyncio.to_thread(self._cleanup.close)

    async def _get_ready(self) -> None:
        if not self._temporary:
            self._prepare()
        if not self._protected:
            self._protected = await in_thread(lambda: find_protected(self._root, self._rules, self._files))
        if self._holder and self._holder.exit_code is None and self._holder_pid and self.was_ready:
            return
        assert self._caches
        try:
            await self._start_holder(self._caches.overlays())
        except TenonError:  # bubblewrap before 0.11, and some file systems, cannot do overlays
            self._caches.give_up_overlays()
            await self._start_holder([])
        launcher = self._launcher((), self._workspace.cwd)
        trial = await self._workspace.shell.run(
            shlex.join([*launcher.prefix, "true"]), timeout=_START_SECONDS, env=launcher.environment
        )
        if trial.exit_code != 0:
            raise TenonError(trial.output.strip() or "a trial command failed in it")
        self.was_ready = True

    def _prepare(self) -> None:
        from tempfile import TemporaryDirectory

        for name in _PROGRAMS:
            if not (path := find_program(name, self._root)):
                raise TenonError(f"{'bubblewrap' if name == 'bwrap' else name} is not installed")
            self._programs[name] = path
        if Path.home().resolve().is_relative_to(self._root) or Path("/tmp").is_relative_to(self._root):
            raise TenonError("the project takes in the home folder or /tmp")
        if any((self._root / name).is_symlink() for name in GUARDED):
            raise TenonError(".git or .tenon is a link, which cannot be made read-only")
        folder = TemporaryDirectory(prefix="tenon-sandbox-", ignore_cleanup_errors=True)
        private = Path(self._cleanup.enter_context(folder)).resolve()
        (private / "tmp").mkdir()
        self._temporary = private / "tmp"
        self._caches = Caches(self._root, private / "caches", self._programs.values(), self._cleanup)
        self._workspace.allow_reading(self._temporary)

    async def _start_holder(self, overlays: list[str]) -> None:
        if self._holder:
            await self._holder.stop()
        self._holder_pid = ""
        prefix = [
            self._programs["bwrap"],
            "--unshare-user",
            "--unshare-net",
            "--unshare-pid",
            "--unshare-ipc",
        ]
        prefix += ["--die-with-parent", "--as-pid-1", "--clearenv", "--info-fd", "3", "--chdir", "/"]
        prefix += ["--dev-bind", "/", "/", "--proc", "/proc", *overlays]
        # As process 1 it cannot be killed from inside.
        idle = f"echo ready; while :; do {shlex.quote(self._programs['sleep'])} 86400; done >/dev/null 2>&1"
        # bubblewrap closes the descriptor on which it tells its child's pid, so it gets a copy of stdout.
        opener = [self._workspace.shell.program, "-p", "-c", 'exec "$@" 3>&1', "sandbox"]
        holder = await self._workspace.shell.start_job(
            idle, prefix=[*opener, *prefix], variables=dict.fromkeys(_LOADER_VARIABLES, "")
        )
        self._holder = holder.process
        await holder.wait_for_match("ready\n", _START_SECONDS)
        said = holder.output.text()
        if not (found := re.search(r'(?s)"child-pid": (\d+).*ready\n', said)):
            reason = re.search(r"bwrap: .*", said)
            raise TenonError(reason[0].rstrip(".") if reason else "bubblewrap did not start")
        self._holder_pid = found[1]

    def _launcher(self, access: Collection[str], cwd: Path) -> Launcher:
        assert self._protected and self._temporary and self._caches
        prefix = [self._programs["nsenter"], "--target", self._holder_pid, "--preserve-credentials"]
        prefix += ["--user", "--mount", "--pid", "--ipc", *([] if "network" in access else ["--net"])]
        prefix += [self._programs["bwrap"], "--unshare-user", "--cap-drop", "ALL", "--chdir", str(cwd)]
        prefix += mounts(self._root, self._temporary, self._caches.binds(), self._protected, access)
        environment = {"TMPDIR": "/tmp", "TENON_SANDBOX": "1"}
        if "network" not in access:
            environment |= {"no_proxy": "*", "NO_PROXY": "*"}  # or a proxy would be asked for localhost
        for name in filter(os.environ.get, _LOADER_VARIABLES):
            environment[name] = ""
            prefix += ["--setenv", name, os.environ[name]]
        return Launcher(prefix, environment)

    def _add_placeholders(self, access: Collection[str]) -> None:
        """Only what exists can be made read-only, so an empty folder stands in while commands run."""
        for name in GUARDED:
            if not (name == ".git" and "git" in access):
                with suppress(FileExistsError):
                    (self._root / name).mkdir()
                    self._placeholders.add(self._root / name)

    def _remove_placeholders(self) -> None:
        while self._placeholders:
            with suppress(OSError):  # it has been filled since
                self._placeholders.pop().rmdir()

    def _is_idle(self) -> bool:
        """Whether only the holder and its `sleep` are left."""
        with suppress(OSError):
            return (
                not self._running
                and sum(map(str.isdigit, os.listdir(f"/proc/{self._holder_pid}/root/proc"))) <= 2
            )
        return False
