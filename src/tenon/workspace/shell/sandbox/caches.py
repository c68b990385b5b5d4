"""Package caches that commands can write to without touching the user's own."""

import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tenon.core.paths import make_private, project_state
from tenon.workspace.journal.lock import try_lock
from tenon.workspace.shell.programs import find_program

_DOWNLOADS = (".cache", ".npm")
# Each is made if its program is installed, since a command could not make it.
_IN_HOME = {
    ".cache": "sh",
    ".npm": "npm",
    ".cargo": "cargo",
    "go/pkg": "go",
    ".m2": "mvn",
    ".gradle": "gradle",
    ".ivy2": "sbt",
    ".nuget": "dotnet",
    ".bun/install/cache": "bun",
    ".yarn/berry": "yarn",
    ".local/share/pnpm/store": "pnpm",
    ".local/share/virtualenvs": "pipenv",
}
_MOVED_BY = {
    "XDG_CACHE_HOME": ".cache",
    "npm_config_cache": ".npm",
    "NPM_CONFIG_CACHE": ".npm",
    "CARGO_HOME": ".cargo",
    "GOMODCACHE": "go/pkg",
    "GRADLE_USER_HOME": ".gradle",
    "UV_CACHE_DIR": "uv",
    "PIP_CACHE_DIR": "pip",
}
_REFILLED = {
    *("pip", "uv", "go-build", "yarn", "ccache", "sccache", "node-gyp", "pnpm", "deno", "composer", "zig"),
}


class Caches:
    """Each is an overlay: the user's cache shows through, and writes go to the project's state."""

    def __init__(self, root: Path, programs: Iterable[str], cleanup: ExitStack) -> None:
        self._store = make_private(project_state(root) / "caches")
        if (lock := try_lock(self._store / "lock")) is None:
            spare = TemporaryDirectory(dir=self._store, ignore_cleanup_errors=True)
            self._store = Path(cleanup.enter_context(spare))  # another Tenon has them mounted
        else:
            cleanup.callback(os.close, lock)
        self._overlaid = True
        places = {name: Path.home() / name for name in _IN_HOME}
        places |= {name: Path(os.environ[each]) for each, name in _MOVED_BY.items() if os.environ.get(each)}
        for name, place in places.items():
            if not os.path.isdir(place) and find_program(_IN_HOME.get(name, name), root):
                with suppress(OSError):
                    make_private(place)
        # The programs that build the sandbox must not become writable.
        keep_out = [root, *(Path(program).resolve() for program in programs)]
        found = {name: place.resolve() for name, place in places.items() if os.path.isdir(place)}
        self._places = {
            name: place
            for name, place in found.items()
            if root not in place.parents
            and not any(each.is_relative_to(place) for each in keep_out)
            and set(found.values()).isdisjoint(place.parents)
        }

    @property
    def places(self) -> list[str]:
        """Those that commands can write to."""
        return [str(place) for name, place in self._places.items() if self._overlaid or name in _DOWNLOADS]

    def options(self) -> list[str]:
        """For bubblewrap."""
        options = []
        for name, place in self._places.items():
            if self._overlaid:
                layers = [self._own(name, "upper"), self._own(name, "work")]
                options += ["--overlay-src", str(place), "--overlay", *layers, str(place)]
            elif name in _DOWNLOADS:
                options += ["--bind", self._own(name, "plain"), str(place)]
        # Without overlays, download caches start empty. The others stay, as builds need what is in them.
        if not self._overlaid and ".cache" in self._places:
            for child in self._places[".cache"].iterdir():
                if child.name not in _REFILLED and child.is_dir():
                    options += ["--ro-bind", str(child), str(child)]
        return options

    def give_up_overlays(self) -> None:
        self._overlaid = False

    def _own(self, name: str, purpose: str) -> str:
        return str(make_private(self._store / name.strip(".").replace("/", "-") / purpose))
