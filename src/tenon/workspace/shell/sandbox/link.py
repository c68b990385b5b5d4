"""Tenon's end of the launcher: starting it under bubblewrap, and asking things of it."""

import asyncio
import marshal
import os
import re
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from tenon.core.errors import TenonError
from tenon.workspace.journal import seccomp
from tenon.workspace.journal.recording import Recording
from tenon.workspace.shell.process import LocalChild, Process, ProgramStart, popen
from tenon.workspace.shell.sandbox import launcher
from tenon.workspace.shell.streams import Pipes, PseudoTerminal, nameless_file

# How a path is mounted for a command; the launcher has a method for each.
Mount = tuple[Literal["read_only", "sealed", "writable", "unlocked", "released", "hidden", "throwaway"], str]

_PATIENCE_SECONDS = 20
_NAMESPACES = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--die-with-parent")
_KILLED = -9
_PLAIN_WORDS = re.compile(r"[\w./-]+( [\w./=:,@+-]+)*", re.ASCII)
# Bash's own commands that some systems also have as programs.
_BUILT_IN = {
    *("echo", "test", "kill", "pwd", "type", "hash", "ulimit", "umask", "wait", "jobs", "fg", "bg", "fc"),
    *("alias", "unalias", "enable", "help", "history", "logout"),
}


class SandboxedChild:
    def __init__(self, link: "LauncherLink", pid: int) -> None:
        self.pid = pid
        self.exited: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._link = link

    def send_signal(self, number: int) -> None:
        with suppress(OSError):  # it has gone with the launcher
            self._link.ask("signal", self.pid, int(number))


class LauncherLink:
    def __init__(self, control: socket.socket, holder: Process, processes: int) -> None:
        self.is_open = True
        self._control = control
        self._holder = holder
        self._processes = processes  # the sandbox's /proc
        self._children: dict[int, SandboxedChild] = {}
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(control, self._hear_of_exit)

    @classmethod
    async def open(
        cls, bwrap: str, options: Sequence[str], places: Mapping[str, bool], root: Path
    ) -> "LauncherLink":
        """`places` says of some folders whether they are writable; all else is not."""
        marked = [f"{'+' if writable else '-'}{place}" for place, writable in places.items()]
        script = [os.path.realpath(sys.executable), "-I", "-S", launcher.__file__, seccomp.__file__, *marked]
        argv = [bwrap, *_NAMESPACES, "--cap-add", "ALL", "--chdir", "/", *options, *script]
        control, far_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        said = bytearray()
        streams = Pipes(said.extend)
        os.close(streams.stdin)
        streams.stdin = far_end.detach()
        try:
            child = LocalChild(popen(ProgramStart(argv, Path("/"), _launcher_environment(root), streams)))
        except OSError:
            streams.abandon()
            control.close()
            raise
        holder = Process("the sandbox", child, streams, Recording())
        try:
            await asyncio.wait_for(_readable(control), _PATIENCE_SECONDS)
            return cls(control, holder, launcher.receive(control)[1][0])
        except BaseException as error:
            control.close()
            await holder.stop()
            if isinstance(error, EOFError | OSError):
                reason = said.decode(errors="replace").strip().rpartition("\n")[2]
                raise TenonError(reason.rstrip(".") or "bubblewrap did not start") from None
            raise

    def ask(self, *request: object, descriptors: Sequence[int] = ()) -> tuple[Any, list[int]]:
        """Call one of the launcher's methods, from any thread. It answers within a millisecond or so."""
        reply, far_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with reply:
            with far_end:
                launcher.send(self._control, request, [far_end.fileno(), *descriptors])
            reply.settimeout(_PATIENCE_SECONDS)
            try:
                (error, value), given = launcher.receive(reply)
            except EOFError:
                raise OSError("the sandbox has ended") from None
        if error:
            raise OSError(error, value)
        return value, given

    def start(
        self, launch: ProgramStart, mounts: Sequence[Mount], online: bool, program: bytes | None
    ) -> tuple[SandboxedChild, list[int]]:
        """Gives the child and, if it is under a seccomp `program`, its listener."""
        streams = launch.streams
        details = (
            [*_without_shell(launch), list(launch.argv)],
            str(launch.cwd),
            dict(launch.environment),
            list(mounts),
            online,
            program,
        )
        file = nameless_file(marshal.dumps(details))
        descriptors = [file, streams.stdin, streams.stdout, streams.stderr, *launch.inherited]
        try:
            pid, listener = self.ask("start", [0, 1, 2, *launch.inherited], descriptors=descriptors)
        finally:
            os.close(file)
        self._children[pid] = SandboxedChild(self, pid)
        return self._children[pid], listener

    def rearrange(self, thread: int, mounts: Sequence[Mount]) -> None:
        """Change what the command of a waiting thread sees."""
        with open(f"/proc/{thread}/ns/mnt", "rb") as view:
            self.ask("rearrange", list(mounts), descriptors=[view.fileno()])

    def new_socket(self, family: int, kind: int, protocol: int = 0) -> socket.socket:
        """One on the sandbox's own network."""
        return socket.socket(fileno=self.ask("socket", int(family), int(kind), protocol)[1][0])

    @property
    def is_busy(self) -> bool:
        """Whether anything but the launcher runs in the sandbox."""
        return self.is_open and sum(map(str.isdigit, os.listdir(self._processes))) > 1

    async def aclose(self) -> None:
        self._close()
        if not await self._holder.wait(_PATIENCE_SECONDS):
            await self._holder.stop()

    def _hear_of_exit(self) -> None:
        try:
            (pid, code), _ = launcher.receive(self._control)
        except (EOFError, OSError):
            self._close()
            return
        if child := self._children.pop(pid, None):
            child.exited.set_result(code)

    def _close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._loop.remove_reader(self._control)
            self._control.close()
            os.close(self._processes)
        while self._children:
            self._children.popitem()[1].exited.set_result(_KILLED)


def _without_shell(launch: ProgramStart) -> list[list[str]]:
    """Bash's start costs dozens of stops here. So, as in `make`, a line of plain words runs without it."""
    environment = launch.environment
    line = launch.argv[-1]
    if len(launch.argv) != 3 or not _PLAIN_WORDS.fullmatch(line) or line.split()[0] in _BUILT_IN:
        return []
    if isinstance(launch.streams, PseudoTerminal):  # it is bash that makes it the controlling terminal
        return []
    is_customised = "BASH_ENV" in environment or f"BASH_FUNC_{line.split()[0]}%%" in environment
    return [] if is_customised or "PATH" not in environment else [line.split()]


async def _readable(channel: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(channel, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(channel)


def _launcher_environment(root: Path) -> dict[str, str]:
    # With more arenas, malloc reads a file of /proc, which would stall a thread that is under a filter.
    environment = {"MALLOC_ARENA_MAX": "1", "LC_ALL": "C.UTF-8"}
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    if trusted := [each for each in folders if os.path.isabs(each) and not Path(each).is_relative_to(root)]:
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(trusted)
    return environment
