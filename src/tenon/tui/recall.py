"""Stepping and searching through what was sent before."""

from collections.abc import Sequence


class Recall:
    """Up and Down. Coming back down past the newest entry gives the draft back."""

    def __init__(self, entries: Sequence[str], draft: str) -> None:
        self._texts = [*entries, draft]
        self._index = len(entries)

    def step(self, by: int, current: str) -> str | None:
        if not 0 <= self._index + by < len(self._texts):
            return None
        self._texts[self._index] = current
        self._index += by
        return self._texts[self._index]


class Search:
    """Ctrl+R: the newest entry that holds the query, then older ones."""

    def __init__(self, entries: Sequence[str], draft: str) -> None:
        self._entries = list(dict.fromkeys(reversed(entries)))
        self.draft = draft
        self.query = ""
        self._skipped = 0

    def ask(self, query: str) -> None:
        self.query = query
        self._skipped = 0

    def older(self) -> None:
        self._skipped += 1

    @property
    def found(self) -> str | None:
        query = self.query.casefold()
        matches = [each for each in self._entries if query in each.casefold()] if query else []
        return matches[min(self._skipped, len(matches) - 1)] if matches else None
