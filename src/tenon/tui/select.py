"""A list to pick from. Typing filters it."""

from collections.abc import Callable, Sequence

from tenon.extensions.components import Keybindings, Theme
from tenon.tui.cells import CURSOR, hang, styles_only, truncate, wrap
from tenon.tui.fuzzy import Fuzzy

_LONGEST_OPTION = 1000  # characters that are shown and searched


class Select:
    """Calls `done` with the index of the chosen option, or with None."""

    def __init__(
        self,
        options: Sequence[str],
        theme: Theme,
        keybindings: Keybindings,
        done: Callable[[int | None], object],
        *,
        rows: int = 10,
    ) -> None:
        self._options = [option[:_LONGEST_OPTION].replace("\n", " ") for option in options]
        self._theme = theme
        self._keys = keybindings
        self._done = done
        self._fuzzy = Fuzzy(self._options)
        self._matches = self._fuzzy.search("")
        self._at = self._top = 0
        self.rows = rows
        self.query = ""

    @property
    def selected(self) -> int | None:
        return self._matches[self._at] if self._matches else None

    def handle_input(self, key: str) -> bool:
        matches = self._keys.matches
        if len(key) == 1:
            self.filter(self.query + key)
        elif matches(key, "delete_left"):
            self.filter(self.query[:-1])
        elif matches(key, "delete_to_start") or matches(key, "delete_word_left"):
            self.filter("")
        elif matches(key, "interrupt"):
            self._done(None)
        elif not matches(key, "submit"):
            return self.navigate(key)
        elif self._matches:
            self._done(self.selected)
        return True

    def handle_paste(self, text: str) -> None:
        self.filter(self.query + " ".join(text[:_LONGEST_OPTION].split()))

    def filter(self, query: str) -> None:
        self.query = query
        self._matches = self._fuzzy.search(query)
        self._at = 0

    def move_to(self, index: int) -> None:
        self._at = self._matches.index(index)

    def navigate(self, key: str) -> bool:
        count = len(self._matches) or 1
        places = {
            "up": (self._at - 1) % count,
            "down": (self._at + 1) % count,
            "page_up": max(self._at - self.rows, 0),
            "page_down": min(self._at + self.rows, count - 1),
            "line_start": 0,
            "line_end": count - 1,
        }
        for action, place in places.items():
            if self._keys.matches(key, action):
                self._at = place
                return True
        return False

    def render(self, width: int) -> list[str]:
        theme = self._theme
        count = len(self._matches)
        self._top = max(0, min(self._top, self._at, count - self.rows), self._at - self.rows + 1)
        lines = [theme.fg("dim", "  Nothing matches")] if not count else []
        for place in range(self._top, min(count, self._top + self.rows)):
            option = styles_only(self._options[self._matches[place]])
            if place == self._at:  # the chosen one may be too long for a row, and has to be read
                rows = wrap(option, width - 2)
                rows[2:] = [truncate(" ".join(rows[2:]), width - 2)] * (len(rows) > 2)
                lines += [theme.fg("accent", row) for row in hang("› ", rows)]
            else:
                lines.append("  " + truncate(option, width - 2))
        position = theme.fg("dim", f"{self._at + 1:,}/{count:,}  ") if count > self.rows else ""
        if self.query:
            lines.append(f"  {position}{theme.fg('dim', 'filter:')} {styles_only(self.query)}{CURSOR}")
        elif position:
            lines.append(f"  {position}")
        return lines
