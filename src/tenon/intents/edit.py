"""The edit intent: the model answers with code blocks, which are merged into the files."""

from typing import TYPE_CHECKING

from tenon.core.messages import AssistantMessage, CustomMessage, Message
from tenon.intents.ask import AskInvocation
from tenon.intents.intent import Intent, Invocation, Request
from tenon.intents.prompts import load_prompt
from tenon.intents.response.new_problems import EditChecks

if TYPE_CHECKING:
    from tenon.intents.response.code_blocks import CodeBlocks

_BLOCK_MARKS = "`~<*"  # every kind of block opens with one, so plain prose needs no parser
_FIX = "Your edits were written. Fix these problems, which they brought in, and change nothing else."


class EditInvocation(AskInvocation):
    """Adds the response stage, and the checks that follow an edit."""

    searches_unasked = True

    def __init__(self, intent: Intent, request: Request) -> None:
        super().__init__(intent, request)
        self.checks = EditChecks(self.conversation)
        self.response: CodeBlocks | None = None  # of the current reply, once it may hold a block
        self._unread: list[str] = []

    def applies_blocks(self) -> bool:
        return True

    def begin_reply(self) -> None:
        self.response, self._unread = None, []

    async def read_reply(self, text: str) -> None:
        if self.response:
            await self.response.read(text)
            return
        self._unread.append(text)
        if any(mark in text for mark in _BLOCK_MARKS) and self.applies_blocks():
            from tenon.intents.response.code_blocks import CodeBlocks

            self.response = CodeBlocks(self.request, self.author, has_tools=self.has_tools)
            await self.response.read("".join(self._unread))

    async def process_response(self, reply: AssistantMessage) -> Message | None:
        if not (self.response and await self.response.apply(reply)):
            return None
        problems = await self.checks.new_problems()
        if not problems:
            return None
        for message in await self.step.update():
            await self.conversation.record(message)
        return CustomMessage("feedback", f"{_FIX}\n\n{problems}", display=True)

    async def finish(self) -> None:
        self.checks.close()
        await super().finish()


class EditIntent(Intent):
    name = "edit"
    description = "Change the attached files in one reply, with no tools"
    instructions = load_prompt("edit")

    def invoke(self, request: Request) -> Invocation:
        return EditInvocation(self, request)
