"""Turns the real changes between two releases of a package into snippets, in the styles that models use.

Used by mapper.py. The shares follow counts in several hundred snippets by Claude and GPT models, except
for OUTLINED and UNMARKED_SKIP, which are estimates.
"""

import difflib
import json
import lzma
import random
import re
import subprocess
import tarfile
import textwrap
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path, PurePosixPath

from tenon.mapper.syntax import new_syntax_errors

WRITTEN = ("set-1", "set-2", "set-3")
# Whole packages are held out, so that no tuned file has a near copy among the held-out ones.
RELEASES = {
    "tune": [
        ("npm", "express", "4.17.1", "4.21.2"),
        ("npm", "axios", "1.2.0", "1.7.9"),
        ("npm", "@tanstack/query-core", "5.20.1", "5.59.0"),
        ("npm", "ra-ui-materialui", "4.12.0", "4.16.0"),
        ("npm", "bootstrap", "5.2.0", "5.3.3"),
        ("npm", "react-native-screens", "3.20.0", "3.29.0"),
        ("npm", "react-native-gesture-handler", "2.12.0", "2.18.1"),
        ("npm", "@react-navigation/stack", "6.2.0", "7.0.0"),
        ("npm", "mongoose", "7.4.0", "8.3.0"),
        ("npm", "pino", "8.10.0", "9.4.0"),
        ("npm", "@docusaurus/theme-classic", "2.4.1", "3.5.2"),
        ("npm", "react-native-elements", "3.0.0", "3.4.3"),
        ("npm", "reveal.js", "4.3.1", "5.1.0"),
        ("pip", "celery", "5.2.7", "5.4.0"),
        ("pip", "django", "4.2", "5.0"),
        ("pip", "flask", "2.2.0", "3.0.3"),
        ("pip", "rich", "13.0.0", "13.9.4"),
        ("pip", "httpx", "0.24.0", "0.27.2"),
    ],
    "held-out": [
        ("npm", "fastify", "4.20.0", "4.28.1"),
        ("npm", "react-native-paper", "5.8.0", "5.12.5"),
        ("npm", "@reduxjs/toolkit", "2.0.1", "2.2.7"),
        ("npm", "react-native-svg", "13.9.0", "15.2.0"),
        ("npm", "uswds", "2.12.0", "2.14.0"),
        ("pip", "starlette", "0.27.0", "0.41.3"),
        ("pip", "werkzeug", "2.3.0", "3.0.6"),
        ("pip", "scrapy", "2.9.0", "2.11.2"),
    ],
}
SUFFIXES = {
    ".py",
    ".js",
    ".jsx",
    ".ts",
    ".tsx",
    ".java",
    ".kt",
    ".cpp",
    ".h",
    ".css",
    ".scss",
    ".html",
    ".md",
    ".json",
    ".yml",
}
BUILT = re.compile(
    r"/(?:dist|build|esm|cjs|commonjs|lib/theme|module|typescript|node_modules)/|\.d\.ts$|\.min\."
)
CASES_A_FILE = 6
CASES_A_PACKAGE = 300

OPEN_ENDED = 0.25  # a hunk, which makes about 46% of snippets
NO_TRAILING_MARKER = 0.17
NO_LEADING_MARKER = 0.16
DIFF_LINES = 0.15
NO_MARKER = 0.13
NO_CONTEXT = 0.07
OUT_OF_ORDER = 0.04
DEDENTED = 0.02
SLASHES_IN_PYTHON = 0.73
OUTLINED = 0.35  # shows the headers and ends of the blocks around each change
UNMARKED_SKIP = 0.03

WORDINGS = ["... existing code ..."] * 6 + [
    "... rest of the code ...",
    "...",
    "... (unchanged)",
    "Rest of the file",
]
SIGN_STYLES = ["own column", "changes only", "in the indentation"]
CLOSER = re.compile(r"\s*(?:[)}\]]+[;,]?|</[\w.]*>|/>)")
DEFINITION = re.compile(
    r"\s*(?:export |default |async |public |private |static )*(?:def|class|function|fun|void) "
)

