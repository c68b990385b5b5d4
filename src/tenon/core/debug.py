"""Files for whoever has to find a fault: saved tracebacks, and the log that `--debug` keeps."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from weakref import WeakMethod

from tenon.core.paths import private_opener, tenon_home, write_private

KEPT_FILES = 50  # of each kind

_redactors: list[WeakMethod[Callable[[str], str]]] = []
_log: Path | None = None


def redact_with(method: Callable[[str], str]) -> None:
    """Pass all that is written through this bound method, for as long as its object lives."""
    _redactors.append(WeakMethod(method, _redactors.remove))


def save_traceback(error: BaseException) -> Path | None:
    """Write the error's traceback, without keys, to a file of its own. None if that cannot be done."""
    try:
        return _new_file("error", _traceback(error))
    except OSError:
        return None


def start_log() -> Path:
    """From now on, `log` writes to a new file. It is one for all the agents of a process."""
    global _log
    _log = _new_file("debug", "")
    return _log


def is_logging() -> bool:
    return _log is not None


def log(title: str, text: str) -> None:
    if _log:
        with suppress(OSError), open(_log, "ab", opener=private_opener) as file:
            file.write(_redacted(f"--- {time.strftime('%H:%M:%S')} {title}\n{text.rstrip()}\n"))


def log_traceback(error: BaseException) -> None:
    if _log:
        log("traceback", _traceback(error))


def _traceback(error: BaseException) -> str:
    from traceback import format_exception

    return "".join(format_exception(error))


def _new_file(kind: str, text: str) -> Path:
    folder = tenon_home() / "logs"
    path = folder / f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.log"
    write_private(path, _redacted(text))
    earlier = sorted(each for each in folder.glob(f"{kind}-*.log") if each != path)
    for old in earlier[: 1 - KEPT_FILES]:
        with suppress(OSError):
            old.unlink()
    return path


def _redacted(text: str) -> bytes:
    for reference in list(_redactors):
        if redact := reference():
            text = redact(text)
    return text.encode(errors="backslashreplace")
