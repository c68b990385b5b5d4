"""The text of a file in one of its states."""

from contextlib import suppress

from tenon.mapper.diff import unified_diff
from tenon.workspace.document import BinaryFile, Document, decode
from tenon.workspace.file_system import MAX_FILE_BYTES, version_of
from tenon.workspace.journal.states import State
from tenon.workspace.journal.store import Store


def document_of(store: Store, path: str, state: State | None, limit: int = MAX_FILE_BYTES) -> Document | None:
    """From the journal, or from the project if the file is still that way. None unless it is text."""
    if not state or state.kind != "file":
        return None
    source = store.blobs.folder / state.content if state.content in store.blobs else store.root / path
    with suppress(OSError, BinaryFile):
        if source.is_file() and source.stat().st_size <= limit:
            data = source.read_bytes()
            return decode(data, path) if version_of([data]) == state.content else None
    return None


def texts_of(
    store: Store, path: str, before: State | None, after: State | None, limit: int = MAX_FILE_BYTES
) -> tuple[str | None, str | None] | None:
    """Both sides, where None is no file. It gives None if either is something other than text."""
    old = document_of(store, path, before, limit)
    new = document_of(store, path, after, limit)
    if (before and not old) or (after and not new):
        return None
    return old.text if old else None, new.text if new else None


def diff_of(store: Store, path: str, before: State | None, after: State | None, limit: int) -> str:
    texts = texts_of(store, path, before, after, limit)
    return unified_diff(*texts, path) if texts else ""
