"""Finds the code blocks of a reply as it streams, however it is split."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from tenon.mapper.languages import language_of
from tenon.mapper.titles import PLAIN, Title, filepath_of, hinted_path, path_in, paths_in, title_of

Naming = Literal["comment", "heading", "patch", "hint"]

CUT_OFF = "The code block is cut off: it has no closing fence."
UNCLEAR_END = "It is unclear which fence closes the code block. Use a longer fence than any inside it."

_OPENER = re.compile(r"([ \t]*(?:(?:[-*+]|\d{1,3}[.)]) +)?)(`{3,}+(?!.*`)|~{3,})(.*)")
_SEARCH = re.compile(r"<{5,9} ?SEARCH>?\s*")
_REPLACE = re.compile(r">{5,9} ?REPLACE\s*")
_BEGIN_PATCH, _END_PATCH = "*** Begin Patch", "*** End Patch"
_PATCH = re.compile(r"\s*(?:\*\*\* (?:Begin Patch|\w+ File:)|diff -|Index: |--- .*\n\+\+\+ )")
_SHELLS = ("bash", "sh", "shell", "zsh", "console", "terminal", "powershell", "cmd", "shell-session")
_OUTPUT = ("text", "txt", "output", "log")
_DATA = (*_OUTPUT, "json", "toml", "yaml", "yml")
_EXAMPLE = r"(?i)\b(?:examples?|e\.g|usage|use it|call it|outputs?|prints?|run|try|test(?:ing| it)|verify)\b"
_EXAMPLE += r"|\byou can\b"
_ALTERNATIVE = r"(?im)^\W*(?:or|alternative(?:ly)?|(?:option|approach|variant) (?:[2-9]|[B-D]|two))\b"
_HEREDOC = r"""<<[-~]?['"]?([A-Z_]+)\b"""
_LEAD_LINES = 3


class CodeBlock(Struct, frozen=True):
    code: str  # with plain newlines, and without the line that names its file
    language: str = ""
    path: str | None = None  # a patch names its files itself
    named_by: Naming | None = None
    alternative: bool = False  # the text before it offers it in place of an earlier block
    problem: str | None = None  # why it must not be applied

    @property
    def is_code(self) -> bool:
        """Unlike a command or its output."""
        return "existing code" in self.code or self.language not in ("", *_SHELLS, *_OUTPUT)

    def may_be_for(self, path: str) -> bool:
        """Whether it names no file, and is not a command to run either."""
        return not self.named_by and (self.language not in _SHELLS or language_of(path) in ("bash", ""))


class _Open:
    """A block that is being read. One with no `fence` is a bare patch or SEARCH/REPLACE block."""

    def __init__(self, fence: str, indent: int = 0, info: str = "") -> None:
        self.fence, self.indent, self.info = fence, indent, info
        self.language = re.split(r"[\s:{]", info, maxsplit=1)[0].lower()
        self.lines: list[str] = []
        self.depth = 0
        self.quoting = False  # between SEARCH and REPLACE, where a fence is the file's text
        self.maybe_closed: int | None = None  # the index in `lines` of a fence that may have opened another


class BlockParser:
    """`is_file` lets a heading name an existing file whose spelling alone would not pass for a path."""

    def __init__(self, is_file: Callable[[str], bool] = lambda _: False) -> None:
        self._is_file = is_file
        self._partial: list[str] = []
        self._open: _Open | None = None
        self._thinking: bool | None = None  # None until the first line
        self._closed: list[CodeBlock] = []
        self._lead: deque[str] = deque(maxlen=_LEAD_LINES)  # the last prose since a block or a file's heading
        self._title: Title | None = None
        self._title_language: str | None = None  # of the first block under it

    def feed(self, text: str) -> list[CodeBlock]:
        """The blocks that `text` closes."""
        self._partial.append(text)
        if "\n" not in text:
            return []
        *lines, rest = "".join(self._partial).split("\n")
        self._partial = [rest]
        for line in lines:
            self._read(line.removesuffix("\r"))
        closed, self._closed = self._closed, []
        return closed

    def finish(self) -> list[CodeBlock]:
        """The blocks that the end of the reply closes or cuts off."""
        closed = self.feed("\n")
        while block := self._open:
            if block.maybe_closed is None:
                self._close(block, CUT_OFF)
            else:
                self._close_earlier(block)
        return closed + self._closed

    def _read(self, line: str) -> None:
        if self._open:
            self._read_code(self._open, line)
        elif text := line.strip():
            # Some servers leave a model's reasoning, with its drafts, at the start of the text.
            if self._thinking or (self._thinking is None and text.startswith("<think>")):
                _, ended, rest = line.partition("</think>")
                self._thinking = not ended
                self._read(rest)
            else:
                self._thinking = False
                self._read_prose(line, text)

    def _read_prose(self, line: str, text: str) -> None:
        if ("```" in text or "~~~" in text) and (opener := _OPENER.match(line)):
            self._open = _Open(opener[2], len(opener[1].expandtabs(4)), opener[3].strip())
        elif text == _BEGIN_PATCH or (text[0] == "<" and _SEARCH.fullmatch(line)):
            self._open = _Open("")
            self._open.lines.append(line)
        elif text[0] in "#*-123456789" and (title := title_of(text, self._is_file)):
            if title.path or (self._title and title.level <= self._title.level):
                self._entitle(title if title.path else None)
            if not title.path:
                self._lead.append(text)
        else:
            self._lead.append(text)

    def _entitle(self, title: Title | None) -> None:
        self._title, self._title_language = title, None
        if title and not re.search(_ALTERNATIVE, "\n".join(self._lead)):
            self._lead.clear()

    def _read_code(self, block: _Open, line: str) -> None:
        text = line.strip()
        block.lines.append(line)
        if not block.fence:
            if text == _END_PATCH or _REPLACE.fullmatch(line):
                self._close(block)
        elif block.maybe_closed is not None:
            self._weigh(block, block.maybe_closed, text)
        elif text[:5] in ("<<<<<", ">>>>>"):
            block.quoting = bool(_SEARCH.fullmatch(text) or (block.quoting and not _REPLACE.fullmatch(text)))
        elif text.startswith(block.fence) and not block.quoting:
            self._read_fence(block, line, text.lstrip(block.fence[0]))

    def _read_fence(self, block: _Open, line: str, info: str) -> None:
        indent = len(line[: line.index(block.fence)].expandtabs(4)) - block.indent
        # In a diff, a fence after one space is a line of context.
        if indent > (0 if block.language in ("diff", "patch") else 3) or "`" in info:
            return
        if info:
            block.depth += 1
        elif block.depth:
            block.depth -= 1
        elif indent > 0 or self._holds_prose(block) or _ends_inside_text(block.lines[:-1]):
            block.maybe_closed = len(block.lines) - 1
        else:
            block.lines.pop()
            self._close(block)

    def _holds_prose(self, block: _Open) -> bool:
        path = filepath_of(block.lines[0]) or (self._title and self._title.path) or ""
        return block.language in ("md", "markdown", "mdx") or language_of(path) == "prose"

    def _weigh(self, block: _Open, fence: int, text: str) -> None:
        """Models put bare fences inside documents and strings. What follows tells if one ended the block."""
        is_fence = text.startswith(("```", "~~~"))
        if len(block.lines) == fence + 2:
            if is_fence or not text:
                self._close_earlier(block)
        elif is_fence:
            first, second = (_introduces_code(block.lines[index]) for index in (fence - 1, -2))
            if text != block.fence or (second and not first):
                self._close_earlier(block)
            elif first and not second:
                block.maybe_closed = None
            elif path_in(block.lines[-2].lstrip("# "), self._is_file):
                self._close_earlier(block)
            else:
                self._close_earlier(block, UNCLEAR_END)

    def _close_earlier(self, block: _Open, problem: str | None = None) -> None:
        _, *later = block.lines[block.maybe_closed :]
        del block.lines[block.maybe_closed :]
        self._close(block, problem)
        for line in later:
            self._read(line)

    def _close(self, block: _Open, problem: str | None = None) -> None:
        self._open = None
        alternative = bool(re.search(_ALTERNATIVE, "\n".join(self._lead)))
        for lines, path, named_by in self._named(block, _dedented(block.lines, block.indent)):
            code = "".join(f"{line}\n" for line in lines)
            self._closed.append(CodeBlock(code, block.language, path, named_by, alternative, problem))
        self._lead.clear()

    def _named(self, block: _Open, lines: list[str]) -> Iterator[tuple[list[str], str | None, Naming | None]]:
        if sections := list(_commented(lines)):
            self._title_language = block.language
            yield from ((section, path, "comment") for section, path in sections)
        elif sections := list(self._replacements(lines)):
            yield from ((section, path, "heading") for section, path in sections)
        elif _PATCH.match("\n".join(lines[:5])) and not self._titles_a_patch():
            yield lines, None, "patch"
        else:
            yield self._headed_or_hinted(block, lines)

    def _headed_or_hinted(
        self, block: _Open, lines: list[str]
    ) -> tuple[list[str], str | None, Naming | None]:
        adjacent = self._title_language is None
        path, hint = self._heading_for(block, lines), hinted_path(block.info, lines[0] if lines else "")
        if path and (not hint or _same_file(hint, path) or (adjacent and hint not in block.info)):
            return lines, path, "heading"
        if hint:
            return lines[0 if hint in block.info else 1 :], hint, "hint"
        return lines, None, None

    def _titles_a_patch(self) -> bool:
        return bool(self._title and (self._title.path or "").endswith((".diff", ".patch")))

    def _replacements(self, lines: list[str]) -> Iterator[tuple[list[str], str]]:
        """SEARCH/REPLACE blocks whose paths stand inside the fence, each on the line before a SEARCH."""
        starts = [
            (index, path)
            for index, line in enumerate(lines[:-1])
            if _SEARCH.fullmatch(lines[index + 1]) and (path := path_in(line, self._is_file))
        ]
        if starts and starts[0][0] == 0:
            self._entitle(Title(PLAIN, starts[-1][1]))
            yield from _sections(lines, starts)

    def _heading_for(self, block: _Open, lines: list[str]) -> str | None:
        if self._lead and (path := path_in(self._lead[-1], self._is_file)):
            self._lead.clear()
            self._entitle(Title(PLAIN, path))
        path = self._title.path if self._title else None
        if not path or self._speaks_of_another(path):
            return None
        if not self._is_under_title(block, lines, language_of(path)):
            return None
        if self._title_language is None:
            self._title_language = block.language
        return path

    def _speaks_of_another(self, path: str) -> bool:
        """Whether a later block of a section is introduced with "Then, in b.py:", which ends the section."""
        lead = self._lead[-1] if self._lead and self._title_language is not None else ""
        named = paths_in(lead, self._is_file)
        if named and not any(_same_file(each, path) for each in named):
            self._title = None
        return self._title is None

    def _is_under_title(self, block: _Open, lines: list[str], file_language: str) -> bool:
        """A file's section may also hold commands, their output and examples of use."""
        if any(_SEARCH.fullmatch(line) or line.startswith("@@") for line in lines[:2]):
            return True
        first = self._title_language is None
        adjacent = first and not self._lead
        if lines and lines[0].startswith(">>> ") and not adjacent:
            return False
        if block.language in _SHELLS and file_language != "bash":
            return adjacent and file_language in ("", "ini", "make")
        if adjacent or not (first or block.language == self._title_language):
            return adjacent
        from tenon.mapper.markers import is_marker

        if any(map(is_marker, lines)):
            return True
        if first:
            return block.language not in _DATA or file_language in (
                "",
                language_of(block.language) or "prose",
            )
        lead = "\n".join(self._lead)
        return bool(re.search(_ALTERNATIVE, lead)) or not re.search(_EXAMPLE, lead)


def parse_blocks(reply: str, is_file: Callable[[str], bool] = lambda _: False) -> list[CodeBlock]:
    parser = BlockParser(is_file)
    return parser.feed(reply) + parser.finish()


def _ends_inside_text(lines: list[str]) -> bool:
    """Whether a string of several lines or a here-document is still open."""
    code = "\n".join(lines)
    if any(code.count(quotes) % 2 for quotes in ('"""', "'''")):
        return True
    return not {*re.findall(_HEREDOC, code)} <= {line.strip().rstrip(";") for line in lines}


def _same_file(one: str, other: str) -> bool:
    shorter, longer = sorted((f"/{each.removeprefix('./')}" for each in (one, other)), key=len)
    return longer.endswith(shorter)


def _introduces_code(line: str) -> bool:
    return not line.strip() or line.rstrip().endswith(":") or line.startswith("##")


def _dedented(lines: list[str], indent: int) -> list[str]:
    """Without the fence's indentation, or as much of it as all the lines have."""
    if not indent:
        return lines
    margins = [line[: len(line) - len(line.lstrip())] for line in lines if line.strip()]
    width = min(map(len, margins), default=0)
    while width and len(margins[0][:width].expandtabs(4)) > indent:
        width -= 1
    return [line[width:] for line in lines]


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