Change = tuple[int, int, list[str]]  # the old lines from, up to, and their replacement


@dataclass
class Case:
    id: str
    path: str
    original: str
    edit: str
    expected: str
    request: str = ""
    alternatives: Sequence[str] = ()  # other texts that are as fair

    def is_right(self, text: str) -> bool:
        """Blank lines never count against a merge, and indentation only where it has meaning."""
        trim = str.rstrip if self.path.endswith((".py", ".yml", ".yaml", ".md", "Makefile")) else str.strip
        texts = (text, self.expected, *self.alternatives)
        ours, *fair = ([*filter(None, map(trim, each.split("\n")))] for each in texts)
        return ours in fair


def cases(split: str, cache: Path) -> Iterator[Case]:
    return written_cases(split) if split in WRITTEN else generated_cases(split, cache)


def written_cases(name: str) -> Iterator[Case]:
    with lzma.open(Path(__file__).with_name("mapper_snippets") / f"{name}.jsonl.xz") as lines:
        for row in map(json.loads, lines):
            yield Case(**{field.name: row[field.name] for field in fields(Case) if field.name in row})


def generated_cases(split: str, cache: Path) -> Iterator[Case]:
    for registry, package, *versions in RELEASES[split]:
        old, new = (release_files(registry, package, version, cache) for version in versions)
        rng = random.Random(package)
        made = [
            case
            for path in sorted(old.keys() & new.keys())
            for case in file_cases(f"{package}/{path}", old[path], new[path], rng)
        ]
        yield from rng.sample(made, min(len(made), CASES_A_PACKAGE))


def release_files(registry: str, package: str, version: str, cache: Path) -> dict[str, str]:
    folder = cache / f"{package.replace('/', '-')}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        pip = ["pip", "download", "-q", "--no-deps", "--only-binary=:all:", f"{package}=={version}"]
        command = ["npm", "pack", "-s", f"{package}@{version}"] if registry == "npm" else pip
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    archive = next(folder.iterdir())
    if registry == "pip":
        with zipfile.ZipFile(archive) as wheel:
            files = {name: wheel.read(name) for name in wheel.namelist() if is_source(name)}
    else:
        with tarfile.open(archive) as tar:
            files = {m.name: tar.extractfile(m).read() for m in tar if m.isfile() and is_source(m.name)}
    return {name: data.decode(errors="replace") for name, data in files.items() if b"\r" not in data}


def is_source(name: str) -> bool:
    return PurePosixPath(name).suffix in SUFFIXES and not BUILT.search(name)


def file_cases(path: str, old_text: str, new_text: str, rng: random.Random) -> Iterator[Case]:
    old, new = old_text.split("\n")[:-1], new_text.split("\n")[:-1]
    if old == new or not 15 <= len(old) <= 1000:
        return
    groups = change_groups(old, new)
    rng.shuffle(groups)
    for number in range(CASES_A_FILE):
        count = rng.choice([1, 1, 2, 2, 3, 5])
        chosen, groups = sorted(groups[:count]), groups[count:]
        if not chosen:
            return
        edit, chosen = write_snippet(path, old, chosen, rng)
        expected = "\n".join(applied(old, chosen, 0, len(old))) + "\n"
        if not new_syntax_errors(old_text, expected, path):
            yield Case(f"{path}#{number}", path, old_text, edit, expected)


def change_groups(old: list[str], new: list[str]) -> list[Change]:
    """Changes that lie within six lines of one another are one hunk."""
    groups = []
    for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(3):
        changed = [opcode for opcode in group if opcode[0] != "equal"]
        start, stop, lines = changed[0][1], changed[-1][2], new[changed[0][3] : changed[-1][4]]
        if is_expressible(old, (start, stop, lines)):
            groups.append(at_block_edges(old, (start, stop, lines)))
    return groups


