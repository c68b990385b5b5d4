"""Whose changes an undo step holds."""

import os
from typing import Protocol

from msgspec import Struct

from tenon.core.entries import Entry


class RequestTag(Struct, frozen=True):
    id: str
    session_id: str | None = None
    entry_id: str | None = None
    label: str = ""
    started_ns: int = 0  # version 1 has none


class Lineage(Protocol):
    """A session. A fork holds the entries of the requests that it took over from its parent."""

    @property
    def id(self) -> str: ...

    def branch(self) -> list[Entry]: ...


def new_id() -> str:
    return os.urandom(8).hex()
