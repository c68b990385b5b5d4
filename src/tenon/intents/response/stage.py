"""The response stage: a reply's code blocks are previewed as they close, and written when it ends."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from tenon.core.messages import AssistantMessage
from tenon.intents.context.step import EditCodeStep
from tenon.intents.intent import Request
from tenon.mapper.reply.blocks import BlockParser, CodeBlock

if TYPE_CHECKING:
    from tenon.intents.response.applier import Applier


class ResponseStage:
    """Only reads, until a block names a file: most replies have none."""

    def __init__(self, request: Request, step: EditCodeStep) -> None:
        self._request, self._step = request, step
        self._parser = BlockParser(
            lambda path: os.path.isfile(os.path.join(step.conversation.workspace.cwd, path))
        )
        self._named = False
        self._unnamed: list[CodeBlock] = []

    async def read(self, text: str) -> None:
        for block in self._parser.feed(text):
            await self._take(block)

    async def apply(self, reply: AssistantMessage) -> bool:
        """Whether any file changed. What went wrong is in the request's outcome."""
        for block in self._parser.finish():
            await self._take(block)
        if not self._step.has_tools and any(map(self._is_missed, self._unnamed)):
            lead = (
                "A code block was not applied: it" if self._named else "No file was changed: the reply's code"
            )
            notice = f"{lead} has no `filepath:` comment or heading. /apply FILE merges it into FILE."
            if not self._named and any(block.is_code for block in self._unnamed):
                self._request.outcome.fail("edit_refused", notice)
            else:
                await self._step.conversation.notify(notice, "warning")
        return self._named and await self._applier.apply(complete=reply.stop_reason in ("stop", "tool_use"))

    async def abandon(self) -> list[str]:
        """The reply called tools, so none of it is applied. Returns the files that it meant to change."""
        for block in self._parser.finish():
            await self._take(block)
        return self._applier.paths if self._named else []

    def _is_missed(self, block: CodeBlock) -> bool:
        """Whether the user may well expect this block to have changed a file."""
        return not self._named or block.named_by == "hint" or block.is_code

    async def _take(self, block: CodeBlock) -> None:
        if block.named_by in (None, "hint"):
            self._unnamed.append(block)
        else:
            self._named = True
            await self._applier.add(block)

    @cached_property
    def _applier(self) -> "Applier":
        from tenon.intents.response.applier import Applier

        return Applier(self._request, self._step)
