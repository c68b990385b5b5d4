"""Linux's seccomp listener, which pauses chosen system calls until they are answered.

This file uses the standard library alone, because it is also loaded inside the sandbox and run as a script.
See seccomp_unotify(2).
"""

import ctypes
import errno
import fcntl
import os
import select
import struct
import sys
from collections.abc import Callable
from contextlib import suppress

SECCOMP_CALL = {"x86_64": 317, "aarch64": 277}

_SET_MODE_FILTER = 1
_SPEC_ALLOW = 1 << 2  # or older kernels slow the command down with a speculation defence
_NEW_LISTENER = 1 << 3
_WAIT_KILLABLE = 1 << 5  # a signal does not interrupt a call that is being answered; since Linux 5.19
_SET_NO_NEW_PRIVS = 38

_RECEIVE = 0xC0502100
_SEND = 0xC0182101
_SET_FLAGS = 0x40082104
_SYNC_WAKE_UP = 1
_CONTINUE = 1
_ADD_DESCRIPTOR = 0x40182103
_AT_THAT_NUMBER = 1
_NOTIFICATION = struct.Struct("QIIiIQ6Q")  # id, thread, flags, call number, ABI, address, arguments
_RESPONSE = struct.Struct("QqiI")

libc = ctypes.CDLL(None, use_errno=True)

# It is given the fields of a notification. None lets the call go on; else the result, or minus an errno.
Judge = Callable[[tuple[int, ...]], int | None]


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def install(program: bytes) -> int:
    """Put this thread, and all that it starts, under a BPF program. Returns the listener's descriptor."""
    number = SECCOMP_CALL[os.uname().machine]
    address = ctypes.byref(_Program(len(program) // 8, program))
    flags = _NEW_LISTENER | _SPEC_ALLOW | _WAIT_KILLABLE
    may_gain_privileges = True
    while (listener := int(libc.syscall(number, _SET_MODE_FILTER, flags, address))) < 0:
        error = ctypes.get_errno()
        if error == errno.EINVAL and flags & _WAIT_KILLABLE:
            flags &= ~_WAIT_KILLABLE
        elif error == errno.EACCES and may_gain_privileges:
            libc.prctl(_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
            may_gain_privileges = False
        else:
            raise OSError(error, os.strerror(error))
    return listener


def serve(listener: int, judge: Judge, pause: Callable[[bool], float | None]) -> None:
    """Answer calls until the last process under the filter has gone.

    `pause` is told whether a call was just answered, and gives the seconds after which it is called anyway.
    """
    with suppress(OSError):  # since Linux 6.6, both sides can stay on one processor
        fcntl.ioctl(listener, _SET_FLAGS, _SYNC_WAKE_UP)
    poll = select.poll()
    poll.register(listener, select.POLLIN)
    blank = bytes(_NOTIFICATION.size)
    events: list[tuple[int, int]] = []
    while True:
        seconds = pause(bool(events))
        events = poll.poll(seconds and seconds * 1000)
        if not events:
            continue
        if not events[0][1] & (select.POLLIN | select.POLLERR):
            return
        try:
            call = _NOTIFICATION.unpack(fcntl.ioctl(listener, _RECEIVE, blank))
            result = judge(call)
            if result is None:
                response = _RESPONSE.pack(call[0], 0, 0, _CONTINUE)
            else:
                response = _RESPONSE.pack(call[0], max(result, 0), min(result, 0), 0)
            fcntl.ioctl(listener, _SEND, response)
        except (FileNotFoundError, InterruptedError):  # the caller was killed or interrupted meanwhile
            continue


def is_idle(listener: int, patience: float) -> bool:
    """Whether the last process under the filter has gone, or goes within so many seconds."""
    poll = select.poll()
    poll.register(listener, select.POLLIN)
    return any(events & select.POLLHUP for _, events in poll.poll(patience * 1000))


def replace_descriptor(listener: int, call: int, number: int, ours: int, close_on_exec: bool) -> None:
    """Put a copy of one of our descriptors in the process of a waiting call, under the given number."""
    flags = os.O_CLOEXEC if close_on_exec else 0
    fcntl.ioctl(listener, _ADD_DESCRIPTOR, struct.pack("QIIII", call, _AT_THAT_NUMBER, ours, number, flags))


if __name__ == "__main__":
    # Without a listener every filtered call fails. This one takes over when Tenon's end of stdin closes.
    sys.stdin.read()
    serve(int(sys.argv[1]), lambda call: None, lambda answered: None)
