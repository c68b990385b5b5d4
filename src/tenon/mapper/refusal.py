"""The error that the mapper raises in place of a guess."""

from collections.abc import Sequence

from tenon.core.errors import TenonError

QUOTED_LINES = 12
QUOTED_WIDTH = 200
LISTED_CANDIDATES = 10


class MergeRefused(TenonError):
    """An edit could not be placed with certainty. The message tells a model how to repair it.

    `reason` says what is unclear, `hunk` is the part of the edit at fault, and `candidates` are the
    numbers of the lines where it might go. If the edit makes sense in one or more ways but none is certain,
    `readings` has up to three whole merged texts, best first, for its author to choose from.
    """

    def __init__(
        self, reason: str, hunk: str = "", candidates: Sequence[int] = (), readings: Sequence[str] = ()
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.hunk = hunk
        self.candidates = list(candidates)
        self.readings = list(readings)
        self._others: Sequence[MergeRefused] = ()

    @classmethod
    def of_all(cls, refusals: Sequence["MergeRefused"]) -> "MergeRefused":
        """One refusal that tells of every unplaced hunk; its attributes describe the first."""
        first, *others = refusals
        combined = cls(first.reason, first.hunk, first.candidates)
        combined._others = others
        return combined

    def __str__(self) -> str:
        parts = [self.reason]
        if self.candidates:
            listed = ", ".join(map(str, self.candidates[:LISTED_CANDIDATES]))
            more = len(self.candidates) - LISTED_CANDIDATES
            parts.append(f"Candidate lines: {listed}" + (f" and {more} more." if more > 0 else "."))
        if self.hunk:
            parts.append(f"The hunk:\n{quote(self.hunk)}")
        return "\n\n".join(["\n".join(parts), *map(str, self._others)])


class Alternatives(MergeRefused):
    def __init__(self) -> None:
        super().__init__("Two code blocks are alternatives for the same lines. Choose one.")


def quote(text: str) -> str:
    """Enough of `text` to recognise it by."""
    lines = text.strip("\r\n").splitlines()
    if len(lines) > QUOTED_LINES:
        half = QUOTED_LINES // 2
        lines[half:-half] = [f"[{len(lines) - 2 * half} more lines]"]
    return "\n".join(line[:QUOTED_WIDTH] for line in lines)
