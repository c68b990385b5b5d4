"""Finding and reading skills, prompt templates and agents: Tenon's own, other agents' and plugins'."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from tenon.core import other_agents
from tenon.core.errors import TenonError
from tenon.core.findings import Finding
from tenon.core.paths import real_path_below, tenon_home
from tenon.core.setup_files import MAX_DEPTH, entries_of, markdown_files, read_markdown, slug
from tenon.extensions.discovery import installed_packages, installed_plugins

ResourceKind = Literal["skills", "prompts", "agents"]
LABELS: dict[ResourceKind, str] = {"skills": "skill", "prompts": "command", "agents": "agent"}
MAX_RESOURCES = 2_000  # of one kind


class Place(Struct, frozen=True):
    """A folder to look in, or a single file."""

    path: Path
    borrowed: bool = False  # written for another agent, and so read by its conventions
    plugin: Path | None = None


class Resource(Struct, frozen=True):
    """A Markdown file that defines a skill, a command or an agent."""

    name: str  # a command in a subfolder is named like `git:commit`
    path: Path
    header: dict[str, Any]
    body: str
    folder: Path  # the folder of skills, commands or agents that it was found in
    borrowed: bool = False  # it was written for another agent
    plugin: Path | None = None  # the folder of the Claude plugin that brought it

    @property
    def may_run_shell(self) -> bool:
        """Inline shell is Claude Code's convention. Anywhere else it is text."""
        is_claudes = self.folder.parent.name == ".claude" or self.folder.parent == other_agents.personal_path(
            ".claude"
        )
        return self.borrowed and (is_claudes or self.plugin is not None)


def places_of(kind: str, root: Path) -> list[Place]:
    """Where resources of this kind are, those that win first."""
    own = [f"{folder}/{kind}" for folder in (f"{root}/.tenon", tenon_home(), *installed_packages())]
    if kind == "skills":
        own += [f"{root}/.agents/skills", os.path.expanduser("~/.agents/skills")]
    names = other_agents.RESOURCES.get(kind, ())
    borrowed = [f"{root}/{name}" for name in names]
    borrowed += [other_agents.personal_name(name) for name in names if not name.startswith(".github")]
    places = [Place(path) for path in _existing(own)]
    places += [Place(path, borrowed=True) for path in _existing(borrowed)]
    for plugin in installed_plugins() if names else ():
        folder = f"{plugin}/{'commands' if kind == 'prompts' else kind}"
        places += [Place(path, True, plugin) for path in _existing([folder])]
    return places


def _existing(names: list[str]) -> Iterable[Path]:
    """Most are not there, and a `Path` costs more to make than it does to look."""
    return dict.fromkeys(Path(name) for name in names if os.path.exists(name))


def files_in(place: Path, kind: str) -> Iterable[Path]:
    if os.path.isfile(place):
        return [place]
    return _skill_files(place, MAX_DEPTH) if kind == "skills" else markdown_files(place)


def read_resources(
    kind: ResourceKind, places: Iterable[Place], untrusted: Path | None, report: Callable[[Finding], None]
) -> list[Resource]:
    """The first of each name. A file in the `untrusted` project may be a link only to its own Markdown."""
    found: dict[str, Resource] = {}
    for place in places:
        real_place = os.path.realpath(place.path)
        for file in files_in(place.path, kind):
            if len(found) >= MAX_RESOURCES:
                report(Finding(kind, place.path, "not understood", f"there are over {MAX_RESOURCES:,}"))
                break
            try:
                _check_link(file, place.path, real_place, untrusted)
                resource = _read(kind, place, file)
            except TenonError as error:
                report(Finding.of_error(LABELS[kind], file, error))
                continue
            first = found.setdefault(resource.name, resource)
            if first.path != file:
                report(Finding(LABELS[kind], file, "covered", f"an earlier one is also called {first.name}"))
    return list(found.values())


def _read(kind: ResourceKind, place: Place, file: Path) -> Resource:
    header, body = read_markdown(file)
    stem = file.stem.removesuffix(".prompt").removesuffix(".agent")
    if kind == "prompts":
        folders = file.parts[len(place.path.parts) : -1]
        name = ":".join(map(slug, [*folders, stem]))
    else:
        name = slug(str(header.get("name") or (file.parent.name if kind == "skills" else stem)))
    if place.plugin:
        name = f"{slug(place.plugin.parent.name)}:{name}"
    return Resource(name, file, header, body, place.path, place.borrowed, place.plugin)


def _check_link(file: Path, place: Path, real_place: str, untrusted: Path | None) -> None:
    inside = os.path.join(untrusted, "") if untrusted else None
    if inside and str(file).startswith(inside):
        real = real_path_below(real_place, "/".join(file.parts[len(place.parts) :]) or ".")
        if not real.startswith(inside) or not real.lower().endswith((".md", ".mdc")):
            raise TenonError(f"it is a link to {real}, and the project is not trusted")


def _skill_files(folder: str | Path, depth: int) -> Iterator[Path]:
    entries = entries_of(folder)
    if own := [entry.path for entry in entries if entry.name.lower() == "skill.md"]:
        yield Path(own[0])
        return
    for entry in entries if depth else ():
        if not entry.name.startswith(".") and entry.name != "node_modules" and os.path.isdir(entry):
            yield from _skill_files(entry.path, depth - 1)