def is_expressible(old: list[str], change: Change) -> bool:
    """Leaves out reformatting, huge changes, and deletions with no line beyond them to quote."""
    start, stop, lines = change
    if "".join(old[start:stop]).split() == "".join(lines).split() or max(len(lines), stop - start) > 80:
        return False
    return start == stop or all(re.search(r"\w", "".join(side)) for side in (old[:start], old[stop:]))


def at_block_edges(old: list[str], change: Change) -> Change:
    """A diff may cut an added block in the middle of look-alike lines; a writer starts at its top."""
    start, stop, lines = change
    if start < stop:
        return change
    slides = [change]
    for step in (-1, 1):
        row, moved = start, lines
        while 0 < row < len(old) and (old[row - 1] == moved[-1] if step < 0 else old[row] == moved[0]):
            row, moved = row + step, moved[-step:] + moved[:-step]
            slides.append((row, row, moved))
    return min(
        slides,
        key=lambda slide: next((indent(x) + (x.strip()[0] in "})]") for x in slide[2] if x.strip()), 0),
    )


def applied(old: list[str], changes: list[Change], start: int, stop: int) -> list[str]:
    lines = []
    for first, last, replacement in changes:
        lines += old[start:first] + replacement
        start = last
    return lines + old[start:stop]


def write_snippet(
    path: str, old: list[str], changes: list[Change], rng: random.Random
) -> tuple[str, list[Change]]:
    """A snippet, and the changes that it holds."""
    if rng.random() < NO_MARKER:
        start, stop = definition_around(old, changes[0]) or context(old, changes[0], 2, 2)
        return "\n".join(applied(old, changes[:1], start, stop)) + "\n", changes[:1]
    outlined = rng.random() < OUTLINED
    passages = passages_of(old, shown_rows(old, changes, outlined, rng))
    sign_style = rng.choice(SIGN_STYLES) if rng.random() < DIFF_LINES else None
    dedented = not outlined and rng.random() < DEDENTED
    comment = "#" if path.endswith((".py", ".yml")) and rng.random() > SLASHES_IN_PYTHON else "//"
    wording, spacing = f"{comment} {rng.choice(WORDINGS)}", rng.choice(["", "\n"])

    def marker(row: int) -> str:
        elided = next((line for line in old[row:] if line.strip()), "")
        return f"{spacing}{elided[: indent(elided)] * outlined}{wording}\n{spacing}" if elided else ""

    hunks = []
    for start, stop in passages:
        lines = applied(old, [change for change in changes if start <= change[0] <= stop], start, stop)
        text = "\n".join(diff_lines(old[start:stop], lines, sign_style) if sign_style else lines) + "\n"
        hunks.append([textwrap.dedent(text) if dedented else text, marker(stop)])
    if not outlined and rng.random() < OUT_OF_ORDER and hunks[-1][1]:
        rng.shuffle(hunks)
    if not outlined and rng.random() < UNMARKED_SKIP:
        hunks[0][1] = "\n"
    if rng.random() < NO_TRAILING_MARKER:
        hunks[-1][1] = ""
    leading = marker(0) if passages[0][0] and rng.random() > NO_LEADING_MARKER else ""
    return leading + "".join(text + after for text, after in hunks), changes


def shown_rows(
    old: list[str], changes: list[Change], outlined: bool, rng: random.Random
) -> list[tuple[int, int]]:
    """The spans that the snippet shows: each change in context, and perhaps the blocks around it."""
    bare, closed = rng.random() < NO_CONTEXT, rng.random() < 0.8
    spans = []
    for change in changes:
        start, stop = hunk_span(old, change, bare, rng)
        spans.append((start, stop))
        for level, header in enumerate(headers_above(old, start) if outlined else []):
            if (
                DEFINITION.match(old[header])
                or indent(old[header]) == 0
                or (level == 0 and rng.random() < 0.5)
            ):
                end = block_end(old, header)
                spans.append((header, header + 1))
                spans += [(end, end + 1)] * (
                    closed and end < len(old) and CLOSER.fullmatch(old[end]) is not None
                )
    return sorted(spans)


