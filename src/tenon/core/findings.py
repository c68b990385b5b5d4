"""What Tenon found of a project's or a user's agent set-up, and what became of it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

FindingState = Literal["used", "covered", "waiting for trust", "not used", "not understood"]


class Finding(Struct, frozen=True):
    """A file, or one thing in a file. "covered" means that another with its name or text is used instead."""

    kind: str  # like "skill" or "hook"
    path: Path
    state: FindingState = "used"
    note: str = ""  # what it gives, or why not

    @classmethod
    def of_error(cls, kind: str, path: Path, error: Exception) -> "Finding":
        reason = str(error).removeprefix(str(path)).removeprefix(":").strip()
        return cls(
            kind, path, "not understood", f"it {reason}" if reason.startswith(("is ", "must ")) else reason
        )

    def describe(self, root: Path) -> str:
        """One line, with the path as a user in the project at `root` would type it."""
        note = " ".join(self.note.split())
        return f"{self.kind} {short_path(self.path, root)}" + (f": {note[:400]}" if note else "")


def short_path(path: Path, root: Path) -> str:
    if path.is_relative_to(root):
        return path.relative_to(root).as_posix()
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home()).as_posix()}"
    return path.as_posix()


def by_state(findings: Iterable[Finding]) -> dict[FindingState, list[Finding]]:
    """Those that need attention come last, where they stay on the screen."""
    unique = dict.fromkeys(findings)
    states: tuple[FindingState, ...] = ("used", "covered", "not used", "waiting for trust", "not understood")
    groups = {state: [each for each in unique if each.state == state] for state in states}
    return {state: group for state, group in groups.items() if group}
