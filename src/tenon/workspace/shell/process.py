"""One running command. On Linux the event loop watches it directly, with no thread and no polling."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any, Protocol

from msgspec import Struct

from tenon.workspace.journal.recording import Recording
from tenon.workspace.shell.descendants import Descendants
from tenon.workspace.shell.streams import Streams

_DRAIN_SECONDS = 0.05  # for children that hold the pipe open when the shell exits
_GRACE_SECONDS = 0.05  # between SIGTERM and SIGKILL


class ProgramStart(Struct, frozen=True):
    """All that starting a program takes."""

    argv: Sequence[str]
    cwd: Path
    environment: Mapping[str, str]
    streams: Streams
    inherited: tuple[int, ...] = ()  # further descriptors, which keep their numbers


class Child(Protocol):
    """A started program, wherever it runs."""

    pid: int  # as its own machine or sandbox numbers it
    exited: asyncio.Future[int]  # as `subprocess` gives it: negative for a signal

    def send_signal(self, number: int) -> None:
        """Signal it and all that it started."""


class Process:
    def __init__(
        self,
        command: str,
        child: Child,
        streams: Streams,
        recording: Recording,
        descendants: Descendants | None = None,
    ) -> None:
        self.command = command
        self.recording = recording
        self.child = child
        self.streams = streams
        self._descendants = descendants or Descendants()
        self._loop = asyncio.get_running_loop()
        self._paused_since: float | None = None
        self._paused_seconds = 0.0
        streams.attach(child.exited)
        child.exited.add_done_callback(lambda _: recording.finish())
        self.when_over(recording.close)

    @property
    def exit_code(self) -> int | None:
        """None while it runs. Death by a signal gives 128 plus its number, as in a shell."""
        if not self.child.exited.done():
            return None
        code = self.child.exited.result()
        return code if code >= 0 else 128 - code

    def when_over(self, callback: Callable[[], None]) -> None:
        """Call back once the shell has exited and nothing that it started holds its output open."""
        silent = self.streams.silent
        self.child.exited.add_done_callback(lambda _: silent.add_done_callback(lambda _: callback()))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time that it spends waiting for the user's answer does not count against a timeout."""
        self._paused_since = self._loop.time()
        try:
            yield
        finally:
            self._paused_seconds += self._loop.time() - self._paused_since
            self._paused_since = None

    def clock(self) -> float:
        """Seconds, from some start, that stand still while it is paused."""
        return (self._paused_since or self._loop.time()) - self._paused_seconds

    async def wait(self, timeout: float | None = None) -> bool:
        """Wait for the shell to exit, though not for what it left running. False if time ran out."""
        exited = self.child.exited
        if timeout is None:
            await asyncio.wait([exited])
        else:
            deadline = self.clock() + timeout
            while not exited.done() and self.clock() < deadline:
                await asyncio.wait([exited], timeout=max(deadline - self.clock(), _DRAIN_SECONDS))
        if exited.done() and not self.streams.silent.done():
            await asyncio.wait([self.streams.silent], timeout=_DRAIN_SECONDS)
        if not exited.done():
            return False
        await self.recording.settled()
        return True

    async def stop(self, grace: float = _GRACE_SECONDS) -> None:
        """End the command and all that it started, after a moment to remove lock files."""
        self._descendants.find()
        self.child.send_signal(signal.SIGTERM)
        self._descendants.terminate_detached()
        endings: list[asyncio.Future[Any]] = [self.child.exited, self.streams.silent]
        try:
            await asyncio.wait(endings, timeout=grace)
        finally:
            self.kill()
        await asyncio.wait(endings, timeout=_GRACE_SECONDS)

    def kill(self) -> None:
        self._descendants.find()
        self.child.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))
        self._descendants.kill()


def popen(launch: ProgramStart) -> subprocess.Popen[bytes]:
    # A session of its own has no controlling terminal, so password prompts fail at once.
    return subprocess.Popen(
        launch.argv,
        cwd=launch.cwd,
        env=launch.environment,
        stdin=launch.streams.stdin,
        stdout=launch.streams.stdout,
        stderr=launch.streams.stderr,
        pass_fds=launch.inherited,
        start_new_session=True,
    )


class LocalChild:
    """A child of Tenon's own process."""

    def __init__(self, started: subprocess.Popen[bytes]) -> None:
        self.pid = started.pid
        self._started = started
        self._loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[int] = self._loop.create_future()
        try:
            handle = os.pidfd_open(self.pid)
        except (AttributeError, OSError):
            Thread(target=self._wait_in_thread, daemon=True).start()
        else:
            self._loop.add_reader(handle, self._on_exit, handle)

    def send_signal(self, number: int) -> None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self.pid)], capture_output=True)
            return
        if self.exited.done() and os.path.exists(f"/proc/{self.pid}"):
            return  # its number has passed to a stranger
        for group in {self.pid} | _groups_in_session(self.pid):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)

    def _on_exit(self, handle: int) -> None:
        self._loop.remove_reader(handle)
        os.close(handle)
        self.exited.set_result(self._started.wait())

    def _wait_in_thread(self) -> None:
        code = self._started.wait()
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self.exited.set_result, code)


def _groups_in_session(session: int) -> set[int]:
    """`timeout`, and shells with job control, move their children to process groups of their own."""
    groups = set()
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        with suppress(OSError):
            if name.isdigit() and os.getsid(int(name)) == session:
                groups.add(os.getpgid(int(name)))
    return groups
