"""One running command. On Linux the event loop watches it directly, with no thread and no polling."""

import asyncio
import codecs
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from tenon.workspace.shell.output import Output

_CHUNK = 2**16
_DRAIN_SECONDS = 0.05  # for children that hold the pipe open when the shell exits
_GRACE_SECONDS = 0.05  # between SIGTERM and SIGKILL


class Process:
    def __init__(
        self,
        command: str,
        argv: Sequence[str],
        cwd: Path,
        environment: Mapping[str, str],
        output: Output,
        on_output: Callable[[str], None] | None = None,
    ) -> None:
        self.command = command
        self.output = output
        self.on_output = on_output
        self._loop = asyncio.get_running_loop()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.exited: asyncio.Future[int] = self._loop.create_future()
        self.silent: asyncio.Future[None] = self._loop.create_future()  # nothing holds its output open
        self._pipe, child_end = os.pipe()
        try:
            # A session of its own has no controlling terminal, so password prompts fail at once.
            self._child = subprocess.Popen(
                argv,
                cwd=cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=child_end,
                stderr=child_end,
                start_new_session=True,
            )
        except BaseException:
            os.close(self._pipe)
            raise
        finally:
            os.close(child_end)
        self._watch_output()
        self._watch_exit()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def exit_code(self) -> int | None:
        """None while it runs. Death by a signal gives 128 plus its number, as in a shell."""
        return self.exited.result() if self.exited.done() else None

    def when_over(self, callback: Callable[[], None]) -> None:
        """Call back once the shell has exited and nothing that it started holds its output open."""
        self.exited.add_done_callback(lambda _: self.silent.add_done_callback(lambda _: callback()))

    async def wait(self, timeout: float | None = None) -> bool:
        """Wait for the shell to exit, though not for what it left running. False if time ran out."""
        if not self.exited.done():
            await asyncio.wait([self.exited], timeout=timeout)
        if self.exited.done() and not self.silent.done():
            await asyncio.wait([self.silent], timeout=_DRAIN_SECONDS)
        return self.exited.done()

    async def stop(self, grace: float = _GRACE_SECONDS) -> None:
        """End the command and all that it started, after a moment to remove lock files."""
        self._signal(signal.SIGTERM)
        try:
            endings: list[asyncio.Future[Any]] = [self.exited, self.silent]
            await asyncio.wait(endings, timeout=grace)
        finally:
            self.kill()
        await asyncio.wait([self.exited], timeout=_GRACE_SECONDS)

    def kill(self) -> None:
        self._signal(getattr(signal, "SIGKILL", signal.SIGTERM))

    def _signal(self, number: int) -> None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self.pid)], capture_output=True)
            return
        if self.exited.done() and os.path.exists(f"/proc/{self.pid}"):
            return  # its number has passed to a stranger
        for group in {self.pid} | _groups_in_session(self.pid):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)

    def _watch_output(self) -> None:
        if sys.platform == "win32":
            Thread(target=self._read_in_thread, daemon=True).start()
        else:
            self._loop.add_reader(self._pipe, self._read)

    def _read(self) -> None:
        data = os.read(self._pipe, _CHUNK)
        if not data:
            self._loop.remove_reader(self._pipe)
        self._receive(data)

    def _read_in_thread(self) -> None:
        async def receive(data: bytes) -> None:
            self._receive(data)

        while not self.silent.done():
            asyncio.run_coroutine_threadsafe(receive(os.read(self._pipe, _CHUNK)), self._loop).result()

    def _receive(self, data: bytes) -> None:
        if data:
            self.output.add(data)
        else:
            os.close(self._pipe)
            self.output.close()
            self.silent.set_result(None)
        if self.on_output and (text := self._decoder.decode(data, final=not data)):
            self.on_output(text)

    def _watch_exit(self) -> None:
        try:
            handle = os.pidfd_open(self.pid)
        except (AttributeError, OSError):
            Thread(target=self._wait_in_thread, daemon=True).start()
            return

        def on_exit() -> None:
            self._loop.remove_reader(handle)
            os.close(handle)
            self._reap()

        self._loop.add_reader(handle, on_exit)

    def _wait_in_thread(self) -> None:
        self._child.wait()
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._reap)

    def _reap(self) -> None:
        code = self._child.wait()
        self.exited.set_result(code if code >= 0 else 128 - code)


def _groups_in_session(session: int) -> set[int]:
    """`timeout`, and shells with job control, move their children to process groups of their own."""
    groups = set()
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        with suppress(OSError):
            if name.isdigit() and os.getsid(int(name)) == session:
                groups.add(os.getpgid(int(name)))
    return groups
