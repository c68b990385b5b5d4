"""The lines of a session file, to and from bytes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tenon.core.entries import BranchSummaryEntry, CompactionEntry, CustomEntry, MessageEntry, UnknownEntry
from tenon.core.errors import TenonError
from tenon.core.text import without_surrogates

VERSION = 1
_MAX_DEPTH = 100


class _Note(Struct, tag_field="type", omit_defaults=True):
    """A line that says something about the tree without being part of it."""


class Header(_Note, tag="session"):
    version: int
    id: str
    timestamp: float = 0.0
    root: str = ""
    parent: str | None = None  # the file that it was forked from
    title: str = ""


class Name(_Note, tag="name"):
    name: str | None


class Label(_Note, tag="label"):
    target_id: str
    label: str | None


class Position(_Note, tag="position"):
    leaf_id: str | None


_Known = Header | Name | Label | Position | MessageEntry | CustomEntry | CompactionEntry | BranchSummaryEntry
Record = _Known | UnknownEntry

_decoder: "msgspec.json.Decoder[_Known] | None" = None


def encode(record: Record) -> bytes:
    """One line. What JSON cannot hold, such as a lone surrogate or an arbitrary object, becomes text."""
    value: object = record
    if isinstance(record, UnknownEntry):
        value = {"type": "unknown", **(record.record or {}), "id": record.id, "parent_id": record.parent_id}
    try:
        return msgspec.json.encode(value) + b"\n"
    except (TypeError, ValueError, RecursionError):
        return msgspec.json.encode(_plain(value)) + b"\n"


def decode(line: bytes) -> Record | None:
    """The line's record, or None if it is damaged."""
    global _decoder
    _decoder = _decoder or msgspec.json.Decoder(_Known)
    try:
        return _decoder.decode(line)
    except (ValueError, RecursionError):
        return _salvage(line)


def check_version(first_line: bytes, path: Path) -> None:
    """Only the header's `version` is looked at, because a later format may change all else."""
    version = (_loose(first_line) or {}).get("version")
    if isinstance(version, int) and version > VERSION:
        raise TenonError(
            f"{path} is in session format {version}, which is newer than this Tenon reads ({VERSION}). "
            "Upgrade Tenon to open it; the file is unchanged."
        )


def is_misshapen(entry: UnknownEntry) -> bool:
    """Whether the entry is of a type that this release knows, and so should have been readable."""
    return (entry.record or {}).get("type") in ("message", "custom", "compaction", "branch_summary")


def _salvage(line: bytes) -> Record | None:
    fields = _loose(line)
    if fields is None:
        return None
    try:
        known: _Known = msgspec.convert(fields, _Known)
    except msgspec.ValidationError:
        entry_id = fields.get("id")
        parent_id = fields.get("parent_id")
        if not isinstance(fields.get("type"), str) or not isinstance(parent_id, str | None):
            return None
        return UnknownEntry(fields, id=entry_id if isinstance(entry_id, str) else "", parent_id=parent_id)
    return known


def _loose(line: bytes) -> dict[str, Any] | None:
    import json  # unlike msgspec, it accepts lone surrogates

    try:
        # NULs are what a power cut leaves in place of lost lines, up to the start of the next one.
        fields = _plain(json.loads(line.rpartition(b"\0")[2].decode("utf-8-sig", "replace")))
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None


def _plain(value: Any, above: tuple[int, ...] = ()) -> Any:
    if isinstance(value, str):
        return without_surrogates(str(value))
    if id(value) in above or len(above) > _MAX_DEPTH:
        return "…"
    above = (*above, id(value))
    if isinstance(value, Struct):
        config = value.__struct_config__
        tag = {config.tag_field: config.tag} if config.tag_field else {}
        value = tag | msgspec.structs.asdict(value)
    if isinstance(value, Mapping):
        return {_plain(str(key)): _plain(item, above) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, above) for item in value]
    try:
        return msgspec.json.decode(msgspec.json.encode(value))
    except (TypeError, ValueError, RecursionError):
        return _plain(str(value))
