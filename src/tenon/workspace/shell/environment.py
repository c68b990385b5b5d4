"""The environment of a shell command: the user's own, without secrets, where nothing waits for a person."""

import os
import sys
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from tenon.core.secrets import is_secret_variable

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
_is_secret = lru_cache(maxsize=1024)(is_secret_variable)


def command_environment(root: Path, hidden: Collection[str], passed: Collection[str]) -> dict[str, str]:
    """`hidden` names are always withheld; other secrets unless a pattern in `passed` matches."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in hidden and name != "TENON_API_KEY" and not _is_withheld(name, value, passed)
    }
    if _in_private_virtualenv(root):
        _leave_virtualenv(environment)
    return environment | _UNATTENDED


def withheld_variables(passed: Collection[str]) -> list[str]:
    """The user's variables that are secret, by name or by value, and that no pattern in `passed` matches."""
    return [name for name, value in os.environ.items() if _is_withheld(name, value, passed)]


def _is_withheld(name: str, value: str, passed: Collection[str]) -> bool:
    return _is_secret(name, value) and not any(fnmatchcase(name, pattern) for pattern in passed)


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
