"""Finds the code blocks of a reply as it streams, however it is split."""

import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from tenon.mapper.languages import language_of
from tenon.mapper.markers import is_marker
from tenon.mapper.reply.leads import announces_new, announces_old, offers_alternative
from tenon.mapper.reply.naming import OUTPUT, SEARCH, SHELLS, Namer, Naming, quotes_its_place
from tenon.mapper.reply.titles import filepath_of, path_in

CUT_OFF = "The code block is cut off: it has no closing fence."
UNCLEAR_END = "It is unclear which fence closes the code block. Use a longer fence than any inside it."

_OPENER = re.compile(r"([ \t]*(?:(?:[-*+]|\d{1,3}[.)]) +)?)(`{3,}+(?!.*`)|~{3,})(.*)")
_REPLACE = re.compile(r">{5,9} ?REPLACE\s*")
_BEGIN_PATCH = "*** Begin Patch"
_END_PATCH = "*** End Patch"
_HEREDOC = r"""<<[-~]?['"]?([A-Z_]+)\b"""


class CodeBlock(Struct, frozen=True):
    code: str  # with plain newlines, and without the line that names its file
    language: str = ""
    path: str | None = None  # a patch names its files itself
    named_by: Naming | None = None
    alternative: bool = False  # the text before it offers it in place of an earlier block
    problem: str | None = None  # why it must not be applied
    lead: str = ""  # the line of prose before it

    @property
    def is_code(self) -> bool:
        """Unlike a command or its output."""
        return "existing code" in self.code or self.language not in ("", *SHELLS, *OUTPUT)

    def may_be_for(self, path: str) -> bool:
        """Whether it names no file, and is not a command to run either."""
        return not self.named_by and (self.language not in SHELLS or language_of(path) in ("bash", ""))


class _Open:
    """A block that is being read. One with no `fence` is a bare patch or SEARCH/REPLACE block."""

    def __init__(self, fence: str, indent: int = 0, info: str = "") -> None:
        self.fence = fence
        self.indent = indent
        self.info = info
        self.language = re.split(r"[\s:{]", info, maxsplit=1)[0].lower()
        self.lines: list[str] = []
        self.depth = 0
        self.quoting = False  # between SEARCH and REPLACE, where a fence is the file's text
        self.maybe_closed: int | None = None  # the index in `lines` of a fence that may have opened another


class BlockParser:
    """`is_file` lets a heading name an existing file whose spelling alone would not pass for a path."""

    def __init__(self, is_file: Callable[[str], bool] = lambda _: False) -> None:
        self._is_file = is_file
        self._namer = Namer(is_file)
        self._partial: list[str] = []
        self._open: _Open | None = None
        self._thinking: bool | None = None  # None until the first line
        self._closed: list[CodeBlock] = []
        self._old: CodeBlock | None = None  # code as it was, which awaits what takes its place

    def feed(self, text: str) -> list[CodeBlock]:
        """The blocks that `text` closes."""
        self._partial.append(text)
        if "\n" not in text:
            return []
        *lines, rest = "".join(self._partial).split("\n")
        self._partial = [rest]
        for line in lines:
            self._read(line.removesuffix("\r"))
        closed = self._closed
        self._closed = []
        return closed

    def finish(self) -> list[CodeBlock]:
        """The blocks that the end of the reply closes or cuts off."""
        closed = self.feed("\n")
        while block := self._open:
            if block.maybe_closed is None:
                self._close(block, CUT_OFF)
            else:
                self._close_earlier(block)
        self._give_up_old()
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
        elif text == _BEGIN_PATCH or (text[0] == "<" and SEARCH.fullmatch(line)):
            self._open = _Open("")
            self._open.lines.append(line)
        else:
            self._namer.read_prose(text)

    def _read_code(self, block: _Open, line: str) -> None:
        text = line.strip()
        block.lines.append(line)
        if not block.fence:
            if text == _END_PATCH or _REPLACE.fullmatch(line):
                self._close(block)
        elif block.maybe_closed is not None:
            self._weigh(block, block.maybe_closed, text)
        elif text[:5] in ("<<<<<", ">>>>>"):
            block.quoting = bool(SEARCH.fullmatch(text) or (block.quoting and not _REPLACE.fullmatch(text)))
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
        path = filepath_of(block.lines[0]) or self._namer.path or ""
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
        alternative = offers_alternative("\n".join(self._namer.lead))
        lead = self._namer.lead[-1] if self._namer.lead else ""
        for lines, path, named_by in self._namer.name(
            block.language, block.info, _dedented(block.lines, block.indent)
        ):
            code = "".join(f"{line}\n" for line in lines)
            self._give(CodeBlock(code, block.language, path, named_by, alternative, problem, lead))
        self._namer.lead.clear()

    def _give(self, block: CodeBlock) -> None:
        """A "before" block is no edit. With its "after" block, it makes one."""
        if self._old and self._old.path == block.path and announces_new(block.lead):
            block = _replacing(self._old, block)
            self._old = None
        self._give_up_old()
        if (
            block.named_by == "heading"
            and announces_old(block.lead)
            and not (block.problem or quotes_its_place(block.code.split("\n", 2)))
        ):
            self._old = block
        else:
            self._closed.append(block)

    def _give_up_old(self) -> None:
        if self._old:
            self._closed.append(CodeBlock(self._old.code, self._old.language, lead=self._old.lead))
            self._old = None


def parse_blocks(reply: str, is_file: Callable[[str], bool] = lambda _: False) -> list[CodeBlock]:
    parser = BlockParser(is_file)
    return parser.feed(reply) + parser.finish()


def _ends_inside_text(lines: list[str]) -> bool:
    """Whether a string of several lines or a here-document is still open."""
    code = "\n".join(lines)
    if any(code.count(quotes) % 2 for quotes in ('"""', "'''")):
        return True
    return not {*re.findall(_HEREDOC, code)} <= {line.strip().rstrip(";") for line in lines}


def _replacing(old: CodeBlock, new: CodeBlock) -> CodeBlock:
    if any(map(is_marker, (old.code + new.code).splitlines())) or not old.code.strip():
        return new
    return replace(new, code=f"<<<<<<< SEARCH\n{old.code}=======\n{new.code}>>>>>>> REPLACE\n")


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
