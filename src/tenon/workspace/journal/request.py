"""Whose changes an undo step holds."""

import os

from msgspec import Struct


class RequestTag(Struct, frozen=True):
    id: str
    session_id: str | None = None
    entry_id: str | None = None
    label: str = ""


def new_id() -> str:
    return os.urandom(8).hex()