def passages_of(old: list[str], spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Join the spans that touch, or that only a line or two would part."""
    passages = [spans[0]]
    for start, stop in spans[1:]:
        if sum(bool(line.strip()) for line in old[passages[-1][1] : start]) < 2:
            passages[-1] = passages[-1][0], max(stop, passages[-1][1])
        else:
            passages.append((start, stop))
    return passages


def hunk_span(old: list[str], change: Change, bare: bool, rng: random.Random) -> tuple[int, int]:
    """Like a model, leave out context only beside a line that is added or plainly reworded."""
    start, stop, lines = change
    solid, replaced = ([line for line in side if line.strip()] for side in (lines, old[start:stop]))
    above, below = rng.randint(1, 3), rng.randint(1, 3)
    open_above, open_below = (
        bool(solid)
        and (
            not replaced
            or difflib.SequenceMatcher(None, solid[end].strip(), replaced[end].strip()).ratio() > 0.6
        )
        for end in (0, -1)
    )
    if bare and replaced and open_above and open_below:
        return start, stop
    if rng.random() < OPEN_ENDED:
        if open_below and (rng.random() < 0.65 or not open_above):
            below = 0
        elif open_above:
            above = 0
    return context(old, change, above, below)


def context(old: list[str], change: Change, above: int, below: int) -> tuple[int, int]:
    """Take so many lines with words on each side, and more until the file has the passage only once."""
    text = "\n".join(map(str.strip, old))
    start, stop = change[:2]
    while True:
        start, stop = widen(old, start - 1, -1, above) + 1, widen(old, stop, 1, below)
        if (
            text.count("\n".join(map(str.strip, old[start:stop]))) == 1
            or stop - start > change[1] - change[0] + 10
        ):
            return start, stop
        above, below = min(above, 1), min(below, 1)
        if not (above and start > 0) and not (below and stop < len(old)):
            return start, stop


def widen(old: list[str], row: int, step: int, count: int) -> int:
    while count and 0 <= row < len(old):
        count -= bool(re.search(r"\w", old[row]))
        row += step
    return row


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def headers_above(old: list[str], row: int) -> Iterator[int]:
    """The headers of the blocks around `row`, innermost first."""
    depth = next((indent(line) + bool(CLOSER.fullmatch(line)) for line in old[row:] if line.strip()), 0)
    for above in range(row - 1, -1, -1):
        line = old[above].strip()
        if line and indent(old[above]) < depth and not line.startswith((")", "}", "]", "*", "/", "#")):
            depth = indent(old[above])
            if line.endswith((":", "{", "(", "[", ">")):
                yield above


def block_end(old: list[str], header: int) -> int:
    """The row of the line that closes the block, or follows it."""
    for row in range(header + 1, len(old)):
        line = old[row].strip()
        if line and indent(old[row]) <= indent(old[header]) and not re.fullmatch(r"[)}\]].*[{(:]", line):
            return row
    return len(old)


def definition_around(old: list[str], change: Change) -> tuple[int, int] | None:
    start = next((header for header in headers_above(old, change[0]) if DEFINITION.match(old[header])), None)
    if start is None:
        return None
    stop = block_end(old, start)
    stop += stop < len(old) and CLOSER.fullmatch(old[stop]) is not None
    return (start, stop) if change[1] <= stop <= start + 80 else None


def diff_lines(old: list[str], new: list[str], style: str) -> list[str]:
    lines = []
    for line in list(difflib.unified_diff(old, new, n=len(old), lineterm=""))[3:] or [
        f" {line}" for line in old
    ]:
        sign, text = line[0], line[1:]
        if style == "in the indentation":
            lines.append(text if sign == " " else sign + text.removeprefix(" "))
        else:
            lines.append(text if sign == " " and style == "changes only" else line)
    return lines
