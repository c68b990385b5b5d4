"""A paused system call: its arguments, read from its process, and its paths as that process sees them."""

import ctypes
import errno
import os
import struct
import sys
from contextlib import suppress

from tenon.workspace.journal import seccomp
from tenon.workspace.journal.syscalls import PathArguments, Syscall, syscall_of

_PATH_MAX = 4096
_USUAL_PATH = 256  # reading more would often cost a second page
_ENCODING = sys.getfilesystemencoding()
_OPEN_HOW = 437  # openat2
_NO_LINKS_IN_ROOT = 0x04 | 0x10
_WITHOUT_LINKS = {
    follow: struct.pack(
        "QQQ", os.O_PATH | os.O_CLOEXEC | (0 if follow else os.O_NOFOLLOW), 0, _NO_LINKS_IN_ROOT
    )
    for follow in (False, True)
}
_HOW_SIZE = ctypes.c_size_t(24)
_MAX_LINKS = 40
_AT_WORKING_DIRECTORY = -100 & 0xFFFFFFFF

_read_memory = seccomp.libc.process_vm_readv


class SystemCall:
    """The call that is waiting. One object stands for each call of a listener in turn."""

    def __init__(self, listener: int, has_one_root: bool = False) -> None:
        """`has_one_root` says that no caller can mount or change its root, so all see the same files."""
        self.pid = os.getpid()
        """The calling thread's id, as Tenon sees it."""
        self.name = ""
        """Such as "openat" or "connect"."""
        self.args: tuple[int, ...] = ()
        self.links: list[str] = []
        """Those that were followed to resolve its paths."""
        self._listener = listener
        self._has_one_root = has_one_root
        self._root_descriptor: int | None = None
        self._text: str | None = None  # the last one read for this call
        self._text_argument = 0
        self._id = 0
        self._buffer = ctypes.create_string_buffer(_PATH_MAX + 1)
        self._here = (ctypes.c_size_t * 2)()
        self._there = (ctypes.c_size_t * 2)()
        self._one = ctypes.c_ulong(1)
        self._no_flags = ctypes.c_ulong(0)

    @property
    def root(self) -> str:
        """Where the caller's own view of the files can be reached from here."""
        return f"/proc/{self.pid}/root"

    def become(self, notification: tuple[int, ...]) -> Syscall:
        self._id = notification[0]
        self._text = None
        self.links = []
        self.pid = notification[1]
        self.args = notification[6:]
        self.name, syscall = syscall_of(notification[4], notification[3])
        return syscall

    def read(self, address: int, size: int) -> bytes:
        """The caller's memory, as far as it is mapped."""
        buffer = ctypes.create_string_buffer(size)
        count = self._fill(buffer, address, size)
        return buffer.raw[:count]

    def replace_descriptor(self, number: int, mine: int, close_on_exec: bool) -> None:
        """Make the caller's descriptor `number` a copy of Tenon's descriptor `mine`."""
        seccomp.replace_descriptor(self._listener, self._id, number, mine, close_on_exec)

    def text(self, argument: int | None) -> str:
        """The string to which an argument points."""
        if argument is None:
            return ""
        if self._text is None or argument != self._text_argument:
            self._fill(self._buffer, self.args[argument], _USUAL_PATH)
            if len(self._buffer.value) >= _USUAL_PATH:
                self._fill(self._buffer, self.args[argument], _PATH_MAX)
            self._text = self._buffer.value.decode(_ENCODING, "surrogateescape")
            self._text_argument = argument
        return self._text

    def close(self) -> None:
        if self._root_descriptor is not None:
            os.close(self._root_descriptor)

    def path(self, where: PathArguments, follow: bool) -> str:
        """The absolute path that the call names, without links. `follow` is about its last part."""
        folder_argument, text_argument = where
        path = self.text(text_argument)
        if path == "/dev/null":
            return path
        if not path.startswith("/"):
            base = self._folder(folder_argument)
            path = f"{base}/{path}" if path else base
        folder, _, name = path.rpartition("/")
        if name in ("", ".", ".."):
            return self._walk(path)
        if self._has_one_root and "/../" not in path and self._has_no_link(path, follow):
            return os.path.normpath(path).replace("//", "/") if "/./" in path or "//" in path else path
        if follow and os.path.islink(self.root + path):
            return self._walk(path)
        if self._is_real(folder):
            return path
        # Under /dev/fd, the last part shows itself as a link only once the folder is resolved.
        return self._walk(path) if follow else f"{self._walk(folder)}/{name}"

    def resolve(self, path: str) -> str:
        """What a path that the caller gives stands for, without links."""
        return self._walk(path if path.startswith("/") else f"{self._folder(None)}/{path}")

    def _fill(self, buffer: "ctypes.Array[ctypes.c_char]", address: int, size: int) -> int:
        self._here[0] = ctypes.addressof(buffer)
        self._there[0] = address
        self._here[1] = self._there[1] = size
        count: int = _read_memory(self.pid, self._here, self._one, self._there, self._one, self._no_flags)
        if count < 0:
            error = ctypes.get_errno()
            raise OSError(error, os.strerror(error))
        return count

    def _folder(self, argument: int | None) -> str:
        descriptor = _AT_WORKING_DIRECTORY if argument is None else self.args[argument] & 0xFFFFFFFF
        link = "cwd" if descriptor == _AT_WORKING_DIRECTORY else f"fd/{descriptor}"
        return os.readlink(f"/proc/{self.pid}/{link}").removesuffix("/")

    def _has_no_link(self, path: str, follow: bool) -> bool:
        """The usual case, which one call settles."""
        if self._root_descriptor is None:
            self._root_descriptor = os.open(self.root, os.O_PATH)
        name = path.encode(_ENCODING, "surrogateescape")
        how = _WITHOUT_LINKS[follow]
        found = seccomp.libc.syscall(_OPEN_HOW, self._root_descriptor, name, how, _HOW_SIZE)
        if found < 0:
            return ctypes.get_errno() == errno.ENOENT
        os.close(found)
        return True

    def _is_real(self, folder: str) -> bool:
        """Whether no link is on the way. The kernel tells that in three calls, however deep the folder is."""
        try:
            descriptor = os.open(self.root + folder, os.O_PATH)
        except OSError:
            return False
        try:
            return os.readlink(f"/proc/self/fd/{descriptor}") == folder
        finally:
            os.close(descriptor)

    def _walk(self, path: str) -> str:
        """Follow links one by one: the kernel would take an absolute one from our root, not the caller's."""
        parts = path.split("/")[::-1]
        resolved = ""
        links = 0
        while parts and links <= _MAX_LINKS:
            part = parts.pop()
            if part == "..":
                resolved = resolved.rpartition("/")[0]
            elif part not in ("", "."):
                target = self._link_target(f"{resolved}/{part}")
                if target is None:
                    resolved += f"/{part}"
                    continue
                links += 1
                self.links.append(f"{resolved}/{part}")
                parts += target.split("/")[::-1]
                if target.startswith("/"):
                    resolved = ""
        return resolved

    def _link_target(self, path: str) -> str | None:
        place = self.root + path
        for own in ("/proc/self", "/proc/thread-self"):  # read from here, these would mean Tenon
            if path == own or path.startswith(f"{own}/"):
                place = f"/proc/{self.pid}{path.removeprefix(own)}"
        with suppress(OSError):
            return os.readlink(place)
        return None
