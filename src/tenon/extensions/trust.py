"""Whether a project's own code and settings may act, and the settings that follow from that."""

import os
from _blake2 import blake2b
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tenon.core.errors import TenonError
from tenon.core.other_agents import personal_path
from tenon.core.paths import project_state, tenon_home, write_private
from tenon.core.settings_file import load_settings
from tenon.events import ProjectTrustEvent
from tenon.extensions.powers import powerful_files
from tenon.extensions.ui import UI

GATED = (".tenon/extensions", ".tenon/settings.toml", ".tenon/mcp.json", ".mcp.json")
MAX_FILES = 5_000
MAX_BYTES = 100_000_000
_LISTED = 10
REMEMBER = "Trust it until these files change"
FOR_SESSION = "Trust it for this session, even as I edit them"
DECLINE = "Do not trust it"

Consult = Callable[[ProjectTrustEvent], Awaitable[ProjectTrustEvent]]


class TrustRecord(msgspec.Struct, omit_defaults=True):
    """Other agents' files have a digest of their own: those agents rewrite them as they work."""

    version: int
    digest: str
    borrowed: str = ""


class Project:
    def __init__(self, root: Path, trust: bool, overrides: Mapping[str, Any], allow: Sequence[str]) -> None:
        self.root = root
        self.trusted = self._for_session = trust
        self._borrowed_trusted = trust
        self._powers: dict[Path, list[Path]] = {}
        self._scripts: dict[Path, str] = {}  # the digest of each file's scripts when trust was settled
        self._overrides = {key: value for key, value in overrides.items() if value is not None}
        self._allow = [allow] if isinstance(allow, str) else list(allow)
        self.settings = load_settings(root, trust, self._overrides)
        self.settings.permissions.allow += self._allow

    @property
    def resources(self) -> Path | None:
        """The project's `.tenon`, unless that is the user's own, as it is in their home folder."""
        folder = self.root / ".tenon"
        return folder if folder.is_dir() and folder.resolve() != tenon_home().resolve() else None

    def gated(self) -> list[str]:
        """What the project has that needs trust."""
        return [*self._own_gated(), *map(self._name, self._find_powers())]

    def skipped(self) -> list[str]:
        """What waits for trust."""
        own = [] if self.trusted else self._own_gated()
        return own + ([] if self._borrowed_trusted else [self._name(path) for path in self._powers])

    def scripts(self) -> list[Path]:
        """The project's files and folders that its hooks and commands run as the user."""
        return [script for scripts in self._powers.values() for script in scripts]

    def trusts(self, path: Path) -> bool:
        """Whether a set-up file may act: it is the user's own, or trusted with its scripts unchanged."""
        if not path.is_relative_to(self.root) or self._is_personal(path):
            return True
        if path not in self._powers:
            return self.trusted
        with suppress(TenonError):
            return self._borrowed_trusted and self._scripts.get(path) == self._digest(self._powers[path])
        return False

    async def settle_trust(self, ui: UI, ask: bool, consult: Consult) -> None:
        """Go by the record if it still matches. Otherwise consult, then ask, or say what is skipped."""
        self._powers = self._find_powers()
        if not self._for_session:
            self.trusted = self._borrowed_trusted = False
        try:
            self._scripts = {path: self._digest(scripts) for path, scripts in self._powers.items()}
            if self._for_session or not self.skipped():
                return
            current = self._current_record()
        except TenonError as error:
            ui.notify(f"{error}, so they are skipped.", "warning")
            return
        recorded = self._recorded()
        self.trusted = bool(recorded and recorded.digest == current.digest)
        self._borrowed_trusted = self.trusted and recorded == current
        if self.skipped():
            verdict = await consult(ProjectTrustEvent(str(self.root), self._untrusted_files()))
            if verdict.trusted:
                self._grant(current if verdict.remember else None)
            elif verdict.trusted is None and ask and "dialogs" in ui.capabilities:
                await self._ask(ui, current, has_changed=recorded is not None)
        if skipped := self.skipped():
            listing = ", ".join(skipped[:_LISTED]) + (", …" if len(skipped) > _LISTED else "")
            advice = "Run `tenon trust` or pass --trust to use them."
            ui.notify(f"This project is not trusted, so skipped: {listing}. {advice}", "warning")

    async def _ask(self, ui: UI, current: TrustRecord, has_changed: bool) -> None:
        state = "has changed since you trusted it" if has_changed else "brings its own code or settings"
        files = self._untrusted_files()
        listing = "".join(f"\n  {name}" for name in files[:_LISTED])
        more = f"\n  and {len(files) - _LISTED} more" if len(files) > _LISTED else ""
        title = f"{self.root} {state}, which can do anything that you can:{listing}{more}"
        answer = await ui.select(title, [DECLINE, REMEMBER, FOR_SESSION])
        if answer in (REMEMBER, FOR_SESSION):
            self._grant(current if answer == REMEMBER else None)
        self._for_session = answer == FOR_SESSION

    def _untrusted_files(self) -> list[str]:
        paths = [*(self.root / name for name in self.skipped()), *self.scripts()]
        return list(dict.fromkeys(self._name(file) for path in paths for file in _files(path)))

    def _grant(self, to_remember: TrustRecord | None) -> None:
        self.trusted = self._borrowed_trusted = True
        if to_remember:
            self.remember(to_remember)

    def reread_settings(self) -> None:
        """Update the one settings object in place, since every part holds it."""
        fresh = load_settings(self.root, self.trusted, self._overrides)
        fresh.permissions.allow += self._allow
        for name in fresh.__struct_fields__:
            setattr(self.settings, name, getattr(fresh, name))

    def remember(self, record: TrustRecord | None = None) -> None:
        self._powers = self._powers if record else self._find_powers()
        write_private(self._record_file, msgspec.json.encode(record or self._current_record()))

    def forget(self) -> None:
        self._record_file.unlink(missing_ok=True)

    @property
    def _record_file(self) -> Path:
        return project_state(self.root) / "trust.json"

    def _recorded(self) -> TrustRecord | None:
        try:
            return msgspec.json.decode(self._record_file.read_bytes(), type=TrustRecord)
        except (OSError, msgspec.DecodeError):
            return None

    def _current_record(self) -> TrustRecord:
        own = self._digest(self.root / name for name in self._own_gated())
        return TrustRecord(1, own, self._digest([*self._powers, *self.scripts()]) if self._powers else "")

    def _own_gated(self) -> list[str]:
        names = GATED if self.resources else [name for name in GATED if not name.startswith(".tenon/")]
        return [name for name in names if next(_files(self.root / name), None)]

    def _find_powers(self) -> dict[Path, list[Path]]:
        return {path: runs for path, runs in powerful_files(self.root).items() if not self._is_personal(path)}

    def _is_personal(self, path: Path) -> bool:
        """The project may be the user's home folder, or hold it."""
        return path.is_relative_to(tenon_home()) or path.is_relative_to(personal_path(".claude"))

    def _name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _digest(self, places: Iterable[Path]) -> str:
        digest = blake2b()
        size = 0
        try:
            for count, path in enumerate(path for place in places for path in _files(place)):
                size += path.stat().st_size
                if count >= MAX_FILES or size > MAX_BYTES:
                    limit = f"{MAX_FILES:,} files or {MAX_BYTES // 1_000_000} MB"
                    raise TenonError(f"The project's extensions and hooks are over the limit of {limit}")
                digest.update(os.fsencode(self._name(path)) + b"\0" + blake2b(path.read_bytes()).digest())
        except OSError as error:
            raise TenonError(f"The project's extensions and hooks cannot be read: {error}") from None
        return digest.hexdigest()


def _files(path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Regular files, through links too. Extensions never run from `__pycache__`, so it does not count."""
    if os.path.isfile(path):
        yield path
    elif os.path.isdir(path) and path.name != "__pycache__" and (real := path.resolve()) not in above:
        for child in sorted(path.iterdir()):
            yield from _files(child, above | {real})
