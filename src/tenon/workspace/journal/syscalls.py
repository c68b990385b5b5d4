"""The system calls that change files or reach the network, and the filter that picks them out."""

import errno
import os
import struct
from functools import cache
from typing import Literal

from msgspec import Struct

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
NO_CONTENT_FLAGS = os.O_DIRECTORY | os.O_PATH

Action = Literal[
    "open", "open_how", "write", "create", "link", "remove", "rename", "chmod", "connect", "chroot"
]
# Which arguments hold a path's folder descriptor and its text. None is the working directory, or no text.
PathArguments = tuple[int | None, int | None]


class Syscall(Struct, frozen=True):
    action: Action
    numbers: tuple[int | None, int | None, int | None, int | None]  # in the order of `_ABIS`
    path: PathArguments = (None, 0)
    target: PathArguments = (None, None)  # of a rename or a hard link
    detail: int | None = None  # the argument with the flags or the socket address


_X86_64 = 0xC000003E
_ABIS = (_X86_64, 0x40000003, 0xC00000B7, 0x40000028)  # x86-64, i386, AArch64 and 32-bit Arm
_X32_BIT = 0x40000000  # x32 programs use x86-64's numbers with this bit set
_IO_URING_SETUP = 425
# mount, pivot_root, open_tree, move_mount, fsopen and open_tree_attr. With a user namespace of its own, a
# command could use them to reach a file under another name, which a supervisor would not know.
_MOUNTING = ((165, 21, 40, 21), (155, 217, 41, 218), *((number,) * 4 for number in (428, 429, 430, 467)))

_SYSCALLS = {
    "openat": Syscall("open", (257, 295, 56, 322), (0, 1), detail=2),
    "open": Syscall("open", (2, 5, None, 5), detail=1),
    "openat2": Syscall("open_how", (437, 437, 437, 437), (0, 1), detail=2),
    "creat": Syscall("write", (85, 8, None, 8)),
    "truncate": Syscall("write", (76, 92, 45, 92)),
    "truncate64": Syscall("write", (None, 193, None, 193)),
    "mkdir": Syscall("create", (83, 39, None, 39)),
    "mkdirat": Syscall("create", (258, 296, 34, 323), (0, 1)),
    "mknod": Syscall("create", (133, 14, None, 14)),
    "mknodat": Syscall("create", (259, 297, 33, 324), (0, 1)),
    "link": Syscall("link", (86, 9, None, 9), (None, 0), (None, 1)),
    "linkat": Syscall("link", (265, 303, 37, 330), (0, 1), (2, 3), detail=4),
    "symlink": Syscall("create", (88, 83, None, 83), (None, 1)),
    "symlinkat": Syscall("create", (266, 304, 36, 331), (1, 2)),
    "unlink": Syscall("remove", (87, 10, None, 10)),
    "unlinkat": Syscall("remove", (263, 301, 35, 328), (0, 1)),
    "rmdir": Syscall("remove", (84, 40, None, 40)),
    "rename": Syscall("rename", (82, 38, None, 38), (None, 0), (None, 1)),
    "renameat": Syscall("rename", (264, 302, 38, 329), (0, 1), (2, 3)),
    "renameat2": Syscall("rename", (316, 353, 276, 382), (0, 1), (2, 3), detail=4),
    "chmod": Syscall("chmod", (90, 15, None, 15)),
    "fchmod": Syscall("chmod", (91, 94, 52, 94), (0, None)),
    "fchmodat": Syscall("chmod", (268, 306, 53, 333), (0, 1)),
    "fchmodat2": Syscall("chmod", (452, 452, 452, 452), (0, 1)),
    # An access list sets the mode too, and `cp -p` sets modes in that way.
    "setxattr": Syscall("chmod", (188, 226, 5, 226)),
    "fsetxattr": Syscall("chmod", (190, 228, 7, 228), (0, None)),
    "chroot": Syscall("chroot", (161, 61, 51, 61)),
    "connect": Syscall("connect", (42, 362, 203, 283), detail=1),
    "sendto": Syscall("connect", (44, 369, 206, 290), detail=4),
}
_BY_NUMBER = {
    (abi, number): (name, syscall)
    for name, syscall in _SYSCALLS.items()
    for abi, number in zip(_ABIS, syscall.numbers, strict=True)
}

_LOAD = 0x20
_AND = 0x54
_IF_EQUAL = 0x15
_IF_ANY_BIT = 0x45
_RETURN = 0x06
_ALLOW = 0x7FFF0000
_NOTIFY = 0x7FC00000
_FAIL = 0x00050000
_NUMBER_OFFSET = 0
_ABI_OFFSET = 4
_ARGUMENTS_OFFSET = 16


def syscall_of(abi: int, number: int) -> tuple[str, Syscall]:
    return _BY_NUMBER[abi, number & ~_X32_BIT]


@cache
def filter_program(*, supervised: bool = False, reads: bool = False) -> bytes:
    """A BPF program under which each call that may write waits for an answer. The rest cost nothing."""
    program = b""
    for abi in _ABIS[:2] if os.uname().machine == "x86_64" else _ABIS[2:]:
        block = _instruction(_LOAD, _NUMBER_OFFSET) + _instruction(_AND, ~_X32_BIT & 0xFFFFFFFF)
        # A ring's operations pass no filter. Programs fall back to plain calls, as they do in containers.
        block += _if_equal(_IO_URING_SETUP, _instruction(_RETURN, _FAIL | errno.ENOSYS))
        for numbers in _MOUNTING if supervised else ():
            block += _if_equal(numbers[_ABIS.index(abi)], _instruction(_RETURN, _FAIL | errno.EPERM))
        for syscall in _SYSCALLS.values():
            number = syscall.numbers[_ABIS.index(abi)]
            if number is not None and (supervised or syscall.action not in ("connect", "chroot")):
                block += _if_equal(number, _verdict(syscall, reads))
        block += _instruction(_RETURN, _ALLOW)
        program += _instruction(_LOAD, _ABI_OFFSET) + _if_equal(abi, block)
    return program + _instruction(_RETURN, _FAIL | errno.ENOSYS)


def _verdict(syscall: Syscall, reads: bool) -> bytes:
    notify = _instruction(_RETURN, _NOTIFY)
    bits = {"open": WRITE_FLAGS, "connect": 0xFFFFFFFF}.get(syscall.action)  # write flags, or any address
    if bits is None or syscall.detail is None:
        return notify
    load = _instruction(_LOAD, _ARGUMENTS_OFFSET + 8 * syscall.detail)
    allow = _instruction(_RETURN, _ALLOW)
    verdict = load + _instruction(_IF_ANY_BIT, bits, otherwise_skip=1) + notify
    if reads and syscall.action == "open":
        return verdict + _instruction(_IF_ANY_BIT, NO_CONTENT_FLAGS, otherwise_skip=1) + allow + notify
    return verdict + allow


def _if_equal(value: int, then: bytes) -> bytes:
    return _instruction(_IF_EQUAL, value, otherwise_skip=len(then) // 8) + then


def _instruction(code: int, value: int, otherwise_skip: int = 0) -> bytes:
    return struct.pack("HBBI", code, 0, otherwise_skip, value)
