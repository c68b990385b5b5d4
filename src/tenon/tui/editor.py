"""The multi-line editor. Subclass or wrap it to make another."""

import re
from collections.abc import Callable

from tenon.extensions.components import TUI, Keybindings, Theme
from tenon.tui.buffer import Buffer
from tenon.tui.cells import CURSOR, fold, leading_parts, printable, visible_width
from tenon.tui.recall import Recall, Search

PASTE_LINES, PASTE_CHARACTERS = 10, 1000  # a longer paste is shown as a label
_LABEL = r"\[(?:Pasted|Image) #\d+[^\]\n]{0,40}\]"
_LONGEST_RECALLED = 20_000  # characters; a longer message comes back as a label too
_PROMPT_WIDTH = 2


class Editor:
    def __init__(
        self,
        tui: TUI,
        theme: Theme,
        keybindings: Keybindings,
        *,
        placeholder: str = "",
        history: bool = True,
        secret: bool = False,
    ) -> None:
        self.tui = tui
        self.theme = theme
        self.keybindings = keybindings
        self.buffer = Buffer()
        self.placeholder = placeholder
        self._has_history = history
        self._secret = secret
        self._collapsed: dict[str, str] = {}
        self._recall: Recall | None = None
        self._search: Search | None = None
        self._width = 80
        self._top = 0  # where in the text the first row on screen starts

    # Its text

    def get_text(self) -> str:
        """With pastes in full."""
        return re.sub(_LABEL, lambda found: self._collapsed.get(found[0], found[0]), self.buffer.text)

    def set_text(self, text: str) -> None:
        self._recall = self._search = None
        self._load(text)

    def handle_paste(self, text: str) -> None:
        lines = text.count("\n") + (not text.endswith("\n"))
        if self._search:
            self._search.ask(self._search.query + text.partition("\n")[0][:PASTE_CHARACTERS])
        elif lines > PASTE_LINES:
            self.insert_collapsed(text, "Pasted", f": {lines:,} lines")
        elif len(text) > PASTE_CHARACTERS:
            self.insert_collapsed(text, "Pasted", f": {len(text):,} characters")
        else:
            self.buffer.insert(text)

    def insert_collapsed(self, text: str, kind: str, detail: str = "") -> None:
        label = f"[{kind} #{len(self._collapsed) + 1}{detail}]"
        self._collapsed[label] = text
        self.buffer.insert(label)

    def _load(self, text: str) -> None:
        if self._has_history and len(text) > _LONGEST_RECALLED:
            self._load("")
            self.handle_paste(text)
        elif text != self.buffer.text:
            self.buffer.replace(0, len(self.buffer.text), text)

    # Keys

    def handle_input(self, key: str) -> bool:
        """False for a key that is not the editor's, such as Enter."""
        if self._search and self._search_with(self._search, key):
            return True
        if len(key) == 1:
            self.buffer.insert(key)
            return True
        if self.keybindings.matches(key, "exit") and not self.buffer.text:
            return False
        if self.keybindings.matches(key, "submit") and self.buffer.text.endswith("\\", 0, self.buffer.cursor):
            self.buffer.replace(self.buffer.cursor - 1, self.buffer.cursor, "\n")
            return True
        for action, perform in self._actions().items():
            if self.keybindings.matches(key, action):
                perform()
                return True
        return False

    def _actions(self) -> dict[str, Callable[[], object]]:
        buffer = self.buffer

        def go(place: Callable[[], int]) -> Callable[[], None]:
            return lambda: setattr(buffer, "cursor", place())

        return {
            "left": go(self._left),
            "right": go(self._right),
            "word_left": go(buffer.word_left),
            "word_right": go(buffer.word_right),
            "line_start": go(buffer.line_start),
            "line_end": go(buffer.line_end),
            "up": lambda: self.move_rows(-1),
            "down": lambda: self.move_rows(1),
            "delete_left": lambda: buffer.delete_to(self._left()),
            "delete_right": lambda: buffer.delete_to(self._right()),
            "delete_word_left": lambda: buffer.kill_to(min(buffer.word_left(), self._left())),
            "delete_word_right": lambda: buffer.kill_to(max(buffer.word_right(), self._right())),
            "delete_to_start": lambda: buffer.kill_to(min(buffer.line_start(), buffer.left())),
            "delete_to_end": lambda: buffer.kill_to(max(buffer.line_end(), buffer.right())),
            "yank": lambda: buffer.insert(buffer.killed),
            "undo": buffer.undo,
            "newline": lambda: buffer.insert("\n"),
            "search_history": self._start_search,
        }

    def _left(self) -> int:
        """A paste's label counts as one character."""
        text = self.buffer.text
        cursor = self.buffer.cursor
        starts = (cursor - len(label) for label in self._collapsed if text.endswith(label, 0, cursor))
        return next(starts, self.buffer.left())

    def _right(self) -> int:
        text = self.buffer.text
        cursor = self.buffer.cursor
        ends = (cursor + len(label) for label in self._collapsed if text.startswith(label, cursor))
        return next(ends, self.buffer.right())

    def move_rows(self, by: int) -> None:
        """One row up (-1) or down (1), or into the history from the first and the last."""
        rows, index = self._rows(2)
        if 0 <= index + by < len(rows):
            start, row = rows[index]
            column = visible_width(self._shown(row[: self.buffer.cursor - start]))
            start, row = rows[index + by]
            if self.buffer.text[start + len(row) : start + len(row) + 1] not in ("", "\n"):
                row = row[:-1]  # the end of a wrapped row is the start of the next
            while visible_width(self._shown(row)) > column:
                row = row[:-1]
            self.buffer.cursor = start + len(row)
        elif self._has_history:
            self._recall = self._recall or Recall(self.tui.history, self.buffer.text)
            if (text := self._recall.step(by, self.buffer.text)) is not None:
                self._load(text)

    def _start_search(self) -> None:
        if self._has_history:
            self._search = Search(self.tui.history, self.buffer.text)

    def _search_with(self, search: Search, key: str) -> bool:
        matches = self.keybindings.matches
        if len(key) == 1:
            search.ask(search.query + key)
        elif matches(key, "delete_left"):
            search.ask(search.query[:-1])
        elif matches(key, "search_history"):
            search.older()
        elif matches(key, "interrupt"):
            self.set_text(search.draft)
            return True
        else:
            self._search = None
            return matches(key, "submit")  # Enter takes the entry without sending it
        self._load(search.found or search.draft)
        return True

    # Drawing

    def prompt(self) -> str:
        """The two cells before the first row."""
        return self.theme.fg("warning" if self.buffer.text.startswith("!") else "accent", "› ")

    def render(self, width: int) -> list[str]:
        self._width = width
        if not self.buffer.text and not self._search:
            return [
                self.prompt()
                + CURSOR
                + self.theme.fg("dim", leading_parts(self.placeholder, ", ", width - 3))
            ]
        most = max(3, self.tui.height // 3)
        rows, index = self._rows(most)
        first = next((i for i, (start, _) in enumerate(rows) if start >= self._top), 0)
        first = max(0, min(first, index, len(rows) - most), index - most + 1)
        self._top = rows[first][0]
        lines = [self._draw(*rows[i], i == index) for i in range(first, min(len(rows), first + most))]
        start, row = rows[first + len(lines) - 1]
        if start + len(row) < len(self.buffer.text) and len(lines) > 1:
            lines[-1] = self.theme.fg("dim", "↓ ") + lines[-1][_PROMPT_WIDTH:]
        lines[0] = (self.theme.fg("dim", "↑ ") if self._top else self.prompt()) + lines[0][_PROMPT_WIDTH:]
        if self._search:
            label = "search" if self._search.found or not self._search.query else "no match"
            lines.append(f"  {self.theme.fg('dim', f'{label}:')} {printable(self._search.query)}{CURSOR}")
        return lines

    def _draw(self, start: int, row: str, has_cursor: bool) -> str:
        line = self._shown(row)
        if has_cursor and not self._search:
            at = self.buffer.cursor - start
            line = line[:at] + CURSOR + line[at:]
        for label in self._collapsed:
            line = line.replace(label, self.theme.fg("accent", label))
        return " " * _PROMPT_WIDTH + line

    def _shown(self, text: str) -> str:
        """One character for each of the text's, so that indexes hold."""
        if self._secret:
            return "•" * len(text)
        if text.isprintable():
            return text
        return "".join(" " if c == "\t" else c if printable(c) == c else "\ufffd" for c in text)

    def _rows(self, around: int) -> tuple[list[tuple[int, str]], int]:
        """The rows near the cursor, each with where it starts in the text, and which holds the cursor."""
        text = self.buffer.text
        cursor = self.buffer.cursor
        start = self.buffer.line_start()
        end = self.buffer.line_end()
        for _ in range(around):
            start = text.rfind("\n", 0, max(start - 1, 0)) + 1
            found = text.find("\n", end + 1)
            end = len(text) if found < 0 else found
        rows: list[tuple[int, str]] = []
        index = 0
        for line in text[start:end].split("\n"):
            for row in fold(self._shown(line), self._width - _PROMPT_WIDTH - 1, at_spaces=True):
                index = len(rows) if start <= cursor else index
                rows.append((start, text[start : start + len(row)]))
                start += len(row)
            start += 1
        return rows, index
