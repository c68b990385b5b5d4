"""The ways across the edge of the sandbox's network: out once it is approved, and in to its servers."""

import asyncio
import ctypes
import os
import re
import socket
import struct
from contextlib import ExitStack, suppress
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address, ip_address
from threading import Lock

from tenon.workspace.journal.call import SystemCall
from tenon.workspace.journal.seccomp import libc
from tenon.workspace.shell.sandbox.link import LauncherLink

Address = IPv4Address | IPv6Address

_LOOK_SECONDS = 0.1
_DIAGNOSTICS = (socket.AF_NETLINK, socket.SOCK_DGRAM, 4)  # see sock_diag(7)
_BY_FAMILY = 20
_DUMP = 0x301
_LISTENING = 1 << 10
_GET_DESCRIPTOR = 438  # pidfd_getfd
_IP_RECEIVE_ERRORS = 11
_COPIED_OPTIONS = (
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE),
    (socket.SOL_SOCKET, socket.SO_RCVTIMEO),
    (socket.SOL_SOCKET, socket.SO_SNDTIMEO),
    (socket.IPPROTO_TCP, socket.TCP_NODELAY),
    (socket.IPPROTO_IP, _IP_RECEIVE_ERRORS),
    (socket.IPPROTO_IPV6, socket.IPV6_V6ONLY),
)


class _Listeners:
    """The TCP servers of the network to which a netlink socket belongs."""

    def __init__(self, netlink: socket.socket) -> None:
        self.netlink = netlink
        self._lock = Lock()

    def by_port(self) -> dict[int, Address]:
        with self._lock, suppress(OSError):
            return self._of_family(socket.AF_INET6, 16) | self._of_family(socket.AF_INET, 4)
        return {}

    def _of_family(self, family: int, address_size: int) -> dict[int, Address]:
        query = struct.pack("BBxxI48x", family, socket.IPPROTO_TCP, _LISTENING)
        self.netlink.send(struct.pack("IHH8x", 16 + len(query), _BY_FAMILY, _DUMP) + query)
        found: dict[int, Address] = {}
        data = b""
        while True:
            data = data or self.netlink.recv(2**16)
            length, kind = struct.unpack_from("IH", data)
            if kind != _BY_FAMILY:
                return found
            found[int.from_bytes(data[20:22], "big")] = ip_address(data[24 : 24 + address_size])
            data = data[length:]


