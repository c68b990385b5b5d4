"""A command's input and output: through pipes, a terminal, or a file that outlives Tenon."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread

from tenon.core.paths import private_opener

Sink = Callable[[bytes], None]  # gets b"" last

_CHUNK = 2**16
_POLL_SECONDS = 0.05
_TERMINAL_SIZE = (50, 200)


class Streams:
    """Give `stdin`, `stdout` and `stderr` to the new process, and then call `attach` or `abandon`."""

    def __init__(self, stdin: int, stdout: int, stderr: int, sinks: dict[int, Sink]) -> None:
        self.stdin = stdin
        self.stdout = stdout
        self.stderr = stderr
        self._sinks = sinks
        self._loop = asyncio.get_running_loop()
        self.silent: asyncio.Future[None] = self._loop.create_future()  # nothing holds the output open

    def attach(self, exited: asyncio.Future[int]) -> None:
        self._close_far_ends()
        for descriptor in self._sinks:
            if sys.platform == "win32":
                Thread(target=self._read_in_thread, args=(descriptor,), daemon=True).start()
            else:
                self._loop.add_reader(descriptor, self._read, descriptor)

    def abandon(self) -> None:
        self._close_far_ends()
        for descriptor in self._sinks:
            os.close(descriptor)

    def _close_far_ends(self) -> None:
        for descriptor in {self.stdin, self.stdout, self.stderr}:
            os.close(descriptor)

    def _read(self, descriptor: int) -> None:
        try:
            data = os.read(descriptor, _CHUNK)
        except BlockingIOError:
            return
        except OSError:  # a terminal ends with EIO
            data = b""
        if not data:
            self._loop.remove_reader(descriptor)
        self._receive(descriptor, data)

    def _read_in_thread(self, descriptor: int) -> None:
        async def receive(data: bytes) -> None:
            self._receive(descriptor, data)

        while descriptor in self._sinks:
            asyncio.run_coroutine_threadsafe(receive(os.read(descriptor, _CHUNK)), self._loop).result()

    def _receive(self, descriptor: int, data: bytes) -> None:
        sink = self._sinks[descriptor]
        if not data:
            os.close(descriptor)
            del self._sinks[descriptor]
            if not self._sinks:
                self.silent.set_result(None)
        sink(data)


class Pipes(Streams):
    """Without `errors`, stderr shares the pipe of stdout, which keeps their order."""

    def __init__(self, output: Sink, errors: Sink | None = None, stdin: bytes = b"") -> None:
        source = nameless_file(stdin) if stdin else os.open(os.devnull, os.O_RDONLY)
        reader, stdout = os.pipe()
        sinks = {reader: output}
        stderr = stdout
        if errors:
            reader, stderr = os.pipe()
            sinks[reader] = errors
        super().__init__(source, stdout, stderr, sinks)


class PseudoTerminal(Streams):
    def __init__(self, output: Sink, master: int, slave: int) -> None:
        import termios

        termios.tcsetwinsize(master, _TERMINAL_SIZE)
        os.set_blocking(master, False)
        self._master = master
        super().__init__(slave, slave, slave, {master: output})

    async def type(self, keys: bytes) -> None:
        """Returns once the program has taken them all, or has ended."""
        while keys and not self.silent.done():
            with suppress(OSError):  # its buffer is full
                keys = keys[os.write(self._master, keys) :]
            if keys:
                await asyncio.sleep(_POLL_SECONDS)


class LogFile(Streams):
    """A pipe would break when Tenon exits, and end the command with it."""

    def __init__(self, output: Sink, path: Path) -> None:
        self.path = path
        log = private_opener(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._reader = os.open(path, os.O_RDONLY)
        super().__init__(os.open(os.devnull, os.O_RDONLY), log, log, {self._reader: output})

    def attach(self, exited: asyncio.Future[int]) -> None:
        self._close_far_ends()
        self._follow(exited)

    def _follow(self, exited: asyncio.Future[int]) -> None:
        data = os.read(self._reader, _CHUNK)
        if data or exited.done():
            self._receive(self._reader, data)
        if self._sinks:
            self._loop.call_later(0 if data else _POLL_SECONDS, self._follow, exited)


def nameless_file(data: bytes) -> int:
    """A descriptor at the start of a file that holds `data`, and goes when it is closed."""
    if sys.platform == "linux":
        descriptor = os.memfd_create("tenon")
    else:
        from tempfile import TemporaryFile

        with TemporaryFile() as temporary:
            descriptor = os.dup(temporary.fileno())
    with open(descriptor, "wb", closefd=False) as file:
        file.write(data)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return descriptor
