"""Text with a cursor, and the edits that keys make to it."""

import re
from collections import deque

from tenon.tui.cells import graphemes

_NEARBY = 200  # characters that are looked at to find the end of a character or word


class Buffer:
    """Methods named for a place give an index into `text`, for `cursor` or `delete_to`."""

    def __init__(self) -> None:
        self.text = ""
        self.cursor = 0
        self.killed = ""  # what `kill_to` last removed
        self._undos: deque[tuple[str, int]] = deque(maxlen=200)
        self._typing_at: int | None = None

    def replace(self, start: int, end: int, text: str) -> None:
        typing = start == end and len(text) == 1
        if not (typing and start == self._typing_at and not text.isspace()):  # a word is undone whole
            self._undos.append((self.text, self.cursor))
        self.text = self.text[:start] + text + self.text[end:]
        self.cursor = start + len(text)
        self._typing_at = self.cursor if typing else None

    def insert(self, text: str) -> None:
        self.replace(self.cursor, self.cursor, text)

    def delete_to(self, place: int) -> None:
        if place != self.cursor:
            self.replace(min(place, self.cursor), max(place, self.cursor), "")

    def kill_to(self, place: int) -> None:
        self.killed = self.text[min(place, self.cursor) : max(place, self.cursor)] or self.killed
        self.delete_to(place)

    def undo(self) -> None:
        if self._undos:
            self.text, self.cursor = self._undos.pop()
            self._typing_at = None

    def left(self) -> int:
        return self.cursor - len(["", *graphemes(self._before())][-1])

    def right(self) -> int:
        return self.cursor + len(next(iter(graphemes(self._after())), ""))

    def word_left(self) -> int:
        return self.cursor - _word_length(self._before()[::-1])

    def word_right(self) -> int:
        return self.cursor + _word_length(self._after())

    def line_start(self) -> int:
        return self.text.rfind("\n", 0, self.cursor) + 1

    def line_end(self) -> int:
        end = self.text.find("\n", self.cursor)
        return len(self.text) if end < 0 else end

    def _before(self) -> str:
        return self.text[max(0, self.cursor - _NEARBY) : self.cursor]

    def _after(self) -> str:
        return self.text[self.cursor : self.cursor + _NEARBY]


def _word_length(text: str) -> int:
    found = re.match(r"\s*(\w+|[^\w\s]+)?", text)
    return found.end() if found else 0
