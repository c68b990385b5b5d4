"""The agent intent: the edit intent with its own prompt and a tool loop."""

from tenon.core.messages import Message, ToolCall, ToolResultMessage
from tenon.intents.edit import EditIntent, EditInvocation
from tenon.intents.intent import Invocation, Request
from tenon.intents.prompts import load_prompt
from tenon.llm.model_errors import ToolsUnsupported
from tenon.tools.tool import Tool

_EDITING_TOOLS = ("edit", "write", "apply_patch")
_BLOCKS = "\n\n" + load_prompt("agent_blocks")
_NOT_APPLIED = (
    "Your code block for {paths} was not applied, because that reply also called tools. "
    "Make the change with a tool, or give the block in your final reply."
)


class AgentInvocation(EditInvocation):
    has_tools = True
    searches_unasked = False

    async def system_parts(self) -> dict[str, str]:
        parts = await super().system_parts()
        if self.intent.name == AgentIntent.name:
            parts["instructions"] = await self.step.guidance.user_prompt("SYSTEM.md") or parts["instructions"]
        if not self.applies_blocks():
            parts["instructions"] = parts["instructions"].replace(_BLOCKS, "")
        return parts

    def tools(self) -> list[Tool]:
        return self.conversation.active_tools()

    def applies_blocks(self) -> bool:
        """A model that was given no tool to edit with may not edit with a code block either."""
        return any(tool.name in _EDITING_TOOLS for tool in self.tools())

    async def review_result(self, call: ToolCall, result: ToolResultMessage) -> None:
        self.step.note_result(call, result)
        for path in self.checks.edited:
            self.step.guidance.touch((self.conversation.workspace.root / path).parent)
        if problems := await self.checks.new_problems():
            result.content += f"\n\nThis brought in new problems.\n{problems}"
        response, self.response = self.response, None
        if response and (paths := await response.abandon()):
            result.content += f"\n\n{_NOT_APPLIED.format(paths=paths)}"
            await self.conversation.notify(
                f"Not applied, as its reply also called tools: the block for {paths}."
            )


class _WithoutTools(EditInvocation):
    async def gather_context(self, message: Message) -> list[Message]:
        if message is self.request.message:
            await self.conversation.notify(
                "This model cannot call tools, so the edit intent is used.", "warning"
            )
        return await super().gather_context(message)


class AgentIntent(EditIntent):
    name = "agent"
    description = "Explore, edit and run commands with tools until the task is done"
    instructions = load_prompt("agent") + _BLOCKS

    def invoke(self, request: Request) -> Invocation:
        conversation = request.conversation
        if conversation.model is None or conversation.model.supports_tools:
            return AgentInvocation(self, request)
        if self.name != AgentIntent.name or conversation.limits_tools:
            raise ToolsUnsupported(
                f"{conversation.model.name} cannot call tools. Use the edit intent (--intent edit, or /edit)."
            )
        request.record["intent"] = EditIntent.name
        return _WithoutTools(EditIntent(), request)
