"""Matching lines and wording the result of `grep`."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event
from typing import TextIO

import regex  # unlike `re`, it lets other threads run and can be given a time limit
from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.tools.text_stream import open_text

_MOST_CHARACTERS = 30_000
_LINE_CHARACTERS = 300
_BLOCK_CHARACTERS = 2**18
_LONGEST_LINE = 2**24  # a longer one is searched in pieces
_PATTERN_SECONDS = 5
_MOST_REPEATS = 50_000
_SEES_PAST_A_LINE = r"\[\^|\(\?[^:i]|\\[AZzWD]|\\[sS]\]"


class Query(Struct, frozen=True):
    pattern: str
    ignore_case: bool
    context: int
    files_only: bool
    limit: int


class Report:
    def __init__(self, query: Query, name: Callable[[Path], str]) -> None:
        self.full = False
        self._query = query
        self._name = name
        self._lines: list[str] = []
        self._notes: list[str] = []
        self._matches = self._characters = 0
        _check_repeats(query.pattern)
        flags = regex.MULTILINE | (regex.IGNORECASE if query.ignore_case else 0)
        try:
            self.expression = regex.compile(query.pattern, flags)
        except (regex.error, RecursionError) as error:
            self.expression = regex.compile(regex.escape(query.pattern, literal_spaces=True), flags)
            self._notes.append(f"[Not a valid regex ({error}), so it was searched for as plain text.]")
        self._skips_blocks = not regex.search(_SEES_PAST_A_LINE, self.expression.pattern)

    def may_match(self, path: str) -> bool:
        """What ripgrep does where it is installed: rule out most files quickly, and all links."""
        if os.path.islink(path):
            return False
        try:
            with open(path, encoding="utf-8-sig") as file:
                text = file.read(_BLOCK_CHARACTERS)
            return len(text) == _BLOCK_CHARACTERS or not self._skips_blocks or bool(self._search(text))
        except (OSError, UnicodeError):
            return True

    def scan(self, paths: list[Path], abandoned: Event, named: bool) -> None:
        """A file that is not text is passed over, unless it was `named`."""
        for path in paths:
            if self.full or abandoned.is_set():
                return
            try:
                with open_text(path, self._name(path)) as file:
                    self._scan_file(self._name(path), file, abandoned)
            except TimeoutError:
                raise TenonError(f"The pattern is too slow on {self._name(path)}. Simplify it.") from None
            except TenonError:
                if named:
                    raise

    def text(self) -> str:
        if self.full:
            self._notes.append(f"[Stopped after {self._matches} matches. Narrow the search to see the rest.]")
        if not self._lines and "\\|" in self._query.pattern:
            self._notes.append("[Alternatives are written a|b; \\| is a literal bar.]")
        return "\n".join((self._lines or ["No matches."]) + self._notes)

    def _scan_file(self, name: str, file: TextIO, abandoned: Event) -> None:
        context = self._query.context
        before: deque[str] = deque(maxlen=context)
        number = last_shown = trailing = 0
        for block in _blocks(file):
            if not trailing and self._skips_blocks and not self._search(block):
                number += block.count("\n") + 1
                before.extend(block.rsplit("\n", context)[-context:] if context else ())
                continue
            for line in block.split("\n"):
                number += 1
                if abandoned.is_set():
                    return
                if found := self._search(line):
                    self.full = self._matches == self._query.limit or self._characters > _MOST_CHARACTERS
                    if self.full:
                        return
                    self._matches += 1
                    if self._query.files_only:
                        self._add(name)
                        return
                    if context and self._lines and not 0 < last_shown >= number - len(before) - 1:
                        self._add("--")
                    for earlier, text in enumerate(before, number - len(before)):
                        self._add(f"{name}-{earlier}-{_clipped(text)}")
                    before.clear()
                    self._add(f"{name}:{number}:{_clipped(line, found.start())}")
                    last_shown, trailing = number, context
                elif trailing:
                    self._add(f"{name}-{number}-{_clipped(line)}")
                    last_shown, trailing = number, trailing - 1
                else:
                    before.append(line)

    def _search(self, text: str) -> regex.Match[str] | None:
        return self.expression.search(text, concurrent=True, timeout=_PATTERN_SECONDS)

    def _add(self, line: str) -> None:
        self._lines.append(line)
        self._characters += len(line)


def _check_repeats(pattern: str) -> None:
    """Compiling writes counted repeats out, and has no time limit."""
    of_groups = (max(1, int(count)) for count in regex.findall(r"\)\{(\d{1,12})", pattern))
    of_others = map(int, regex.findall(r"(?<!\))\{(\d{1,12})", pattern))
    if math.prod(of_groups) * max([1, *of_others]) > _MOST_REPEATS:
        raise TenonError(f"The pattern repeats something more than {_MOST_REPEATS:,} times. Use + or *.")


def _blocks(file: TextIO) -> Iterator[str]:
    """Runs of whole lines, without the last one's ending."""
    while block := file.read(_BLOCK_CHARACTERS):
        yield (block + file.readline(_LONGEST_LINE)).removesuffix("\n")


def _clipped(line: str, focus: int = 0) -> str:
    if len(line) <= _LINE_CHARACTERS:
        return line
    start = max(0, focus - _LINE_CHARACTERS // 3)
    end = start + _LINE_CHARACTERS
    return f"[column {start + 1}]…" * (start > 0) + line[start:end] + "…" * (end < len(line))
