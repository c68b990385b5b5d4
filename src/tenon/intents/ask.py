"""The ask intent: a conversation about the working set that changes nothing."""

from tenon.core.messages import Message, UserMessage
from tenon.intents.context.step import EditCodeStep
from tenon.intents.intent import Intent, Invocation, Request
from tenon.intents.prompts import load_prompt
from tenon.prompt import RenderedPrompt


class AskInvocation(Invocation):
    """Adds the instruction files and the working set to the conversation."""

    has_tools = False
    edits = False
    searches_unasked = False  # whether a request with no file attached looks for some

    def __init__(self, intent: Intent, request: Request) -> None:
        super().__init__(intent, request)
        self.step = EditCodeStep(self.conversation, has_tools=self.has_tools, edits=self.edits)

    async def system_parts(self) -> dict[str, str]:
        guidance = self.step.guidance
        parts = await super().system_parts()
        if not self.offered_tools():
            parts.pop("sandbox", None)
        return parts | {
            "environment": await guidance.environment(),
            "APPEND_SYSTEM.md": await guidance.user_prompt("APPEND_SYSTEM.md"),
            "AGENTS.md": await guidance.standing(),
        }

    async def gather_context(self, message: Message) -> list[Message]:
        is_request = message is self.request.message
        if not (is_request or isinstance(message, UserMessage)):  # a job's end, say, is no new turn
            return []
        # A small model seldom finds its own way with tools.
        searches = self.searches_unasked or (self.step.edits and self.step.model_is_small)
        return await self.step.gather(message, search=searches and is_request)

    async def refresh_context(self, prompt: RenderedPrompt) -> list[Message]:
        return await self.step.refresh(prompt)

    async def finish(self) -> None:
        await self.conversation.working_set.save()


class AskIntent(Intent):
    """Answers from the attached files, with no tools and no edits."""

    name = "ask"
    description = "Answer a question about the attached files, and change nothing"
    instructions = load_prompt("ask")

    def invoke(self, request: Request) -> Invocation:
        return AskInvocation(self, request)
