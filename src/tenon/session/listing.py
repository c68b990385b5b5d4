"""Finding a project's sessions without loading them."""

import os
import time
from contextlib import suppress
from pathlib import Path

from tenon.core.entries import SessionInfo
from tenon.core.errors import TenonError
from tenon.core.text import harmless
from tenon.session import records
from tenon.session.file import NotASession, SessionInUse, sessions_folder
from tenon.session.session import Session

_HEADER_BYTES = 16_384


def list_sessions(root: Path) -> list[SessionInfo]:
    """The project's sessions, latest first. Only the first line of each is read."""
    found = []
    for modified, path in _files(root):
        stem = path.removesuffix(".jsonl")
        header = records.decode(_first_line(path))
        title = header.title if isinstance(header, records.Header) else "(unreadable)"
        name = _first_line(f"{stem}.name").decode("utf-8-sig", "replace") or None
        found.append(SessionInfo(os.path.basename(stem), path, name, title, modified))
    return found


def describe_session(info: SessionInfo) -> str:
    """One line, for a picker."""
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(info.modified))
    return harmless(f"{info.id}  {when}  {(info.name or info.title)[:70]}")


def open_latest(root: Path) -> Session | None:
    """The session that was last written to and is not in use."""
    passed_over = []
    for _, path in _files(root):
        try:
            session = Session.open(path)
        except SessionInUse:
            passed_over.append(f"{Path(path).stem} is open elsewhere")
        except NotASession:
            passed_over.append(f"{Path(path).stem} cannot be read")
        else:
            if passed_over:
                session.warnings.append(f"Continuing session {session.id}: {', '.join(passed_over)}.")
            return session
    return None


def find_session(root: Path, id_or_path: str) -> Path:
    """The file of a session, given its id, its path, the start of its id, or its name."""
    exact = sessions_folder(root) / f"{id_or_path}.jsonl"
    for path in (str(exact), os.path.expanduser(id_or_path)):
        if os.path.isfile(path):
            return Path(path).absolute()
    sessions, wanted = list_sessions(root), id_or_path.strip().casefold()
    matches = [each for each in sessions if (each.name or "").casefold() == wanted]
    matches = matches or [each for each in sessions if each.id.startswith(wanted)]
    if not matches or not wanted:
        raise TenonError(f"This project has no session {id_or_path!r}.")
    if len(matches) > 1:
        raise TenonError(f"{id_or_path!r} fits several sessions: {', '.join(m.id for m in matches[:8])}.")
    return Path(matches[0].path)


def _files(root: Path) -> list[tuple[float, str]]:
    files = []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(sessions_folder(root)) as folder:
        for item in folder:
            with suppress(FileNotFoundError):
                # An empty file is a session whose first write is under way, or never happened.
                if item.name.endswith(".jsonl") and item.is_file() and (status := item.stat()).st_size:
                    files.append((status.st_mtime, item.path))
    return sorted(files, reverse=True)


def _first_line(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=1024) as file:
            return file.readline(_HEADER_BYTES)
    except OSError:
        return b""
