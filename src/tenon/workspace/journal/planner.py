"""Working out what to write, so that changes are made or taken back around whatever else has changed."""

import codecs
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.errors import TenonError
from tenon.mapper.diff import merge_three
from tenon.workspace.file_system import MAX_FILE_BYTES, relative_to, version_of
from tenon.workspace.journal.access import insisting, listing
from tenon.workspace.journal.blobs import Blobs
from tenon.workspace.journal.states import Change, Disk, State, kind_of, new_state, same, same_content

_CHANGED = "it has changed since"


class Conflict(TenonError):
    """Going ahead would overwrite somebody's later work."""


class Replay(Struct):
    changes: list[Change] = []  # one a path
    left: dict[str, str] = {}  # paths that stay as they are, and why
    spared: list[str] = []  # those of them that only somebody's later work stands in the way of
    merged: set[str] = set()  # paths whose change goes around later work


def replayed(changes: Iterable[Change], disk: Disk, blobs: Blobs, force: bool) -> Replay:
    """What does to the files, as they are now, as much as it can of what `changes` did to them then."""
    plan = Replay()
    planned: dict[str, Change] = {}
    stopped = set()
    for change in joined(changes):
        path = change.path
        earlier = planned.get(path)
        if path in stopped:
            continue
        try:
            found = earlier.after if earlier else disk[path]
            after = change.after if force else _target(change, found, disk.root / path, blobs)
        except Conflict as conflict:
            plan.left[path] = str(conflict)
            plan.spared.append(path)
            stopped |= set() if change.unsure else {path}
            continue
        except OSError as error:
            plan.left[path] = f"it cannot be read: {error.strerror}"
            stopped.add(path)
            continue
        if not same_content(after, change.after):
            plan.merged.add(path)
        planned[path] = Change(path, disk[path], after, change.replaced or bool(earlier and earlier.replaced))
    plan.changes = fitted(list(planned.values()), disk, plan.left)
    return plan


def fitted(changes: list[Change], disk: Disk, left: dict[str, str] | None = None) -> list[Change]:
    """The changes that do something, with missing parent folders added and folders still in use kept.

    What cannot be written is an error, unless it can be noted in `left`.
    """
    plan = {disk.root / change.path: change for change in changes if not same(change.before, change.after)}
    explained = {folder for path in left or () for folder in (disk.root / path).parents}
    for path, change in sorted(plan.items(), reverse=True):  # what is in a folder comes before it
        problem = _obstacle(path, change, plan, disk)
        if not problem:
            continue
        if left is None and change.after:
            raise Conflict(f"{change.path} cannot be written, as {problem}.")
        if left is not None and (change.after or path not in explained):
            left[change.path] = problem
            explained.update(path.parents)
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
        try:
            inside = [path / entry.name for entry in listing(path)]
        except OSError as error:
            return f"it cannot be read: {error.strerror}"
        if any(each not in plan or plan[each].after for each in inside):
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
        if chain and same(chain[-1].after, change.before) and chain[-1].unsure == change.unsure:
            chain[-1] = replace(chain[-1], after=change.after, replaced=chain[-1].replaced or change.replaced)
        else:
            chain.append(change)
    return [change for chain in chains.values() for change in chain if not same(change.before, change.after)]


def _target(change: Change, found: State | None, path: Path, blobs: Blobs) -> State | None:
    before = change.before
    after = change.after
    if same(found, after):
        return found
    if change.unsure:
        raise Conflict("Tenon could not tell whether a command changed it or somebody else did")
    if before and after and before.kind == after.kind == (kind_of(found) or after.kind):
        if found is None:
            raise Conflict("it has been deleted since")
        mode = after.mode if found.mode == before.mode else found.mode
        return replace(found, content=_merged(before, after, found, path, blobs), mode=mode)
    if same_content(found, before):
        return after
    if same_content(found, after):
        return found
    raise Conflict(_CHANGED)


def _merged(before: State, after: State, found: State, path: Path, blobs: Blobs) -> str:
    if found.content == before.content:
        return after.content
    if after.content in (before.content, found.content):
        return found.content
    if found.kind != "file":
        raise Conflict(_CHANGED)
    contents = [_text_bytes(before, blobs), _text_bytes(after, blobs), _text_bytes(found, blobs, path)]
    merged = merge_three(*(data.decode("latin-1") for data in contents))  # bytes, whatever their encoding
    if merged is None:
        raise Conflict("the same lines have changed since")
    return blobs.add(merged.encode("latin-1"))


def _text_bytes(state: State, blobs: Blobs, on_disk: Path | None = None) -> bytes:
    """A version's bytes, if they are fit for merging line by line."""
    if state.content in blobs and blobs.size(state.content) <= MAX_FILE_BYTES:
        data = blobs.read(state.content)
    elif on_disk and insisting(on_disk, on_disk.stat).st_size <= MAX_FILE_BYTES:
        data = insisting(on_disk, on_disk.read_bytes)
    else:
        raise Conflict(_CHANGED)
    is_binary = b"\0" in data and data[:2] not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    if is_binary or version_of([data]) != state.content:
        raise Conflict(_CHANGED)
    return data
