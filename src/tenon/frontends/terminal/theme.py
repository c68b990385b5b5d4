"""Colours by their role. The built-in themes use the 256 colours that every terminal has."""

import os
from collections.abc import Mapping

from tenon.core.errors import UsageError
from tenon.core.spelling import did_you_mean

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
    start, end = f"\x1b[{on}m", f"\x1b[{off}m"
    return start + text.replace(end, end + start).replace("\x1b[0m", "\x1b[0m" + start) + end if text else ""


def _nearest(*rgb: int) -> int:
    if max(rgb) - min(rgb) < 16:
        return 232 + min(23, max(0, (sum(rgb) // 3 - 3) // 10))
    red, green, blue = (0 if value < 48 else max(1, (value - 35) // 40) for value in rgb)
    return 16 + 36 * red + 6 * green + blue
