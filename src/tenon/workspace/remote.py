"""A project on another machine or in a container, reached through a program that runs shell lines there.

The working directory stands for the remote folder, so the rest of Tenon sees the paths that it always does.
"""

import errno
import os
import re
import stat
import subprocess
from base64 import encodebytes
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from pathlib import Path, PurePosixPath
from shlex import quote
from time import monotonic
from typing import BinaryIO

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.threads import uninterrupted_in_thread
from tenon.workspace.file_system import MAX_FILE_BYTES, FileSystem, PathKind, check_size, version_of
from tenon.workspace.journal.states import Change, StaleFile

# Given a shell line, the local program and arguments that run it on the other machine.
Transport = Callable[[str], Sequence[str]]

_TIMEOUT = 60
_FRESH_SECONDS = 10  # for which an answer about a path is reused, unless Tenon changes something
_START = b"\0tenon\0"  # what comes before it is a login script's output
_KINDS: dict[str, PathKind] = {"f": "file", "d": "folder", "s": "special"}
_TYPE_BITS = {"file": stat.S_IFREG, "folder": stat.S_IFDIR, "special": stat.S_IFIFO}
_KIND_OF_P = 'if [ -f "$p" ]; then k=f; elif [ -d "$p" ]; then k=d; elif [ -e "$p" ]; then k=s; else k=-; fi'
_FLAGS_OF_P = 'l=-; x=-; [ -L "$p" ] && l=l; [ -x "$p" ] && x=x'
# `realpath -m` is GNU's alone, so the part that does not exist is set aside by hand.
_LOOK = f"""{_KIND_OF_P}; {_FLAGS_OF_P}; rest=
while [ ! -e "$p" ]; do rest=/${{p##*/}}$rest; p=${{p%/*}}; p=${{p:-/}}; done
real=$(realpath "$p") && printf %s "$k$l$x${{real%/}}${{rest:-/}}" """
_DESCRIBE = f'for p; do {_KIND_OF_P}; {_FLAGS_OF_P}; printf "%s\\0" "$k$l$x$p"; done'
_LIST = """if git rev-parse --git-dir >/dev/null 2>&1 && ! git check-ignore -q . 2>/dev/null
then git ls-files -z --cached --others --exclude-standard
else find . -name .git -prune -o ! -type d -print0; fi"""


class _Found(Struct):
    kind: PathKind | None
    is_link: bool
    is_executable: bool
    real: Path
    at: float


class _RemoteStep(Struct):
    """What one request did there."""

    commits: list[list[Change]] = []
    contents: dict[str, bytes] = {}  # by version
    ran_commands: bool = False


