"""Reading the small files that set an agent up: plain text, JSON, TOML, and Markdown with a YAML header."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tenon.core.errors import TenonError

MAX_BYTES = 1_000_000
MAX_DEPTH = 4  # of folders that are searched for such files
_MAX_NESTING = 64
_MAX_ALIASES = 8  # each can double the size of a header
_HEADER = r"(?ms)\s*---[ \t]*\n(.*?)^---[ \t]*$"
# People write `description: Use when: ...`, `argument-hint: [a] [b]` and `globs: *.ts`: none is YAML.
_PROSE = (
    r"(?im)^((?:description|argument-hint):[ \t]+(?![\"'|>\s])"
    r"|(?:globs|paths|applyTo|allowed-tools):[ \t]+(?![\"'|>\s\[#]))(.+)$"
)


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with plain line ends. Raises a `TenonError` that names the file and the cause."""
    try:
        found = os.stat(path)
        if not stat.S_ISREG(found.st_mode):
            raise TenonError(f"{path} is not a regular file")
        if found.st_size > MAX_BYTES:
            raise TenonError(f"{path} is over the limit of {MAX_BYTES:,} bytes")
        with open(path, "rb", buffering=0) as file:  # text mode takes longer to set up than these to read
            return file.readall().decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise TenonError(f"{path} is not UTF-8; save it in that encoding") from None
    except OSError as error:
        raise TenonError(f"{path}: {error.strerror}") from None


def read_json(path: Path) -> dict[str, Any]:
    """The object in a JSON file, which may have comments and trailing commas. An empty file gives `{}`."""
    text = read_text(path)
    with suppress(msgspec.DecodeError, RecursionError):  # most files need not wait for the lenient reader
        return msgspec.json.decode(text.strip() or "{}", type=dict[str, Any])
    import pyjson5

    try:
        content = pyjson5.decode(text, maxdepth=_MAX_NESTING)
    except pyjson5.Json5DecoderException as error:
        problem = re.sub(r"near (\d+)", lambda at: _line_at(text, int(at[1])), str(error.message))
        raise TenonError(f"{path} is not valid JSON: {problem}") from None
    if not isinstance(content, dict):
        raise TenonError(f"{path} must hold a JSON object")
    return content


def read_toml(path: Path) -> dict[str, Any]:
    """The table in a TOML file. Raises a `TenonError` that names the file and the cause."""
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise TenonError(f"{path} is not valid TOML: {error}") from None


def _line_at(text: str, offset: int) -> str:
    line = text.count("\n", 0, offset) + 1
    return f"near line {line}"


def read_markdown(path: Path) -> tuple[dict[str, Any], str]:
    """The header, with its keys in lower case and its scalars as text, and the body."""
    text = read_text(path)
    found = re.match(_HEADER, text)
    if not found:
        return {}, text.strip()
    header = {str(key).lower(): _as_text(value) for key, value in _parse(found[1], path).items()}
    return header, text[found.end() :].strip()


def _parse(header: str, path: Path) -> dict[Any, Any]:
    from yaml12 import parse_yaml

    if "&" in header and _aliases_in(header) > _MAX_ALIASES:
        raise TenonError(f"{path}: the header has more than {_MAX_ALIASES} YAML aliases")
    try:
        table = parse_yaml(re.sub(_PROSE, r"\1>-\n \2", header)) or {}
    except ValueError as error:
        reason = re.sub(r"^YAML parse error: | at byte.*", "", str(error))
        raise TenonError(f"{path}: the header is not valid YAML: {reason}") from None
    if not isinstance(table, dict):
        raise TenonError(f"{path}: the header must be `key: value` lines")
    return table


def _aliases_in(header: str) -> int:
    anchors = set(re.findall(r"&([^\s,\[\]{}]+)", header))
    return sum(name in anchors for name in re.findall(r"\*([^\s,\[\]{}]+)", header))


def _as_text(value: object) -> Any:
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _as_text(item) for key, item in value.items()}
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).strip()


def header_list(value: object) -> list[str]:
    """A header's list, whether it was written as one or as text with commas."""
    items = value if isinstance(value, list) else [value or ""]
    parts = (part for item in items for part in re.findall(r"(?:\{[^{}]*\}|\([^()]*\)|[^,])+", str(item)))
    return [stripped for part in parts if (stripped := part.strip().strip("\"'"))]


def is_set(value: object) -> bool:
    """Whether a header's switch is on."""
    return str(value).lower() in ("true", "yes", "on")


def entries_of(folder: str | Path) -> list[os.DirEntry[str]]:
    """By name. A folder that is missing or cannot be listed has none."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def markdown_files(folder: str | Path, depth: int = MAX_DEPTH) -> list[Path]:
    """Those in a folder, and then those in its subfolders."""
    entries = [entry for entry in entries_of(folder) if not entry.name.startswith(".")]
    files = [Path(entry.path) for entry in entries if entry.name.lower().endswith((".md", ".mdc"))]
    folders = [entry.path for entry in entries if depth and os.path.isdir(entry)]
    return files + [file for each in folders for file in markdown_files(each, depth - 1)]


def slug(name: str) -> str:
    """A name as it is typed in a command."""
    return re.sub(r"[^\w-]+", "-", name.strip().lower())
