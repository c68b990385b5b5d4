"""Answering a command's paused calls: what a call is about to change is saved first, or asked about."""

import asyncio
import errno
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from threading import Thread

from tenon.core.debug import save_traceback
from tenon.core.threads import in_thread
from tenon.workspace.journal import seccomp
from tenon.workspace.journal.call import SystemCall
from tenon.workspace.journal.kernel import offers_listener
from tenon.workspace.journal.ledger import Effect, Ledger, Unsavable
from tenon.workspace.journal.lock import HEARTBEAT_SECONDS
from tenon.workspace.journal.recording import Done, Recording, Supervisor
from tenon.workspace.journal.syscalls import NO_CONTENT_FLAGS, WRITE_FLAGS, Action, Syscall, filter_program

_QUIET_SECONDS = 0.02
_RENAME_EXCHANGE = 2
_LINK_FOLLOWS = 0x400
_CREATE_ONLY = os.O_CREAT | os.O_EXCL


@cache
def is_available() -> bool:
    """Whether this system gives a listener. A process that is already under one gets no second."""
    if not offers_listener():
        return False
    try:
        own = SystemCall(-1)
        own.read(id(own), 1)
        os.stat(own.root)
        with ThreadPoolExecutor(1) as filtered:
            os.close(filtered.submit(seccomp.install, filter_program()).result())
    except OSError:
        return False
    return True


class Listener(Recording):
    """The recording of one command, and of all that it starts. Without a ledger it only supervises."""

    def __init__(self, ledger: Ledger | None, supervisor: Supervisor | None) -> None:
        super().__init__()
        self._is_supervised = supervisor is not None
        reads = supervisor is not None and supervisor.watches_reads
        self.filter = filter_program(supervised=self._is_supervised, reads=reads)
        self._ledger = ledger
        self._supervisor = supervisor or Supervisor()
        self._loop = asyncio.get_running_loop()
        self._descriptor: int | None = None
        self._refused: set[str] = set()
        self._settle_by = 0.0

    def listen(self, descriptor: int) -> None:
        self._descriptor = descriptor
        if self._ledger:
            self._ledger.command_started(self)
        Thread(target=self._serve, args=[descriptor], name="tenon-listener", daemon=True).start()

    async def settled(self) -> None:
        if self._ledger and self._ledger.is_waiting:
            await in_thread(partial(self._ledger.settle, patient=False))

    def _serve(self, descriptor: int) -> None:
        call = SystemCall(descriptor, has_one_root=self._is_supervised)
        try:
            seccomp.serve(descriptor, partial(self._judge, call), self._pause)
        finally:
            call.close()
            try:
                self._loop.call_soon_threadsafe(self._close)
            except RuntimeError:  # the loop has closed
                self._close()
            if self._ledger:
                self._ledger.command_ended(self)

    def _close(self) -> None:
        assert self._descriptor is not None
        os.close(self._descriptor)
        self._descriptor = None

    def _pause(self, answered: bool) -> float | None:
        """Whenever the command is quiet, note how it left its files: a later save is somebody else's."""
        if not (self._ledger and self._ledger.is_waiting):
            return None
        if answered and time.monotonic() < self._settle_by:
            return _QUIET_SECONDS
        self._ledger.settle()
        self._settle_by = time.monotonic() + HEARTBEAT_SECONDS
        return _QUIET_SECONDS if answered else HEARTBEAT_SECONDS

    def _judge(self, call: SystemCall, notification: tuple[int, ...]) -> int | None:
        syscall = call.become(notification)
        try:
            if syscall.action == "connect":
                return self._supervisor.connecting(call)
            self._file_call(call, syscall)
        except Done:
            return 0
        except OSError as error:
            return -(error.errno or errno.EPERM)
        except Exception as error:  # the call must get an answer, and nothing was saved
            save_traceback(error)
            return -errno.EIO
        return None

    def _file_call(self, call: SystemCall, syscall: Syscall) -> None:
        action = syscall.action
        flags = 0 if syscall.detail is None else call.args[syscall.detail]
        try:
            if action == "open" and not flags & WRITE_FLAGS:  # most stops are for libraries and locales
                text = call.text(syscall.path[1])
                if text.startswith(self._supervisor.unwatched) and ".." not in text:
                    return
            if action == "open_how":
                action = "open"
                flags = int.from_bytes(call.read(flags, 8), sys.byteorder)
            path = call.path(syscall.path, _follows_link(action, flags))
            target = call.path(syscall.target, follow=False) if action in ("rename", "link") else ""
        except PermissionError:
            if self._is_supervised:
                raise
            if action != "open" or flags & WRITE_FLAGS:
                self._give_up(Unsavable(".", "a process that Tenon may not inspect wrote files"), call)
            return
        except OSError:  # a bad address or descriptor, for which the call itself fails
            return
        if action == "open":
            self._open(call, path, flags)
        elif action == "rename":
            self._rename(call, path, target)
            if flags & _RENAME_EXCHANGE:
                self._rename(call, target, path)
        elif action == "chroot":
            if not (path.startswith("/proc/") and path.endswith("/fdinfo")):  # where Chrome shuts itself in
                raise OSError(errno.EPERM, path)
        elif action == "link":
            self._change(call, target, "link", source=path)
        elif action in ("write", "create", "remove", "chmod"):
            self._change(call, path, action)

    def _open(self, call: SystemCall, path: str, flags: int) -> None:
        if self._supervisor.watches_reads and not flags & (os.O_WRONLY | NO_CONTENT_FLAGS):
            self._supervisor.reading(call, path)
        if flags & WRITE_FLAGS:
            self._change(call, path, "create" if flags & _CREATE_ONLY == _CREATE_ONLY else "write")

    def _change(self, call: SystemCall, path: str, effect: Effect, source: str | None = None) -> None:
        self._supervisor.writing(call, path, source)
        self._save(call, lambda ledger: ledger.before_change(path, effect, call.pid))

    def _rename(self, call: SystemCall, source: str, target: str) -> None:
        self._supervisor.writing(call, source, None)
        self._supervisor.writing(call, target, source)
        self._save(call, lambda ledger: ledger.before_rename(source, target, call.pid))

    def _save(self, call: SystemCall, save: Callable[[Ledger], None]) -> None:
        while self._ledger:
            try:
                return save(self._ledger)
            except Unsavable as problem:
                self._give_up(problem, call)
        return None

    def _give_up(self, problem: Unsavable, call: SystemCall) -> None:
        if not self._ledger:
            return
        if not self._ledger.has_given_up(problem.name):
            path = self._ledger.root / problem.name
            if problem.name in self._refused or not self._supervisor.may_lose(path, problem.reason):
                self._refused.add(problem.name)
                raise OSError(errno.EPERM, problem.reason)
        self._ledger.give_up(problem, call.pid)


def _follows_link(action: Action, flags: int) -> bool:
    if action == "open":
        return not flags & os.O_NOFOLLOW and flags & _CREATE_ONLY != _CREATE_ONLY
    return action in ("write", "chmod") or (action == "link" and bool(flags & _LINK_FOLLOWS))
