"""The environment of a shell command: the user's own, without secrets, where nothing waits for a person."""

import os
import sys
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

_UNATTENDED = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",  # or a Python server's output would show only when it ends
}
_SECRET_ENDINGS = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIALS")
_SECRET_LAST_WORDS = {"KEY", "KEYS", "PASS", "PAT", "AUTH"}
_SECRET_WORDS = {"TOKEN", "SECRET", "SECRETS", "PASSWORD"}


def command_environment(root: Path, hidden: Collection[str], passed: Collection[str]) -> dict[str, str]:
    """`hidden` names are always withheld; secret-looking ones unless a pattern in `passed` matches."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in hidden
        and name != "TENON_API_KEY"
        and (not _looks_secret(name) or any(fnmatchcase(name, pattern) for pattern in passed))
    }
    if _in_private_virtualenv(root):
        _leave_virtualenv(environment)
    return environment | _UNATTENDED


@cache
def _looks_secret(name: str) -> bool:
    words = name.upper().split("_")
    return (
        words[-1].endswith(_SECRET_ENDINGS)
        or (len(words) > 1 and words[-1] in _SECRET_LAST_WORDS)
        or name == "MYSQL_PWD"
        or not _SECRET_WORDS.isdisjoint(words)
    )


def _in_private_virtualenv(root: Path) -> bool:
    """Whether Tenon runs from a virtual environment that is neither the project's nor activated by hand."""
    activated = "VIRTUAL_ENV_PROMPT" in os.environ and "UV_RUN_RECURSION_DEPTH" not in os.environ
    if sys.prefix == sys.base_prefix or (activated and os.environ.get("VIRTUAL_ENV") == sys.prefix):
        return False
    return os.path.dirname(sys.prefix) != str(root)


def _leave_virtualenv(environment: dict[str, str]) -> None:
    folders = environment.get("PATH", os.defpath).split(os.pathsep)
    others = [folder for folder in folders if os.path.dirname(folder.rstrip(os.sep)) != sys.prefix]
    environment["PATH"] = os.pathsep.join(others) or os.defpath
    if environment.get("VIRTUAL_ENV") == sys.prefix:
        del environment["VIRTUAL_ENV"]
        environment.pop("VIRTUAL_ENV_PROMPT", None)
