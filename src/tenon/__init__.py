"""Tenon: a coding agent for the terminal and for Python programs.

The public API is this package, `tenon.events`, `tenon.tui`, `tenon.prompt` and `tenon.testing`.
The names here are listed in `__init__.pyi`. Each is imported at its first use, so that `tenon.merge` does not
pay for the agent, nor the reverse.
"""

import re
from functools import cache
from importlib import import_module

from tenon.core.quick_import import import_quickly

__version__ = "0.1.0"

import_quickly([__name__])


@cache
def _homes() -> dict[str, str]:
    """The module of each public name."""
    with open(f"{__path__[0]}/__init__.pyi", encoding="utf-8") as stub:
        return {name: module for module, name in re.findall(r"from (\S+) import [(\s]*(\w+) as", stub.read())}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return __dir__()
    if name not in _homes():
        raise AttributeError(f"module 'tenon' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_homes()[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_homes())
