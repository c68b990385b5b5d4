"""One page of a text, found without holding the rest."""

from threading import Event
from typing import TextIO

from msgspec import Struct

from tenon.core.errors import TenonError

PAGE_LINES = 2_000
PAGE_BYTES = 50_000
_BLOCK = 2**18
_COUNTED_BLOCKS = 1_000  # past this much after the page, the total is not worth the wait


class Page(Struct):
    text: str
    first: int
    last: int
    total: int | None  # lines in the file
    next_column: int | None = None  # where its only line goes on, if that is too long for a page

    @property
    def note(self) -> str:
        if self.next_column:
            return f"[Line {self.last} goes on. Continue with offset={self.last}, column={self.next_column}.]"
        if self.last == self.total:
            return f"[Lines {self.first}-{self.last}: the end of the file.]" if self.first > 1 else ""
        total = f" of {self.total}" if self.total else ""
        return f"[Lines {self.first}-{self.last}{total}. Continue with offset={self.last + 1}.]"


def read_page(file: TextIO, offset: int, limit: int, column: int, size: int, abandoned: Event) -> Page:
    """At most `size` bytes. Lines and columns count from 1. A negative `offset` counts from the end."""
    if offset < 0:
        offset = max(1, (_count_lines("", file, abandoned, None) or 0) + offset + 1)
        file.seek(0)
    rest = _skip_lines(file, offset - 1, abandoned)
    rest = _skip_columns(rest, file, column - 1)
    rest += file.read(size)
    if not rest and (offset, column) != (1, 1):
        file.seek(0)
        total = _count_lines("", file, abandoned, None)
        raise TenonError(f"That is past the end of the file, whose last line is {total}.")
    window = rest[:size].encode()[:size].decode(errors="ignore")
    lines = window.split("\n", limit)
    ends_here = window == rest and len(lines) <= limit
    next_column = column + len(window) if len(lines) == 1 and not ends_here else None
    text = window if ends_here or next_column else window[: len(window) - len(lines[-1])]
    remaining = _count_lines(rest, file, abandoned, _COUNTED_BLOCKS)
    total = None if remaining is None else offset - 1 + remaining
    return Page(text, offset, offset - 1 + _lines_in(text), total, next_column)


def _skip_lines(file: TextIO, count: int, abandoned: Event) -> str:
    """Returns what was read beyond them."""
    while (block := file.read(_BLOCK)) and not abandoned.is_set():
        newlines = block.count("\n")
        if newlines >= count:
            return block.split("\n", count)[-1]
        count -= newlines
    return ""


def _skip_columns(rest: str, file: TextIO, count: int) -> str:
    while rest := rest or file.read(_BLOCK):
        if "\n" in rest[:count]:
            raise TenonError("That column is past the end of the line.")
        if len(rest) > count:
            return rest[count:]
        count = count - len(rest)
        rest = ""
    return ""


def _count_lines(start: str, file: TextIO, abandoned: Event, most_blocks: int | None) -> int | None:
    newlines = start.count("\n")
    last = start
    blocks = 0
    while block := file.read(_BLOCK):
        newlines = newlines + block.count("\n")
        last = block
        blocks = blocks + 1
        if abandoned.is_set() or blocks == most_blocks:
            return None
    return newlines + _lines_in(last[-1:].strip("\n"))


def _lines_in(text: str) -> int:
    return text.count("\n") + (text[-1:] not in ("", "\n"))
