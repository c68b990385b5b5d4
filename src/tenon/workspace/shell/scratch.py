"""Which entries of /tmp are the model's own, so that tools and commands may change them unasked."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from tenon.core.paths import project_state, write_private


class Scratch:
    """An entry is the model's if the model made it, in this session or an earlier one in the project."""

    def __init__(self, root: Path) -> None:
        self.folder = os.path.realpath("/tmp")
        self._root = root
        self._changing: set[str] = set()  # claimed, and about to be made or replaced

    def owns(self, path: str) -> bool:
        entry = self._entry_of(path)
        if entry is None or self._root.is_relative_to(entry):
            return False
        return entry in self._changing or (entry in self._inodes and self._inodes[entry] == _inode(entry))

    def claim(self, path: str) -> bool:
        """Whether the path, which is about to change, is the model's or would be new."""
        entry = self._entry_of(path)
        if entry is None or not (entry in self._changing or self.owns(path) or not os.path.lexists(entry)):
            return False
        self._changing.add(entry)
        return True

    def adopt(self, entry: str) -> None:
        """Count as the model's an entry that was made for it."""
        self._changing.add(entry)

    def settle(self) -> None:
        """Note what was made under the claimed names. A later file of such a name is somebody else's."""
        if not self._changing:
            return
        claimed = self._changing.copy()
        found = {entry: inode for entry in claimed if (inode := _inode(entry))}
        is_news = not found.items() <= self._inodes.items()
        self._inodes.update(found)
        self._changing -= claimed
        if is_news:
            with suppress(OSError):
                write_private(self._file, msgspec.msgpack.encode(_encoded(self._load() | self._inodes)))

    def _entry_of(self, path: str) -> str | None:
        if not path.startswith(f"{self.folder}/"):
            return None
        end = path.find("/", len(self.folder) + 1)
        return path if end < 0 else path[:end]

    @cached_property
    def _file(self) -> Path:
        return project_state(self._root) / "scratch"

    @cached_property
    def _inodes(self) -> dict[str, int]:
        return self._load()

    def _load(self) -> dict[str, int]:
        with suppress(OSError, msgspec.DecodeError):
            stored = msgspec.msgpack.decode(self._file.read_bytes(), type=dict[bytes, int])
            return {os.fsdecode(entry): inode for entry, inode in stored.items()}
        return {}


def _encoded(inodes: dict[str, int]) -> dict[bytes, int]:
    return {os.fsencode(entry): inode for entry, inode in inodes.items() if _inode(entry) == inode}


def _inode(path: str) -> int | None:
    with suppress(OSError):
        return os.lstat(path).st_ino
    return None
