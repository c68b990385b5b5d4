"""Choosing among the built-in themes and the user's own."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from tenon.core.errors import TenonError
from tenon.core.spelling import did_you_mean
from tenon.frontends.terminal.theme import BUILT_IN, Color, TerminalTheme

_LARGEST = 100_000  # bytes


class _ThemeFile(msgspec.Struct, forbid_unknown_fields=True):
    extends: str = "dark"
    colors: dict[str, Color] = {}


class Themes:
    def __init__(self, theme: TerminalTheme, places: Callable[[], Sequence[Path]]) -> None:
        self._theme, self._places = theme, places
        self.chosen: str | None = None  # None follows the terminal's background

    def names(self) -> list[str]:
        return list(dict.fromkeys([*BUILT_IN, *sorted(self._files())]))

    def choose(self, name: str) -> None:
        files = self._files()
        if name not in files and name not in BUILT_IN:
            raise TenonError(f"There is no theme {name!r}.{did_you_mean(name, self.names())}")
        try:
            self._theme.use(name, _read(files[name]) if name in files else BUILT_IN[name])
        except (OSError, ValueError, RecursionError, msgspec.MsgspecError, TenonError) as error:
            raise TenonError(f"{files[name]}: {error}") from None
        self.chosen = name

    def follow(self, background: str | None) -> bool:
        """Returns whether the theme changed."""
        if self.chosen or background is None or background == self._theme.name:
            return False
        self._theme.use(background, BUILT_IN[background])
        return True

    def _files(self) -> dict[str, Path]:
        found = [f for place in self._places() for f in (place.glob("*") if place.is_dir() else [place])]
        return {f.stem: f for f in reversed(found) if f.suffix.lower() in (".toml", ".json") and f.is_file()}


def _read(path: Path) -> dict[str, Color]:
    if path.stat().st_size > _LARGEST:
        raise TenonError(f"it is over the limit of {_LARGEST:,} bytes for a theme")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TenonError("it is not UTF-8; save it in that encoding") from None
    decode = msgspec.json.decode if path.suffix.lower() == ".json" else msgspec.toml.decode
    file: _ThemeFile = decode(text, type=_ThemeFile)
    if (base := BUILT_IN.get(file.extends.lower())) is None:
        raise TenonError(f"a theme extends 'dark' or 'light', not {file.extends!r}")
    colors = {
        role.lower(): color.lower() if isinstance(color, str) else color
        for role, color in file.colors.items()
    }
    for role in colors.keys() - base.keys():
        raise TenonError(f"there is no role {role!r}.{did_you_mean(role, base)}")
    return base | colors
