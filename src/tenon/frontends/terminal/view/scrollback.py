"""The finished blocks of the conversation. Each is printed once; the latest are kept, to draw them anew."""

from collections import deque
from itertools import islice

from tenon.extensions.components import Component
from tenon.frontends.terminal.device.screen import Screen, ink, without_ink
from tenon.tui.basics import Text

_KEPT_ROWS = 2000


class Scrollback:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._blocks: deque[tuple[Component, list[str]]] = deque()
        self._rows = 0  # of the kept blocks
        self._unprinted: list[str] = []
        self.position = 0  # blocks so far, for `cut_back`

    @property
    def _within_reach(self) -> int:
        """Rows that can still be changed."""
        return len(self._screen.visible) + len(self._unprinted)

    def add(self, *blocks: Component, gap: bool = False) -> None:
        for block in (Text(), *blocks) if gap else blocks:
            rows = block.render(self._screen.width)
            self._blocks.append((block, rows))
            self._unprinted += rows
            self._rows += len(rows)
            self.position += 1
        self._keep(_KEPT_ROWS)

    def take(self) -> list[str]:
        rows = self._unprinted
        self._unprinted = []
        return rows

    def lend(self, count: int) -> tuple[list[str], list[str]]:
        """Like `take`, but the last `count` rows stay unprinted, to be drawn as live ones. Gives both."""
        on_screen = list(self._screen.visible)
        self._screen.retract(len(on_screen))
        rows = on_screen + self._unprinted
        cut = max(0, len(rows) - count)
        self._unprinted = rows[cut:]
        return rows[:cut], rows[cut:]

    def shows(self, block: Component) -> bool:
        """Whether it is the first block, and nothing has scrolled off yet."""
        first = bool(self._blocks) and self._blocks[0][0] is block
        return first and self._rows <= self._within_reach

    def let_go(self) -> None:
        """Leave what has scrolled off as it is, whatever is drawn anew later."""
        self._keep(self._within_reach)

    def cut_back(self, position: int) -> bool:
        """Take back the blocks added since `position`, unless some have scrolled off."""
        count = self.position - position
        rows = sum(len(rows) for _, rows in islice(reversed(self._blocks), count))
        if count > len(self._blocks) or rows > self._within_reach:
            return False
        for _ in range(count):
            self._blocks.pop()
        self._unprint(rows)
        self.position = position
        return True

    def redraw(self) -> None:
        """Print again from the first row that now looks different."""
        old, new = self._render_again()
        same = next((i for i, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None)
        same = min(len(old), len(new)) if same is None else same
        self._unprint(len(old) - same)
        self._unprinted += new[same:]
        self._rows = len(new)

    def resize(self, width: int, height: int, cursor_row: int | None, *, rewraps: bool) -> None:
        """Wrap what is on screen to the new size."""
        wanted = self._screen.resize(width, height, cursor_row, rewraps=rewraps)
        wanted += sum(map(ink, self._unprinted))
        old, rows = self._render_again()
        self._unprinted = rows
        self._rows = len(rows)
        if wanted < sum(map(ink, old)):  # the rest is in the scrollback, and stays as it is
            start = len(rows)
            while wanted > 0 and start:
                start -= 1
                wanted -= ink(rows[start])
            self._unprinted = rows[start:]
            if wanted < 0:
                self._unprinted[0] = without_ink(rows[start], -wanted)

    def _render_again(self) -> tuple[list[str], list[str]]:
        old = [row for _, rows in self._blocks for row in rows]
        self._blocks = deque((block, block.render(self._screen.width)) for block, _ in self._blocks)
        return old, [row for _, rows in self._blocks for row in rows]

    def _unprint(self, count: int) -> None:
        waiting = min(count, len(self._unprinted))
        del self._unprinted[len(self._unprinted) - waiting :]
        self._screen.retract(count - waiting)
        self._rows -= count

    def _keep(self, rows: int) -> None:
        while len(self._blocks) > 1 and self._rows - len(self._blocks[0][1]) >= max(rows, 1):
            self._rows -= len(self._blocks.popleft()[1])
