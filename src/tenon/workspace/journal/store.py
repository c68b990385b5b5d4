"""The journal's folder, and the write-ahead protocol that makes a set of changes all or nothing."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.paths import make_private, write_private
from tenon.workspace.file_system import version_of
from tenon.workspace.journal.access import insisting, is_being_written
from tenon.workspace.journal.blobs import SMALL_BYTES, Blobs
from tenon.workspace.journal.planner import fitted
from tenon.workspace.journal.records import Log, Record, decode, encode
from tenon.workspace.journal.states import Change, Disk, StaleFile, kind_of, same
from tenon.workspace.journal.writer import Writer

FORMAT = 2
_RESERVE_BYTES = 128_000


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
        found = (decode(marker.read_bytes(), int) if marker.exists() else 0) or 0
        if found > FORMAT:
            raise TenonError(f"The undo journal in {self.folder} is from a newer Tenon. Upgrade this one.")
        if found < FORMAT:  # version 2 only adds to version 1, so this is the whole migration
            write_private(marker, b"%d\n" % FORMAT)
        make_private(self.blobs.folder)
        self._manage_reserve()

    def _manage_reserve(self) -> None:
        """Hold a little room, and give it up when a command has filled the disk, so that undo can work."""
        reserve = self.folder / "reserve"
        with suppress(OSError):
            free = shutil.disk_usage(self.folder).free
            if free < _RESERVE_BYTES:
                reserve.unlink()
            elif free > 4 * _RESERVE_BYTES and not reserve.exists():
                write_private(reserve, bytes(_RESERVE_BYTES))

    def commit(
        self, record: Record, contents: Iterable[bytes], when_staged: Callable[[], None] | None = None
    ) -> None:
        """Make the record's changes and log it, or do neither."""
        changes = record.changes
        for data in contents:
            self.blobs.add(data)
        disk = Disk(self.root)
        for change in changes:
            if not same(disk[change.path], change.before):
                raise StaleFile(change.path)
        self._check_writable([change for change in changes if kind_of(change.before) == "file"])
        record.changes = fitted(changes, disk)
        self._apply(record, None, when_staged)

    def restore(self, record: Record, left: dict[str, str]) -> None:
        """Make and log those of the record's changes that can be made. The rest are noted in `left`."""
        possible = []
        for change in record.changes:
            try:
                self._keep_replaced(change)
            except OSError as error:
                left[change.path] = f"no copy of what it holds now could be made: {error.strerror}"
                continue
            if change.after and change.after.kind == "file" and change.after.content not in self.blobs:
                left[change.path] = "the undo journal no longer holds that version"
            else:
                possible.append(change)
        if len(possible) < len(record.changes):
            record.changes = fitted(possible, Disk(self.root), left)
        self._apply(record, left)

    def _keep_replaced(self, change: Change) -> None:
        """Whatever an undo replaces can be got back."""
        if kind_of(change.before) != "file":
            return
        path = self.root / change.path
        found = insisting(path, path.stat)
        vanishes = found.st_nlink == 1 and kind_of(change.after) != "file"
        is_costly = found.st_size > SMALL_BYTES or not self.blobs.has_room_to_spare(found.st_size)
        if vanishes and is_costly and not is_being_written(path):
            with suppress(OSError):  # the journal is on another file system
                self.blobs.link_file(path)
                return
        self.blobs.add_file(path)

    def _apply(
        self, record: Record, left: dict[str, str] | None, when_staged: Callable[[], None] | None = None
    ) -> None:
        write_private(self._pending, encode(_Pending(record.id, self.log.size, record.changes)))
        try:
            record.changes = Writer(self.root, self.blobs, record.id, left).apply(record.changes, when_staged)
            record.decided = [each for each in record.decided if each.path not in (left or ())]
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
