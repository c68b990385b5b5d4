"""The `grep` tool. ripgrep only narrows the files down, so results are the same without it."""

import asyncio
import math
import os
import re
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, TextIO

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.paths import is_in_repository
from tenon.core.threads import in_thread
from tenon.tools.listing import existing, files_where, glob_filter, readable, sorted_paths
from tenon.tools.required_words import ATOM, as_byte_pattern, required_words
from tenon.tools.tool import ToolRun
from tenon.workspace.document import open_text
from tenon.workspace.shell.programs import find_program
from tenon.workspace.walk import tracked_though_ignored
from tenon.workspace.workspace import Workspace

if TYPE_CHECKING:
    import regex

_MOST_MATCHES = 100
_MOST_CONTEXT = 50
_MOST_CHARACTERS = 30_000
_LINE_CHARACTERS = 300
_BLOCK_CHARACTERS = 2**18
_LONGEST_LINE = 2**24  # a longer one is searched in pieces
_PATTERN_SECONDS = 5
_MOST_REPEATS = 50_000
_BY_ENDING = r"(?:\*\*/)?(\*\.(?:\w+|\{\w+(?:,\w+)+\}))"  # a glob that ripgrep is sure to read as Tenon does
_LOOKAROUND = r"\(\?<?[=!]"
_SEES_PAST_A_LINE = r"\[\^|\(\?[^:i]|\\[AZzWD]|\\[sS]\]"
_FILES_AT_ONCE = 200
# Bytes that UTF-8 cannot hold. ripgrep would misread such a file, so it always passes it on.
_OTHER_ENCODING = r"(?-u:[\x00-\x09\x0b\x0c\x0e-\x7f][\x80-\xc1\xf5-\xff]|[\xc2-\xf4](?:[^\x80-\xbf]|$))"


class GrepQuery(Struct, frozen=True):
    pattern: str
    ignore_case: bool
    context: int
    files_only: bool
    limit: int


async def grep(
    run: ToolRun,
    pattern: str,
    path: str = "",
    glob: str = "",
    ignore_case: bool = False,
    context: int = 0,
    files_only: bool = False,
    limit: int = 100,
) -> str:
    """Search files for a regex. Gives path:line:text. Honours .gitignore."""
    workspace = run.workspace
    query = GrepQuery(
        pattern,
        ignore_case,
        min(max(context, 0), _MOST_CONTEXT),
        files_only,
        limit if limit > 0 else _MOST_MATCHES,
    )
    report = GrepReport(query, workspace)
    target = await existing(workspace, path)
    if not workspace.files.is_folder(target):
        await _scan(report, [target], named=True)
        return report.text()
    in_glob = glob_filter(glob, target, workspace) if glob else lambda _: True
    narrowed = await _narrowed(workspace, report.sieve.pattern, ignore_case, target, glob)
    paths = await (
        files_where(workspace, target, in_glob)
        if narrowed is None
        else sorted_paths(lambda: narrowed, in_glob)
    )
    for start in range(0, len(paths), _FILES_AT_ONCE):
        names = paths[start : start + _FILES_AT_ONCE]
        if narrowed is None:
            names = await sorted_paths(names.copy, report.may_match)
        # How many files were withheld is not told: it would give away whether they match.
        batch, _ = await readable(workspace, names, _FILES_AT_ONCE)
        await _scan(report, batch)
        if report.full:
            break
    return report.text()


async def _scan(report: "GrepReport", paths: list[Path], named: bool = False) -> None:
    abandoned = Event()
    await in_thread(partial(report.scan, paths, abandoned, named), abandoned)


async def _narrowed(
    workspace: Workspace, pattern: str, ignore_case: bool, folder: Path, glob: str
) -> Sequence[str | Path] | None:
    """The files that may match, or None if only reading them all can tell."""
    if remote := workspace.remote:
        return await in_thread(lambda: remote.files_matching(folder, pattern, ignore_case))
    found, tracked = await asyncio.gather(
        _by_ripgrep(workspace, pattern, ignore_case, folder, glob),
        in_thread(lambda: tracked_though_ignored(folder, workspace.root)),
    )
    return (
        None if found is None else list({*found, *(str(path) for path in tracked if not path.is_symlink())})
    )


async def _by_ripgrep(
    workspace: Workspace, pattern: str, ignore_case: bool, folder: Path, glob: str
) -> list[str] | None:
    """The files that may match, or None if ripgrep is absent or cannot do this search."""
    if "\0" in pattern:
        return None
    search = partial(_ripgrep, folder, workspace.root, glob)
    # The bytes of a plain word are known, so a rare one spares the slow look for other encodings.
    if not workspace.settings.encodings and (words := required_words(pattern)):
        found = await search([as_byte_pattern(word, ignore_case) for word in words], most=_FILES_AT_ONCE)
        if found is not None:
            return found
    return await search([_OTHER_ENCODING, f"(?{'i' * ignore_case}:{pattern})"])