class Ports:
    """Offers each server in the sandbox at the same port of the host's loopback, for the user's browser."""

    def __init__(self, link: LauncherLink) -> None:
        self.taken: set[int] = set()  # these could not be offered, as the host uses them itself
        self._link = link
        self._offered: dict[int, list[socket.socket]] = {}
        self._relays: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._loop = asyncio.get_running_loop()
        self._closing = ExitStack()

    def belongs_to_host(self, port: int) -> bool:
        """Whether a server of the host's listens there, and none of the sandbox's."""
        return (
            port not in self._offered and port not in self._inside.by_port() and port in self._host.by_port()
        )

    def keep_looking(self) -> None:
        """Look for servers for as long as anything runs in the sandbox."""
        self._timer = self._timer or self._loop.call_later(_LOOK_SECONDS, self._look)

    def refresh(self) -> None:
        servers = self._inside.by_port() if self._link.is_open else {}
        self.taken &= servers.keys()
        for port in self._offered.keys() - servers.keys():
            self._withdraw(port)
        for port in servers.keys() - self._offered.keys():
            self._offer(port, servers[port])

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        for port in list(self._offered):
            self._withdraw(port)
        for relay in self._relays:
            relay.cancel()
        self._closing.close()

    @cached_property
    def _inside(self) -> _Listeners:
        return _Listeners(self._closing.enter_context(self._link.new_socket(*_DIAGNOSTICS)))

    @cached_property
    def _host(self) -> _Listeners:
        return _Listeners(self._closing.enter_context(socket.socket(*_DIAGNOSTICS)))

    def _look(self) -> None:
        self._timer = None
        is_busy = self._link.is_busy
        self.refresh()
        if is_busy:
            self.keep_looking()

    def _offer(self, port: int, address: Address) -> None:
        try:
            doors = [socket.create_server(("127.0.0.1", port))]
        except OSError:
            self.taken.add(port)
            return
        with suppress(OSError):  # the host may have no IPv6
            doors.append(socket.create_server(("::1", port), family=socket.AF_INET6))
        self.taken.discard(port)
        self._offered[port] = doors
        for door in doors:
            door.setblocking(False)
            self._loop.add_reader(door, self._accept, door, address, port)

    def _withdraw(self, port: int) -> None:
        for door in self._offered.pop(port):
            self._loop.remove_reader(door)
            door.close()

    def _accept(self, door: socket.socket, address: Address, port: int) -> None:
        with suppress(OSError):
            relay = self._loop.create_task(self._relay(door.accept()[0], address, port))
            self._relays.add(relay)
            relay.add_done_callback(self._relays.discard)

    async def _relay(self, visitor: socket.socket, address: Address, port: int) -> None:
        family = socket.AF_INET if address.version == 4 else socket.AF_INET6
        with suppress(OSError), visitor, self._link.new_socket(family, socket.SOCK_STREAM) as server:
            for end in (visitor, server):
                end.setblocking(False)
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self._loop.sock_connect(server, (str(address), port))
            await asyncio.gather(self._copy(visitor, server), self._copy(server, visitor))

    async def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := await self._loop.sock_recv(source, 2**16):
                await self._loop.sock_sendall(sink, data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


def destination(call: SystemCall) -> tuple[Address, int] | str | None:
    """Where a `connect` or `sendto` leads: an internet address and port, or the path of a Unix socket."""
    address, size = call.args[1:3] if call.name == "connect" else call.args[4:6]
    data = call.read(address, min(size & 0xFFFFFFFF, 128)).ljust(24, b"\0")
    (family,) = struct.unpack_from("H", data)
    if family == socket.AF_UNIX:
        return os.fsdecode(data[2:].partition(b"\0")[0]) or None  # abstract names belong to the network
    if family not in (socket.AF_INET, socket.AF_INET6):
        return None
    host = ip_address(data[4:8] if family == socket.AF_INET else data[8:24])
    return getattr(host, "ipv4_mapped", None) or host, int.from_bytes(data[2:4], "big")


def is_sandboxs_own(call: SystemCall, path: str) -> bool:
    """Whether the Unix socket at the real `path` was bound on the sandbox's network."""
    with open(f"/proc/{call.pid}/net/unix", "rb") as table:
        names = [os.fsdecode(name) for name in re.findall(rb"(?m)^(?:\S+ +){7}(.+)$", table.read())]
    return any(
        os.path.realpath(name) == path if name.startswith("/") else path.endswith(f"/{name.lstrip('./')}")
        for name in names
    )


def socket_of(call: SystemCall) -> socket.socket:
    """Tenon's own handle on the socket that the call uses."""
    with open(f"/proc/{call.pid}/status", "rb") as status:
        leader = int(re.findall(rb"Tgid:\s*(\d+)", status.read())[0])
    process = os.pidfd_open(leader)
    try:
        descriptor = libc.syscall(_GET_DESCRIPTOR, process, ctypes.c_int(call.args[0]), 0)
    finally:
        os.close(process)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "pidfd_getfd")
    return socket.socket(fileno=descriptor)


def move_to_host(call: SystemCall, inside: socket.socket) -> int:
    """Give the caller a socket of the host's network in place of its own. Returns the new one's inode."""
    number = call.args[0] & 0xFFFFFFFF
    with open(f"/proc/{call.pid}/fdinfo/{number}", "rb") as info:
        flags = int(re.findall(rb"flags:\s*(\d+)", info.read())[0], 8)
    with socket.socket(inside.family, inside.type, inside.proto) as outside:
        os.set_blocking(outside.fileno(), not flags & os.O_NONBLOCK)
        for option in _COPIED_OPTIONS:
            with suppress(OSError):  # it is not one of this kind of socket
                outside.setsockopt(*option, inside.getsockopt(*option, 16))
        call.replace_descriptor(number, outside.fileno(), bool(flags & os.O_CLOEXEC))
        return os.fstat(outside.fileno()).st_ino
