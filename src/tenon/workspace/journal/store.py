"""The journal's folder, and the write-ahead protocol that makes a set of changes all or nothing."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.paths import make_private, write_private
from tenon.workspace.files import version_of
from tenon.workspace.journal.blobs import Blobs
from tenon.workspace.journal.planner import fitted
from tenon.workspace.journal.records import Log, Record, decode, encode
from tenon.workspace.journal.request import Request
from tenon.workspace.journal.states import Change, Disk, StaleFile, kind_of, same
from tenon.workspace.journal.writer import Writer

FORMAT = 1


class _Pending(Struct):
    id: str  # of the record that will mark it as done
    log_size: int
    changes: list[Change]


class Store:
    """All methods block, and need the journal's lock."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root = root
        self.folder = folder
        self.blobs = Blobs(folder / "blobs")
        self.log = Log(folder / "log.jsonl")
        self._pending = folder / "pending.json"

    def open(self) -> None:
        marker = self.folder / "format"
        if not marker.exists():
            write_private(marker, b"%d\n" % FORMAT)
        elif (found := marker.read_bytes().strip()).isdigit() and int(found) > FORMAT:
            raise TenonError(f"The undo journal in {self.folder} is from a newer Tenon. Upgrade this one.")
        make_private(self.blobs.folder)

    def commit(self, request: Request, changes: list[Change], contents: Iterable[bytes]) -> None:
        for data in contents:
            self.blobs.add(data)
        disk = Disk(self.root)
        for change in changes:
            if not same(disk[change.path], change.before):
                raise StaleFile(change.path)
        self._check_writable([change for change in changes if kind_of(change.before) == "file"])
        self.apply(Record("edit", fitted(changes, disk), request=request))

    def apply(self, record: Record) -> None:
        """Make the record's changes and log it, or do neither."""
        self._check_stored(record.changes)
        write_private(self._pending, encode(_Pending(record.id, self.log.size, record.changes)))
        try:
            Writer(self.root, self.blobs, record.id).apply(record.changes)
            self.log.append(record)
        except BaseException:
            with suppress(OSError, TenonError):  # it stays pending, and the next access tries again
                self.recover()
            raise
        self._pending.unlink()

    def recover(self) -> None:
        """Roll back the changes of a writer that died before it could log them."""
        if not self._pending.exists():
            return
        pending = decode(self._pending.read_bytes(), _Pending)
        if pending and all(record.id != pending.id for record in self.log.read(pending.log_size)):
            try:
                Writer(self.root, self.blobs, pending.id).roll_back(pending.changes)
            except TenonError as error:
                raise TenonError(f"An edit was cut short and cannot be rolled back yet. {error}") from None
        self._pending.unlink()

    def keep_text(self, version: str, text: str) -> None:
        data = text.encode("utf-8", "surrogatepass")
        if version_of([data]) == version:  # the usual case, in which commits and checkpoints share the copy
            os.utime(self.blobs.folder / self.blobs.add(data))
        elif version.isalnum():
            write_private(self.blobs.folder / f"{version}text", data)
            self.blobs.added_bytes += len(data)

    def kept_text(self, version: str) -> str | None:
        for name in (f"{version}text", version):
            with suppress(OSError, UnicodeDecodeError):
                if name in self.blobs:
                    return self.blobs.read(name).decode("utf-8", "surrogatepass")
        return None

    def _check_stored(self, changes: list[Change]) -> None:
        for change in changes:
            before, after = change.before, change.after
            if before and before.kind == "file" and before.content not in self.blobs:
                self.blobs.add_file(self.root / change.path)
            if after and after.kind == "file" and after.content not in self.blobs:
                raise TenonError(f"The undo journal no longer holds that version of {change.path}.")

    def _check_writable(self, changes: list[Change]) -> None:
        names: dict[tuple[int, int], Change] = {}
        for change in changes:
            path = self.root / change.path
            found = path.stat()
            if not (found.st_mode & 0o222 and os.access(path, os.W_OK)):
                raise TenonError(f"{change.path} is read-only.")
            if change.after and found.st_nlink > 1:
                twin = names.setdefault((found.st_dev, found.st_ino), change)
                if twin.after != change.after:
                    raise TenonError(f"{twin.path} and {change.path} are one file, hard-linked. Edit one.")
