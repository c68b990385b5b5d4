"""Working out what to write, so that changes are made or taken back around whatever else has changed."""

import codecs
import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from tenon.core.errors import TenonError
from tenon.mapper.diff import merge_three
from tenon.workspace.files import MAX_FILE_BYTES, relative_to
from tenon.workspace.journal.blobs import Blobs
from tenon.workspace.journal.states import Change, Disk, State, kind_of, new_state, same, same_content


class Conflict(TenonError):
    """Going ahead would overwrite somebody's later work."""


def replayed(changes: Iterable[Change], disk: Disk, blobs: Blobs) -> list[Change]:
    """One change a path that does to the files, as they are now, what `changes` did to them then."""
    planned: dict[str, Change] = {}
    conflicts = []
    for change in joined(changes):
        earlier = planned.get(change.path)
        found = earlier.after if earlier else disk[change.path]
        if found and found.kind == "file" and not earlier and not same_content(found, change.before):
            _keep_for_merging(disk.root / change.path, blobs)
        try:
            after = _target(change, found, blobs)
        except Conflict:
            conflicts.append(change.path)
            continue
        replaced = change.replaced or bool(earlier and earlier.replaced)
        planned[change.path] = Change(change.path, disk[change.path], after, replaced=replaced)
    if conflicts:
        names = sorted(set(conflicts))
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        raise Conflict(f"{', '.join(names[:5])}{more} changed since, and that work would be lost.")
    return fitted(list(planned.values()), disk)


def fitted(changes: list[Change], disk: Disk, *, skip_blocked: bool = False) -> list[Change]:
    """The changes that do something, with missing parent folders added and folders still in use kept."""
    plan = {disk.root / change.path: change for change in changes if not same(change.before, change.after)}
    for path, change in sorted(plan.items(), reverse=True):  # what is in a folder comes before it
        if problem := _obstacle(path, change, plan, disk):
            if change.after and not skip_blocked:
                raise Conflict(f"{change.path} cannot be written, as {problem}.")
            del plan[path]
    for path in [path for path, change in plan.items() if change.after]:
        for folder in path.parents:
            if kind_of(_planned(folder, plan, disk)) == "folder":
                break
            if kind_of(disk[folder]) == "folder":
                del plan[folder]
            else:
                plan[folder] = Change(relative_to(disk.root, folder), disk[folder], new_state("folder"))
    return list(plan.values())


def _planned(path: Path, plan: dict[Path, Change], disk: Disk) -> State | None:
    return plan[path].after if path in plan else disk[path]


def _obstacle(path: Path, change: Change, plan: dict[Path, Change], disk: Disk) -> str | None:
    if kind_of(change.before) == "folder" and kind_of(change.after) != "folder":
        for name in os.listdir(path):
            if path / name not in plan or plan[path / name].after:
                return "it is a folder with other files in it"
    if change.after:
        for folder in path.parents:
            if (kind := kind_of(_planned(folder, plan, disk))) == "folder":
                break
            if kind:
                return f"{relative_to(disk.root, folder)} is not a folder"
    return None


def joined(changes: Iterable[Change]) -> list[Change]:
    """Changes to a path that follow on from each other, as one."""
    chains: dict[str, list[Change]] = {}
    for change in changes:
        chain = chains.setdefault(change.path, [])
        if chain and same(chain[-1].after, change.before):
            chain[-1] = replace(chain[-1], after=change.after, replaced=chain[-1].replaced or change.replaced)
        else:
            chain.append(change)
    return [change for chain in chains.values() for change in chain if not same(change.before, change.after)]


def _target(change: Change, found: State | None, blobs: Blobs) -> State | None:
    before, after = change.before, change.after
    if before and after and before.kind == after.kind == (kind_of(found) or after.kind):
        if found is None:
            return None  # it was deleted since, and stays so
        mode = after.mode if found.mode == before.mode else found.mode
        return replace(found, content=_merged(before, after, found, blobs), mode=mode)
    if same_content(found, before):
        return after
    if same_content(found, after):
        return found
    raise Conflict


def _merged(before: State, after: State, found: State, blobs: Blobs) -> str:
    if found.content == before.content:
        return after.content
    if after.content in (before.content, found.content):
        return found.content
    versions = before.content, after.content, found.content
    if found.kind != "file" or any(
        each not in blobs or blobs.size(each) > MAX_FILE_BYTES for each in versions
    ):
        raise Conflict
    contents = [blobs.read(version) for version in versions]
    if any(b"\0" in data and data[:2] not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) for data in contents):
        raise Conflict
    merged = merge_three(*(data.decode("latin-1") for data in contents))  # bytes, whatever their encoding
    if merged is None:
        raise Conflict
    return blobs.add(merged.encode("latin-1"))


def _keep_for_merging(path: Path, blobs: Blobs) -> None:
    if path.stat().st_size <= MAX_FILE_BYTES:
        blobs.add(path.read_bytes())
