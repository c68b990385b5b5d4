"""A conversation as a tree of entries, with a position in it."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from msgspec import Struct, ValidationError, convert

from tenon.core.entries import CompactionEntry, CustomEntry, Entry, MessageEntry, TreeNode, UnknownEntry
from tenon.core.errors import TenonError, UsageError
from tenon.core.messages import AssistantMessage, CustomMessage, Message, Usage, UserMessage
from tenon.core.paths import write_private
from tenon.session import record_format
from tenon.session.branch_context import build_context, comes_back, message_of
from tenon.session.record_format import Header, Label, Name, Position, Record
from tenon.session.session_file import SessionFile, sessions_folder

_TITLE_LENGTH = 120


class Route(Struct):
    leaf_id: str | None  # where it ends
    ancestor_id: str | None  # the last entry that both places share
    left: list[Entry]  # oldest first
    entered: list[Entry]
    taken_back: str  # the text of the user's message, if that was the target


class _BranchView:
    """What follows from the current branch. It grows with each entry, so that a round costs the same."""

    def __init__(self, branch: list[Entry]) -> None:
        self.branch = branch
        self.context, self.compacted = build_context(branch)
        self.custom: dict[str, list[Any]] = {}
        for entry in branch:
            self._index(entry)

    def add(self, entry: Entry) -> None:
        self.branch.append(entry)
        self._index(entry)
        if message := message_of(entry):
            self.context.append(message)

    def _index(self, entry: Entry) -> None:
        if isinstance(entry, CustomEntry):
            self.custom.setdefault(entry.custom_type, []).append(entry.data)


class Session:
    """A conversation as a tree of entries, with a position in it. It is stored as it grows."""

    def __init__(self, header: Header, path: Path | None) -> None:
        self.path = path
        self.name: str | None = None
        self.leaf_id: str | None = None
        self.labels: dict[str, str] = {}
        self.warnings: list[str] = []  # repairs and failures, for whoever holds the session to show and clear
        self.on_rename: Callable[[str | None], None] = lambda name: None  # for whoever holds the session
        self.header = header
        self._file = SessionFile(path, self.warnings) if path else None
        self._held: list[bytes] | None = None  # lines that wait until something is said
        self._entries: dict[str, Entry] = {}
        self._usage = Usage()
        self._cached: _BranchView | None = None

    @classmethod
    def create(cls, root: Path, *, keep: bool = True, parent: str | None = None) -> Self:
        """A new session. Its file appears with its first message."""
        header = Header(record_format.VERSION, os.urandom(6).hex(), _now(), str(root), parent)
        session = cls(header, sessions_folder(root) / f"{header.id}.jsonl" if keep else None)
        session._held = []
        return session

    @classmethod
    def open(cls, path: Path | str, *, read_only: bool = False) -> Self:
        """Load a session and lock it. With `read_only`, it may be in use and its file is never changed."""
        path = Path(path).absolute()
        session = cls(Header(record_format.VERSION, path.stem), path)
        file = SessionFile(path, session.warnings)
        try:
            if not read_only:
                file.lock()
            for record in file.read():
                session._apply(record)
        except BaseException as error:
            file.close()
            if isinstance(error, OSError):
                raise TenonError(f"Cannot open the session {path}: {error.strerror}.") from None
            raise
        session._file = None if read_only else file
        return session

    def close(self) -> None:
        """Release the file."""
        if self._file:
            self._file.close()

    @property
    def id(self) -> str:
        """What `--session` takes."""
        return self.header.id

    def append_message(self, message: Message) -> str:
        """Add a message, without sending its events. Returns the entry's id."""
        return self.append(MessageEntry(message))

    def append_custom(self, custom_type: str, data: Any) -> str:
        """Store JSON data out of the model's sight. Returns the entry's id."""
        return self.append(CustomEntry(custom_type, data))

    def append(self, entry: Entry) -> str:
        """Add an entry below the current one, and move to it. Returns its id."""
        while not entry.id or entry.id in self._entries:
            entry.id = os.urandom(4).hex()
        entry.parent_id = self.leaf_id
        entry.timestamp = _now()
        self._record(entry)
        return entry.id

    def adopt(self, source: "Session", branch: Sequence[Entry]) -> None:
        """Begin with a branch of another session, labels included."""
        for entry in branch:
            self._write(entry, record_format.encode(entry))
            self._apply(entry)
            if entry.id in source.labels:
                self.set_label(entry.id, source.labels[entry.id])

    def move_to(self, entry_id: str | None) -> None:
        """Make an entry the current one. None is the place before the first."""
        self._record(Position(entry_id and self.entry(entry_id).id))

    def set_name(self, name: str | None) -> None:
        """Name the session, for pickers and `--session`."""
        previous = self.name
        self._record(Name(_one_line(name)))
        self._publish_name()
        if self.name != previous:
            self.on_rename(self.name)

    def set_label(self, entry_id: str, label: str | None) -> None:
        """Bookmark an entry, for `/tree`. None removes its label."""
        self._record(Label(self.entry(entry_id).id, _one_line(label)))

    def entry(self, entry_id: str) -> Entry:
        """The entry with this id. Raises `TenonError` if there is none."""
        if entry_id not in self._entries:
            raise UsageError(f"This session has no entry {entry_id!r}.")
        return self._entries[entry_id]

    def entries(self) -> list[Entry]:
        """The entries of all branches, oldest first."""
        return list(self._entries.values())

    def branch(self) -> list[Entry]:
        """The entries from the root to the current one."""
        return list(self._view.branch)

    def path_to(self, entry_id: str | None) -> list[Entry]:
        """The entries from the root to this one."""
        path = []
        while entry_id is not None:
            path.append(self.entry(entry_id))
            entry_id = path[-1].parent_id
        return path[::-1]

    def route_to(self, target_id: str) -> Route:
        """What going to an entry involves. Going to one of the user's messages takes that message back."""
        here = self._view.branch
        there = self.path_to(target_id)
        text = ""
        if isinstance(target := message_of(there[-1]), UserMessage):
            text = target.text
            there.pop()
            while there and comes_back(message_of(there[-1])):
                there.pop()
        shared = sum(mine is theirs for mine, theirs in zip(here, there, strict=False))
        return Route(_last_id(there), _last_id(here[:shared]), here[shared:], there[shared:], text)

    def tree(self) -> list[TreeNode]:
        """The roots: there are several once the first request has been taken back."""
        roots: list[TreeNode] = []
        nodes: dict[str, TreeNode] = {}
        for entry in self._entries.values():
            nodes[entry.id] = node = TreeNode(entry, self.labels.get(entry.id))
            (roots if entry.parent_id is None else nodes[entry.parent_id].children).append(node)
        return roots

    def context(self) -> list[Message]:
        """What the model sees. The list is the session's own: it grows, and must not be changed."""
        return self._view.context

    @property
    def compacted(self) -> int:
        """How many messages at the start of the context date from the latest compaction."""
        return self._view.compacted

    def custom(self, custom_type: str) -> list[Any]:
        """The data of the current branch's custom entries of one type, oldest first."""
        return list(self._view.custom.get(custom_type, ()))

    def usage(self) -> Usage:
        """What all branches have used, with their summaries and sub-agents."""
        return self._usage

    @property
    def _view(self) -> _BranchView:
        if self._cached is None:
            self._cached = _BranchView(self.path_to(self.leaf_id))
        return self._cached

    def _record(self, record: Record) -> None:
        # Reading the line back shows that it can be resumed, and makes memory agree with the disk.
        line = record_format.encode(record)
        stored = record_format.decode(line)
        if stored is None or type(stored) is not type(record):
            raise UsageError(f"The session cannot store a field of the wrong type in {record!r:.200}")
        self._write(stored, line)
        self._apply(record if isinstance(record, MessageEntry) and stored == record else stored)

    def _write(self, record: Record, line: bytes) -> None:
        if self._file is None:
            return
        if self._held is None:
            self._file.append(line)
        elif isinstance(record, MessageEntry) and not isinstance(record.message, CustomMessage):
            self.header.title = " ".join(record.message.text[: _TITLE_LENGTH * 4].split())[:_TITLE_LENGTH]
            self._file.append(b"".join([record_format.encode(self.header), *self._held, line]))
            self._held = None
            if self.name:
                self._publish_name()
        else:
            self._held.append(line)

    def _publish_name(self) -> None:
        """Copy the name to a small file beside the session's, so that a listing need not search for it."""
        if self.path and self._file and self._held is None:
            with suppress(OSError):  # the session's own file has it, or has warned
                write_private(self.path.with_suffix(".name"), (self.name or "").encode())

    def _apply(self, record: Record) -> None:
        if isinstance(record, Header):
            self.header = record
        elif isinstance(record, Name):
            self.name = record.name
        elif isinstance(record, Label):
            self.labels.pop(record.target_id, None)
            if record.label:
                self.labels[record.target_id] = record.label
        elif isinstance(record, Position):
            self._stand_in_for(record.leaf_id)
            self.leaf_id = record.leaf_id
            self._cached = None
        elif record.id:
            self._stand_in_for(record.parent_id)
            if record.id not in self._entries:
                self._add(record)

    def _stand_in_for(self, entry_id: str | None) -> None:
        """An entry whose line is lost was written at the position of its time, so its place is known."""
        if entry_id is not None and entry_id not in self._entries:
            self._add(UnknownEntry(id=entry_id, parent_id=self.leaf_id))

    def _add(self, entry: Entry) -> None:
        self._entries[entry.id] = entry
        self.leaf_id = entry.id
        if isinstance(entry, CompactionEntry):
            self._cached = None
        elif self._cached:
            self._cached.add(entry)
        if isinstance(entry, MessageEntry) and isinstance(entry.message, AssistantMessage):
            self._usage += entry.message.usage
        elif isinstance(entry, CustomEntry) and entry.custom_type == "tenon.usage":
            with suppress(ValidationError):
                self._usage += convert(entry.data, Usage)


def _last_id(entries: Sequence[Entry]) -> str | None:
    return entries[-1].id if entries else None


def _now() -> float:
    return round(time.time(), 3)


def _one_line(text: str | None) -> str | None:
    return " ".join((text or "").split()) or None
