"""Which file each code block of a reply is for, by its first line and the headings and words above it."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Literal

from tenon.mapper.languages import language_of
from tenon.mapper.markers import is_marker
from tenon.mapper.reply.leads import offers_alternative, offers_example
from tenon.mapper.reply.titles import (
    PLAIN,
    Title,
    filepath_of,
    hinted_path,
    path_in,
    paths_in,
    tagged_path,
    title_of,
)

Naming = Literal["comment", "heading", "patch", "hint"]
Named = tuple[list[str], str | None, Naming | None]  # the code, its path, and what gave that

SEARCH = re.compile(r"<{5,9} ?SEARCH>?\s*")
_PATCH = re.compile(r"\s*(?:\*\*\* (?:Begin Patch|\w+ File:)|diff -|Index: |--- .*\n\+\+\+ )")
SHELLS = ("bash", "sh", "shell", "zsh", "console", "terminal", "powershell", "cmd", "shell-session")
OUTPUT = ("text", "txt", "output", "log")
_DATA = (*OUTPUT, "json", "toml", "yaml", "yml")
_LEAD_LINES = 3


class Namer:
    """Follows the reply's prose, to know which file's section a block stands in."""

    def __init__(self, is_file: Callable[[str], bool]) -> None:
        self._is_file = is_file
        self.lead: deque[str] = deque(maxlen=_LEAD_LINES)  # the last prose since a block or a file's heading
        self._title: Title | None = None
        self._title_language: str | None = None  # of the first block under it

    @property
    def path(self) -> str | None:
        return self._title.path if self._title else None

    def read_prose(self, text: str) -> None:
        if text[0] in "</" and (path := tagged_path(text)):
            self._entitle(Title(PLAIN, path))
        elif text[0] in "#*-123456789" and (title := title_of(text, self._is_file)):
            if title.path or (self._title and title.level <= self._title.level):
                self._entitle(title if title.path else None)
            if not title.path:
                self.lead.append(text)
        else:
            self.lead.append(text)

    def _entitle(self, title: Title | None) -> None:
        self._title = title
        self._title_language = None
        if title and not offers_alternative("\n".join(self.lead)):
            self.lead.clear()

    def name(self, language: str, info: str, lines: list[str]) -> Iterator[Named]:
        if sections := list(_commented(lines)):
            self._title_language = language
            yield from ((section, path, "comment") for section, path in sections)
        elif sections := list(self._replacements(lines)):
            yield from ((section, path, "heading") for section, path in sections)
        elif _PATCH.match("\n".join(lines[:5])) and not self._titles_a_patch():
            yield lines, None, "patch"
        else:
            yield self._headed_or_hinted(language, info, lines)

    def _headed_or_hinted(self, language: str, info: str, lines: list[str]) -> Named:
        adjacent = self._title_language is None
        path = self._heading_for(language, lines)
        hint = hinted_path(info, lines[0] if lines else "")
        if path and (not hint or _same_file(hint, path) or (adjacent and hint not in info)):
            return lines, path, "heading"
        if hint:
            return lines[0 if hint in info else 1 :], hint, "hint"
        return lines, None, None

    def _titles_a_patch(self) -> bool:
        return (self.path or "").endswith((".diff", ".patch"))

    def _replacements(self, lines: list[str]) -> Iterator[tuple[list[str], str]]:
        """SEARCH/REPLACE blocks whose paths stand inside the fence, each on the line before a SEARCH."""
        starts = [
            (index, path)
            for index, line in enumerate(lines[:-1])
            if SEARCH.fullmatch(lines[index + 1]) and (path := path_in(line, self._is_file))
        ]
        if starts and starts[0][0] == 0:
            self._entitle(Title(PLAIN, starts[-1][1]))
            yield from _sections(lines, starts)

    def _heading_for(self, language: str, lines: list[str]) -> str | None:
        if self.lead and (path := path_in(self.lead[-1], self._is_file)):
            self.lead.clear()
            self._entitle(Title(PLAIN, path))
        path = self.path
        if not path or self._speaks_of_another(path):
            return None
        if not self._is_under_title(language, lines, language_of(path)):
            return None
        if self._title_language is None:
            self._title_language = language
        return path

    def _speaks_of_another(self, path: str) -> bool:
        """Whether a later block of a section is introduced with "Then, in b.py:", which ends the section."""
        lead = self.lead[-1] if self.lead and self._title_language is not None else ""
        named = paths_in(lead, self._is_file)
        if named and not any(_same_file(each, path) for each in named):
            self._title = None
        return self._title is None

    def _is_under_title(self, language: str, lines: list[str], file_language: str) -> bool:
        """A file's section may also hold commands, their output and examples of use."""
        if quotes_its_place(lines):
            return True
        first = self._title_language is None
        adjacent = first and not self.lead
        if lines and lines[0].startswith(">>> ") and not adjacent:
            return False
        if language in SHELLS and file_language != "bash":
            return adjacent and file_language in ("", "ini", "make")
        if adjacent or not (first or language == self._title_language):
            return adjacent
        if any(map(is_marker, lines)):
            return True
        if first:
            return language not in _DATA or file_language in (
                "",
                language_of(language) or "prose",
            )
        lead = "\n".join(self.lead)
        return offers_alternative(lead) or not offers_example(lead)


def quotes_its_place(lines: list[str]) -> bool:
    return any(SEARCH.fullmatch(line) or line.startswith("@@") for line in lines[:2])


def _same_file(one: str, other: str) -> bool:
    shorter, longer = sorted((f"/{each.removeprefix('./')}" for each in (one, other)), key=len)
    return longer.endswith(shorter)


def _commented(lines: list[str]) -> Iterator[tuple[list[str], str]]:
    """The block's files, if it starts with a `filepath:` comment."""
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    prologue = (
        lines[start : start + 1] if lines and lines[start].startswith(("#!", "<?", "<!DOCTYPE")) else []
    )
    start += len(prologue)
    if start < len(lines) and (path := filepath_of(lines[start])):
        starts = [(start, path)]
        if language_of(path) != "prose":  # a document may well show such a comment
            later = enumerate(lines[start + 1 :], start + 1)
            starts += [(index, path) for index, line in later if (path := _next_file(line, lines[index - 1]))]
        for section, path in _sections(lines, starts):
            yield prologue + section[bool(section and not section[0].strip() and not prologue) :], path
            prologue = []


def _next_file(line: str, previous: str) -> str | None:
    return filepath_of(line) if line[:1].strip() and not previous.strip() else None


def _sections(lines: list[str], starts: list[tuple[int, str]]) -> Iterator[tuple[list[str], str]]:
    stops = [index for index, _ in starts[1:]]
    for (start, path), stop in zip(starts, [*stops, len(lines)], strict=True):
        section = lines[start + 1 : stop]
        while stop < len(lines) and section and not section[-1].strip():
            section.pop()
        yield section, path
