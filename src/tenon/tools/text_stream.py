"""Reading a text file of any size in bounded memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tenon.core.errors import TenonError
from tenon.workspace.document import BinaryFile, detect

_SAMPLE_BYTES = 2**18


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
