"""Git worktrees: a second checkout of the project, on a branch of its own, for work that is merged later."""

import os
import re
import shlex
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from threading import Lock

from msgspec import Struct

from tenon.core.errors import TenonError, UsageError
from tenon.core.paths import project_root, project_state, write_private
from tenon.core.secrets import Secrets
from tenon.workspace.git import git

_HOOKLESS = ("-c", f"core.hooksPath={os.devnull}")  # the model may have changed hooks kept in the project
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Tenon"), ("EMAIL", "tenon@localhost"))
}
_one_at_a_time = Lock()  # git trips over a worktree that is half made


class Worktree(Struct, frozen=True):
    project: Path  # the checkout that it was made from
    path: Path
    branch: str
    cwd: Path  # the folder in it that corresponds to the working directory

    def advice(self) -> str:
        """How the user merges the work, and then clears up."""
        path = shlex.quote(str(self.path))
        branch = shlex.quote(self.branch)
        commands = [f"git merge {branch}", f"git worktree remove {path}"]
        with suppress(TenonError):
            if git(self.path, "--no-optional-locks", "status", "--porcelain"):
                commands.insert(0, f"git -C {path} add -A && git -C {path} commit -m {branch}")
        lead = f"The work is in {self.path}, on the branch {self.branch}. To merge it, run in {self.project}:"
        return "\n  ".join([lead, *commands])


def open_worktree(cwd: Path, name: str) -> Worktree:
    """The worktree of the branch `name`. What is missing of the two is made, from the last commit."""
    project = _repository(cwd)
    try:
        is_valid = _line(project, "check-ref-format", "--branch", name) == name
    except TenonError:
        is_valid = False
    if not is_valid:
        raise UsageError(f"{name!r} cannot name a worktree, because git does not allow it for a branch.")
    path = _checkout_of(project, name)
    if path == project:
        raise UsageError(f"The branch {name} is the one that is checked out here. Choose another name.")
    if path is None:
        path = _place(project, name)
        exists = bool(git(project, "branch", "--list", name))
        git(
            project, "worktree", "add", "--quiet", *([str(path), name] if exists else ["-b", name, str(path)])
        )
        _carry_over_setup(project, path)
    inside = path / cwd.relative_to(project)
    return Worktree(project, path, name, inside if inside.is_dir() else path)


class ChildWorktree:
    """A child agent's own copy of the project as it is now, uncommitted work included. The methods block."""

    def __init__(self, cwd: Path, name: str) -> None:
        project = project_root(cwd)
        word = re.sub(r"\W+", "-", name, flags=re.ASCII).strip("-") or "child"
        branch = f"tenon/{word}-{os.urandom(3).hex()}"
        path = _place(project, branch)
        self.worktree = Worktree(project, path, branch, path / cwd.relative_to(project))
        self._head = ""
        self._base = ""

    def open(self) -> None:
        project = _repository(self.worktree.project)
        add = (*_HOOKLESS, "worktree", "add", "--quiet", "-b", self.worktree.branch)
        with _one_at_a_time:
            base = _snapshot(project, "Uncommitted work")
            git(project, *add, str(self.worktree.path), base)
        self._head = _line(project, "rev-parse", "HEAD")
        self._base = base
        self.worktree.cwd.mkdir(parents=True, exist_ok=True)

    def close(self, task: str, changed: Collection[str]) -> str | None:
        """Commit the child's work and remove the folder. Returns how to merge it, if there is any."""
        with _one_at_a_time:
            return self._close(" ".join(task.split())[:72] or "Work", changed) if self._base else None

    def _close(self, title: str, changed: Collection[str]) -> str | None:
        import shutil

        project = self.worktree.project
        path = self.worktree.path
        branch = self.worktree.branch
        commit = _snapshot(path, title)
        git(path, *_HOOKLESS, "update-ref", f"refs/heads/{branch}", commit)
        committed = set(os.fsdecode(git(path, "ls-tree", "-r", "-z", "--name-only", commit)).split("\0"))
        rest = sorted(name for name in changed if name not in committed and (path / name).is_file())
        notes = []
        if commit != self._base:
            at_root = f"git -C {shlex.quote(str(project))}"  # in a subfolder, both would skip what is outside
            patch = f"{at_root} diff-tree --patch --binary {self._base[:12]} {branch} | {at_root} apply"
            command = f"git merge {branch}" if self._base == self._head else patch
            notes.append(f"Its work is on the branch {branch}, not in the project. To merge it: {command}")
        if rest:
            notes.append(f"Files that git does not take, such as {rest[0]}, are in {path}.")
        else:
            git(project, "worktree", "remove", "--force", str(path))
            shutil.rmtree(project_state(path), ignore_errors=True)
            with suppress(OSError):  # other worktrees are in it
                path.parent.rmdir()
        if not notes:
            git(project, *_HOOKLESS, "update-ref", "-d", f"refs/heads/{branch}")
        return " ".join(notes) or None


