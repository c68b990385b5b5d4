"""The project's files as one agent sees them."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.globs import compile_glob
from tenon.core.masks import Masks
from tenon.core.paths import project_root
from tenon.core.rules import Rules
from tenon.core.secrets import Secrets
from tenon.core.settings import Settings
from tenon.core.threads import in_thread
from tenon.events.dispatcher import Dispatcher
from tenon.events.files import BeforeReadEvent
from tenon.workspace.document import Document, decode
from tenon.workspace.encoding import Encoding, stated_encoding
from tenon.workspace.file_system import LOCAL_FILES, FileSystem, relative_to, version_of
from tenon.workspace.journal import Journal
from tenon.workspace.pdf import is_pdf, pdf_text
from tenon.workspace.policy import PathPolicy, authorise

if TYPE_CHECKING:
    from tenon.workspace.buffers import Buffers
    from tenon.workspace.remote import RemoteMachine, Transport
    from tenon.workspace.shell.shell import Shell
    from tenon.workspace.transaction import Transaction

ReadSource = Literal["tool", "user", "link", "search"]


class Snapshot(Struct, frozen=True):
    """A file's text at one moment."""

    path: Path
    name: str
    text: str
    version: str


class Workspace:
    """The project's files as one agent sees them."""

    def __init__(
        self,
        cwd: Path,
        events: Dispatcher,
        settings: Settings,
        parent: Workspace | None = None,
        keys: Callable[[], Collection[str]] = set,
        worktree: Path | None = None,
        key_variables: Callable[[], set[str]] = set,
    ) -> None:
        """A child agent shares its `parent`'s project, unless it has a `worktree` for its root."""
        self.cwd = Path(os.path.realpath(cwd))
        self.root: Path = worktree or (parent.root if parent else project_root(self.cwd))
        sharer = None if worktree else parent
        self._parent = parent
        self.events = events
        self.settings = settings
        self.journal: Journal = sharer.journal if sharer else Journal(self.root, settings)
        self.policy: PathPolicy = sharer.policy if sharer else PathPolicy(self.root, settings)
        self.rules: Rules = parent.rules if parent else Rules(settings, self.root)
        self.hidden_variables = key_variables
        self.buffers: Buffers | None = sharer.buffers if sharer else None  # set when an editor is the host
        self.seen: dict[Path, str] = {}  # the version of each file that the model last saw
        self.changed_by_commands: set[Path] = set()  # the model's own, in ways that it was not shown
        self.seen_before_commands: dict[Path, str] = {}  # the versions that this reply's commands replaced
        self.masks: Masks = parent.masks if parent else Masks(keys, settings.pass_env)
        self._remotes: list[RemoteMachine] = parent._remotes if parent else []

    @property
    def remote(self) -> RemoteMachine | None:
        """The other machine that holds the project, if an extension has supplied one."""
        return self._remotes[-1] if self._remotes else None

    @property
    def files(self) -> FileSystem:
        """The way to look at the project's files, wherever they are. It asks for no approval."""
        return self.remote or LOCAL_FILES

    def use_remote(self, transport: Transport, folder: str) -> Callable[[], None]:
        """`ExtensionContext.use_remote` says what this does. Returns its undoing."""
        from tenon.workspace.remote import RemoteMachine

        remote = RemoteMachine(transport, folder, self.cwd, self.root, self.policy.is_tenons_own)
        self._remotes.append(remote)
        self.seen.clear()
        undoers = [
            lambda: self._remotes.remove(remote),
            self.shell.use_remote(remote.command),
            self.events.on("tool_result", lambda _: remote.forget()),
            self.events.on("agent_start", lambda _: remote.end_step()),
            self.events.on("agent_end", lambda _: remote.end_step()),
        ]

        def undo() -> None:
            for undoer in undoers:
                undoer()

        return undo

    @cached_property
    def secrets(self) -> Secrets:
        """Which files are secret as a whole."""
        return Secrets(self.root)

    @cached_property
    def shell(self) -> Shell:
        from tenon.workspace.shell.shell import Shell

        shell = Shell(self, self._parent.shell if self._parent else None)
        self.allow_reading(shell.spill_folder)
        return shell

    def transaction(self, *, by_user: bool = False) -> Transaction:
        """With `by_user`, they are not the model's changes: what it has seen is not checked or updated."""
        from tenon.workspace.transaction import Transaction

        return Transaction(self, by_user)

    def resolve(self, path: str) -> Path:
        """The absolute path with every link followed, whether or not the file exists.

        A name that does not exist, but looks just like one that does, means that one.
        """
        try:
            resolved = self.files.real_path(path, self.cwd)
            meant = self.files.lookalike_of(resolved)
            return resolved if meant == resolved else self.files.real_path(str(meant), self.cwd)
        except (ValueError, OSError):
            raise TenonError(f"{path[:200]!r} is not a valid path.") from None

    def name(self, path: Path) -> str:
        """The path as the model sees and types it."""
        if path.is_relative_to(self.root):
            return os.path.relpath(path, self.cwd).replace(os.sep, "/")
        return path.as_posix()

    def project_path(self, path: Path) -> str:
        """The path as events give it: relative to the root, or absolute if it is outside."""
        return relative_to(self.root, path)

    def names_file(self, path: str) -> bool:
        """Whether a word, which may be anything, is the path of a file."""
        return "\0" not in path and self.files.is_file(self.cwd / path)

    def stated_encoding(self, path: Path) -> Encoding | None:
        """What the `encodings` setting says of the file. The last glob that matches wins."""
        for pattern, name in reversed(self.settings.encodings.items()):
            if compile_glob(pattern).fullmatch(self.project_path(path)):
                return stated_encoding(name)
        return None

    def allow_reading(self, folder: Path) -> None:
        """Let the files under `folder` be read unasked, wherever it is. Guards still hear of each read."""
        self.policy.allow_reading(folder)

    async def authorise_read(self, path: str, source: ReadSource = "tool") -> Path:
        """Ask the guards, and if need be the user. Returns the resolved path, or raises `TenonError`."""
        resolved = self.resolve(path)
        if source == "tool" and not resolved.is_relative_to(self.root) and self._is_linked_out(path):
            source = "link"
        unasked = source == "user" or self.settings.yes
        event = BeforeReadEvent(
            path=self.project_path(resolved),
            resolved=str(resolved),
            needs_approval=None if unasked else self.policy.objection_to_reading(resolved),
            source=source,
        )
        await authorise(self.events, event)
        if source != "search":
            await self.journal.recover()
            if self.secrets.holds(resolved):  # the user agreed to show the model this very file
                with suppress(TenonError):
                    self.masks.disclose((await self.peek(resolved)).text)
        return resolved

    def _is_linked_out(self, path: str) -> bool:
        typed = self.cwd / os.path.expanduser(path)
        links = filter(os.path.islink, (typed, *typed.parents))
        return any(self.policy.leads_out(str(link.parent.resolve() / link.name)) for link in links)

    async def may_read(self, path: Path) -> bool:
        """Whether a search may look into the file. Nobody is asked."""
        try:
            await self.authorise_read(str(path), "search")
        except TenonError:
            return False
        return True

    async def read(self, path: str, source: ReadSource = "tool") -> Snapshot:
        """Read a file for the model, which may then edit it for as long as it stays the same."""
        snapshot = await self.peek(await self.authorise_read(path, source))
        self.mark_seen(snapshot.path, snapshot.version)
        return snapshot

    async def peek(self, path: Path) -> Snapshot:
        """Read a file that is already authorised, without counting it as seen."""
        name = self.name(path)

        def load() -> Snapshot:
            data = self.files.read(path, name)
            text = (
                pdf_text(data, name) if is_pdf(data) else decode(data, name, self.stated_encoding(path)).text
            )
            return Snapshot(path, name, text, version_of([data]))

        if self.buffers and not self.remote and (unsaved := await self.buffers.unsaved(path)):
            return Snapshot(path, name, unsaved.text, version_of([unsaved.data]))
        return await in_thread(load)

    async def unsaved(self, path: Path) -> Document | None:
        """The file as the user's editor has it, if that is not what is on disk."""
        # Editors report a missing file as an error, so only a read asks about one that was never saved.
        if self.buffers and not self.remote and (path in self.seen or os.path.exists(path)):
            return await self.buffers.unsaved(path)
        return None

    async def current_version(self, path: Path) -> str | None:
        """The version that a read would give."""
        unsaved = await self.unsaved(path)
        return version_of([unsaved.data]) if unsaved else await asyncio.to_thread(self.version, path)

    def mark_seen(self, path: Path, version: str) -> None:
        """Note that the model knows this version of the file, and so may edit it."""
        self.seen[path] = version

    async def note_command_changes(self, paths: Iterable[Path]) -> list[str]:
        """The model's own command or a hook on its edit touched these files. It may go on editing them.

        Names those that changed.
        """
        names = []
        for path in paths:
            version = await self.current_version(path)
            if version and version != self.seen.get(path):
                if path in self.seen:
                    self.seen_before_commands.setdefault(path, self.seen[path])
                self.mark_seen(path, version)
                self.changed_by_commands.add(path)
                names.append(self.name(path))
        return names

    def version(self, path: Path) -> str | None:
        """The version now on disk, or None if there is no readable file."""
        return self.files.version(path)
