"""Which paths need the user's approval, and the asking."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tenon.core.added_folders import added_folders
from tenon.core.errors import Blocked, NotApproved, TenonError
from tenon.core.paths import real_path_below, tenon_home
from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.events.files import BeforeEditEvent, FileAccess
from tenon.workspace.git import git

_GUARDED = (".git", ".tenon")  # what is written there gets run: hooks, extensions, settings
# Other agents run what these name, and so does Tenon.
POWER_FILES = (
    *(".claude/settings.json", ".claude/settings.local.json", ".claude/hooks"),
    *(".claude/commands", ".claude/skills", ".claude/agents"),
    *(".codex/config.toml", ".codex/hooks.json", ".cursor/mcp.json", ".cursor/hooks.json"),
    *(".gemini/settings.json", ".vscode/mcp.json", ".mcp.json"),
)
POWER_FOLDERS = {name.partition("/")[0] for name in POWER_FILES if "/" in name}
GUARDED_NAMES = {*_GUARDED, *POWER_FOLDERS, ".mcp.json"}
INSTALLED = {"node_modules", "site-packages"}  # packages ship such files, and no agent is started in there

_PUBLIC = ("/usr/", "/nix/store/", "/dev/null/")
_POWERFUL = rf"(?i)/(\.tenon|\.claude/settings[^/]*\.json|{'|'.join(map(re.escape, POWER_FILES))})/"


class PathPolicy:
    def __init__(self, root: Path, settings: Settings) -> None:
        self._root = root
        self._settings = settings
        self._readable: list[str] = []
        self._scripts: tuple[str, ...] = ()

    def guard_scripts(self, scripts: Iterable[Path]) -> None:
        """Name the files that the project's hooks run outside the sandbox."""
        self._scripts = tuple(f"{os.path.realpath(script)}/" for script in scripts)

    @cached_property
    def folders(self) -> list[Path]:
        """The project's root, and then the folders that were added to it."""
        return [self._root, *added_folders(self._root, self._settings)]

    @cached_property
    def _tops(self) -> list[str]:
        return sorted(map(_as_folder, self.folders), key=len, reverse=True)

    def _top_of(self, place: str) -> str:
        """The innermost of `folders` that holds the place, if any."""
        return next((top for top in self._tops if place.startswith(top)), "")

    def allow_reading(self, folder: Path) -> None:
        if (prefix := _as_folder(os.path.realpath(folder))) not in self._readable:
            self._readable.append(prefix)

    def is_tenons_own(self, path: Path) -> bool:
        """Whether Tenon or an extension keeps the file for the model, as it does long output and skills."""
        place = _as_folder(path)
        return place.startswith(tuple(self._readable)) and not self._top_of(place)

    def objection_to_reading(self, path: Path) -> str | None:
        return None if _as_folder(path).startswith(tuple(self._readable)) else self._place(path)

    def leads_out(self, link: str) -> bool:
        """Whether this link of the project would pass off a file from elsewhere as one of its own.

        Not if git ignores it: then it did not come with the repository, and the user or an installer made it.
        """
        top = self._top_of(link)
        target = _as_folder(os.path.realpath(link))
        if not top or self._top_of(target) or target.startswith((*_PUBLIC, *self._readable)):
            return False
        if Path(target).parent.name == "bin":  # a program, such as a virtual environment's Python
            return False
        if not os.path.lexists(top + ".git"):
            return INSTALLED.isdisjoint(link.removeprefix(top).split(os.sep))
        with suppress(TenonError):
            return not git(Path(top), "check-ignore", "--", link)
        return True

    def objection(self, path: Path) -> str | None:
        """Why a change to this path, whose links are resolved, needs approval."""
        return self._place(path) or self.why_powerful(path.as_posix())

    def why_powerful(self, path: str) -> str | None:
        """Whether a file of the project, git's aside, says what an agent runs or may do unasked."""
        place = f"{path}/"
        top = self._top_of(place)
        found = re.compile(_POWERFUL).search(place, max(len(top) - 1, 0))
        if found and INSTALLED.isdisjoint(place[: found.start()].removeprefix(top).split("/")):
            return (
                "is inside .tenon/"
                if found[1] == ".tenon"
                else f"can make an agent run programs ({found[1]})"
            )
        if place.startswith(self._scripts):
            return "is run by a hook or a command, outside the sandbox"
        return "is linked to an agent's settings" if place.startswith(self._linked_powers) else None

    @cached_property
    def _linked_powers(self) -> tuple[str, ...]:
        places = [(top, name) for top in self._tops for name in (*_GUARDED, *POWER_FILES)]
        return tuple(f"{real}/" for top, name in places if (real := real_path_below(top, name)) != top + name)

    def _place(self, path: Path) -> str | None:
        place = _as_folder(path)
        top = self._top_of(place)
        if not top:
            return "is outside the project"
        for part in place[len(top) :].casefold().split(os.sep):
            # Windows ignores trailing dots and spaces, and reads `name:stream` as `name`.
            if (name := part.partition(":")[0].rstrip(". ")) in _GUARDED:
                return f"is inside {name}/"
        return next((why for prefix, why in self._prefixes if place.casefold().startswith(prefix)), None)

    @cached_property
    def _prefixes(self) -> list[tuple[str, str]]:
        # Either may be a link.
        folders = [(top + name, f"is inside {name}/") for top in self._tops for name in _GUARDED]
        folders.append((str(tenon_home()), "is inside Tenon's own folder"))
        prefixes = [(_as_folder(os.path.realpath(folder)), why) for folder, why in folders]
        home = _as_folder(os.path.realpath(os.path.expanduser("~")))
        if self._top_of(home):
            prefixes.append((home + ".", "is among the home folder's hidden files"))
        return [(prefix.casefold(), why) for prefix, why in prefixes]


async def authorise(events: Dispatcher, event: FileAccess) -> None:
    """Put the access to the handlers, and raise unless it may go ahead."""
    objection = event.needs_approval
    await events.emit(event)
    verb = "edit" if isinstance(event, BeforeEditEvent) else "read"
    if event.block and not event.unapproved:
        raise Blocked(f"Cannot {verb} {event.path}: {event.reason or 'an extension blocked it.'}")
    if event.block or (objection and not event.approved):
        from shlex import quote

        raise NotApproved(
            event.reason
            or f"{event.path} {objection or 'is guarded'}, so it needs approval to {verb}. "
            f"Run Tenon with --allow {quote(f'{verb}:{event.path}')} or --yes."
        )


def _as_folder(path: str | Path) -> str:
    return os.path.normcase(path).rstrip(os.sep) + os.sep
