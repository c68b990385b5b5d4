"""A reply's code blocks: which apply, their previews, and telling the user and the model the result."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from tenon.core.approval import ApprovalRequest
from tenon.core.diff_text import signed_lines
from tenon.core.edits import FileEdit
from tenon.core.errors import NotApproved, TenonError
from tenon.core.messages import AssistantMessage, CustomMessage
from tenon.events.files import EditPreviewEvent
from tenon.intents.intent import Request
from tenon.mapper.reply.blocks import BlockParser, CodeBlock

if TYPE_CHECKING:
    from tenon.editing import Author, Changeset, Snippet, Targets

_LONGEST_ERROR = 600
_NOTHING_CHANGED = "No file was changed"


class CodeBlocks:
    """Blocks are previewed as they close, and written when the reply ends, all or none."""

    def __init__(self, request: Request, author: "Author", *, has_tools: bool) -> None:
        self._request = request
        self._conversation = request.conversation
        self._workspace = request.conversation.workspace
        self._author = author
        self._has_tools = has_tools
        self._parser = BlockParser(lambda path: os.path.isfile(os.path.join(self._workspace.cwd, path)))
        self._unnamed: list[CodeBlock] = []
        self._deliberate: list[Snippet] = []
        self._incidental: list[Snippet] = []  # an agent also quotes code under a heading, to explain it

    async def read(self, text: str) -> None:
        await self._take(self._parser.feed(text))

    async def apply(self, reply: AssistantMessage) -> bool:
        """Whether any file changed. What went wrong is in the request's outcome."""
        await self._take(self._parser.finish())
        await self._tell_of_unnamed()
        if reply.stop_reason not in ("stop", "tool_use"):  # the blocks that closed may be half of a change
            edits = self._deliberate + (self._incidental if self._conversation.settings.yes else [])
            if edits:
                await self._tell(f"{_NOTHING_CHANGED}: the reply for {_names(edits)} was cut off.")
            return False
        edits = self._deliberate + await self._approved()
        return bool(edits) and await self._write(edits)

    async def abandon(self) -> str:
        """The reply called tools, so none of it is applied. Names the files that it meant to change."""
        await self._take(self._parser.finish())
        return _names(self._deliberate)

    # Most replies name no file, and do not pay for loading the mapper.

    @cached_property
    def _changeset(self) -> "Changeset":
        from tenon.editing import Changeset

        return Changeset(self._workspace, self._author)

    @cached_property
    def _targets(self) -> "Targets":
        from tenon.editing import Targets

        return Targets(self._workspace, [entry.path for entry in self._conversation.working_set])

    async def _take(self, blocks: list[CodeBlock]) -> None:
        for block in blocks:
            if block.named_by in (None, "hint"):
                self._unnamed.append(block)
            elif self._has_tools and block.named_by != "comment":
                self._incidental += self._targets.of_block(block)
            else:
                for edit in self._targets.of_block(block):
                    self._deliberate.append(edit)
                    if preview := await self._changeset.preview(edit):
                        await self._conversation.events.emit(preview)

    async def _tell_of_unnamed(self) -> None:
        """Speak up where the user may well expect a block to have changed a file."""
        if self._has_tools or not self._unnamed:
            return
        has_code = any(block.is_code for block in self._unnamed)
        why = "has no `filepath:` comment or heading. /apply FILE merges it into FILE."
        if not self._deliberate:
            notice = f"{_NOTHING_CHANGED}: the reply's code {why}"
            if has_code:
                self._request.outcome.fail("edit_refused", notice)
            else:
                await self._conversation.notify(notice, "warning")
        elif has_code or any(block.named_by == "hint" for block in self._unnamed):
            await self._conversation.notify(f"A code block was not applied: it {why}", "warning")

    async def _write(self, edits: list["Snippet"]) -> bool:
        made: list[FileEdit] = []
        try:
            made = await self._changeset.apply(edits)
        except TenonError as error:
            await self._fail(error)
            return False
        finally:
            outcomes = [each | {"written": bool(made)} for each in self._changeset.outcomes]
            self._request.record.setdefault("mapper", []).extend(outcomes)
        if not self._request.outcome.edits:
            await self._tell(f"{_NOTHING_CHANGED}: {_names(edits)} already reads as the reply has it.")
        return bool(made)

    async def _approved(self) -> list["Snippet"]:
        """The incidental blocks that are changes, if the user wants them."""
        previews = {}
        for edit in self._incidental:
            if preview := await self._changeset.preview(edit, likeliest=True):
                previews[edit] = preview
        chosen = {edit: each for edit, each in previews.items() if not self._is_quotation(edit, each)}
        if self._conversation.settings.yes:
            for preview in chosen.values():
                await self._conversation.events.emit(preview)
        elif not await self._ask(chosen):
            chosen = {}
        if left := [edit for edit in previews if edit not in chosen]:
            await self._tell(f"Shown but not applied: the code for {_names(left)}.", " /apply applies it.")
        return list(chosen)

    async def _ask(self, previews: dict["Snippet", EditPreviewEvent]) -> bool:
        if all(preview.refusal for preview in previews.values()):
            return False
        title = f"Apply the reply's code for {_names(previews)}?"
        detail = "".join(
            each.diff or f"{each.path}: {each.refusal or 'not shown'}\n" for each in previews.values()
        )
        for edit in previews:
            self._changeset.approve_likeliest(edit)
        return (await self._conversation.approve(ApprovalRequest(title, detail, "diff"))).granted

    def _is_quotation(self, edit: "Snippet", preview: EditPreviewEvent) -> bool:
        """An account of edits that tools made, or lines of the file strung together."""
        made = "".join(each.diff for each in self._request.outcome.edits if each.path == preview.path)
        is_patch = edit.block is not None and edit.block.named_by == "patch"
        if made and (preview.refusal or is_patch or _takes_back(preview.diff, made)):
            return True
        adds = _lines(preview.diff, "+") - {"..."}
        return bool(preview.diff) and not (adds or edit.has_markers or edit.quotes_removals)

    async def _fail(self, error: TenonError) -> None:
        text = str(error) if str(error).startswith(_NOTHING_CHANGED) else f"{_NOTHING_CHANGED}. {error}"
        line = " ".join(text.split())
        if len(line) > _LONGEST_ERROR:
            line = f"{line[:_LONGEST_ERROR]}…"
        self._request.outcome.fail("not_approved" if isinstance(error, NotApproved) else "edit_refused", line)
        await self._conversation.record(CustomMessage("edit_result", text))

    async def _tell(self, news: str, advice: str = "") -> None:
        await self._conversation.notify(news + advice, "info" if advice else "warning")
        await self._conversation.record(CustomMessage("edit_result", news))


def _takes_back(diff: str, made: str) -> bool:
    """Whether `diff` only brings back what `made` removed, as the "before" of a summary would."""
    restored = _lines(diff, "+")
    return restored <= _lines(made, "-") if restored else _lines(diff, "-") <= _lines(made, "+")


def _lines(diff: str, sign: str) -> set[str]:
    return {line.strip() for line in signed_lines(diff, sign)} - {""}


def _names(edits: Iterable["Snippet"]) -> str:
    return ", ".join(dict.fromkeys(edit.path for edit in edits))
