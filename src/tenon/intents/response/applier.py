"""Which of a reply's code blocks are applied, and telling the user and the model how it went."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial

from tenon.core.approval import ApprovalRequest
from tenon.core.edits import FileEdit
from tenon.core.errors import NotApproved, TenonError
from tenon.core.messages import CustomMessage
from tenon.events.files import EditPreviewEvent
from tenon.intents.context.step import EditCodeStep
from tenon.intents.intent import Request
from tenon.intents.response.repair import repair
from tenon.mapper.reply.blocks import CodeBlock
from tenon.workspace.proposal import EditRefused, Part, Proposal, parts_of
from tenon.workspace.working_set import Texts

_LONGEST_ERROR = 600
_SMALL_LOSS = 10  # lines


class Applier:
    def __init__(self, request: Request, step: EditCodeStep) -> None:
        self._request, self._step, self._conversation = request, step, request.conversation
        self._proposal = Proposal(self._conversation.workspace, [entry.path for entry in step.working_set])
        self._deliberate: list[Part] = []
        self._doubtful: list[Part] = []  # an agent also quotes code under a heading, and diffs, to explain

    @property
    def paths(self) -> list[str]:
        return _paths(self._deliberate)

    async def add(self, block: CodeBlock) -> None:
        for part in map(self._proposal.locate, parts_of(block)):
            if self._step.has_tools and block.named_by != "comment":
                self._doubtful.append(part)
                continue
            self._deliberate.append(part)
            if preview := await self._proposal.preview(part):
                await self._conversation.events.emit(preview)

    async def apply(self, *, complete: bool) -> bool:
        """Write all the files or none. Returns whether any changed."""
        if not complete:  # the blocks that did close may be half of a change
            if parts := self._deliberate + self._doubtful * self._conversation.settings.yes:
                await self._tell(f"No file was changed: the reply for {_names(parts)} was cut off.")
            return False
        parts = self._deliberate + await self._approved()
        if not parts:
            return False
        transaction = self._conversation.workspace.transaction()
        edits: list[FileEdit] = []
        try:
            self._check_losses(
                parts, await self._proposal.stage(transaction, parts, partial(repair, self._conversation))
            )
            edits = await transaction.commit()
        except TenonError as error:
            await self._fail(error)
            return False
        finally:
            outcomes = [each | {"written": bool(edits)} for each in self._proposal.outcomes]
            self._request.record.setdefault("mapper", []).extend(outcomes)
        if not self._request.outcome.edits:
            await self._tell(f"No file was changed: {_names(parts)} already reads as the reply has it.")
        return bool(edits)

    async def _approved(self) -> list[Part]:
        previews = [
            (part, preview) for part in self._doubtful if (preview := await self._proposal.preview(part))
        ]
        chosen = [(part, preview) for part, preview in previews if not self._is_quotation(part, preview)]
        if chosen and not self._conversation.settings.yes:
            placed = any(preview.refusal is None for _, preview in chosen)
            detail = "".join(
                each.diff or f"{each.path}: {each.refusal or 'not shown'}\n" for _, each in chosen
            )
            title = f"Apply the reply's code for {_names(part for part, _ in chosen)}?"
            if not (
                placed and (await self._conversation.approve(ApprovalRequest(title, detail, "diff"))).granted
            ):
                chosen = []
        elif chosen:
            for _, preview in chosen:
                await self._conversation.events.emit(preview)
        parts = [part for part, _ in chosen]
        if shown := [part for part, _ in previews if part not in parts]:
            await self._tell(f"Shown but not applied: the code for {_names(shown)}.", " /apply applies it.")
        return parts

    def _is_quotation(self, part: Part, preview: EditPreviewEvent) -> bool:
        """An account of edits that tools made, or lines of the file strung together."""
        made = "".join(edit.diff for edit in self._request.outcome.edits if edit.path == preview.path)
        if made and (preview.refusal or part.block.named_by == "patch" or _takes_back(preview.diff, made)):
            return True
        adds = re.search(r"(?m)^\+(?!\+\+ )[ \t]*(?!\.\.\.\s*$)\S", preview.diff)
        spelled_out = part.has_markers or part.edit.lstrip().startswith(("<<<<<", "@@"))
        return bool(preview.diff) and not (adds or spelled_out or part.block.named_by == "patch")

    def _check_losses(self, parts: list[Part], texts: dict[str, Texts]) -> None:
        """A model that has not seen all of a file cannot mean to replace it."""
        workspace = self._conversation.workspace
        for part in parts:
            path = workspace.project_path(workspace.resolve(part.path))
            old, new = texts.get(path, (None, None))
            if (
                old
                and new is not None
                and part.block.named_by != "patch"
                and not self._step.has_seen_whole(path)
            ):
                lines = Counter(old.splitlines())
                if (lines - Counter(new.splitlines())).total() > max(_SMALL_LOSS, lines.total() // 2):
                    raise EditRefused(
                        part.path, "The code would replace most of a file that the model has not seen."
                    )

    async def _fail(self, error: TenonError) -> None:
        text = str(error) if isinstance(error, EditRefused) else f"No file was changed. {error}"
        line = " ".join(text.split())
        line = line if len(line) <= _LONGEST_ERROR else f"{line[:_LONGEST_ERROR]}…"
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
    signed = (line for line in diff.split("\n") if line.startswith(sign) and not line.startswith(sign * 3))
    return {line[1:].strip() for line in signed} - {""}


def _paths(parts: Iterable[Part]) -> list[str]:
    return list(dict.fromkeys(part.path for part in parts))


def _names(parts: Iterable[Part]) -> str:
    return ", ".join(_paths(parts))