async def _ripgrep(
    folder: Path, root: Path, glob: str, patterns: list[str], most: float = math.inf
) -> list[str] | None:
    """None if it fails, or as soon as it has found more than `most` files."""
    program = find_program("rg", root)
    uses_git = is_in_repository(folder)
    if not program or (not uses_git and root in folder.parents):
        return None
    options = ["--no-config", "--files-with-matches", "--null", "--hidden", "--no-ignore-dot", "--crlf"]
    options += ["--glob=!.git", *(f"--regexp={pattern}" for pattern in patterns)]
    options += [] if uses_git else ["--no-require-git", "--no-ignore-parent"]
    if endings := re.fullmatch(_BY_ENDING, glob):
        options += [f"--type-add=asked:{endings[1]}", "--type=asked"]
    process = await asyncio.create_subprocess_exec(
        program,
        *options,
        ".",
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    try:
        assert process.stdout
        pieces = []
        count = 0
        while piece := await process.stdout.read(_BLOCK_CHARACTERS):
            pieces.append(piece)
            count += piece.count(0)
            if count > most:
                return None
        await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate()
    if process.returncode not in (0, 1):
        return None
    # Each name starts with "./".
    return [os.path.join(folder, name[2:]) for name in os.fsdecode(b"".join(pieces)).split("\0") if name]


class GrepReport:
    def __init__(self, query: GrepQuery, workspace: Workspace) -> None:
        import regex  # unlike `re`, it lets other threads run and can be given a time limit

        self.full = False
        self._query = query
        self._workspace = workspace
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
        self.sieve = regex.compile(_loosened(self.expression.pattern), flags)  # rules text out quickly
        self._skips_blocks = not re.search(_SEES_PAST_A_LINE, self.sieve.pattern)

    def may_match(self, path: str) -> bool:
        """What ripgrep does where it is installed: rule out most files quickly, and all links."""
        if os.path.islink(path):
            return False
        try:
            with open(path, encoding="utf-8-sig") as file:
                text = file.read(_BLOCK_CHARACTERS)
            return len(text) == _BLOCK_CHARACTERS or not self._skips_blocks or bool(_search(self.sieve, text))
        except (OSError, UnicodeError):
            return True

    def scan(self, paths: list[Path], abandoned: Event, named: bool) -> None:
        """A file that is not text is passed over, unless it was `named`."""
        for path in paths:
            if self.full or abandoned.is_set():
                return
            name = self._workspace.name(path)
            try:
                with open_text(
                    self._workspace.files, path, name, self._workspace.stated_encoding(path)
                ) as file:
                    self._scan_file(name, file, abandoned)
            except TimeoutError:
                raise TenonError(f"The pattern is too slow on {name}. Simplify it.") from None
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
            if not trailing and self._skips_blocks and not _search(self.sieve, block):
                number += block.count("\n") + 1
                before.extend(block.rsplit("\n", context)[-context:] if context else ())
                continue
            for line in block.split("\n"):
                number += 1
                if abandoned.is_set():
                    return
                if found := _search(self.expression, line):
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
                        self._add(f"{name}-{earlier}-{self._clipped(text)}")
                    before.clear()
                    self._add(f"{name}:{number}:{self._clipped(line, found.start())}")
                    last_shown = number
                    trailing = context
                elif trailing:
                    self._add(f"{name}-{number}-{self._clipped(line)}")
                    last_shown = number
                    trailing -= 1
                else:
                    before.append(line)

    def _clipped(self, line: str, focus: int = 0) -> str:
        if len(line) <= _LINE_CHARACTERS:
            return line
        hide = self._workspace.masks.hide  # first, or the cut could leave half a secret
        if focus:
            focus = len(hide(line[:focus]))
        line = hide(line)
        start = max(0, focus - _LINE_CHARACTERS // 3)
        end = start + _LINE_CHARACTERS
        return f"[column {start + 1}]…" * (start > 0) + line[start:end] + "…" * (end < len(line))

    def _add(self, line: str) -> None:
        self._lines.append(line)
        self._characters += len(line)


def _search(expression: "regex.Pattern[str]", text: str) -> "regex.Match[str] | None":
    return expression.search(text, concurrent=True, timeout=_PATTERN_SECONDS)


def _loosened(pattern: str) -> str:
    """Without its lookarounds, which ripgrep lacks, a pattern matches all that it did and perhaps more."""
    plain = rf"({ATOM})|{_LOOKAROUND}(?:{ATOM}|[^()\\[])*+\)(?![*+?{{])"
    loose = re.sub(plain, lambda found: found[1] or "(?:)", pattern)
    return pattern if re.search(_LOOKAROUND, loose) else loose


def _check_repeats(pattern: str) -> None:
    """Compiling writes counted repeats out, and has no time limit."""
    of_groups = (max(1, int(count)) for count in re.findall(r"\)\{(\d{1,12})", pattern))
    of_others = map(int, re.findall(r"(?<!\))\{(\d{1,12})", pattern))
    if math.prod(of_groups) * max([1, *of_others]) > _MOST_REPEATS:
        raise TenonError(f"The pattern repeats something more than {_MOST_REPEATS:,} times. Use + or *.")


def _blocks(file: TextIO) -> Iterator[str]:
    """Runs of whole lines, without the last one's ending."""
    while block := file.read(_BLOCK_CHARACTERS):
        yield (block + file.readline(_LONGEST_LINE)).removesuffix("\n")