class RemoteMachine(FileSystem):
    """Each method blocks for a round trip, unless its answer is fresh. `stays_local` tells Tenon's files."""

    def __init__(
        self, transport: Transport, folder: str, cwd: Path, root: Path, stays_local: Callable[[Path], bool]
    ) -> None:
        self._transport = transport
        self._cwd = cwd
        self._root = root
        self._stays_local = stays_local
        self._asked_folder = folder
        self._places: tuple[PurePosixPath, str] | None = None
        self._found: dict[Path, _Found] = {}
        self._step: _RemoteStep | None = None
        self._done: list[_RemoteStep] = []
        self._undone: list[_RemoteStep] = []

    @property
    def folder(self) -> PurePosixPath:
        """The remote working directory. Raises `TenonError` for as long as it cannot be reached."""
        return self._connect()[0]

    def forget(self) -> None:
        """Files may have changed."""
        self._found = {}

    def command(self, line: str, cwd: Path) -> Sequence[str]:
        """The program that runs one of the workspace's commands."""
        self._current_step().ran_commands = True
        shell = f'exec "$(command -v bash || echo sh)" -c {quote(line)}'
        quiet = "export TERM=dumb PAGER=cat GIT_PAGER=cat GIT_EDITOR=true GIT_TERMINAL_PROMPT=0"
        return self._transport(f"sh -c {quote(f'cd {self._quoted(cwd)} && {quiet} && {shell}')}")

    # Reading

    def real_path(self, path: str, start: Path) -> Path:
        if path == "~" or path.startswith("~/"):
            return self._look(self._here(os.path.normpath(self._connect()[1] + path[1:]))).real
        place = Path(os.path.normpath(start / path))
        if self._stays_local(place):
            return super().real_path(str(place), start)
        return self._look(place if place.is_relative_to(self._cwd) else self._here(str(place))).real

    def kind(self, path: Path) -> PathKind | None:
        return super().kind(path) if self._stays_local(path) else self._look(path).kind

    def is_link(self, path: Path) -> bool:
        return super().is_link(path) if self._stays_local(path) else self._look(path).is_link

    def status(self, path: Path) -> os.stat_result:
        """Only its kind, and whether it is executable."""
        if self._stays_local(path):
            return super().status(path)
        found = self._look(path)
        if found.kind is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return os.stat_result((_TYPE_BITS[found.kind] | (0o755 if found.is_executable else 0o644), *[0] * 9))

    def open(self, path: Path) -> BinaryIO:
        if self._stays_local(path):
            return super().open(path)
        data = self._run(f"head -c {MAX_FILE_BYTES + 1} {self._quoted(path)}")
        check_size(len(data), path.name)
        return BytesIO(data)

    def names(self, folder: Path) -> list[str]:
        if self._stays_local(folder):
            return super().names(folder)
        return [path.name for path in self._listed(folder, "find . ! -name . -prune -print0")]

    def entries(self, folder: Path, root: Path, depth: int | None = None) -> Iterator[Path]:
        """Outside a repository, and with a `depth` of 1, nothing counts as ignored."""
        if self._stays_local(folder):
            return super().entries(folder, root, depth)
        folder = self._cwd if folder == self._root else folder
        if depth == 1:
            return (folder / name for name in self.names(folder) if name != ".git")
        files = self._listed(folder, _LIST)
        folders = {parent for path in {each.parent for each in files} for parent in (path, *path.parents)}
        inner = [each for each in folders if each.is_relative_to(folder)]
        self._found |= {each: _Found("folder", False, True, each, monotonic()) for each in inner}
        return iter([*inner, *files])

    def files_matching(self, folder: Path, pattern: str, ignore_case: bool) -> list[Path]:
        """The files that may match. If the machine's grep lacks Perl's expressions, that is all of them."""
        folder = self._cwd if folder == self._root else folder
        perl = re.sub(r"(?<!\\)\$(?=$|[|)])", r"\\r?$", pattern)
        options = f"-P{'i' * ignore_case} -e {quote(perl)}"
        # With `-l`, grep's exit code is 2 only for a pattern or an option that it does not know.
        script = f"""export LC_ALL=C.UTF-8; grep {options} /dev/null 2>/dev/null
if [ $? = 1 ]; then {_LIST} | xargs -0 grep -aslZ {options} -- /dev/null; else {_LIST}; fi"""
        return [path for path in self._listed(folder, script) if not self.is_link(path)]

    def _listed(self, folder: Path, script: str) -> list[Path]:
        """The paths that `script` prints. What they are is learnt in the same round trip."""
        output = self._run(
            f"cd {self._quoted(folder)} && {{ {script}\n}} | xargs -0 sh -c {quote(_DESCRIBE)} sh"
        )
        paths = []
        for record in os.fsdecode(output).split("\0")[:-1]:
            path = folder / record[3:]
            found = _found(record, path)
            if not found.is_link:
                self._found[path] = found
            if found.kind or found.is_link:
                paths.append(path)
        return list(dict.fromkeys(paths))

    def _look(self, path: Path) -> _Found:
        found = self._found.get(path)
        if found is None or monotonic() - found.at > _FRESH_SECONDS:
            try:
                record = os.fsdecode(self._run(f"p={self._quoted(path)}; {_LOOK}"))
            except OSError as error:
                raise TenonError(
                    f"Cannot look at {path.name} on the remote machine: {error.strerror}"
                ) from None
            found = _found(record, self._here(record[3:]))
            self._found[path] = found
        return found

    # Writing

    def end_step(self) -> None:
        """A request starts or ends."""
        self._step = None
        self.forget()

    async def commit(self, changes: list[Change], contents: list[bytes], done: Callable[[], None]) -> None:
        """Like the journal's `commit`. The old contents are kept in memory, for `travel`."""
        by_version = {version_of([data]): data for data in contents}

        def write() -> None:
            self._write(changes, by_version)
            step = self._current_step()
            step.commits.append(changes)
            step.contents |= by_version
            self._undone.clear()
            done()

        await uninterrupted_in_thread(write)

    async def travel(self, *, back: bool) -> str:
        """Undo or redo the edits of one request, all or none, and say what was done."""
        self.end_step()
        source, target = (self._done, self._undone) if back else (self._undone, self._done)
        if not source:
            raise TenonError(f"There is nothing to {'undo' if back else 'redo'} on the remote machine.")
        step = source[-1]
        every = [change for commit in step.commits for change in commit]
        before = {change.path: change.before for change in reversed(every)}
        after = {change.path: change.after for change in every}
        changes = [
            Change(path, before[path], state) for path, state in after.items() if state != before[path]
        ]
        wanted = [change.reversed() for change in changes] if back else changes
        try:
            await uninterrupted_in_thread(lambda: self._write(wanted, step.contents))
        except StaleFile as error:
            raise TenonError(
                f"Nothing was changed, as {error.name} has changed since that request."
            ) from None
        target.append(source.pop())
        names = ", ".join(change.path for change in changes)
        news = (
            f"{'Undid' if back else 'Redid'} the edits to {names}." if names else "That request made no edit."
        )
        return news + " What commands did on the remote machine stays as it is." * step.ran_commands

    def _current_step(self) -> _RemoteStep:
        if self._step is None:
            self._step = _RemoteStep()
            self._done.append(self._step)
        return self._step

    def _write(self, changes: list[Change], contents: dict[str, bytes]) -> None:
        """Every new file is sent whole, beside its place, before any is renamed into it."""
        self.forget()
        preparing = []
        finishing = []
        leftovers = []
        for change in changes:
            path = self._root / change.path
            if self.version(path) != (change.before and change.before.content):
                raise StaleFile(change.path)
            place = self._quoted(path)
            if change.after is None:
                finishing.append(f"rm -f {place}")
                continue
            partial = self._quoted(path.with_name(f".tenon-{os.urandom(6).hex()}"))
            leftovers.append(partial)
            preparing.append(
                f"cp -p {place} {partial}" if change.before else f"mkdir -p {self._quoted(path.parent)}"
            )
            encoded = encodebytes(contents[change.after.content]).decode()
            preparing.append(f"base64 -d > {partial} <<'.'\n{encoded}.")
            if (change.after.mode ^ (change.before.mode if change.before else 0)) & 0o100:
                preparing.append(f"chmod {'+x' if change.after.mode & 0o100 else 'a-x'} {partial}")
            finishing.append(f"mv -f {partial} {place}")
        tidy = quote(" ".join(["rm -f", *leftovers]))
        # The shell reads all of a group before it runs any, so a broken connection renames nothing.
        lines = ["set -e", f"trap {tidy} EXIT", *preparing, "{ :", *finishing, "}", ""]
        try:
            self._run("sh", os.fsencode("\n".join(lines)))
        except OSError as error:
            raise TenonError(f"Cannot write on the remote machine: {error.strerror}") from None
        finally:
            self.forget()

    # The connection

    def _connect(self) -> tuple[PurePosixPath, str]:
        """The folder and the home there."""
        if self._places is None:
            folder = quote(self._asked_folder.removeprefix("~").removeprefix("/") or ".")
            start = "cd /" if self._asked_folder.startswith("/") else "cd"
            try:
                output = self._run(f'{start} && cd ./{folder} && printf "%s\\0%s" "$(pwd -P)" "$HOME"')
            except OSError as error:
                raise TenonError(
                    f"Cannot use the remote folder {self._asked_folder}: {error.strerror}"
                ) from None
            there, _, home = os.fsdecode(output).partition("\0")
            self._places = PurePosixPath(there), home
        return self._places

    def _quoted(self, path: Path) -> str:
        """What the other machine calls the path, as a shell word."""
        there = (
            self.folder / path.relative_to(self._cwd).as_posix() if path.is_relative_to(self._cwd) else path
        )
        return quote(there.as_posix())

    def _here(self, there: str) -> Path:
        """What Tenon calls a path of the other machine."""
        path = PurePosixPath(there)
        if path.is_relative_to(self.folder):
            return self._cwd / path.relative_to(self.folder)
        if Path(there).is_relative_to(self._cwd):
            raise TenonError(f"{there} would be taken for a file of the project. Use a shell command on it.")
        return Path(there)

    def _run(self, script: str, stdin: bytes = b"") -> bytes:
        """Raises `OSError` if the script fails, and `TenonError` if the machine cannot be reached."""
        marked = f"printf '\\0tenon\\0'; {script}"
        argv = self._transport(f"sh -c {quote(marked)}")
        try:
            done = subprocess.run(
                argv, input=stdin, capture_output=True, timeout=_TIMEOUT, start_new_session=True
            )
        except subprocess.TimeoutExpired:
            raise TenonError(f"The remote machine did not answer within {_TIMEOUT} s.") from None
        except OSError as error:
            raise TenonError(f"Cannot run {argv[0]} to reach the remote machine: {error.strerror}.") from None
        _, started, output = done.stdout.partition(_START)
        complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
        if not started:
            raise TenonError(
                f"Cannot reach the remote machine: {complaint or f'exit code {done.returncode}'}"
            )
        if done.returncode:
            raise OSError(errno.EIO, complaint.rstrip(".") or f"exit code {done.returncode}")
        return output


def _found(record: str, real: Path) -> _Found:
    return _Found(_KINDS.get(record[0]), record[1] == "l", record[2] == "x", real, monotonic())
