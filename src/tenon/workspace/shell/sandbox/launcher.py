"""The first process in the sandbox. It stays, and starts each command with its own view of the files.

It runs as a script on the standard library alone, and holds capabilities that no command inherits. Requests
come on stdin, each with a socket for its reply. Each gets a thread, since namespaces, the working directory
and a seccomp filter belong to one thread and go with it.
"""

import _socket
import _thread
import ctypes
import fcntl
import marshal
import os
import struct
import sys

TYPE_CHECKING = False  # importing `typing` would double the time that it takes to start
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_NEW_MOUNTS = 0x20000
_NEW_NETWORK = 0x40000000
_READ_ONLY = 1
_REMOUNT = 32
_BIND = 4096
_RECURSIVE = 16384
_DETACH = 2
_KEPT_FLAGS = os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC  # the kernel refuses a remount that drops these
_SET_INTERFACE_FLAGS = 0x8914
_SET_DUMPABLE = 4
_DROP_CAPABILITY = 24
_CAPABILITIES_VERSION = 0x20080522
_SIGINT = 2
_MAY_BE_IGNORED = (2, 3, 13, 25)  # SIGINT and SIGQUIT in a background job; SIGPIPE and SIGXFSZ by Python
_BLANKS = "/run/tenon"
_MOST_DESCRIPTORS = 8

_libc = ctypes.CDLL(None, use_errno=True)


def send(channel: _socket.socket, message: object, descriptors: "list[int]") -> None:
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack(f"{len(descriptors)}i", *descriptors))
    channel.sendmsg([marshal.dumps(message)], [rights] if descriptors else [])  # type: ignore[arg-type]


def receive(channel: _socket.socket) -> "tuple[Any, list[int]]":
    """Raises EOFError once the other end has closed."""
    room = _socket.CMSG_SPACE(4 * _MOST_DESCRIPTORS)
    data, extras, _, _ = channel.recvmsg(2**14, room, _socket.MSG_CMSG_CLOEXEC)
    return marshal.loads(data), [number for extra in extras for number in memoryview(extra[2]).cast("i")]


def _checked(result: int, subject: str = "") -> None:
    if result < 0:
        error = ctypes.get_errno()
        raise OSError(error, os.strerror(error), subject or None)


def _mount(source: str, target: str, flags: int, kind: str = "", options: str = "") -> None:
    texts = map(os.fsencode, (source, target, kind))
    _checked(_libc.mount(*texts, ctypes.c_ulong(flags), os.fsencode(options)), target)


def _remount(point: str, flags: int) -> None:
    _mount("", point, _REMOUNT | _BIND | flags | os.statvfs(point).f_flag & _KEPT_FLAGS)


def _mount_points() -> list[str]:
    with open("/proc/thread-self/mountinfo", "rb") as table:
        escaped = [line.split(b" ")[4] for line in table]
    return [os.fsdecode(each.decode("unicode_escape").encode("latin-1")) for each in escaped]


def _new_network() -> int:
    """A namespace with only a loopback. A thread makes it, since there would be no way back to the host's."""
    made: list[int] = []
    done = _thread.allocate_lock()

    def make() -> None:
        try:
            _checked(_libc.unshare(_NEW_NETWORK), "a network namespace")
            handle = _socket.socket()
            fcntl.ioctl(handle.fileno(), _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", 1))
            handle.close()
            made.append(os.open("/proc/thread-self/ns/net", os.O_RDONLY))
        finally:
            done.release()

    done.acquire()
    _thread.start_new_thread(make, ())
    done.acquire()
    if not made:
        raise OSError("it may not make a network of its own")
    return made[0]


def _keep_capabilities_from_children() -> None:
    capability = 0
    while _libc.prctl(_DROP_CAPABILITY, ctypes.c_ulong(capability), 0, 0, 0) == 0:
        capability += 1
    if not capability:
        _checked(-1, "dropping capabilities")
    header = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0)
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted and inheritable, in two halves
    _checked(_libc.capget(header, sets))
    sets[2] = sets[5] = 0
    _checked(_libc.capset(header, sets))
    _checked(_libc.prctl(_SET_DUMPABLE, ctypes.c_ulong(0), 0, 0, 0))


