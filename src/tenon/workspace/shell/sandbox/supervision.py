"""Judging one command's system calls while they wait, and putting a question where one needs approval."""

import asyncio
import errno
import os
import socket
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import CancelledError, Future
from pathlib import Path

from tenon.events.files import AccessKind, CommandAccessEvent
from tenon.workspace.journal.call import SystemCall
from tenon.workspace.journal.recording import Done, Supervisor
from tenon.workspace.policy import INSTALLED, POWER_FOLDERS
from tenon.workspace.shell.sandbox import repository, sockets
from tenon.workspace.shell.sandbox.bounds import Bounds
from tenon.workspace.shell.sandbox.link import LauncherLink, Mount
from tenon.workspace.shell.sandbox.mounts import PRIVATE, everything_in, host_sockets, is_under

Asker = Callable[
    [AccessKind, str, str, bool], Coroutine[None, None, CommandAccessEvent]
]  # kind, target, reason, quiet

_SEARCHERS = {"grep", "rg", "ag", "ugrep"}  # like the search tools, these skip a secret and ask nobody
_REMOVES = ("unlink", "rmdir")
_MAKES = ("mkdir", "mknod", "symlink", "link")
_NAME_SERVICE_PORT = 53
_BRINGS_SETTINGS = "could bring in settings that run programs"


