"""What an agent would spend its first rounds on finding out: the date, the repository and the toolchains.

It is a message, not part of the system prompt, so that the cached prefix is the same in every conversation.
"""

import asyncio
import os
import re
import subprocess
import time
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from tenon.core.messages import CustomMessage, Message
from tenon.core.text import shortened_list
from tenon.core.threads import in_thread
from tenon.intents.conversation import Conversation
from tenon.session.branch_context import SITUATION
from tenon.workspace.shell.programs import find_program
from tenon.workspace.workspace import Workspace

_TOOLCHAINS = (
    "python python3 uv poetry node npm pnpm yarn bun deno go cargo java mvn gradle dotnet "
    "cc make cmake ruby php docker"
)
_MOST_NAMES = 40
_MOST_CHANGES = 20
_QUICK_INDEX_BYTES = 300_000  # about 3,000 files, whose status takes git some 10 ms
_PATIENCE_SECONDS = 1
_GIT_SECONDS = 10
_FRESH_SECONDS = 0.1
# A downloaded repository's own settings must not get a program run by a mere look at it.
_GIT_STATUS = (
    "--no-optional-locks -c core.fsmonitor=false -c core.quotePath=false -c color.status=false "
    "status --short --no-branch --no-renames --ignore-submodules=all"
)
_MAY_RUN_FILTERS = rb"(?i)\[\s*(?:filter|include)|worktreeconfig"
_asked_ahead: WeakKeyDictionary[Workspace, tuple[float, asyncio.Task[str]]] = WeakKeyDictionary()


async def look_ahead(workspace: Workspace) -> None:
    """For a run whose first request follows at once: git works while the extensions load."""
    if git_folder := _git_folder(workspace.root):
        _asked_ahead[workspace] = time.monotonic(), _ask_git(workspace, git_folder)
        await asyncio.sleep(0)


def _ask_git(workspace: Workspace, git_folder: Path) -> asyncio.Task[str]:
    asked_at, answer = _asked_ahead.pop(workspace, (0, None))
    if answer and time.monotonic() - asked_at < _FRESH_SECONDS:
        return answer
    return asyncio.create_task(in_thread(partial(_changed_files, workspace, git_folder)))


class Situation:
    """Tells each fact once, and again at a later request if it has changed."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._workspace = conversation.workspace
        self._changes: asyncio.Task[str] | None = None

    async def at_start(self) -> list[Message]:
        told = self._told()
        is_local = not self._workspace.remote
        git_folder = _git_folder(self._workspace.root) if is_local else None
        facts = {"Date": time.strftime("%Y-%m-%d"), "Git branch": _branch(git_folder) if git_folder else ""}
        if not told:
            if git_folder:
                self._changes = _ask_git(self._workspace, git_folder)
                await asyncio.sleep(0)  # git works while the rest is found
            facts["In the working directory"] = _listing(self._workspace)
            facts["Programs found"] = " ".join(_programs()) if is_local else ""
            if self._changes and git_folder and _size(git_folder / "index") < _QUICK_INDEX_BYTES:
                await asyncio.wait([self._changes], timeout=_PATIENCE_SECONDS)
        facts |= self._arrived() | self._limits()
        return _message({name: fact for name, fact in facts.items() if fact != told.get(name)})

    def late(self) -> list[Message]:
        """In a large repository, the first request does not wait for git."""
        return _message(self._arrived())

    def _arrived(self) -> dict[str, str]:
        if self._changes is None or not self._changes.done():
            return {}
        changes = self._changes.result()
        self._changes = None
        return {"Uncommitted changes": changes}

    def _told(self) -> dict[str, str]:
        told: dict[str, str] = {}
        for message in self._conversation.session.context():
            if isinstance(message, CustomMessage) and message.custom_type == SITUATION:
                told |= message.details or {}
        return told

    def _limits(self) -> dict[str, str]:
        settings = self._conversation.settings
        return {
            "Time limit for a request": f"{settings.max_time:g} s" if settings.max_time else "",
            "Cost limit": f"${settings.max_cost:g}" if settings.max_cost else "",
        }


def _changed_files(workspace: Workspace, git_folder: Path) -> str:
    """Empty if it is not known."""
    git = find_program("git", workspace.root)
    common_folder = git_folder / os.fsdecode(_bytes_of(git_folder / "commondir").strip())
    if git is None or re.search(_MAY_RUN_FILTERS, _bytes_of(common_folder / "config")):
        return ""
    try:
        status = subprocess.run(
            [git, f"--git-dir={git_folder}", f"--work-tree={workspace.root}", *_GIT_STATUS.split()],
            cwd=workspace.cwd,
            env={**os.environ, "GIT_ALLOW_PROTOCOL": ""},  # a partial clone would fetch what it lacks
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    lines = status.stdout.decode(errors="replace").splitlines()
    return ", ".join(shortened_list([line.strip() for line in lines], _MOST_CHANGES)) or "none"


def _message(facts: dict[str, str]) -> list[Message]:
    known = {name: fact for name, fact in facts.items() if fact}
    text = "\n".join(f"{name}: {fact}" for name, fact in known.items())
    return [CustomMessage(SITUATION, text, details=known)] if known else []


def _git_folder(root: Path) -> Path | None:
    """In a linked worktree or a submodule, `.git` is a file that says where it is."""
    if os.path.isdir(root / ".git"):
        return root / ".git"
    pointer = re.match(rb"gitdir: ([^\r\n\0]+)", _bytes_of(root / ".git"))
    return root / os.fsdecode(pointer[1]) if pointer else None


def _branch(git_folder: Path) -> str:
    head = _bytes_of(git_folder / "HEAD").decode(errors="replace").strip()
    if re.fullmatch(r"[0-9a-f]{40,64}", head):
        return f"none, detached at {head[:10]}"
    branch = re.fullmatch(r"ref: refs/heads/([^.\s]\S{0,200})", head)
    return branch[1] if branch else ""


def _listing(workspace: Workspace) -> str:
    try:
        found = [name for name in workspace.files.names(workspace.cwd) if name != ".git"]
    except OSError:
        return ""
    # Hidden names come last, and those with no suffix, which are mostly folders, first.
    found.sort(key=lambda name: (name.startswith("."), "." in name, name))
    names = []
    for name in shortened_list(found, _MOST_NAMES):
        slash = "/" if workspace.files.is_folder(workspace.cwd / name) else ""
        names.append((name if name.isprintable() else ascii(name)) + slash)
    return ", ".join(names) or "nothing"


def _programs() -> list[str]:
    folders = os.get_exec_path()
    suffix = ".exe" if os.name == "nt" else ""
    return [
        name
        for name in _TOOLCHAINS.split()
        if any(os.access(f"{folder}/{name}{suffix}", os.X_OK) for folder in folders)
    ]


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes() if os.path.isfile(path) else b""
    except OSError:
        return b""


def _size(path: Path) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
