"""Which paths need the user's approval, and the asking."""

import os
from functools import cached_property
from pathlib import Path

from tenon.core.errors import Blocked, NotApproved
from tenon.core.paths import tenon_home
from tenon.events.dispatcher import Dispatcher
from tenon.events.files import BeforeEditEvent, FileAccess

_GUARDED = (".git", ".tenon")  # what is written there gets run: hooks, extensions, settings


class PathPolicy:
    def __init__(self, root: Path) -> None:
        self._root = _as_folder(root)
        self._readable: list[str] = []

    def allow_reading(self, folder: Path) -> None:
        if (prefix := _as_folder(os.path.realpath(folder))) not in self._readable:
            self._readable.append(prefix)

    def objection_to_reading(self, path: Path) -> str | None:
        return None if _as_folder(path).startswith(tuple(self._readable)) else self.objection(path)

    def objection(self, path: Path) -> str | None:
        """Why this path, whose links are resolved, needs approval."""
        place = _as_folder(path)
        if not place.startswith(self._root):
            return "is outside the project"
        for part in place[len(self._root) :].casefold().split(os.sep):
            # Windows ignores trailing dots and spaces, and reads `name:stream` as `name`.
            if (name := part.partition(":")[0].rstrip(". ")) in _GUARDED:
                return f"is inside {name}/"
        return next((why for prefix, why in self._prefixes if place.casefold().startswith(prefix)), None)

    @cached_property
    def _prefixes(self) -> list[tuple[str, str]]:
        folders = [(self._root + name, f"is inside {name}/") for name in _GUARDED]  # either may be a link
        folders.append((str(tenon_home()), "is inside Tenon's own folder"))
        prefixes = [(_as_folder(os.path.realpath(folder)), why) for folder, why in folders]
        home = _as_folder(os.path.realpath(os.path.expanduser("~")))
        if home.startswith(self._root):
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
