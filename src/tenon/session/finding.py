"""Finding a project's sessions without loading them."""

import os
import time
from contextlib import suppress
from pathlib import Path

from tenon.core.entries import SessionInfo
from tenon.core.errors import TenonError, UsageError
from tenon.core.paths import make_private, tenon_home
from tenon.core.text import harmless
from tenon.session import record_format
from tenon.session.session import Session
from tenon.session.session_file import NotASession, SessionInUse, sessions_folder

_HEADER_BYTES = 16_384


def list_sessions(root: Path) -> list[SessionInfo]:
    """The project's sessions, latest first. Only the first line of each is read."""
    return _sessions_in(sessions_folder(root))


def stranded_sessions() -> list[SessionInfo]:
    """The sessions of projects whose folder is gone, as it is after a renaming. The latest come first."""
    gone = [root for root in known_projects() if not os.path.isdir(root)]
    found = [info for root in gone for info in list_sessions(root)]
    return sorted(found, key=lambda info: info.modified, reverse=True)


def known_projects() -> list[Path]:
    """The root of every project that has sessions."""
    found = []
    for folder in tenon_home().glob("projects/*/sessions"):
        roots = (_root_of(path) for _, path in _files(folder))
        if own_root := next((root for root in roots if sessions_folder(Path(root)) == folder), None):
            found.append(Path(own_root))
    return found


def _root_of(path: str | Path) -> str:
    header = record_format.decode(_first_line(path))
    return header.root if isinstance(header, record_format.Header) else ""


def _sessions_in(folder: Path) -> list[SessionInfo]:
    found = []
    for modified, path in _files(folder):
        stem = path.removesuffix(".jsonl")
        header = record_format.decode(_first_line(path))
        title = header.title if isinstance(header, record_format.Header) else "(unreadable)"
        name = _first_line(f"{stem}.name").decode("utf-8-sig", "replace") or None
        found.append(SessionInfo(os.path.basename(stem), path, name, title, modified))
    return found


def describe_session(info: SessionInfo) -> str:
    """One line, for a picker."""
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(info.modified))
    return harmless(f"{info.id}  {when}  {(info.name or info.title)[:70]}")


def open_starting_session(
    root: Path, wanted: str | os.PathLike[str] | None, latest: bool, keep: bool
) -> Session:
    """The session that an agent starts in."""
    if wanted is None and not latest:
        return Session.create(root, keep=keep)
    if not keep:
        raise UsageError("A session cannot be both continued and not kept")
    if wanted is not None:
        return open_in_project(root, find_session(root, os.fspath(wanted)))
    if session := open_latest(root):
        return session
    session = Session.create(root)
    warning = "This project has no session that is free to continue, so this is a new one."
    for info in stranded_sessions()[:1]:
        warning += f" If it used to be {_root_of(info.path)}, `tenon --session {info.id}` continues that."
    session.warnings.append(warning)
    return session


def open_in_project(root: Path, path: Path) -> Session:
    """Open a session to go on with it here. One from a renamed folder is from now on listed here too."""
    session = Session.open(path)
    former = session.header.root
    if path.is_relative_to(tenon_home() / "projects") and path.parent != sessions_folder(root):
        session.warnings.append(
            f"This session began in {former}. What it changed there cannot be undone here."
        )
        if not os.path.isdir(former):
            with suppress(OSError):
                os.link(path, make_private(sessions_folder(root)) / path.name)
    return session


def open_latest(root: Path) -> Session | None:
    """The session that was last written to and is not in use."""
    passed_over = []
    for _, path in _files(sessions_folder(root)):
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
    wanted = id_or_path.strip().casefold()
    matches = _matching(list_sessions(root), wanted) or _matching(stranded_sessions(), wanted)
    if not matches:
        raise TenonError(f"This project has no session {id_or_path!r}.{_elsewhere(wanted)}")
    if len(matches) > 1:
        raise TenonError(f"{id_or_path!r} fits several sessions: {', '.join(m.id for m in matches[:8])}.")
    return Path(matches[0].path)


def _matching(sessions: list[SessionInfo], wanted: str) -> list[SessionInfo]:
    if not wanted:
        return []
    by_id = {each.id: each for each in sessions}  # a folder renamed twice has the same one twice
    named = [each for each in by_id.values() if (each.name or "").casefold() == wanted]
    return named or [each for each in by_id.values() if each.id.startswith(wanted)]


def _elsewhere(session_id: str) -> str:
    for folder in tenon_home().glob("projects/*/sessions"):
        path = folder / f"{session_id}.jsonl"
        if os.path.isfile(path):
            return f" It belongs to {_root_of(path)}: run Tenon there, or give its path, {path}."
    return ""


def _files(folder: Path) -> list[tuple[float, str]]:
    files = []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as items:
        for item in items:
            with suppress(FileNotFoundError):
                # An empty file is a session whose first write is under way, or never happened.
                if item.name.endswith(".jsonl") and item.is_file() and (status := item.stat()).st_size:
                    files.append((status.st_mtime, item.path))
    return sorted(files, reverse=True)


def _first_line(path: str | Path) -> bytes:
    try:
        with open(path, "rb", buffering=1024) as file:
            return file.readline(_HEADER_BYTES)
    except OSError:
        return b""
