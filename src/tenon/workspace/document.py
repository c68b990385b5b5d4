"""A file as text, and the way back to bytes that leaves the untouched parts as they were."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.workspace.encoding import Encoding, encoding_of
from tenon.workspace.file_system import FileSystem, check_size
from tenon.workspace.notebook import cells_text, with_cells

# Python's codecs for these write the machine's byte order, whatever order the file had.
_BIG_ENDIAN = {
    "utf-16": (codecs.BOM_UTF16_BE, "utf-16-be"),
    "utf-32": (codecs.BOM_UTF32_BE, "utf-32-be"),
}
_SAMPLE_BYTES = 2**18


class BinaryFile(TenonError):
    """The file is not text."""


class Document(Struct, frozen=True):
    data: bytes = b""
    encoding: Encoding = Encoding()
    source: str = ""  # `data`, decoded
    text: str = ""  # what is read and edited: `source`, or a notebook's cells

    def rewritten(self, text: str, name: str) -> "Document":
        """This file with new text."""
        if text == self.text and self.data:
            return self
        if self._encode(self.source, name) != self.data:
            raise TenonError(
                f"{name} cannot be edited: saving it as {self.encoding.name} would change bytes on other "
                "lines. Convert it to UTF-8 first."
            )
        source = text.removeprefix("\ufeff") if self.encoding.name.endswith(("-sig", "-16", "-32")) else text
        if _is_notebook(name):
            source = with_cells(self.source, source, name)
        self.encoding.check_new_text(self.source, source, name)
        return self.with_source(source, name)

    def with_source(self, source: str, name: str) -> "Document":
        data = self._encode(source, name)
        check_size(len(data), name)
        return Document(data, self.encoding, source, _shown(source, name))

    def _encode(self, source: str, name: str) -> bytes:
        mark, big_endian = _BIG_ENDIAN.get(self.encoding.name, (b"", ""))
        try:
            if mark and self.data.startswith(mark):
                return mark + source.encode(big_endian)
            return source.encode(self.encoding.name)
        except UnicodeEncodeError as error:
            raise TenonError(
                f"{name} is encoded as {self.encoding.name}, which cannot hold "
                f"{error.object[error.start]!r}. Use an escape or another character."
            ) from None


def decode(data: bytes, name: str, stated: Encoding | None = None) -> Document:
    encoding = stated or _detected(data, name)
    try:
        source = data.decode(encoding.name)
    except UnicodeDecodeError as error:
        raise BinaryFile(f"{name} is not valid {encoding.name} text at byte {error.start}.") from None
    return Document(data, encoding, source, _shown(source, name))


@contextmanager
def open_text(files: FileSystem, path: Path, name: str, stated: Encoding | None = None) -> Iterator[TextIO]:
    """For a file of any size. Line endings read as plain newlines, and its start decides its encoding."""
    if not files.is_file(path):
        raise TenonError(f"{name} is not a regular file.")
    try:
        with files.open(path) as raw:
            encoding = stated or _detected(raw.read(_SAMPLE_BYTES), name)
            raw.seek(0)
            yield TextIOWrapper(raw, encoding.name, errors="replace")
    except TimeoutError:
        raise
    except OSError as error:
        raise TenonError(f"Cannot read {name}: {error.strerror}.") from None


def _detected(data: bytes, name: str) -> Encoding:
    encoding = encoding_of(data, name)
    if encoding is None:
        raise BinaryFile(f"{name} is a binary file, not text.")
    return encoding


def _is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def _shown(source: str, name: str) -> str:
    return cells_text(source) if _is_notebook(name) else source
