"""Skills, which the model loads when it needs them, and prompt templates, which the user calls by name."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.frontmatter import markdown_files, read_markdown, slug
from tenon.extensions.registry import Command

MAX_NAME, MAX_DESCRIPTION, MAX_DEPTH = 64, 1_024, 4


class Snippet(Struct, frozen=True):
    path: Path
    description: str
    body: str
    args: str = ""
    skill: str | None = None  # its name, if it is a skill and not a template
    listed: bool = False


class Library:
    def __init__(
        self,
        skills: Sequence[Path],
        prompts: Sequence[Path],
        untrusted: Path | None,
        warn: Callable[[str], None],
    ) -> None:
        self._by_command: dict[str, Snippet] = {}
        for places, find, read in ((skills, _skill_files, _skill), (prompts, markdown_files, _template)):
            for place in places:
                if not place.exists():
                    warn(f"{place} does not exist")
                for file in find(place):
                    try:
                        self._by_command.setdefault(*read(file, *read_markdown(file, untrusted)))
                    except TenonError as error:
                        warn(f"Skipped {error}")

    def commands(self) -> list[Command]:
        return [
            Command(name=name, run=None, description=each.description, args=each.args)
            for name, each in self._by_command.items()
        ]

    def skill_folders(self) -> list[Path]:
        return [each.path.parent.resolve() for each in self._by_command.values() if each.skill]

    def listing(self) -> str:
        lines = [f"- {s.skill} ({s.path}): {s.description}" for s in self._by_command.values() if s.listed]
        heading = (
            "Skills. When a task matches one, read its file first; paths in it are relative to its folder."
        )
        return "\n".join([heading, *lines]) if lines else ""

    def expand(self, text: str) -> str:
        name, arguments = [*text.split(maxsplit=1), "", ""][:2]
        snippet = self._by_command.get(name[1:].lower()) if name.startswith("/") else None
        if snippet is None:
            return text
        if snippet.skill:
            opening = f'<skill name="{snippet.skill}" folder="{snippet.path.parent}">'
            return f"{opening}\n{snippet.body}\n</skill>\n\n{arguments}".rstrip()
        return _fill(snippet.body, arguments.strip())


def _skill_files(place: Path, depth: int = 0) -> Iterator[Path]:
    if place.is_file():
        yield place
    elif place.is_dir() and depth <= MAX_DEPTH:
        children = sorted(place.iterdir())
        if own := [child for child in children if child.name.lower() == "skill.md" and child.is_file()]:
            yield own[0]
            return
        for child in children:
            if child.is_dir() and not child.name.startswith(".") and child.name != "node_modules":
                yield from _skill_files(child, depth + 1)


def _skill(file: Path, header: dict[str, Any], body: str) -> tuple[str, Snippet]:
    name = slug(str(header.get("name") or file.parent.name))
    description = " ".join(str(header.get("description", "")).split())
    if not description:
        raise TenonError(f"{file}: a skill needs a `description` in its header")
    if len(name) > MAX_NAME or len(description) > MAX_DESCRIPTION:
        limits = f"{MAX_NAME} characters and its description at most {MAX_DESCRIPTION:,}"
        raise TenonError(f"{file}: a skill's name has at most {limits}")
    hidden = str(header.get("disable-model-invocation", "")).lower() in ("true", "yes", "on")
    return f"skill:{name}", Snippet(file, description, body, skill=name, listed=not hidden)


def _template(file: Path, header: dict[str, Any], body: str) -> tuple[str, Snippet]:
    description = str(header.get("description") or body.partition("\n")[0][:80])
    return slug(file.stem), Snippet(file, description, body, str(header.get("argument-hint", "")))


def _fill(body: str, arguments: str) -> str:
    """Substitute `$1`, `$@`, `$ARGUMENTS` and `${@:N:L}`. Arguments with no place are appended."""
    quoted = re.findall(r'"([^"]*)"(?!\S)|\'([^\']*)\'(?!\S)|(\S+)', arguments)
    words = ["".join(groups) for groups in quoted]

    def value(found: re.Match[str]) -> str:
        position, first, length = found.groups()
        if not (position or first):
            return arguments
        rest = words[max(int(position or first) - 1, 0) :]
        return " ".join(rest[: 1 if position else int(length) if length else None])

    filled, count = re.subn(r"\$(?:([1-9])(?!\d)|@|ARGUMENTS\b|\{@:(\d{1,4})(?::(\d{1,4}))?\})", value, body)
    return filled if count else f"{body}\n\n{arguments}".rstrip()
