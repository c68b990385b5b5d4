"""One reply's code blocks on their way to disk: each is mapped as it comes; all are written or none."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.errors import NotApproved, TenonError
from tenon.events.files import EditPreviewEvent
from tenon.mapper.diff import unified_diff
from tenon.mapper.markers import is_marker
from tenon.mapper.patches import check_deletion, split_patch
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.reply.blocks import CodeBlock
from tenon.mapper.reply.combine import Alternatives, merge_next
from tenon.mapper.reply.titles import hinted_path
from tenon.workspace.mapping import map_edit
from tenon.workspace.transaction import Transaction
from tenon.workspace.working_set import Texts
from tenon.workspace.workspace import Workspace

Repair = Callable[[str, str, str, MergeRefused], Awaitable[str]]  # (path, text, edit, refusal) -> merged
Result = Literal["merged", "unchanged", "map_code", "repaired", "refused"]


class Part(Struct, frozen=True):
    """What one block asks for in one file."""

    block: CodeBlock
    path: str  # as it is typed
    edit: str
    action: Literal["add", "update", "delete"] = "update"
    move_to: str | None = None
    removed: str | None = None

    @property
    def has_markers(self) -> bool:
        return any(map(is_marker, self.edit.splitlines()))


class EditRefused(TenonError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"No file was changed. In {name}: {reason}")


def parts_of(block: CodeBlock) -> list[Part]:
    """The files that a block names."""
    if block.named_by != "patch":
        return [Part(block, block.path, block.code)] if block.path else []
    try:
        patches = split_patch(block.code)
    except MergeRefused as refusal:
        return [Part(replace(block, problem=block.problem or str(refusal)), "the patch", "")]
    return [Part(block, each.path, each.edit, each.action, each.move_to, each.removed) for each in patches]


class Proposal:
    """`known` are the project's paths that a block may mean by a shorter one: the working set."""

    def __init__(self, workspace: Workspace, known: Sequence[str] = ()) -> None:
        self._workspace, self._known = workspace, known
        self._merges: dict[tuple[Part, str, str], str | MergeRefused] = {}
        self._previewed: dict[Path, Texts] = {}
        self._seconds: dict[Part, float] = {}
        self.outcomes: list[dict[str, Any]] = []  # how each part that was staged fared

    def locate(self, part: Part) -> Part:
        """Find the file of an edit whose path is shortened, or given from the root."""
        workspace = self._workspace
        path = part.path.replace("\\", "/")
        resolved, bare = workspace.resolve(path), path.lstrip("/@")
        may_be_new = _could_be_new(part)
        if os.path.exists(resolved) or (may_be_new and os.path.isdir(resolved.parent)):
            return replace(part, path=path)
        found = [] if may_be_new else [each for each in self._known if f"/{each}".endswith(f"/{bare}")]
        meant = workspace.root / (found[0] if len(found) == 1 else bare)
        return replace(part, path=workspace.name(meant) if os.path.isfile(meant) else path)

    def choose(self, blocks: Sequence[CodeBlock], target: str | None) -> list[Part]:
        """What the user means by applying a reply: all that names a file, or what it has for `target`."""
        parts = [self.locate(part) for block in blocks for part in parts_of(block)]
        if target is None:
            if not parts:
                raise TenonError("No code block names a file. Say which file the code is for.")
            return parts
        resolve = self._workspace.resolve
        if own := [part for part in parts if resolve(part.path) == resolve(target)]:
            return own
        names = {part.path for part in parts}
        if len(names) == 1 and self._stands_for(parts[0], target):
            return [replace(part, path=target, move_to=None) for part in parts]
        unnamed = [Part(block, target, block.code) for block in blocks if block.may_be_for(target)]
        edits = [part for part in unnamed if not _could_be_new(part)] or unnamed
        if not edits:
            raise TenonError(
                f"No code block is for {target}." + f" They name {', '.join(sorted(names))}." * bool(names)
            )
        if len(edits) > 1 and _could_be_new(edits[0]):
            raise TenonError(
                f"{len(edits)} code blocks name no file, and it is unclear which is for {target}."
            )
        return edits

    def _stands_for(self, part: Part, target: str) -> bool:
        """The same file by another name: in a patch made from a copy, or a reply that knew no folder."""
        named, meant = self._workspace.resolve(part.path), self._workspace.resolve(target)
        return not os.path.exists(named) and (named.name == meant.name or not _could_be_new(part))

    async def preview(self, part: Part) -> EditPreviewEvent | None:
        """What the part would do after those previewed before it, if anything. Nobody is asked."""
        workspace = self._workspace
        name = part.path
        try:
            path = workspace.resolve(part.path)
            name = workspace.project_path(path)
            if path not in self._previewed:
                if os.path.exists(path) and not await workspace.may_read(path):
                    return EditPreviewEvent(name)
                text = (await workspace.peek(path)).text if os.path.exists(path) else None
                self._previewed[path] = text, text
            original, current = self._previewed[path]
            check_deletion(part.removed, current)
            merged = None if part.action == "delete" else await self._merge(part, original, current)
        except TenonError as error:
            return EditPreviewEvent(name, refusal=str(error))
        self._previewed[path] = original, merged
        changes = merged != current or part.move_to
        return EditPreviewEvent(name, unified_diff(current, merged, name)) if changes else None

    async def stage(
        self, transaction: Transaction, parts: Sequence[Part], repair: Repair | None = None
    ) -> dict[str, Texts]:
        """Put all the parts into the transaction, and return each file's text before and after."""
        for part in parts:
            if part.block.problem:
                self._note(part, "refused")
                raise EditRefused(part.path, part.block.problem)
        texts: dict[str, Texts] = {}
        for part in parts:
            try:
                await self._stage(transaction, part, texts, repair)
            except NotApproved:
                raise
            except TenonError as error:
                self._note(part, "refused")
                raise EditRefused(part.path, str(error)) from error
        return texts

    async def _stage(
        self,
        transaction: Transaction,
        part: Part,
        texts: dict[str, Texts],
        repair: Repair | None,
    ) -> None:
        path = self._workspace.resolve(part.path)
        name = self._workspace.project_path(path)
        if name not in texts:
            text = await transaction.read(part.path) if os.path.exists(path) else None
            texts[name] = text, text
        original, current = texts[name]
        merged, result = None, "merged"
        if part.action == "delete":
            check_deletion(part.removed, current)
            await transaction.delete(part.path)
        else:
            merged, result = await self._place(part, name, original, current, repair)
            await transaction.write(part.path, merged)
        texts[name] = original, merged
        if part.move_to:
            await transaction.move(part.path, part.move_to)
            texts[name] = original, None
            texts[self._workspace.project_path(self._workspace.resolve(part.move_to))] = None, merged
        self._note(part, result)

    async def _place(
        self, part: Part, name: str, original: str | None, current: str | None, repair: Repair | None
    ) -> tuple[str, Result]:
        try:
            merged = await self._merge(part, original, current)
            return merged, "unchanged" if merged == current else "merged"
        except Alternatives:
            raise
        except MergeRefused as error:
            refusal = error
        began = perf_counter()
        try:
            return await self._recover(part, name, current, refusal, repair)
        finally:
            self._seconds[part] += perf_counter() - began

    async def _recover(
        self, part: Part, name: str, text: str | None, refusal: MergeRefused, repair: Repair | None
    ) -> tuple[str, Result]:
        if text is not None or part.has_markers:
            with suppress(MergeRefused):
                return await map_edit(
                    self._workspace.events, name, text or "", part.edit, self._known
                ), "map_code"
        if repair is None or not text:
            raise refusal
        return await repair(part.path, text, part.edit, refusal), "repaired"

    async def _merge(self, part: Part, original: str | None, current: str | None) -> str:
        if part.block.problem:
            raise MergeRefused(part.block.problem)
        if part.action == "add" and current:
            raise TenonError("The patch adds this file, but it exists already.")
        key = part, original or "", current or ""
        if key not in self._merges:
            began = perf_counter()
            self._merges[key] = await asyncio.to_thread(_merged, part, original, current)
            self._seconds[part] = perf_counter() - began
        if isinstance(merged := self._merges[key], MergeRefused):
            raise merged
        return merged

    def _note(self, part: Part, result: str) -> None:
        milliseconds = round(1000 * self._seconds.get(part, 0), 1)
        self.outcomes.append({"path": part.path, "result": result, "ms": milliseconds})


