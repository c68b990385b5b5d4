"""Markdown files that begin with a YAML header, as skills, templates and sub-agents do."""

import re
from pathlib import Path
from typing import Any

from tenon.core.errors import TenonError

MAX_BYTES = 1_000_000


def markdown_files(place: Path) -> list[Path]:
    """Those in a folder, or the file itself."""
    files = sorted(place.iterdir()) if place.is_dir() else [place]
    return [file for file in files if file.suffix.lower() == ".md" and file.is_file()]


def slug(name: str) -> str:
    """A name as it is typed in a command."""
    return re.sub(r"[^\w-]+", "-", name.strip().lower())


def read_markdown(path: Path, untrusted: Path | None = None) -> tuple[dict[str, Any], str]:
    """The header, with its keys in lower case and its scalars as text, and the body.

    A file in the `untrusted` project may be a link only to Markdown in that project.
    """
    if untrusted and path.is_relative_to(untrusted):
        real = path.resolve()
        if not real.is_relative_to(untrusted) or real.suffix.lower() != ".md":
            raise TenonError(f"{path}: it is a link to {real}, and the project is not trusted")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TenonError(f"{path} is over the limit of {MAX_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TenonError(f"{path} is not UTF-8; save it in that encoding") from None
    except OSError as error:
        raise TenonError(f"{path}: {error.strerror}") from None
    found = re.match(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", text, re.DOTALL | re.MULTILINE)
    if not found:
        return {}, text.strip()
    header = _parse(found[1], path)
    return {str(key).lower(): value for key, value in header.items()}, text[found.end() :].strip()


def _parse(header: str, path: Path) -> dict[Any, Any]:
    import yaml

    # People write `description: Use when: ...` and `argument-hint: [a] [b]`, which YAML would reject.
    prose = r"(?im)^((?:description|argument-hint):)[ \t]+(?![\"'|>\s])(.+)$"
    try:
        table = yaml.load(re.sub(prose, r"\1 >-\n \2", header), yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise TenonError(f"{path}: the header is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(table, dict):
        raise TenonError(f"{path}: the header must be `key: value` lines")
    return table
