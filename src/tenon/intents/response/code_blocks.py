"""A reply's code blocks: which apply, their previews, and telling the user and the model the result."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tenon.core.approval import ApprovalRequest
from tenon.core.diff_text import signed_lines
from tenon.core.edits import FileEdit, Texts
from tenon.core.errors import NotApproved, TenonError
from tenon.core.fences import without_code_blocks
from tenon.core.messages import AssistantMessage, CustomMessage
from tenon.events.files import EditPreviewEvent
from tenon.intents.response.setback import NOTHING_CHANGED, Setback
from tenon.intents.wording import claims_a_change, only_asks
from tenon.mapper.reply.blocks import BlockParser, CodeBlock
from tenon.mapper.reply.leads import offers_example

if TYPE_CHECKING:
    from tenon.editing import Changeset, Edit, Snippet, Targets
    from tenon.intents.edit import EditInvocation

_LONGEST_ERROR = 600
_UNNAMED = "has no `filepath:` comment or heading. /apply FILE merges it into FILE."


class CodeBlocks:
    """Blocks are previewed as they close, and written when the reply ends, all or none."""

    def __init__(self, invocation: "EditInvocation") -> None:
        self._invocation = invocation
        self._request = invocation.request
        self._conversation = invocation.conversation
        self._workspace = invocation.conversation.workspace
        self._step = step = invocation.step
        self._parser = BlockParser(self._workspace.names_file)
        self._unnamed: list[CodeBlock] = []
        self._deliberate: list[Edit] = []
        self._incidental: list[Snippet] = []  # an agent also quotes code under a heading, to explain it
        self._wants_a_change = not only_asks(step.query)
        self._takes_any_naming = not step.has_tools or (step.model_is_small and self._wants_a_change)

    async def read(self, text: str) -> None:
        await self._take(self._parser.feed(text))

    async def apply(self, reply: AssistantMessage) -> bool:
        """Whether any file changed. Raises a `Setback`; any other failure is in the request's outcome."""
        await self._take(self._parser.finish())
        if reply.stop_reason not in ("stop", "tool_use"):  # the blocks that closed may be half of a change
            edits = [*self._deliberate, *(self._incidental if self._conversation.settings.yes else [])]
            if edits:
                await self._tell(f"{NOTHING_CHANGED}: the reply for {_names(edits)} was cut off.")
            return False
        if self._takes_any_naming and self._wants_a_change:
            await self._name_the_evident()
        await self._tell_of_unnamed(reply)
        edits = [*self._deliberate, *await self._approved()]
        return bool(edits) and await self._write(edits, reply)

    async def abandon(self) -> str:
        """The reply called tools, so none of it is applied. Names the files that it meant to change."""
        await self._take(self._parser.finish())
        return _names(self._deliberate)

    @property
    def texts(self) -> dict[str, Texts]:
        """Of each file that the blocks changed, before and after."""
        return self._changeset.texts

    # Most replies name no file, and do not pay for loading the mapper.

    @cached_property
    def _changeset(self) -> "Changeset":
        from tenon.editing import Changeset

        return Changeset(self._workspace, self._invocation.author)

    @cached_property
    def _targets(self) -> "Targets":
        from tenon.editing import Targets

        return Targets(self._workspace, [entry.path for entry in self._conversation.working_set])

    async def _take(self, blocks: list[CodeBlock]) -> None:
        for block in blocks:
            if not block.named_by or (block.named_by == "hint" and not self._is_meant_for_its_file(block)):
                self._unnamed.append(block)
            elif block.named_by == "comment" or self._takes_any_naming:
                await self._take_as_deliberate(block)
            else:
                self._incidental += self._targets.of_block(block)

    async def _take_as_deliberate(self, block: CodeBlock) -> None:
        for written in self._targets.of_block(block):
            # A later reply mends what Tenon found, but a small model copies the whole file out again.
            is_mending = self._request.outcome.edits and not self._step.model_is_small
            builds_on_another = any(each.path == written.path for each in self._deliberate)
            needs_care = self._step.wants_whole_files and not (is_mending or builds_on_another)
            edit = await self._invocation.rewrites.as_meant(written) if needs_care else written
            self._deliberate.append(edit)
            if preview := await self._changeset.preview(edit):
                await self._conversation.events.emit(preview)

    def _is_meant_for_its_file(self, block: CodeBlock) -> bool:
        """A bare `# name.py` also heads examples of use, whose files nobody asked for."""
        if not (self._takes_any_naming and self._wants_a_change) or offers_example(block.lead):
            return False
        is_asked_for = os.path.basename(block.path or "") in self._step.query
        return is_asked_for or all(
            self._workspace.names_file(edit.path) for edit in self._targets.of_block(block)
        )

    async def _name_the_evident(self) -> None:
        """Beside a block that names its file, one that names none is taken for an example."""
        if self._deliberate or not self._unnamed:
            return
        for block in list(self._unnamed):
            if not block.path and (name := await self._invocation.rewrites.evident_file(block)):
                self._unnamed.remove(block)
                await self._take_as_deliberate(replace(block, path=name, named_by="hint"))

    async def _tell_of_unnamed(self, reply: AssistantMessage) -> None:
        """Speak up where the user may well expect a block to have changed a file."""
        has_code = any(block.is_code or block.path for block in self._unnamed)
        if self._deliberate or self._incidental or self._request.has_acted:
            if has_code and self._takes_any_naming:
                await self._conversation.notify(f"A code block was not applied: it {_UNNAMED}", "warning")
        elif has_code and self._wants_a_change and (self._takes_any_naming or claims_a_change(reply.text)):
            raise Setback(f"{NOTHING_CHANGED}: the reply's code {_UNNAMED}", "Your code names no file.")
        elif self._unnamed and not self._step.has_tools:
            await self._conversation.notify(f"{NOTHING_CHANGED}: the reply's code {_UNNAMED}", "warning")

    async def _write(self, edits: Sequence["Edit"], reply: AssistantMessage) -> bool:
        made: list[FileEdit] = []
        try:
            await self._changeset.stage(edits)
            await self._check_losses(self._changeset.staged, reply)
            made = await self._changeset.commit()
        except Setback:
            raise
        except TenonError as error:
            await self._fail(error)
            return False
        finally:
            outcomes = [each | {"written": bool(made)} for each in self._changeset.outcomes]
            self._request.record.setdefault("mapper", []).extend(outcomes)
        if not self._request.has_acted:
            news = f"{NOTHING_CHANGED}: {_names(edits)} already reads as the reply has it."
            if self._wants_a_change:
                raise Setback(news, f"Your code for {_names(edits)} is the same as before.")
            await self._tell(news)
        return bool(made)

    async def _check_losses(self, edits: Sequence["Edit"], reply: AssistantMessage) -> None:
        if not self._step.wants_whole_files:
            return
        account = without_code_blocks(reply.text)
        for edit in edits:
            path = self._workspace.project_path(self._workspace.resolve(edit.path))
            if path in self.texts and (edit.may_create or self._step.model_is_small):  # unless it moved
                await self._invocation.rewrites.check_losses(edit.path, self.texts[path], account)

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
            if chosen and self._wants_a_change and not (self._deliberate or self._request.has_acted):
                why = f"{NOTHING_CHANGED}: the code for {_names(chosen)} needs approval, or --yes."
                self._request.outcome.fail("not_approved", why)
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
        text = str(error) if str(error).startswith(NOTHING_CHANGED) else f"{NOTHING_CHANGED}. {error}"
        line = " ".join(text.split())
        if len(line) > _LONGEST_ERROR:
            line = f"{line[:_LONGEST_ERROR]}…"
        is_misplaced = any(each["result"] == "refused" for each in self._changeset.outcomes)
        if is_misplaced and self._step.model_is_small and not isinstance(error, NotApproved):
            raise Setback(line, text)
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


def _names(edits: Iterable["Edit"]) -> str:
    return ", ".join(dict.fromkeys(edit.path for edit in edits))