class CommandSupervisor(Supervisor):
    """Mounts and namespaces are the boundary. This opens them on approval, and guards what no mount can."""

    def __init__(
        self, bounds: Bounds, link: LauncherLink, ports: sockets.Ports, access: Collection[str], ask: Asker
    ) -> None:
        self.mounts: list[Mount] = []  # those that the command starts with
        self.unwatched = bounds.system
        self._bounds = bounds
        self._link = link
        self._ports = ports
        self._access = access
        self._ask = ask
        self._loop = asyncio.get_running_loop()
        self._question: Future[CommandAccessEvent] | None = None
        self._answers: dict[tuple[str, str], bool] = {(kind, ""): True for kind in access}
        self._repositories = bounds.repositories()
        self._lifts: set[Mount] = set()  # what approvals have changed about its mounts
        self._made: set[str] = set()  # what it made itself is no secret from it
        self._passing: set[str] = set()  # files that it made in a repository, and so may remove
        self._host_sockets: set[int] = set()

    def withdraw_question(self) -> None:
        if self._question:
            self._question.cancel()

    # Reading

    def reading(self, call: SystemCall, path: str) -> None:
        if reason := self._why_unreadable(path):
            if not is_under(path, self._bounds.hidden):  # a mount refuses those
                self._read_guarded(call, path, reason)
        elif path.endswith("/HEAD"):
            self._bounds.mask_committed_secrets()
            self._open_push_target(call, os.path.dirname(path))
        if call.links and not is_under(path, self._bounds.projects) and os.path.exists(call.root + path):
            self._read_through_links(call)

    def _read_through_links(self, call: SystemCall) -> None:
        for link in call.links:
            if link not in self._made and (place := self._bounds.place_behind(link)):
                reason = f"is outside the project, behind the link {os.path.relpath(link, self._bounds.root)}"
                quiet = self._program(call) in _SEARCHERS
                self._require("read", place, reason, about=place, quiet=quiet, error=errno.EACCES)

    def _why_unreadable(self, path: str) -> str | None:
        return None if path in self._made else self._bounds.why_unreadable(path)

    def _read_guarded(self, call: SystemCall, path: str, reason: str) -> None:
        if not os.path.exists(call.root + path):
            return  # it fails anyway
        program = self._program(call)
        if not (_is_git(program) and self._bounds.open_to_git(path)):
            self._require("read", path, reason, about=path, quiet=program in _SEARCHERS, error=errno.EACCES)

    def _keep_guarded(self, call: SystemCall, source: str, target: str) -> None:
        """Under its new name, a file must be guarded as well as it was."""
        moved = [source]
        is_installed = not (
            INSTALLED.isdisjoint(source.split("/")) or INSTALLED.isdisjoint(target.split("/"))
        )
        if os.path.isdir(source) and not (os.path.islink(source) or is_installed):
            moved += [entry.path for entry in everything_in(source)]
        for old in moved:
            new = target + old.removeprefix(source)
            if old in self._made:
                self._made.add(new)
            elif (reason := self._why_unreadable(old)) and not self._bounds.is_as_secret(old, new):
                self._read_guarded(call, old, reason)
            else:
                self._made.discard(new)
            for path in (old, new) if old != source and is_under(new, self._bounds.projects) else ():
                if reason := self._bounds.why_unwritable(path):
                    self._require("edit", path, reason, about=reason)

    # Writing

    def writing(self, call: SystemCall, path: str, source: str | None) -> None:
        bounds = self._bounds
        if source:
            self._keep_guarded(call, source, path)
            if call.name.startswith("link") and not bounds.is_open_to_change(source):
                raise OSError(errno.EXDEV, source)  # it could be changed through the link; programs then copy
        elif call.name.startswith(_REMOVES):
            self._made.discard(path)
        elif not os.path.lexists(path):
            self._made.add(path)
        is_frozen = "read_only" in self._access and is_under(path, (*bounds.projects, *self._repositories))
        if not is_frozen and bounds.is_unguarded(path):
            return
        if os.path.lexists(path) if call.name.startswith(_MAKES) else _removes_nothing(call, path):
            return  # it fails anyway, and with the error that `mkdir -p` or `rm -f` expects
        if is_frozen:
            if not is_under(path, [place for way, place in self.mounts if way == "throwaway"]):
                raise OSError(errno.EROFS, path)
        elif folder := next((each for each in self._repositories if is_under(path, [each])), None):
            self._write_repository(call, folder, path, source)
        elif is_under(path, bounds.projects):
            self._edit(call, path, source)
        elif is_under(path, [bounds.scratch.folder]) and not (
            bounds.scratch.claim(path) or _is_dead_socket(path)
        ):
            raise OSError(errno.EROFS, path)

    def _edit(self, call: SystemCall, path: str, source: str | None) -> None:
        reason = self._bounds.why_unwritable(path)
        name = os.path.basename(path)
        if not reason and INSTALLED.isdisjoint(path.split("/")) and not call.name.startswith(_REMOVES):
            if name in (".git", *POWER_FOLDERS) and self._takes_place_of_folder(call, name, source):
                reason = _BRINGS_SETTINGS
            elif "/.git/" in path:  # a nested repository, which undo covers like any other files
                reason = self._why_git_runs(call, path.rpartition("/.git/")[2], path, source)
        if reason:
            self._require("edit", path, reason, about=reason)
            self._release(call, path, self._bounds.lockable)

    def _takes_place_of_folder(self, call: SystemCall, name: str, source: str | None) -> bool:
        if name == ".git":
            return not call.name.startswith("mkdir") and not _is_git(self._program(call))
        return bool(source) or call.name.startswith("symlink")

    def _release(self, call: SystemCall, path: str, places: Collection[str]) -> None:
        """Take away the read-only mount that covers the path, if it is at one of the `places`."""
        for place in places:
            if ("read_only", place) in self.mounts and is_under(path, [place]):
                self._lift(call, ("released", place))

    def _lift(self, call: SystemCall, mount: Mount, *then: Mount) -> None:
        if mount not in self._lifts:
            self._link.rearrange(call.pid, [mount, *then])
            self._lifts.add(mount)

    def may_lose(self, path: Path, reason: str) -> bool:
        return self._approved("unsaved", str(path), reason, about=str(path), quiet=False)

    # Git

    def _write_repository(self, call: SystemCall, folder: str, path: str, source: str | None) -> None:
        name = path.removeprefix(folder).removeprefix("/")
        self._require_repository(call, folder, path, source)
        if ("read_only", folder) in self.mounts and ("unlocked", folder) not in self._lifts:
            self._open_repository(call, ("unlocked", folder))
        is_locked = ("read_only", path) in self.mounts and ("released", path) not in self._lifts
        if name == "config" and source and is_locked:
            self._replace_configuration(path, source)
            raise Done
        is_replaced = not name and not call.name.startswith(("mkdir", *_REMOVES))
        reason = _BRINGS_SETTINGS if is_replaced else self._why_git_runs(call, name, path, source)
        if reason:
            self._require("edit", path, reason, about=reason)
        if reason or self._answers.get(("unsaved", folder)):
            self._release(
                call, path, [f"{folder}/{each}" for each in repository.RUNS_CODE] if name else [folder]
            )

    def _require_repository(self, call: SystemCall, folder: str, path: str, source: str | None) -> None:
        """Leave to use git is no leave to delete the repository, which undo does not cover."""
        is_git = _is_git(self._program(call))
        if is_git and path.endswith("index.lock") and repository.only_refreshes_index(_arguments(call)):
            raise OSError(errno.EROFS, path)
        takes_away = call.name.startswith(_REMOVES) or (call.name.startswith("rename") and not source)
        if takes_away and not (is_git or path in self._passing or path.endswith(".lock")):
            self._require("unsaved", folder, "undo does not cover the repository", about=folder)
        elif not self._answers.get(("unsaved", folder)):
            self._require("git", folder, "")
        if not os.path.lexists(path):
            self._passing.add(path)

    def _open_repository(self, call: SystemCall, opening: Mount) -> None:
        places = (f"{opening[1]}/{each}" for each in repository.RUNS_CODE)
        locked: list[Mount] = [("read_only", place) for place in places if os.path.exists(place)]
        self._lift(call, opening, *locked)
        self.mounts += locked

    def _open_push_target(self, call: SystemCall, folder: str) -> None:
        """The receiving end of a push reads HEAD before it enters the folder: the time to mount it."""
        if "read_only" in self._access or is_under(folder, (*self._bounds.projects, *self._repositories)):
            return
        if self._bounds.scratch.owns(folder) or not os.path.isdir(f"{folder}/objects"):
            return
        if _is_git(self._program(call)) and any(
            word.endswith("receive-pack") for word in _arguments(call)[:2]
        ):
            self._require("git", folder, "")
            self._open_repository(call, ("writable", folder))
            self._repositories.append(folder)

    def _why_git_runs(self, call: SystemCall, name: str, path: str, source: str | None) -> str | None:
        if not repository.runs_code(name) or call.name.startswith(("chmod", "fchmod", *_REMOVES)):
            return None
        if source and os.path.basename(name).startswith("config"):
            return self._why_risky(path, repository.configuration(source))
        if name == "config" and not os.path.lexists(path) and self._program(call) == "cargo":
            return None  # `cargo new` makes it empty, and then fills it as git does
        return "holds commands that git runs"

    def _why_risky(self, path: str, new: bytes) -> str | None:
        risky = repository.risky_settings(repository.configuration(path), new, self._bounds.root)
        return f"would get the setting {risky[0]}, with which git may run a program" if risky else None

    def _replace_configuration(self, path: str, source: str) -> None:
        """The command never gets to write it: Tenon does, with the very bytes that it has checked."""
        new = repository.configuration(source)
        if reason := self._why_risky(path, new):
            self._require("edit", path, reason, about=reason)
        with open(path, "r+b") as file:
            file.write(new)
            file.truncate()
        os.unlink(source)

    # The network

    def connecting(self, call: SystemCall) -> int | None:
        target = sockets.destination(call)
        if isinstance(target, str):
            path = call.resolve(target)
            is_private = is_under(path, PRIVATE[:1]) or self._bounds.scratch.owns(path)
            if (
                not is_private
                and os.path.exists(call.root + path)
                and not sockets.is_sandboxs_own(call, path)
            ):
                raise OSError(errno.EACCES, path)
        elif target:
            with sockets.socket_of(call) as inside:
                is_outside = os.fstat(inside.fileno()).st_ino in self._host_sockets
                if not is_outside and self._may_leave(inside.type, *target):
                    self._host_sockets.add(sockets.move_to_host(call, inside))
        return None

    def _may_leave(self, kind: int, host: sockets.Address, port: int) -> bool:
        """False if the call stays on the sandbox's own network."""
        is_local = host.is_loopback or host.is_unspecified
        if kind == socket.SOCK_STREAM:
            if is_local and not self._ports.belongs_to_host(port):
                return False
        elif port != _NAME_SERVICE_PORT:
            # Programs connect such a socket just to learn their own address, so that raises no question.
            return not is_local and kind == socket.SOCK_DGRAM and self._answers.get(("network", ""), False)
        if "offline" in self._access:
            return False
        target = "" if port == _NAME_SERVICE_PORT else f"{host}:{port}"
        self._require("network", target, "", error=errno.ENETUNREACH)
        return True

    # Questions

    def _require(
        self,
        kind: AccessKind,
        target: str,
        reason: str,
        *,
        about: str = "",
        quiet: bool = False,
        error: int = errno.EROFS,
    ) -> None:
        if not self._approved(kind, target, reason, about, quiet):
            raise OSError(error, target)

    def _approved(self, kind: AccessKind, target: str, reason: str, about: str, quiet: bool) -> bool:
        """One answer holds for all that the command does of this kind, and `about` the same thing."""
        if kind == "edit":  # an answer covers files that are guarded for the same reason, but a rule does not
            by_rule = self._hear(kind, target, reason, quiet=True)
            if by_rule is None or by_rule.block or by_rule.approved:
                return bool(by_rule and not by_rule.block)
        if (kind, about) not in self._answers:
            event = self._hear(kind, target, reason, quiet)
            approved = bool(event and event.approved and not event.block)
            if event is None or (quiet and not approved):
                return False
            self._answers[kind, about] = approved
        return self._answers[kind, about]

    def _hear(self, kind: AccessKind, target: str, reason: str, quiet: bool) -> CommandAccessEvent | None:
        """None if the command, or Tenon, has ended meanwhile."""
        try:
            self._question = asyncio.run_coroutine_threadsafe(
                self._ask(kind, target, reason, quiet), self._loop
            )
            return self._question.result()
        except (CancelledError, RuntimeError):
            return None

    def _program(self, call: SystemCall) -> str:
        """Its name, if it is installed where no command could have put it."""
        path = os.readlink(f"/proc/{call.pid}/exe")
        return "" if self._bounds.is_writable(path) else os.path.basename(path)


def _is_git(program: str) -> bool:
    return program.partition("-")[0] == "git"


def _arguments(call: SystemCall) -> list[str]:
    return os.fsdecode(Path(f"/proc/{call.pid}/cmdline").read_bytes()).split("\0")


def _removes_nothing(call: SystemCall, path: str) -> bool:
    return call.name.startswith(_REMOVES) and not os.path.lexists(path)


def _is_dead_socket(path: str) -> bool:
    """Binding a socket is not watched, so one that a command left behind was never claimed."""
    return Path(path).is_socket() and path not in host_sockets()
