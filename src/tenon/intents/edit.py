"""The edit intent: the model answers with code blocks, which are merged into the files."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from tenon.core.messages import AssistantMessage, CustomMessage, Message
from tenon.intents.ask import AskInvocation
from tenon.intents.attempts import Failure
from tenon.intents.intent import Intent, Invocation, Request
from tenon.intents.prompts import load_prompt
from tenon.intents.response.new_problems import EditChecks
from tenon.intents.response.preload import FOR_EDITS, FOR_TOOLS, Preloader
from tenon.intents.response.setback import NOTHING_CHANGED, Setback
from tenon.intents.wording import claims_a_change, only_asks

if TYPE_CHECKING:
    from tenon.intents.response.code_blocks import CodeBlocks
    from tenon.intents.response.rewritten_files import RewrittenFiles

_BLOCK_MARKS = "`~<*"  # every kind of block opens with one, so plain prose needs no parser
_UNFENCED_FILE = r"(?m)^(?:#|//|<!--|/\*) ?filepath: .+\n\s*\S"
_WRITE_AGAIN = (
    "Nothing was saved. Make the change that was asked for: give each file that changes in one code block, "
    "which starts with its `filepath:` comment."
)
_USE_A_TOOL = "Nothing was saved. Make the change with a tool."
_FIX = "Your edits were written. Fix these problems, which they brought in, and change nothing else."


class EditInvocation(AskInvocation):
    """Adds the response stage, and the checks that follow an edit."""

    edits = True
    searches_unasked = True

    def __init__(self, intent: Intent, request: Request) -> None:
        super().__init__(intent, request)
        self.checks = EditChecks(self.conversation)
        self.response: CodeBlocks | None = None  # of the current reply, once it may hold a block
        self._preloader = Preloader()
        self._unread: list[str] = []
        self._setback: Setback | None = None
        self._told_of_loose_ends = False

    @cached_property
    def rewrites(self) -> "RewrittenFiles":
        from tenon.intents.response.rewritten_files import RewrittenFiles

        return RewrittenFiles(self.step)

    async def system_parts(self) -> dict[str, str]:
        parts = await super().system_parts()
        if self.step.model_is_small:
            instructions = parts["instructions"]
            parts["instructions"] = instructions.replace(EditIntent.instructions, load_prompt("edit_small"))
        return parts

    def applies_blocks(self) -> bool:
        return True

    def begin_reply(self) -> None:
        self.response = None
        self._unread = []
        # If the model has files before it, an edit may well come next.
        modules = FOR_EDITS if self.conversation.workspace.seen else ()
        self._preloader.start(modules + FOR_TOOLS if self.has_tools else modules)

    async def read_reply(self, text: str) -> None:
        if not self.conversation.workspace.seen:  # it may be the whole answer
            self._preloader.stop()
        if self.response:
            await self.response.read(text)
            return
        self._unread.append(text)
        if any(mark in text for mark in _BLOCK_MARKS) and self.applies_blocks():
            from tenon.intents.response.code_blocks import CodeBlocks

            self.response = CodeBlocks(self)
            await self.response.read("".join(self._unread))

    async def process_response(self, reply: AssistantMessage) -> Message | None:
        try:
            self._check_for_a_fence(reply)
            changed = self.response is not None and await self.response.apply(reply)
            if not changed:
                self._check_that_none_was_meant(reply)
        except Setback as setback:
            return await self._correct(setback)
        if not (changed and self.response):
            return None
        reports = [await self.checks.new_problems(), await self._left_behind(self.response)]
        problems = "\n".join(filter(None, reports))
        if not problems:
            return None
        for message in await self.step.update():
            await self.conversation.record(message)
        return CustomMessage("feedback", f"{_FIX}\n\n{problems}", display=True)

    def shortfall(self) -> Failure | None:
        if self._setback and not self.request.has_acted:
            return "edit_refused", str(self._setback)
        return super().shortfall()

    async def _left_behind(self, blocks: "CodeBlocks") -> str:
        """A weak model writes a definition, and misses the other places that name it. It is told once."""
        if self._told_of_loose_ends or not self.step.wants_whole_files:
            return ""
        reports = await self.rewrites.loose_ends(blocks.texts)
        self._told_of_loose_ends = bool(reports)
        return "\n".join(reports)

    def _check_that_none_was_meant(self, reply: AssistantMessage) -> None:
        """A reply with no edit may be an answer or a question. One that says "I have fixed it" is neither."""
        is_settled = self.request.has_acted or self.request.outcome.error or reply.stop_reason != "stop"
        if is_settled or not self.step.edits_by_blocks:
            return
        # With no tools, a small model that neither edits nor asks has lost its way.
        is_lost = self.step.model_is_small and not self.has_tools and "?" not in reply.text
        if (is_lost or claims_a_change(reply.text)) and not only_asks(self.step.query):
            raise Setback(f"{NOTHING_CHANGED}: the reply has no code.", "You gave no code.")

    def _check_for_a_fence(self, reply: AssistantMessage) -> None:
        """Without one, nothing shows where the code ends and the talk begins."""
        if "filepath:" not in reply.text or reply.stop_reason != "stop" or not self.applies_blocks():
            return
        prose = re.split("```|~~~|<<<<<", reply.text, maxsplit=1)[0]
        if re.search(_UNFENCED_FILE, prose):
            why = f"{NOTHING_CHANGED}: the reply's code is not in a code block."
            raise Setback(why, "Your code must stand between two lines of ```.")

    async def _correct(self, setback: Setback) -> Message | None:
        is_first = self._setback is None
        self._setback = setback
        if not is_first:
            self.request.outcome.fail("edit_refused", str(setback))
            await self.conversation.record(CustomMessage("edit_result", str(setback)))
            return None
        await self.conversation.notify(f"{setback} Asking the model again.")
        how = _WRITE_AGAIN if self.step.edits_by_blocks else _USE_A_TOOL
        return CustomMessage("feedback", f"{setback.correction} {how}", display=True)

    async def finish(self) -> None:
        self._preloader.stop()
        self.checks.close()
        await super().finish()


class EditIntent(Intent):
    """Merges the code blocks of the model's reply into the files, with no tools."""

    name = "edit"
    description = "Change the attached files in one reply, with no tools"
    instructions = load_prompt("edit")

    def invoke(self, request: Request) -> Invocation:
        return EditInvocation(self, request)
