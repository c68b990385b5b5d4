"""A file as text, and the way back to bytes that leaves the untouched parts as they were."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.workspace.files import check_size

# Python's codecs for these write the machine's byte order, whatever order the file had.
_BIG_ENDIAN = {
    "utf-16": (codecs.BOM_UTF16_BE, "utf-16-be"),
    "utf-32": (codecs.BOM_UTF32_BE, "utf-32-be"),
}
_SAMPLE_BYTES = 2**18
_DECLARED = 0.9  # chardet is at least this sure of an encoding that a file states


class BinaryFile(TenonError):
    """The file is not text."""


class Document(Struct, frozen=True):
    data: bytes = b""
    encoding: str = "utf-8"
    source: str = ""  # `data`, decoded
    text: str = ""  # what is read and edited: `source`, or a notebook's cells

    def rewritten(self, text: str, name: str) -> "Document":
        """This file with new text."""
        if text == self.text and self.data:
            return self
        if self._encode(self.source, name) != self.data:
            raise TenonError(
                f"{name} cannot be edited: saving it as {self.encoding} would change bytes on other lines. "
                "Convert it to UTF-8 first."
            )
        source = text.removeprefix("\ufeff") if self.encoding.endswith(("-sig", "-16", "-32")) else text
        if _is_notebook(name):
            from tenon.workspace.notebook import with_cells

            source = with_cells(self.source, source, name)
        return self.with_source(source, name)

    def with_source(self, source: str, name: str) -> "Document":
        data = self._encode(source, name)
        check_size(len(data), name)
        return Document(data, self.encoding, source, _shown(source, name))

    def _encode(self, source: str, name: str) -> bytes:
        mark, big_endian = _BIG_ENDIAN.get(self.encoding, (b"", ""))
        try:
            if mark and self.data.startswith(mark):
                return mark + source.encode(big_endian)
            return source.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise TenonError(
                f"{name} is encoded as {self.encoding}, which cannot hold {error.object[error.start]!r}. "
                "Use an escape or another character."
            ) from None


def detect(data: bytes) -> str | None:
    """The name of the codec that reads `data`, or None if it is not text."""
    import chardet

    # Source code spells these 7-bit encodings by accident, as in `a+b-c` and `~{`.
    found = chardet.detect(data, max_bytes=len(data) or 1, exclude_encodings=("utf-7", "hz"))
    if not (name := found["encoding"]):
        return None
    # New text in an ASCII file is UTF-8. A form feed or colour code in it is no sign of a code page.
    is_ascii = name == "ascii" or (data.isascii() and found["confidence"] < _DECLARED)
    return "utf-8" if is_ascii else codecs.lookup(name).name


def decode(data: bytes, name: str) -> Document:
    if (encoding := detect(data)) is None:
        raise BinaryFile(f"{name} is a binary file, not text.")
    try:
        source = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise BinaryFile(f"{name} is not valid {encoding} text at byte {error.start}.") from None
    return Document(data, encoding, source, _shown(source, name))


@contextmanager
def open_text(path: Path, name: str) -> Iterator[TextIO]:
    """Line endings read as plain newlines. The start of the file decides its encoding."""
    if not path.is_file():
        raise TenonError(f"{name} is not a regular file.")
    try:
        with open(path, "rb") as raw:
            encoding = detect(raw.read(_SAMPLE_BYTES))
        if encoding is None:
            raise BinaryFile(f"{name} is a binary file, not text.")
        with open(path, encoding=encoding, errors="replace") as file:
            yield file
    except TimeoutError:
        raise
    except OSError as error:
        raise TenonError(f"Cannot read {name}: {error.strerror}.") from None


def with_line_endings(old: str, new: str) -> str:
    """Give text that was typed with plain newlines the line endings of the text that it replaces."""
    if "\r" in old and "\n" not in old and "\r" not in new:
        return new.replace("\n", "\r")
    if "\r\n" not in old or "\r\n" in new:
        return new
    from tenon.mapper.diff import differences, split_lines

    originals, plain, lines = split_lines(old), split_lines(old.replace("\r\n", "\n")), split_lines(new)
    endings = ["\r\n" if line.endswith("\r\n") else "\n" for line in originals if line.endswith("\n")]
    result, done = [], 0
    for each in differences(plain, lines):
        result += originals[done : each.old_start]
        for offset, line in enumerate(lines[each.new_start : each.new_end]):
            replaced = max(0, min(each.old_start + offset, each.old_end - 1, len(endings) - 1))
            result.append(line.replace("\n", endings[replaced]))
        done = each.old_end
    return "".join(result + originals[done:])


def _is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def _shown(source: str, name: str) -> str:
    if not _is_notebook(name):
        return source
    from tenon.workspace.notebook import cells_text

    return cells_text(source)
