"""Whether a project's own code and settings may act, and the settings that follow from that."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from tenon.core.errors import TenonError
from tenon.core.paths import project_state, tenon_home, write_private
from tenon.core.settings_file import load_settings
from tenon.extensions.ui import UI

GATED = (".tenon/extensions", ".tenon/settings.toml", ".tenon/mcp.json", ".mcp.json")
MAX_FILES, MAX_BYTES = 5_000, 100_000_000
REMEMBER = "Trust it until these files change"
FOR_SESSION = "Trust it for this session, even as I edit them"
DECLINE = "Do not trust it"


class TrustRecord(msgspec.Struct):
    version: int
    digest: str


class Project:
    def __init__(self, root: Path, trust: bool, overrides: Mapping[str, Any], allow: Sequence[str]) -> None:
        self.root = root
        self.trusted = self._for_session = trust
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
        names = GATED if self.resources else [name for name in GATED if not name.startswith(".tenon/")]
        return [name for name in names if next(_files(self.root / name), None)]

    async def settle_trust(self, ui: UI, ask: bool) -> None:
        """Go by the record if the content still matches it. Otherwise ask, or say what is skipped."""
        if self._for_session:
            return
        self.trusted = False
        if not (gated := self.gated()):
            return
        try:
            digest = self._digest()
        except TenonError as error:
            ui.notify(f"{error}; only --trust can load them.", "warning")
            return
        recorded = self._recorded()
        answer = REMEMBER if digest == recorded else None
        if answer is None and ask and "dialogs" in ui.capabilities:
            state = "has changed since you trusted it" if recorded else "brings its own code or settings"
            files = [str(path.relative_to(self.root)) for name in gated for path in _files(self.root / name)]
            listing = "\n".join(f"  {name}" for name in files[:10]) + "\n  …" * (len(files) > 10)
            title = f"{self.root} {state}, which can do anything that you can:\n{listing}"
            answer = await ui.select(title, [DECLINE, REMEMBER, FOR_SESSION])
            if answer == REMEMBER:
                self.remember(digest)
        self.trusted, self._for_session = answer in (REMEMBER, FOR_SESSION), answer == FOR_SESSION
        if not self.trusted:
            advice = "Run `tenon trust` or pass --trust to use them."
            ui.notify(f"This project is not trusted, so skipped: {', '.join(gated)}. {advice}", "warning")

    def reread_settings(self) -> None:
        """Update the one settings object in place, since every part holds it."""
        fresh = load_settings(self.root, self.trusted, self._overrides)
        fresh.permissions.allow += self._allow
        for name in fresh.__struct_fields__:
            setattr(self.settings, name, getattr(fresh, name))

    def remember(self, digest: str | None = None) -> None:
        write_private(self._record_file, msgspec.json.encode(TrustRecord(1, digest or self._digest())))

    def forget(self) -> None:
        self._record_file.unlink(missing_ok=True)

    @property
    def _record_file(self) -> Path:
        return project_state(self.root) / "trust.json"

    def _recorded(self) -> str | None:
        try:
            return msgspec.json.decode(self._record_file.read_bytes(), type=TrustRecord).digest
        except (OSError, msgspec.DecodeError):
            return None

    def _digest(self) -> str:
        from hashlib import blake2b

        digest, size = blake2b(), 0
        try:
            for count, path in enumerate(path for name in self.gated() for path in _files(self.root / name)):
                size += path.stat().st_size
                if count >= MAX_FILES or size > MAX_BYTES:
                    limit = f"{MAX_FILES:,} files or {MAX_BYTES // 1_000_000} MB"
                    raise TenonError(f"The project's extensions are over the limit of {limit}")
                name = os.fsencode(path.relative_to(self.root).as_posix())
                digest.update(name + b"\0" + blake2b(path.read_bytes()).digest())
        except OSError as error:
            raise TenonError(f"The project's extensions cannot be read: {error}") from None
        return digest.hexdigest()


def _files(path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Regular files, through links too. Extensions never run from `__pycache__`, so it does not count."""
    if os.path.isfile(path):
        yield path
    elif os.path.isdir(path) and path.name != "__pycache__" and (real := path.resolve()) not in above:
        for child in sorted(path.iterdir()):
            yield from _files(child, above | {real})
