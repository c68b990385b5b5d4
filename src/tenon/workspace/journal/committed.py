"""Which changes the user has committed to git, and so needs no longer to review."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.workspace.file_system import version_of
from tenon.workspace.git import git


class Commits:
    """The commits that were made since a moment. Without git, or without any, it knows of no path."""

    def __init__(self, root: Path, since_ns: int) -> None:
        self._root = root
        self._times: dict[str, int] = {}  # of each path's last commit
        self._dirty: set[str] = set()
        try:
            if os.path.exists(root / ".git"):
                self._load(since_ns)
        except (TenonError, OSError):
            self._times = {}

    def holds(self, path: str, since_ns: int) -> bool:
        """Whether the path was in a commit since then."""
        return self._times.get(path, -1) >= since_ns

    def is_clean(self, path: str) -> bool:
        return path not in self._dirty

    def version(self, path: str) -> str | None:
        """Of the path's content in the last commit, as a checkout would write it."""
        try:
            return version_of([git(self._root, "cat-file", "--filters", f"HEAD:{path}")])
        except TenonError:
            return None

    def _load(self, since_ns: int) -> None:
        reflog = os.fsdecode(git(self._root, "rev-parse", "--git-path", "logs/HEAD").rstrip(b"\n"))
        # Commits know only their second. The moment at which HEAD last moved is known exactly.
        latest_ns = os.stat(self._root / reflog).st_mtime_ns if (self._root / reflog).exists() else 2**63
        if latest_ns < since_ns:
            return
        since = f"--max-age={since_ns // 10**9}"
        log = git(self._root, "log", since, "--format=%x00/%ct", "--name-only", "--no-renames", "-z")
        moment = 0
        for field in os.fsdecode(log).split("\0"):
            if field.startswith("/"):
                moment = min((int(field[1:]) + 1) * 10**9, latest_ns)
            elif field:
                self._times.setdefault(field.removeprefix("\n"), moment)
        status = git(
            self._root, "--no-optional-locks", "status", "--porcelain", "--no-renames", "-uall", "-z"
        )
        self._dirty = {line[3:] for line in os.fsdecode(status).split("\0")}


def what_git_keeps(root: Path, undone: Collection[str], since_ns: int) -> str:
    """Undo leaves `.git` alone, so a commit or the index may still hold what it took back. Say so, if so."""
    if not (since_ns and os.path.exists(root / ".git")):
        return ""
    commits = Commits(root, since_ns)
    if any(commits.holds(path, since_ns) and not commits.is_clean(path) for path in undone):
        return "Commits are not undone: git still has these changes, and shows their reversal as uncommitted."
    with suppress(TenonError, OSError):
        staged = _differing(root, "--cached").intersection(undone)
        if staged and not staged.isdisjoint(_differing(root)):
            return "What was staged in git is still staged. `git restore --staged PATH` takes that back too."
    return ""


def _differing(root: Path, *options: str) -> set[str]:
    names = git(root, "--no-optional-locks", "diff", *options, "--name-only", "--no-renames", "-z")
    return set(os.fsdecode(names).split("\0"))
