"""One command's stay in the sandbox: its start, its questions, and what the model is told of them."""

import asyncio
import os
import shutil
from collections.abc import Collection
from contextlib import suppress

from tenon.events.dispatcher import Dispatcher
from tenon.events.files import AccessKind, CommandAccessEvent
from tenon.workspace.journal.recording import Recording
from tenon.workspace.shell.job_table import Job
from tenon.workspace.shell.process import Child, ProgramStart
from tenon.workspace.shell.sandbox import hints, repository
from tenon.workspace.shell.sandbox.bounds import Bounds
from tenon.workspace.shell.sandbox.link import LauncherLink, Mount
from tenon.workspace.shell.sandbox.sockets import Ports
from tenon.workspace.shell.sandbox.supervision import CommandSupervisor

_GIVE_UP_SECONDS = 1  # for a command that was refused the network to end by itself
_LOOPBACK = "localhost,127.0.0.1,::1"


class Confinement:
    def __init__(
        self,
        events: Dispatcher,
        link: LauncherLink,
        ports: Ports,
        bounds: Bounds,
        temporary: str,
        command: str,
        access: Collection[str],
        call_id: str,
        as_job: bool,
    ) -> None:
        self.supervisor = CommandSupervisor(bounds, link, ports, access, self._ask)
        self._events = events
        self._listening = True
        self._link = link
        self._ports = ports
        self._bounds = bounds
        self._temporary = temporary
        self._command = command
        self._access = access
        self._call_id = call_id
        self._as_job = as_job
        self._job: Job | None = None
        self._absent: list[str] = []  # guarded places that no mount could cover
        self._others: set[str] = set()  # what /tmp held at the start
        self._told: set[str] = set()
        self._giving_up: asyncio.Task[None] | None = None

    def variables(self) -> dict[str, str]:
        # A cache is on another mount than the project, so uv could not link files from it.
        variables = {"TMPDIR": self._temporary, "TENON_SANDBOX": "1", "UV_LINK_MODE": "copy"}
        if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
            exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
            variables["no_proxy"] = variables["NO_PROXY"] = f"{exempt},{_LOOPBACK}" if exempt else _LOOPBACK
        if "read_only" in self._access and not os.path.isdir(self._bounds.root / "target"):
            variables["CARGO_TARGET_DIR"] = f"{self._temporary}/target"
        return variables

    def open_terminal(self) -> list[int]:
        return self._link.ask("terminal")[1]

    def spawn(self, start: ProgramStart, recording: Recording) -> Child:
        mounts = self._bounds.mounts_for(self._access, start.cwd, recording.read_only)
        self.supervisor.mounts = mounts
        if not recording.filter:
            self._listening = False
            mounts = self._without_listener(mounts)
        online = not recording.filter and "network" in self._access
        child, listeners = self._link.start(start, mounts, online, recording.filter)
        for listener in listeners:
            recording.listen(listener)
        self._ports.keep_looking()
        return child

    def attach(self, job: Job) -> None:
        self._job = job
        job.explainers.append(self._explain)
        job.process.child.exited.add_done_callback(self._on_exit)

    def _without_listener(self, mounts: list[Mount]) -> list[Mount]:
        """All that a listener would decide as the command runs has to be mounted beforehand."""
        bounds = self._bounds
        scratch = bounds.scratch
        repositories = bounds.repositories()
        self._others = {f"{scratch.folder}/{name}" for name in os.listdir(scratch.folder)}
        others = [path for path in self._others if not (scratch.claim(path) or os.path.islink(path))]
        first: list[Mount] = [("sealed", path) for path in others]
        if "git" in self._access:
            mounts = [mount for mount in mounts if mount[1] not in repositories]
            first += [("writable", folder) for folder in repositories if os.path.isdir(folder)]
            mounts += [
                ("read_only", f"{each}/{name}") for each in repositories for name in repository.RUNS_CODE
            ]
        guarded = bounds.lockable + ([] if "git" in self._access else repositories)
        self._absent = [path for path in guarded if not os.path.lexists(path)]
        return first + mounts

    def _on_exit(self, _: object) -> None:
        assert self._job
        self.supervisor.withdraw_question()
        scratch = self._bounds.scratch
        for path in filter(os.path.lexists, self._absent):
            aside = f"{self._temporary}/{os.urandom(4).hex()}-{os.path.basename(path)}"
            with suppress(OSError):
                shutil.move(path, aside)
                how = 'with access=["git"]' if path.endswith("/.git") else "with the file tools"
                self._job.notes.append(
                    f"Sandbox: {path} needs approval, so it was moved to {aside}. Make it {how}."
                )
        if self._others:
            for name in os.listdir(scratch.folder):
                if f"{scratch.folder}/{name}" not in self._others:
                    scratch.adopt(f"{scratch.folder}/{name}")
        scratch.settle()

    async def _ask(self, kind: AccessKind, target: str, reason: str, quiet: bool) -> CommandAccessEvent:
        job = self._job
        assert job
        event = CommandAccessEvent(kind, target, reason, self._command, self._call_id, quiet)
        with job.process.paused():
            await self._events.emit(event)
        if event.approved and not event.block:
            return event
        if quiet and kind == "read":
            self._tell(f"Sandbox: {os.path.relpath(target, self._bounds.root)} was skipped, as it {reason}.")
            return event
        if quiet and not event.block:
            return event
        refusal = event.reason or f"Nothing approved its {kind} access to {target}."
        self._tell(f"Sandbox: {refusal}")
        if event.unapproved:
            job.unapproved = refusal
        if kind == "network" and not self._as_job:
            self._giving_up = asyncio.create_task(self._give_up(job))
        return event

    async def _give_up(self, job: Job) -> None:
        """Installers try again for minutes."""
        if not await job.process.wait(_GIVE_UP_SECONDS):
            self._tell('So it was stopped. If it can do without the network, run it with access=["offline"].')
            await job.process.stop()

    def _tell(self, note: str) -> None:
        assert self._job
        if note not in self._told:
            self._told.add(note)
            self._job.notes.append(note)

    def _explain(self, output: str) -> None:
        assert self._job
        if self._job.is_running:
            self._ports.refresh()
            for port in self._ports.taken:
                self._tell(f"Sandbox: the host already uses port {port}, so a browser cannot reach it there.")
        failed = bool(self._job.process.exit_code)
        may_have_failed = self._job.may_have_failed or "error: " in output  # git passes over some errors
        if self._told or not (may_have_failed or self._job.is_running):
            return
        hint = "" if self._listening else hints.about_access(self._command, output, self._access)
        bounds = self._bounds
        if hint := hint or hints.about_mounts(output, failed, self._access, bounds.hidden, bounds.forbidden):
            self._tell(f"Sandbox: {hint}")
