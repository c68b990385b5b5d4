"""The agent intent: the edit intent with its own prompt and a tool loop."""

from typing import Any

from msgspec.structs import replace

from tenon.core.messages import (
    AssistantMessage,
    CustomMessage,
    Message,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from tenon.intents.context.situation import Situation
from tenon.intents.edit import EditIntent, EditInvocation
from tenon.intents.intent import Intent, Invocation, Request
from tenon.intents.prompts import load_prompt
from tenon.intents.response.text_calls import TextCalls, call_schema
from tenon.intents.wording import calls_for_commands, only_asks, starts_with_a_command
from tenon.llm.model_errors import ToolsUnsupported
from tenon.prompt import RenderedPrompt
from tenon.tools.change_files import EDITING_TOOLS
from tenon.tools.foreign_names import patch_in, rename_call
from tenon.tools.tool import Tool

# Each tool on offer distracts a small model. These are too hard for it, or `bash` does as well.
_KEPT_FROM_SMALL_MODELS = (*EDITING_TOOLS, "delegate", "todo", "ask", "find", "ls", "job")
_BLOCKS = "\n\n" + load_prompt("agent_blocks")
_TOOLS_OFFERED = (
    "No file was changed. You now have tools to read files and run commands. Go on with the request."
)
_NOT_APPLIED = (
    "Your code block for {paths} was not applied, because that reply also called tools. "
    "Make the change with a tool, or give the block in your final reply."
)


class AgentInvocation(EditInvocation):
    """Adds the tools. Override `tools` to offer fewer."""

    has_tools = True
    searches_unasked = False

    def __init__(self, intent: Intent, request: Request) -> None:
        super().__init__(intent, request)
        self.step.edits = self.applies_blocks()
        self._situation = Situation(self.conversation)
        self._text_calls = TextCalls(request)
        self._writes_first = False
        self._was_constrained = False
        self._last_call: ToolCall | None = None  # of the latest reply

    async def system_parts(self) -> dict[str, str]:
        parts = await super().system_parts()
        if self.intent.name == AgentIntent.name:
            parts["instructions"] = await self.step.guidance.user_prompt("SYSTEM.md") or parts["instructions"]
        if not self.applies_blocks():
            parts["instructions"] = parts["instructions"].replace(_BLOCKS, "")
        elif self.step.model_is_small:
            names = ["edit_small"] if self._writes_first else ["edit_small", "agent_small"]
            brief = "\n".join(map(load_prompt, names))
            parts["instructions"] = parts["instructions"].replace(AgentIntent.instructions, brief)
            parts.pop("extension guide", None)
        return parts

    async def gather_context(self, message: Message) -> list[Message]:
        files = await super().gather_context(message)
        if message is not self.request.message:
            self._writes_first &= not isinstance(message, UserMessage)
            return files
        self._writes_first = self._needs_no_tools()
        return files if self._writes_first else await self._situation.at_start() + files

    def _needs_no_tools(self) -> bool:
        """Offered a shell, a small model edits with it, badly. With its files at hand it starts without."""
        if not (self.step.model_is_small and self.step.edits and self.step.has_its_files):
            return False
        is_plain = self.intent.name == AgentIntent.name and not self.conversation.limits_tools
        return is_plain and not (only_asks(self.step.query) or calls_for_commands(self.step.query))

    async def refresh_context(self, prompt: RenderedPrompt) -> list[Message]:
        return self._situation.late() + await super().refresh_context(prompt)

    def tools(self) -> list[Tool]:
        return self.conversation.active_tools()

    def offered_tools(self) -> list[Tool]:
        if self._writes_first:
            return []
        if not self.step.model_is_small or self.conversation.limits_tools:
            return self.tools()
        return [_plain(tool) for tool in self.tools() if tool.name not in _KEPT_FROM_SMALL_MODELS]

    def applies_blocks(self) -> bool:
        """A model that was given no tool to edit with may not edit with a code block either."""
        return any(tool.name in EDITING_TOOLS for tool in self.tools())

    def reply_schema(self) -> dict[str, Any] | None:
        """After a call that could not be run, the next reply can be nothing but a proper one.

        So is a small model's first when it is told to run something, or it makes the output up.
        """
        is_first = self.step.model_is_small and "rounds" not in self.request.record
        needs_a_call = self.request.attempts.improper or (is_first and starts_with_a_command(self.step.query))
        if not needs_a_call or self._was_constrained:
            return None
        tools = {tool.name: tool for tool in self.tools() if tool.name == "write"}
        tools |= {tool.name: tool for tool in self.offered_tools()}
        return call_schema(list(tools.values())) if tools else None

    def review_reply(self, reply: AssistantMessage) -> None:
        self._preloader.stop()
        self._was_constrained = self.reply_schema() is not None  # never twice running: it may have to give up
        self._text_calls.convert(reply, self.tools())
        for call in reply.tool_calls:
            rename_call(call, {*self.conversation.tools, *(tool.name for tool in self.tools())})
        self._take_patches_from_commands(reply.tool_calls)
        self._last_call = reply.tool_calls[-1] if reply.tool_calls else None
        self._writes_first &= not reply.tool_calls
        self.step.changed_files.begin_calls()

    def _take_patches_from_commands(self, calls: list[ToolCall]) -> None:
        """Only while the shell is sure to be in the working directory, where a patch's paths start."""
        workspace = self.conversation.workspace
        for call in (each for each in calls if each.name == "bash"):
            patch = patch_in(call.arguments)
            if not patch or workspace.shell.state.cwd != workspace.cwd:
                return
            folder = call.arguments.get("workdir") or call.arguments.get("cwd") or "."
            if workspace.cwd / str(folder) != workspace.cwd:
                return
            call.name = "apply_patch"
            call.arguments = {"patch": patch}

    async def check_call(self, name: str, arguments: dict[str, Any]) -> None:
        """Only `write` can drop code without quoting it."""
        typed = arguments.get("path")
        content = arguments.get("content")
        if not (name == "write" and isinstance(typed, str) and isinstance(content, str)):
            return
        workspace = self.conversation.workspace
        path = workspace.resolve(typed)
        self.step.changed_files.check_kept(path, content)
        if self.step.model_is_small and path in workspace.seen:
            await self.rewrites.check_write(path, content)

    async def process_response(self, reply: AssistantMessage) -> Message | None:
        await self._discount_idle_commands()
        feedback = self._text_calls.ask_again() or await super().process_response(reply)
        is_open = not (feedback or self.request.has_acted or self.request.outcome.error or self.shortfall())
        if self._writes_first and is_open and reply.stop_reason == "stop":
            self._writes_first = False
            return CustomMessage("feedback", _TOOLS_OFFERED, display=True)
        return feedback

    async def _discount_idle_commands(self) -> None:
        """A small model looks around with the shell, and then says that the job is done."""
        workspace = self.conversation.workspace
        acting = self.request.attempts.acting_tools
        can_know = "bash" in acting and not workspace.remote
        if self.step.model_is_small and can_know and not await workspace.journal.request_has_changes():
            acting.remove("bash")

    async def review_result(self, call: ToolCall, result: ToolResultMessage) -> None:
        await self.step.note_result(call, result)
        for path in self.checks.edited:
            self.step.guidance.touch(self.conversation.workspace.root / path)
        if problems := await self.checks.new_problems():
            result.content += f"\n\nThis brought in new problems.\n{problems}"
        if call is self._last_call:  # the reply's other calls were written without this news
            news, _ = await self.step.changed_files.news()
            result.content += f"\n\n{news}" if news else ""
        response = self.response
        self.response = None
        if response and (paths := await response.abandon()):
            result.content += f"\n\n{_NOT_APPLIED.format(paths=paths)}"
            await self.conversation.notify(
                f"Not applied, as its reply also called tools: the block for {paths}."
            )


def _plain(tool: Tool) -> Tool:
    """A small model fills in every option that it sees, and those of `bash` ask for more access."""
    command = tool.parameters.get("properties", {}).get("command")
    if tool.name != "bash" or command is None:
        return tool
    return replace(tool, parameters={**tool.parameters, "properties": {"command": command}})


class _WithoutTools(EditInvocation):
    async def gather_context(self, message: Message) -> list[Message]:
        if message is self.request.message:
            await self.conversation.notify(
                "This model cannot call tools, so the edit intent is used.", "warning"
            )
        return await super().gather_context(message)


class AgentIntent(EditIntent):
    """Gives the model the tools, and goes round until it is done."""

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
