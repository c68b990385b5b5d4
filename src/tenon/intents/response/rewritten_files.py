"""Care for a weak model's code: it names no file, forgets parts, and changes what it should copy."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tenon.core.edits import Texts
from tenon.core.errors import TenonError
from tenon.core.threads import in_thread
from tenon.editing import Edit, Snippet, WholeFile
from tenon.intents.context.attachments import SHORT_CHARACTERS
from tenon.intents.context.step import EditCodeStep
from tenon.intents.response.setback import NOTHING_CHANGED, Setback
from tenon.mapper.checks import check_merge
from tenon.mapper.reply.blocks import CodeBlock
from tenon.mapper.reply.evident import evident_file
from tenon.mapper.reply.losses import (
    dangling_uses,
    is_whole_file,
    lost_definitions,
    lost_imports,
    misplaced_methods,
    missing_exports,
    misspelt_names,
    retypes_the_file,
)
from tenon.mapper.reply.scope import within_request
from tenon.mapper.rewrite import rewrite

_MOST_NAMES = 10


class RewrittenFiles:
    def __init__(self, step: EditCodeStep) -> None:
        self._step = step
        self._workspace = step.conversation.workspace

    async def evident_file(self, block: CodeBlock) -> str | None:
        """The attached file that a block with no name is plainly for."""
        attached = await self._attached()
        return await in_thread(lambda: evident_file(block, attached))

    async def as_meant(self, edit: Snippet) -> Edit:
        """The edit as a whole file if it must be one, and without a small model's unasked changes."""
        if edit.quotes_removals or edit.block is None or edit.block.problem:
            return edit
        try:
            path = self._workspace.resolve(edit.path)
            if edit.rivals or path not in self._workspace.seen:
                return edit
            old = await self._text(path)
        except TenonError:  # it is reported when the edit is applied
            return edit
        merged = await in_thread(lambda: _merged(edit, old))
        new = merged
        was_asked_whole = edit.may_create and len(old) <= SHORT_CHARACTERS
        if was_asked_whole and await in_thread(lambda: self._is_whole(edit, old, merged)):
            new = await in_thread(lambda: _as_whole(edit, old))
        if new is not None and self._step.model_is_small:
            new = await self._within_request(edit.path, old, new)
        return edit if new is None or new == merged else WholeFile(path=edit.path, text=new, block=edit.block)

    def _is_whole(self, edit: Snippet, old: str, merged: str | None) -> bool:
        if merged is None and not self._step.model_is_small:  # in any real doubt, it can be asked
            return retypes_the_file(old, edit.text, edit.path)
        return is_whole_file(old, edit.text, merged, self._step.query)

    async def _within_request(self, name: str, old: str, new: str) -> str:
        text, kept = await in_thread(lambda: within_request(old, new, name, self._step.query))
        if kept:
            lines = ", ".join(map(str, kept))
            news = f"Left out the reply's changes to {name} at line {lines}, which were not asked for."
            await self._step.conversation.notify(news)
        return text

    async def check_losses(self, name: str, texts: Texts, account: str = "") -> None:
        """Raises a `Setback` if code is gone that is still needed, or that nobody spoke of."""
        old, new = texts
        if not old or new is None:
            return
        if needed := await in_thread(lambda: lost_imports(old, new, name)):
            fault = f"{name} still uses `{needed[0]}`, but no longer imports it."
            raise Setback(f"{NOTHING_CHANGED}: the new {fault}", f"Your {fault}")
        lost = await in_thread(lambda: lost_definitions(old, new, name, self._step.query, account))
        if lost:
            names = ", ".join(f"`{each}`" for each in lost[:_MOST_NAMES])
            raise Setback(
                f"{NOTHING_CHANGED}: the new {name} lacks {names}, which the request does not ask to remove.",
                f"Your {name} lacks {names}. Keep all the code that you were not asked to remove. "
                "If it must go, say what you removed, and why.",
            )

    async def check_write(self, path: Path, content: str) -> None:
        """The same for the `write` tool, whose error goes to the model."""
        old = await self._text(path) if self._workspace.files.is_file(path) else None
        try:
            await self.check_losses(self._workspace.name(path), (old, content))
        except Setback as setback:
            raise TenonError(f"Nothing was saved. {setback.correction}") from None

    async def loose_ends(self, texts: Mapping[str, Texts]) -> list[str]:
        """Uses of what edits have removed or renamed, and slips in new definitions."""
        before = {path: old for path, (old, _) in texts.items() if old}
        after = {path: new for path, (_, new) in texts.items() if new}
        attached = await self._attached()

        def find() -> list[str]:
            reports = dangling_uses(before, after, attached)
            for path, new in after.items():
                for check in (misspelt_names, misplaced_methods, missing_exports):
                    reports += check(before.get(path, ""), new, path, self._step.query)
            return reports

        return await in_thread(find)

    async def _attached(self) -> dict[str, str]:
        texts = {}
        for path in (self._workspace.root / each for each in self._step.relied):
            with suppress(TenonError):
                texts[self._workspace.name(path)] = await self._text(path)
        return texts

    async def _text(self, path: Path) -> str:
        """As the model saw it."""
        return self._workspace.masks.hide((await self._workspace.peek(path)).text)


def _merged(edit: Snippet, old: str) -> str | None:
    with suppress(TenonError):
        return edit.result(old, old)
    return None


def _as_whole(edit: Snippet, old: str) -> str | None:
    with suppress(TenonError):
        new = rewrite(old, edit.text, edit.path)
        check_merge(old, new, edit.path)
        return new
    return None