def _repository(cwd: Path) -> Path:
    root = project_root(cwd)
    if not os.path.exists(root / ".git"):
        raise UsageError(f"A worktree needs a git repository, and {root} is not in one.")
    try:
        git(root, "rev-parse", "--verify", "HEAD")
    except TenonError as error:
        raise UsageError(f"A worktree starts from a commit, and none was found ({error}).") from None
    return root


def _checkout_of(project: Path, branch: str) -> Path | None:
    for block in os.fsdecode(git(project, "worktree", "list", "--porcelain")).split("\n\n"):
        lines = block.split("\n")
        if f"branch refs/heads/{branch}" in lines:
            path = Path(lines[0].removeprefix("worktree "))
            if path.is_dir():
                return path.resolve()
            git(project, "worktree", "remove", str(path))  # its folder was deleted by hand
    return None


def _place(project: Path, branch: str) -> Path:
    """Beside the project, where its searches, tests and watchers do not find a second copy of everything."""
    return project.with_name(f"{project.name}.worktrees") / branch.replace("/", "-")


def _carry_over_setup(project: Path, path: Path) -> None:
    """The project's deny rules must hold there too. Trust carries over only for files that are the same."""
    import shutil

    if (project / ".tenon").is_dir() and not os.path.lexists(path / ".tenon"):
        shutil.copytree(project / ".tenon", path / ".tenon", symlinks=True)
    with suppress(FileNotFoundError):
        write_private(
            project_state(path) / "trust.json", (project_state(project) / "trust.json").read_bytes()
        )


def _snapshot(checkout: Path, title: str) -> str:
    """A commit of the files as they are, but for untracked secrets. The index and branch stay untouched."""
    import shutil
    from tempfile import TemporaryDirectory

    secrets = Secrets(checkout)
    untracked = git(checkout, "ls-files", "--others", "--exclude-standard", "-z").split(b"\0")
    wanted = [name for name in untracked if name and not secrets.holds(checkout / os.fsdecode(name))]
    with TemporaryDirectory() as folder:
        variables = {"GIT_INDEX_FILE": f"{folder}/index"}
        shutil.copy2(checkout / _line(checkout, "rev-parse", "--git-path", "index"), f"{folder}/index")
        git(checkout, *_HOOKLESS, "add", "--update", variables=variables)
        adding = (*_HOOKLESS, "update-index", "--add", "-z", "--stdin")
        git(checkout, *adding, stdin=b"\0".join(wanted), variables=variables)
        tree = git(checkout, *_HOOKLESS, "write-tree", variables=variables).decode().strip()
    if tree == _line(checkout, "rev-parse", "HEAD^{tree}"):
        return _line(checkout, "rev-parse", "HEAD")
    command = ("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", title, tree)
    try:
        return _line(checkout, *command)
    except TenonError:  # git has not been told who the user is
        return git(checkout, *command, variables=_IDENTITY).decode().strip()


def _line(folder: Path, *arguments: str) -> str:
    return os.fsdecode(git(folder, *arguments)).removesuffix("\n")
