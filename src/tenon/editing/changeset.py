"""Edits on their way to disk: each is mapped, any doubt is settled, and all are written or none."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

from msgspec.structs import replace

from tenon.core.edits import FileEdit, Texts
from tenon.core.errors import NotApproved, TenonError, UsageError
from tenon.core.threads import in_thread
from tenon.editing.author import AbsentAuthor, Author
from tenon.editing.doubt import Doubt, Option, doubt_between
from tenon.editing.forms import Edit, Patch, Replacements, Snippet, WholeFile
from tenon.events.files import EditPreviewEvent, MapCodeEvent
from tenon.mapper.checks import check_merge
from tenon.mapper.diff import unified_diff, with_line_endings
from tenon.mapper.refusal import Alternatives, MergeRefused, quote
from tenon.mapper.source import split_lines
from tenon.workspace.workspace import Workspace

Placing = Literal["merged", "unchanged", "map_code", "chosen", "repaired", "refused"]

_SMALL_LOSS = 10  # lines
_MOST_PLACES = 4
_LINES_AROUND = 3


class EditRefused(MergeRefused):
    """One edit failed, so no file was changed."""

    def __init__(self, name: str, reason: str, readings: Sequence[str] = ()) -> None:
        super().__init__(f"No file was changed. In {name}: {reason}", readings=readings)


class Changeset:
    """With `by_user`, they are not the model's edits, so what it has seen is not checked or updated."""

    def __init__(self, workspace: Workspace, author: Author | None = None, *, by_user: bool = False) -> None:
        self.texts: dict[str, Texts] = {}  # of each file that is staged, by its path in the project
        self.staged: list[Edit] = []  # each with the path that its author meant
        self.outcomes: list[dict[str, Any]] = []  # how each edit that was staged fared
        self._workspace = workspace
        self._author = author or AbsentAuthor()
        self._transaction = workspace.transaction(by_user=by_user)
        self._previewed: dict[Path, Texts] = {}
        self._results: dict[tuple[Edit, str | None, str | None], str | MergeRefused | None] = {}
        self._approved: set[Edit] = set()
        self._seconds: dict[Edit, float] = {}

    async def apply(self, edits: Sequence[Edit]) -> list[FileEdit]:
        await self.stage(edits)
        return await self.commit()

    async def preview(self, edit: Edit, *, likeliest: bool = False) -> EditPreviewEvent | None:
        """What the edit would do after those previewed before it, if anything. Nobody is asked.

        With `likeliest`, an edit that has several readings is shown by its first.
        """
        workspace = self._workspace
        name = edit.path
        try:
            path = workspace.resolve(edit.path)
            name = workspace.project_path(path)
            if edit.rivals:
                raise TenonError(f"The path could also mean {' or '.join(edit.rivals)}.")
            if path not in self._previewed:
                exists = workspace.files.exists(path)
                if exists and not await workspace.may_read(path):
                    return EditPreviewEvent(name)
                text = (await workspace.peek(path)).text if exists else None
                self._previewed[path] = text, text
            original, current = self._previewed[path]
            merged = await self._result(edit, original, current)
        except MergeRefused as refusal:
            if not (likeliest and refusal.readings):
                return EditPreviewEvent(name, refusal=str(refusal))
            merged = refusal.readings[0]
        except TenonError as error:
            return EditPreviewEvent(name, refusal=str(error))
        self._previewed[path] = original, merged
        is_moved = isinstance(edit, Patch) and edit.header.move_to
        return (
            EditPreviewEvent(name, unified_diff(current, merged, name))
            if merged != current or is_moved
            else None
        )

    def approve_likeliest(self, edit: Edit) -> None:
        """The user agreed to the reading that `preview` showed, so no other is taken."""
        self._approved.add(edit)

    async def stage(self, edits: Sequence[Edit]) -> None:
        """Put all the edits into the transaction, or raise `EditRefused`."""
        broken = [edit for edit in edits if edit.block and edit.block.problem]
        for edit in broken or edits:  # nobody is asked anything about a reply that is sure to fail
            began = perf_counter()
            placing: Placing = "refused"
            earlier = self._seconds.get(edit, 0)
            try:
                settled = await self._with_one_path(edit)
                placing = await self._stage(settled)
                self.staged.append(settled)
            except (NotApproved, UsageError, EditRefused):
                raise
            except TenonError as error:
                raise EditRefused(edit.path, str(error)) from error
            finally:
                milliseconds = round(1000 * (earlier + perf_counter() - began), 1)
                self.outcomes.append({"path": edit.path, "result": placing, "ms": milliseconds})

    def pending(self) -> list[FileEdit]:
        """What `commit` would do."""
        return self._transaction.pending()

    async def commit(self) -> list[FileEdit]:
        return await self._transaction.commit()

    async def _with_one_path(self, edit: Edit) -> Edit:
        if not edit.rivals:
            return edit
        paths = [*edit.rivals, edit.path]
        choices = [
            Option(f"{'change' if self._transaction.has(path) else 'create'} {path}.") for path in paths
        ]
        index = await self._author.choose(Doubt(f"It is unclear which file {edit.path} is.", choices))
        if index is None:
            raise TenonError(f"The path could also mean {' or '.join(edit.rivals)}. Say which file it is.")
        return replace(edit, path=paths[index], rivals=())

    async def _stage(self, edit: Edit) -> Placing:
        _check_block(edit)
        header = edit.header if isinstance(edit, Patch) else None
        placing: Placing = "merged"
        if header and header.action == "delete" and not header.removed:  # unread, as it may be binary
            await self._transaction.delete(edit.path)
            self.texts[self._name(edit.path)] = None, None
        elif not header or header.action != "update" or edit.text:
            placing = await self._stage_text(edit, exact=bool(header and header.hashes))
        if header and header.executable is not None:
            await self._transaction.set_executable(edit.path, header.executable)
        if header and header.move_to:
            await self._transaction.move(edit.path, header.move_to)
            self.texts.pop(self._name(edit.path), None)
            self.texts.pop(self._name(header.move_to), None)
        return placing

    async def _stage_text(self, edit: Edit, *, exact: bool) -> Placing:
        name = self._name(edit.path)
        if name not in self.texts:
            text = await self._transaction.read(edit.path) if self._transaction.has(edit.path) else None
            self.texts[name] = text, text
        original, current = self.texts[name]
        try:
            merged, placing = await self._placed(edit, original, current)
        except MergeRefused as refusal:
            raise EditRefused(edit.path, _with_places(refusal, current or ""), refusal.readings) from refusal
        if merged is None:
            await self._transaction.delete(edit.path)
        else:
            await self._check_loss(edit, current, merged)
            await self._transaction.write(edit.path, merged, exact=exact)
        self.texts[name] = original, merged
        return placing

    async def _placed(
        self, edit: Edit, original: str | None, current: str | None
    ) -> tuple[str | None, Placing]:
        """The mapper's result, or else that of an extension, of a question, or of a restatement."""
        try:
            merged = await self._result(edit, original, current)
            return merged, "unchanged" if merged == current else "merged"
        except MergeRefused as error:
            if isinstance(error, Alternatives) or not isinstance(edit, Snippet):
                raise
            refusal = error
        if refusal.readings and edit in self._approved:
            return refusal.readings[0], "chosen"
        try:
            if merged := await self._offer(edit, current, refusal):
                return merged, "map_code"
        except MergeRefused:
            if not (edit.block or refusal.readings):
                raise
        if not current:
            raise refusal
        if refusal.readings:
            doubt = await in_thread(lambda: doubt_between(current, refusal.readings, edit.path))
            index = await self._author.choose(doubt)
            if index is not None:
                return refusal.readings[index], "chosen"
        if not edit.block:  # a model with tools restates an edit by calling again
            raise refusal
        return await self._author.restate(edit.path, current, edit.text, refusal), "repaired"

    async def _result(self, edit: Edit, original: str | None, current: str | None) -> str | None:
        """Remembered, so that a block which was previewed is not mapped again."""
        _check_block(edit)
        key = edit, original, current
        if key not in self._results:
            began = perf_counter()
            unmasked = edit.with_text(lambda text: self._workspace.masks.restore(text, original or ""))
            try:
                self._results[key] = await in_thread(lambda: unmasked.result(original, current))
            except MergeRefused as refusal:
                self._results[key] = refusal
            self._seconds[edit] = perf_counter() - began
        result = self._results[key]
        if isinstance(result, MergeRefused):
            raise result
        return result

    async def _offer(self, edit: Snippet, current: str | None, refusal: MergeRefused) -> str | None:
        """What a `map_code` handler makes of the edit. It must pass the mapper's checks."""
        if current is None and not edit.has_markers:
            return None
        workspace = self._workspace
        name = self._name(edit.path)
        text = current or ""
        masks = workspace.masks  # a handler may well send the file to another model
        known = [workspace.project_path(path) for path in workspace.seen]
        event = await workspace.events.emit(
            MapCodeEvent(name, masks.hide(text), edit.text, masks.hide(str(refusal)), known)
        )
        if event.merged is None:
            return None
        merged = with_line_endings(text, masks.restore(event.merged, text))
        await in_thread(lambda: check_merge(text, merged, name, edit.text))
        return merged

    async def _check_loss(self, edit: Edit, old: str | None, new: str) -> None:
        """An author cannot mean to remove lines that they never saw."""
        workspace = self._workspace
        path = workspace.resolve(edit.path)
        is_whole = isinstance(edit, WholeFile) or (isinstance(edit, Patch) and edit.may_create)
        if isinstance(edit, Patch | Replacements) and not is_whole:
            return
        if old is None and workspace.files.is_file(path):  # the same patch deleted it
            with suppress(TenonError):
                old = (await workspace.peek(path)).text
        shown = self._author.shown() if old else None
        if old is None or shown is None:
            return
        if is_whole:  # the result shows all of a small file that was overwritten blind
            is_excused = path not in workspace.seen and old.count("\n") <= _SMALL_LOSS
        else:  # a snippet's own lines vouch for a small change, unless they are out of date
            is_quoted = isinstance(edit, Snippet) and edit.quotes_removals
            is_excused = is_quoted or path not in workspace.changed_by_commands
        hide = workspace.masks.hide
        unseen = _unseen_losses(hide(old), hide(new), shown, is_whole)
        allowed = _SMALL_LOSS if is_excused else 0
        if await in_thread(lambda: next(islice(unseen, allowed, None), None)):
            raise TenonError(
                "That would remove lines that the model has not seen. Read all of the file first, or change "
                "only a part of it."
            )

    def _name(self, path: str) -> str:
        return self._workspace.project_path(self._workspace.resolve(path))


def _check_block(edit: Edit) -> None:
    if edit.block and edit.block.problem:
        raise TenonError(edit.block.problem)


def _unseen_losses(old: str, new: str, shown: str, is_whole: bool) -> Iterator[str]:
    """Lines that `new` lacks and `shown` does not account for.

    Of a line that occurs many times, a snippet picks those that it drops, and a whole text cannot.
    """
    before, after, seen = (Counter(map(str.strip, split_lines(text))) for text in (old, new, shown))
    for line, lost in (before - after).items():
        needed = before[line] if is_whole else lost
        if line and seen[line] < needed:  # it may stand after a line number or a diff's sign
            yield from [line] * min(lost, needed - shown.count(line))


def _with_places(refusal: MergeRefused, text: str) -> str:
    """`read` gives no line numbers, so a bare list of candidate lines tells a model little."""
    if not 1 < len(refusal.candidates) <= _MOST_PLACES:
        return str(refusal)
    lines = split_lines(text)
    parts = [str(refusal)]
    for number in refusal.candidates:
        around = lines[max(number - 1 - _LINES_AROUND, 0) : number + _LINES_AROUND]
        parts += [f"Around line {number}:", quote("\n".join(around))]
    return "\n".join(parts)