def _merged(part: Part, original: str | None, current: str | None) -> str | MergeRefused:
    if current is None and not _could_be_new(part):
        return MergeRefused("There is no such file, and the code block is not the whole of one.")
    if current is not None and part.block.named_by == "patch" and not part.edit:
        return current  # it is only moved
    if current is None and part.action == "add":
        original = None  # a patch may delete a file and add it again
    try:
        alternative = part.block.alternative
        edit = _without_label(part, current or "")
        return merge_next(original or "", current or "", edit, part.path, alternative=alternative)
    except MergeRefused as refusal:
        return refusal


def _without_label(part: Part, text: str) -> str:
    """A first-line comment that repeats the heading's path is not code, unless the file has it too."""
    first, _, rest = part.edit.partition("\n")
    named = hinted_path("", first) if part.block.named_by == "heading" and text else None
    repeats = named and os.path.basename(named) == os.path.basename(part.path)
    return rest if repeats and first.strip() not in text else part.edit


def _could_be_new(part: Part) -> bool:
    if part.block.named_by == "patch":
        return part.action == "add"
    quotes = re.match(r"\s*(?:@@(?! -0,0)|<{5,9} ?SEARCH>?\s*\n(?!\s*={5}))", part.edit)
    return not quotes and not part.has_markers
