"""What the sandbox has to know about git: where a repository is, and which of its files make git run code."""

import os
import re
from contextlib import suppress
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.workspace.git import git

RUNS_CODE = ("hooks", "config", "config.worktree", "info/attributes")

_RUNS_CODE = re.compile(
    r"((modules/.+|worktrees/[^/]+)/)?(hooks/(?!.*\.sample$).+|config|config\.worktree|info/attributes)|commondir"
)
_HARMLESS_SETTING = re.compile(
    r"(branch\..+\.(remote|pushremote|merge|rebase|description)|remote\..+\.(fetch|push|tagopt|promisor"
    r"|partialclonefilter|mirror|gh-resolved)|submodule\.(.+\.)?active|user\.(name|email)|pull\.(rebase|ff)"
    r"|push\.(default|autosetupremote)|init\.defaultbranch|extensions\.\w+|lfs\.repositoryformatversion"
    r"|core\.(repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase|autocrlf|eol"
    r"|precomposeunicode|sparsecheckout\w*|worktree)|commit\.gpgsign)(\n.*)?"
    r"|(remote|submodule)\..+\.(push)?url\n(?!-|\w+::).*"
)
_LOOKS = {"status", "diff", "describe"}
_OPTIONS_WITH_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace"}


def git_folders(project: Path) -> list[str]:
    """`.git`, or for a worktree or submodule the folders that it points to."""
    folder = project / ".git"
    if folder.is_file():
        folder = project / folder.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
    elif not folder.is_symlink():
        return [str(folder)]
    if not (folder / "HEAD").is_file():
        return []
    folders = [folder]
    if (folder / "commondir").is_file():
        folders.append(folder / (folder / "commondir").read_text("utf-8", "replace").strip())
    outer = min(map(os.path.realpath, folders), key=len)
    return sorted({outer, *(each for each in map(os.path.realpath, folders) if not each.startswith(outer))})


def runs_code(name: str) -> bool:
    """Whether git runs, or takes commands from, the file of this name in a repository's folder."""
    return bool(_RUNS_CODE.fullmatch(name))


def only_refreshes_index(arguments: list[str]) -> bool:
    """These git commands lock the index to tidy it, and do as well without."""
    words = iter(arguments[1:])
    for word in words:
        if word in _OPTIONS_WITH_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            return word in _LOOKS
    return False


def configuration(path: str) -> bytes:
    """The file's bytes, or none if it is missing. A command may have put a link or a pipe there."""
    if not os.path.lexists(path):
        return b""
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read() or b""


def risky_settings(old: bytes, new: bytes, project: Path) -> list[str]:
    """The names of what the configuration `new` adds to `old`, unless it cannot make git run code."""
    listing = ("-C", "/", "config", "--null", "--list", "--file", "-")
    before = _git(project, *listing, stdin=old) or []
    after = _git(project, *listing, stdin=new)
    if after is None:
        return ["something unreadable"]
    added = [each for each in after if each not in before and not _HARMLESS_SETTING.fullmatch(each)]
    return [each.partition("\n")[0] for each in added]


def tracked(paths: list[str], project: Path) -> set[str]:
    """Those of the project's files that its repository has."""
    inside = [path for path in paths if path.startswith(f"{project}/")]
    names = _git(project, "--literal-pathspecs", "ls-files", "-z", "--", *inside) if inside else None
    return {f"{project}/{name}" for name in names or ()}


def tracked_like(pattern: str, project: Path) -> list[str]:
    return [f"{project}/{name}" for name in _git(project, "ls-files", "-z", "--", pattern) or ()]


def _git(project: Path, *arguments: str, stdin: bytes = b"") -> list[str] | None:
    """What it prints, split at null bytes. None if it fails."""
    with suppress(TenonError):
        return os.fsdecode(git(project, *arguments, stdin=stdin)).split("\0")[:-1]
    return None
