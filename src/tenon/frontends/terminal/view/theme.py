"""Colours by their role, in the built-in themes (which keep to the usual 256) and in the user's own."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from tenon.core.errors import TenonError, UsageError
from tenon.core.spelling import did_you_mean

if TYPE_CHECKING:
    from pathlib import Path

Color = int | str  # one of the 256, "#rrggbb", a name like "red", or "" for the terminal's own

_ROLES: dict[str, tuple[Color, Color]] = {  # in the dark theme, and in the light one
    "text": ("", ""),
    "accent": (110, 25),
    "muted": (249, 240),
    "dim": (244, 243),
    "border": (239, 250),
    "success": (114, 28),
    "warning": (179, 130),
    "error": (210, 160),
    "heading": (110, 25),
    "code": (152, 24),
    "user_message": (236, 254),
    "added": (114, 22),
    "removed": (210, 124),
    "added_line": ("#16301f", "#e2f7e4"),
    "removed_line": ("#3a1c1e", "#fde7e7"),
    "added_word": ("#25603a", "#a8e8b4"),
    "removed_word": ("#763035", "#f8b9b9"),
    "keyword": (176, 90),
    "string": (150, 28),
    "number": (216, 130),
    "comment": (245, 243),
    "function": (111, 26),
    "type": (116, 30),
}
# The nearest of the 256 colours to a faint tint is a grey, so these are picked by hand.
_TINTS_IN_256: dict[Color, Color] = {
    **dict(zip(("#16301f", "#3a1c1e", "#25603a", "#763035"), (235, 235, 22, 88), strict=True)),
    **dict(zip(("#e2f7e4", "#fde7e7", "#a8e8b4", "#f8b9b9"), (194, 224, 157, 217), strict=True)),
}
BUILT_IN = {
    name: {role: pair[index] for role, pair in _ROLES.items()} for index, name in enumerate(("dark", "light"))
}
_PI_ROLES = {  # pi's names for the same things, so that a component ported from it draws
    "tool_title": "text",
    "tool_output": "muted",
    "tool_diff_added": "added",
    "tool_diff_removed": "removed",
    "tool_diff_context": "dim",
    "border_accent": "accent",
    "border_muted": "border",
    "selected_bg": "user_message",
    "user_message_bg": "user_message",
    "custom_message_bg": "user_message",
}
_NAMES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white", "gray")
_LARGEST_FILE = 100_000  # bytes


class TerminalTheme:
    """There is one, changed in place, so that a component which holds it follows a switch of theme."""

    def __init__(self) -> None:
        self._colored = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._true_color = os.environ.get("COLORTERM") in ("truecolor", "24bit")
        name = "light" if os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15") else "dark"
        self.use(name, BUILT_IN[name])

    def use(self, name: str, colors: Mapping[str, Color]) -> None:
        self._codes = {role: self._code(color) for role, color in colors.items()}
        self.name = name

    def fg(self, color: str, text: str) -> str:
        code = self._lookup(color)
        return _styled(f"38;{code}", "39", text) if code and self._colored else text

    def bg(self, color: str, text: str) -> str:
        code = self._lookup(color)
        if not self._colored:
            return self.inverse(text) if color.endswith("_word") else text
        return _styled(f"48;{code}", "49", text) if code else text

    def bold(self, text: str) -> str:
        return _styled("1", "22", text)

    def dim(self, text: str) -> str:
        return _styled("2", "22", text)

    def italic(self, text: str) -> str:
        return _styled("3", "23", text)

    def underline(self, text: str) -> str:
        return _styled("4", "24", text)

    def inverse(self, text: str) -> str:
        return _styled("7", "27", text)

    def strike(self, text: str) -> str:
        return _styled("9", "29", text)

    def _lookup(self, color: str) -> str:
        color = _PI_ROLES.get(color, color)
        return self._codes[color] if color in self._codes else self._code(color)

    def _code(self, color: Color) -> str:
        color = color if self._true_color else _TINTS_IN_256.get(color, color)
        if color == "":
            return ""
        if color in _NAMES:
            return f"5;{_NAMES.index(color)}"
        if isinstance(color, int) and 0 <= color < 256:
            return f"5;{color:d}"
        if isinstance(color, str) and len(color) == 7 and color.lower().rstrip("0123456789abcdef") == "#":
            red, green, blue = bytes.fromhex(color[1:])
            return f"2;{red};{green};{blue}" if self._true_color else f"5;{_nearest(red, green, blue)}"
        raise UsageError(
            f"There is no colour {color!r}.{did_you_mean(str(color), [*_ROLES, *_PI_ROLES, *_NAMES])}"
        )


def _styled(on: str, off: str, text: str) -> str:
    """A style inside this one gives way to it again where it ends."""
    start = f"\x1b[{on}m"
    end = f"\x1b[{off}m"
    return start + text.replace(end, end + start).replace("\x1b[0m", "\x1b[0m" + start) + end if text else ""


def _nearest(*rgb: int) -> int:
    if max(rgb) - min(rgb) < 16:
        return 232 + min(23, max(0, (sum(rgb) // 3 - 3) // 10))
    red, green, blue = (0 if value < 48 else max(1, (value - 35) // 40) for value in rgb)
    return 16 + 36 * red + 6 * green + blue


class Themes:
    def __init__(self, theme: TerminalTheme, places: "Callable[[], Sequence[Path]]") -> None:
        self._theme = theme
        self._places = places
        self.chosen: str | None = None  # None follows the terminal's background

    def names(self) -> list[str]:
        return list(dict.fromkeys([*BUILT_IN, *sorted(self._files())]))

    def choose(self, name: str) -> None:
        files = self._files()
        if name not in files and name not in BUILT_IN:
            raise TenonError(f"There is no theme {name!r}.{did_you_mean(name, self.names())}")
        try:
            self._theme.use(name, _read(files[name]) if name in files else BUILT_IN[name])
        except (OSError, ValueError, RecursionError, TenonError) as error:
            raise TenonError(f"{files[name]}: {error}") from None
        self.chosen = name

    def follow(self, background: str | None) -> bool:
        """Returns whether the theme changed."""
        if self.chosen or background is None or background == self._theme.name:
            return False
        self._theme.use(background, BUILT_IN[background])
        return True

    def _files(self) -> "dict[str, Path]":
        found = [f for place in self._places() for f in (place.glob("*") if place.is_dir() else [place])]
        return {f.stem: f for f in reversed(found) if f.suffix.lower() in (".toml", ".json") and f.is_file()}


def _read(path: "Path") -> dict[str, Color]:
    import msgspec  # the first paint does not wait for it

    class ThemeFile(msgspec.Struct, forbid_unknown_fields=True):
        extends: str = "dark"
        colors: dict[str, Color] = {}

    if path.stat().st_size > _LARGEST_FILE:
        raise TenonError(f"it is over the limit of {_LARGEST_FILE:,} bytes for a theme")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TenonError("it is not UTF-8; save it in that encoding") from None
    decode = msgspec.json.decode if path.suffix.lower() == ".json" else msgspec.toml.decode
    file: ThemeFile = decode(text, type=ThemeFile)
    if (base := BUILT_IN.get(file.extends.lower())) is None:
        raise TenonError(f"a theme extends 'dark' or 'light', not {file.extends!r}")
    colors = {
        role.lower(): color.lower() if isinstance(color, str) else color
        for role, color in file.colors.items()
    }
    for role in colors.keys() - base.keys():
        raise TenonError(f"there is no role {role!r}.{did_you_mean(role, base)}")
    return base | colors
