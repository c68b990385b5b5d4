"""Drawing inline: finished rows are printed once, and under them a few live rows are kept up to date."""

from collections.abc import Callable, Sequence

from tenon.tui.cells import CONTINUES, CURSOR, fold, unstyled, visible_width

# One update at a time, with wrapping off: a glyph that is wider than we think cannot then shift the rows.
_BEGIN = "\x1b[?2026h\x1b[?25l\x1b[?7l"
_END = "\x1b[?7h\x1b[?2026l"
_WRAP_ON = "\x1b[?7h"
_WRAP_OFF = "\x1b[?7l"
_ERASE_BELOW = "\x1b[K\x1b[C\x1b[J\r"  # from the top left corner, tmux would save the screen to its history


class Screen:
    def __init__(self, write: Callable[[str], None], width: int, height: int) -> None:
        self._write = write
        self.width = width
        self.height = height
        self.forget()

    def forget(self) -> None:
        """Another program has had the terminal: start again from wherever the cursor is."""
        self.visible: list[str] = []  # the finished rows that have not scrolled off
        self._live: list[str | None] = []  # None for a row whose content is not known
        self._row = 0  # of the cursor, among the live rows
        self._column: int | None = None

    def paint(self, finished: Sequence[str], live: Sequence[str]) -> None:
        live, row, column = _with_cursor(live or [""], self.height)
        old = self._live
        rows = [*finished, *live]
        if rows == old and not finished and (row, column) == (self._row, self._column):
            return
        # The terminal keeps a line's rows together only if they are written in one go, on a clear screen.
        wrapped = next((i for i, each in enumerate(finished[:-1]) if each.endswith(CONTINUES)), len(rows))
        changed = [i for i, each in enumerate(rows) if i >= min(len(old), wrapped) or old[i] != each]
        shrinks = len(rows) < len(old)
        if shrinks and len(rows) - 1 not in changed[-1:]:
            changed.append(len(rows) - 1)
        output = [_BEGIN]
        at = self._row
        for index in changed:
            if wrapped < index < len(finished) and rows[index - 1].endswith(CONTINUES):
                output.append(self._encoded(rows[index]))
            else:
                clears = index == wrapped or (shrinks and index == len(rows) - 1)
                output += (
                    _WRAP_OFF * (index > wrapped),
                    _move(at, index),
                    _ERASE_BELOW if clears else "\x1b[K",
                )
                output += _WRAP_ON * rows[index].endswith(CONTINUES), self._encoded(rows[index])
            at = index
        output.append(_move(at, len(finished) + row))
        if column is not None:
            output.append(f"\x1b[{column + 1}G\x1b[?25h")
        self._write("".join(output) + _END)
        self._live = list(live)
        self._row = row
        self._column = column
        self.visible += finished
        del self.visible[: max(0, len(self.visible) + len(live) - self.height)]

    def _encoded(self, row: str) -> str:
        """A background is filled by erasing, as spaces would be copied, and rewrapped on a resize."""
        row = row.removesuffix(CONTINUES)
        if row.endswith(" \x1b[49m") and visible_width(row) == self.width:
            return row.removesuffix("\x1b[49m").rstrip(" ") + "\x1b[K\x1b[0m"
        return row + "\x1b[0m" * ("\x1b" in row)

    def retract(self, count: int) -> None:
        """Let the next paint draw over the last finished rows, as far as they are still on screen."""
        count = min(count, len(self.visible))
        del self.visible[len(self.visible) - count :]
        self._live[:0] = [None] * count
        self._row += count

    def resize(self, width: int, height: int, cursor_row: int | None, *, rewraps: bool) -> int:
        """Let the next paint draw over all that is on screen. Returns the `ink` of its finished rows.

        Most terminals rewrap rows that no longer fit, which may push the first ones into the scrollback.
        """
        wrapping = width if rewraps else self.width
        live = [len(self._as_wrapped(row or "", wrapping)) for row in self._live]
        above = sum(live[: self._row]) + (self._column or 0) // wrapping
        room = cursor_row - above if rewraps and cursor_row and cursor_row >= above else height - sum(live)
        lines = "\n".join(self.visible).replace(f"{CONTINUES}\n", "").split("\n") if self.visible else []
        rows = [piece for line in lines for piece in self._as_wrapped(line, wrapping)]
        rows = rows[max(0, len(rows) - max(room, 0)) :]
        self.width = width
        self.height = height
        self.visible = []
        self._row = min(above + len(rows), height - 1)
        self._live = [None] * (10 * height)  # more than a paint has, so that the rest gets erased
        return sum(map(ink, rows))

    def _as_wrapped(self, row: str, width: int) -> list[str]:
        return fold(unstyled(self._encoded(row)).replace("\x1b[K", ""), width)


def ink(row: str) -> int:
    """A measure of text that does not depend on how it is wrapped."""
    return sum(map(str.isalnum, unstyled(row)))


def without_ink(row: str, amount: int) -> str:
    """The row less that much of its start."""
    plain = unstyled(row)
    places = [index for index, character in enumerate(plain) if character.isalnum()]
    return plain[places[amount] :] if amount else row


def _with_cursor(live: Sequence[str], height: int) -> tuple[list[str], int, int | None]:
    """The rows that fit, and the cursor's place. An input method shows its candidates there."""
    rows = list(live)
    row = next((i for i in reversed(range(len(rows))) if CURSOR in rows[i]), len(rows) - 1)
    column = visible_width(rows[row].partition(CURSOR)[0]) if CURSOR in rows[row] else None
    first = max(0, min(row, len(rows) - height))
    return (
        [each.replace(CURSOR, "").removesuffix(CONTINUES) for each in rows[first : first + height]],
        row - first,
        column,
    )


def _move(start: int, end: int) -> str:
    """Down goes by line feeds, because only they scroll."""
    return f"\r\x1b[{start - end}A" if end < start else "\r" + "\n" * (end - start)
