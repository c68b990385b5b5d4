"""The sandbox of one agent and its children. It starts with the first command, and ends when Tenon does."""

import asyncio
import os
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tenon.core.errors import TenonError
from tenon.core.masks import Masks
from tenon.core.rules import Rules
from tenon.core.threads import in_thread
from tenon.events.dispatcher import Dispatcher
from tenon.events.files import CommandAccessEvent
from tenon.workspace.policy import PathPolicy
from tenon.workspace.shell.programs import find_program
from tenon.workspace.shell.sandbox.bounds import Bounds
from tenon.workspace.shell.sandbox.caches import Caches
from tenon.workspace.shell.sandbox.confinement import Confinement
from tenon.workspace.shell.sandbox.link import LauncherLink
from tenon.workspace.shell.sandbox.mounts import PRIVATE, is_under, layout
from tenon.workspace.shell.sandbox.sockets import Ports
from tenon.workspace.shell.scratch import Scratch

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_ADVICE = (
    "AppArmor restricts user namespaces here. To exempt bubblewrap, save "
    "`profile bwrap {bwrap} flags=(unconfined) {{ userns, }}` after the line `abi <abi/4.0>,` as "
    "/etc/apparmor.d/bwrap, and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`"
)


class Sandbox:
    def __init__(
        self,
        folders: Sequence[Path],
        events: Dispatcher,
        policy: PathPolicy,
        rules: Rules,
        masks: Masks,
        scratch: Scratch,
        listening: bool,
    ) -> None:
        """`folders` are the project's root and any that were added. Only a listener can pause a command."""
        self._events = events
        self._listening = listening
        self._folders = folders
        self._policy = policy
        self._rules = rules
        self._masks = masks
        self._scratch = scratch
        self._lock = asyncio.Lock()
        self._cleanup = ExitStack()
        self._was_ready = False
        self._broken: str | None = None
        self._link: LauncherLink | None = None
        self._ports: Ports | None = None
        self._caches: Caches | None = None
        self._bounds: Bounds | None = None
        self._temporary = ""
        events.on("agent_start", self._forget_bounds)  # between requests, the user may add secrets or rules

    async def obstacle(self) -> str | None:
        """Get it ready, and say why it cannot be used, if so. Once it has worked, a failure raises."""
        async with self._lock:
            try:
                if not self._broken and not (self._link and self._link.is_open):
                    await self._start()
            except (TenonError, OSError) as error:
                if self._was_ready:
                    raise TenonError(f"Not run, because the sandbox cannot start again: {error}.") from None
                self._broken = str(error)
                await self.aclose()
        return self._broken

    def shows(self, path: str) -> bool:
        """Whether a command finds the host's file at this path."""
        return not is_under(path, PRIVATE) or is_under(path, map(str, self._folders))

    async def confine(self, command: str, access: Collection[str], call_id: str, as_job: bool) -> Confinement:
        assert self._link and self._ports
        bounds = self._bounds or await self._survey()
        with suppress(FileExistsError):  # a command may have removed it
            os.mkdir(self._temporary, 0o700)
            self._scratch.adopt(self._temporary)
        return Confinement(
            self._events, self._link, self._ports, bounds, self._temporary, command, access, call_id, as_job
        )

    async def aclose(self) -> None:
        if self._ports:
            self._ports.close()
        if self._link:
            await self._link.aclose()
        self._link = self._ports = self._caches = None
        await asyncio.to_thread(self._cleanup.close)

    def _forget_bounds(self, _: object) -> None:
        self._bounds = None

    async def _survey(self) -> Bounds:
        assert self._caches
        bounds = Bounds(
            self._folders, self._caches.places, self._policy, self._rules, self._masks, self._scratch
        )
        secret = await in_thread(lambda: bounds.survey(listening=self._listening))
        questions = [CommandAccessEvent("read", path, "may hold secrets", quiet=True) for path in secret]
        answers = [await self._events.emit(question) for question in questions]
        bounds.hide([each.target for each in answers if each.block or not each.approved])
        self._bounds = bounds
        return bounds

    async def _start(self) -> None:
        root = self._folders[0]
        if not (bwrap := find_program("bwrap", root)):
            raise TenonError("bubblewrap has gone")
        if self._ports:
            self._ports.close()
        caches = self._caches = self._caches or self._prepare(root, bwrap)
        try:
            self._link = await self._open(bwrap, caches)
        except TenonError:  # bubblewrap before 0.11, and some file systems, cannot do overlays
            caches.give_up_overlays()
            try:
                self._link = await self._open(bwrap, caches)
            except TenonError as error:
                raise TenonError(_with_advice(str(error), bwrap)) from None
        self._ports = Ports(self._link)
        self._was_ready = True

    def _prepare(self, root: Path, bwrap: str) -> Caches:
        folder = TemporaryDirectory(prefix="tenon-", dir=self._scratch.folder, ignore_cleanup_errors=True)
        self._temporary = self._cleanup.enter_context(folder)
        self._scratch.adopt(self._temporary)
        return Caches(root, [bwrap], self._cleanup)

    async def _open(self, bwrap: str, caches: Caches) -> LauncherLink:
        options, places = layout(self._folders, caches.options(), caches.places)
        return await LauncherLink.open(bwrap, options, places, self._folders[0])


def _with_advice(reason: str, bwrap: str) -> str:
    with suppress(OSError):
        if _APPARMOR_SWITCH.read_text().strip() == "1":
            return f"{reason}. {_APPARMOR_ADVICE.format(bwrap=bwrap)}"
    return reason