def _spawn(choices: list[list[str]], environment: dict[str, str], copies: list[tuple[int, int, int]]) -> int:
    """Start the first of the argument lists whose program is on PATH and will start, or else the last."""

    def start(program: str, argv: list[str]) -> int:
        return os.posix_spawn(
            program, argv, environment, file_actions=copies, setsid=True, setsigdef=_MAY_BE_IGNORED
        )

    for argv in choices[:-1]:
        places = [""] if "/" in argv[0] else environment["PATH"].split(":")
        programs = (os.path.join(place, argv[0]) for place in places)
        try:
            return start(next(each for each in programs if os.access(each, os.X_OK)), argv)
        except (OSError, StopIteration):
            continue
    return start(choices[-1][0], choices[-1])


class Launcher:
    def __init__(self, seccomp: str, places: dict[str, bool]) -> None:
        """`places` says of some folders whether they are writable. The nearest one above a mount decides."""
        self._control = _socket.socket(fileno=0)
        self._views: dict[int, int] = {}  # the mount namespace of each running command, by its pid
        self._lock = _thread.allocate_lock()
        self._started_one = _thread.allocate_lock()
        # The file of the recorder's filter, which cannot be imported by name from here.
        module: dict[str, Any] = {"__name__": "seccomp"}
        with open(seccomp, "rb") as source:
            exec(source.read(), module)
        self._install: Callable[[bytes], int] = module["install"]
        _checked(_libc.unshare(_NEW_MOUNTS), "a mount namespace")
        self._points = _mount_points()
        self._seal(places)
        self._network = _new_network()
        _keep_capabilities_from_children()
        _libc.signal(_SIGINT, None)  # process 1 gets only the signals for which it has a handler

    def serve(self) -> None:
        _thread.start_new_thread(self._reap, ())
        send(self._control, "ready", [os.open("/proc", os.O_RDONLY)])
        try:
            while True:
                _thread.start_new_thread(self._answer, receive(self._control))
        except (EOFError, ConnectionError):
            os._exit(0)  # the kernel ends every other process in the sandbox

    def _seal(self, places: dict[str, bool]) -> None:
        """Bubblewrap could make these mounts read-only, but then no approval could open a part of one."""
        os.mkdir(_BLANKS)
        os.mkdir(f"{_BLANKS}/folder", 0)
        os.close(os.open(f"{_BLANKS}/file", os.O_CREAT, 0))
        self._read_only(_BLANKS)
        for point in self._points:
            above = [place for place in places if f"{point}/".startswith(f"{place}/")]
            if os.path.exists(point) and not (above and places[max(above, key=len)]):
                try:
                    _remount(point, _READ_ONLY)
                except OSError:
                    if not os.statvfs(point).f_flag & os.ST_RDONLY and os.path.ismount(point):
                        raise  # otherwise another mount has covered it

    def _answer(self, request: "tuple[Any, ...]", descriptors: list[int]) -> None:
        reply = _socket.socket(fileno=descriptors[0])
        name, *arguments = request
        given: list[int] = []
        try:
            value, given = getattr(self, name)(*arguments, *descriptors[1:])
            send(reply, (0, value), given)
        except OSError as error:
            send(reply, (error.errno or -1, str(error)), [])
        finally:
            reply.close()
            for descriptor in (*descriptors[1:], *given):
                os.close(descriptor)

    def _reap(self) -> None:
        while True:
            try:
                pid, status = os.wait()
            except ChildProcessError:
                self._started_one.acquire()
                continue
            with self._lock:
                view = self._views.pop(pid, None)
            if view is not None:
                send(self._control, (pid, os.waitstatus_to_exitcode(status)), [])
                os.close(view)  # held until now, as taking it down is slow

    # Requests. Each gives a value and descriptors.

    def start(self, numbers: list[int], details: int, *descriptors: int) -> tuple[int, list[int]]:
        """`numbers` are those that the `descriptors` get in the command."""
        choices, folder, environment, mounts, online, program = marshal.loads(
            os.pread(details, os.fstat(details).st_size, 0)
        )
        _checked(_libc.unshare(_NEW_MOUNTS))
        if not online:
            _checked(_libc.setns(self._network, _NEW_NETWORK))
        self._arrange(mounts)
        os.chdir(folder)
        view = os.open("/proc/thread-self/ns/mnt", os.O_RDONLY)
        copies = [(os.POSIX_SPAWN_DUP2, *pair) for pair in zip(descriptors, numbers, strict=True)]
        listener = [self._install(program)] if program else []
        with self._lock:
            pid = _spawn(choices, environment, copies)
            self._views[pid] = view
            if self._started_one.locked():
                self._started_one.release()
        return pid, listener

    def rearrange(self, mounts: list[tuple[str, str]], view: int) -> tuple[None, list[int]]:
        """Change what a running command sees."""
        _checked(_libc.unshare(_NEW_MOUNTS))  # only a thread with a root of its own may change namespace
        _checked(_libc.setns(view, _NEW_MOUNTS))
        self._arrange(mounts)
        return None, []

    def signal(self, session: int, number: int) -> tuple[None, list[int]]:
        for name in filter(str.isdigit, os.listdir("/proc")):
            try:
                if os.getsid(int(name)) == session:
                    os.killpg(os.getpgid(int(name)), number)
            except ProcessLookupError:
                continue
        return None, []

    def socket(self, family: int, kind: int, protocol: int) -> tuple[None, list[int]]:
        _checked(_libc.setns(self._network, _NEW_NETWORK))
        return None, [_socket.socket(family, kind, protocol).detach()]

    def terminal(self) -> tuple[None, list[int]]:
        return None, list(os.openpty())

    # Ways to mount a path

    def _arrange(self, mounts: list[tuple[str, str]]) -> None:
        for way, path in mounts:
            if os.path.exists(path):
                getattr(self, f"_{way}")(path)

    def _sealed(self, path: str) -> None:
        """Read-only, but for what is mounted inside it."""
        _mount(path, path, _BIND | _RECURSIVE)
        _remount(path, _READ_ONLY)

    def _read_only(self, path: str) -> None:
        self._sealed(path)
        for point in self._points:
            if point.startswith(f"{path}/") and os.path.ismount(point):
                _remount(point, _READ_ONLY)

    def _writable(self, path: str) -> None:
        _mount(path, path, _BIND | _RECURSIVE)
        _remount(path, 0)

    def _unlocked(self, path: str) -> None:
        """Make a `_read_only` path writable, also for a process that is already inside it."""
        _remount(path, 0)

    def _released(self, path: str) -> None:
        """Take a `_read_only` mount away, as a mount point cannot be replaced or removed."""
        _remount(path, 0)
        _checked(_libc.umount2(os.fsencode(path), _DETACH), path)

    def _hidden(self, path: str) -> None:
        _mount(f"{_BLANKS}/{'folder' if os.path.isdir(path) else 'file'}", path, _BIND)

    def _throwaway(self, path: str) -> None:
        """Writes go to memory, and are gone with the command. Without overlays it stays as it is."""
        os.chdir(path)
        _mount("tmpfs", f"{_BLANKS}/folder", 0, "tmpfs")
        try:
            for name in ("upper", "work"):
                os.mkdir(f"{_BLANKS}/folder/{name}")
            layers = f"lowerdir=.,upperdir={_BLANKS}/folder/upper,workdir={_BLANKS}/folder/work,userxattr"
            _mount("overlay", path, 0, "overlay", layers)
        except OSError:
            pass
        finally:
            _checked(_libc.umount2(f"{_BLANKS}/folder".encode(), _DETACH))


if __name__ == "__main__":
    try:
        launcher = Launcher(sys.argv[1], {each[1:]: each[0] == "+" for each in sys.argv[2:]})
    except OSError as problem:
        sys.exit(f"its launcher failed: {problem}")
    launcher.serve()
