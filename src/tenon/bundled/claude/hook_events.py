"""Which of Tenon's events set off which hooks, and what a hook is told of a tool call."""

from collections import defaultdict
from typing import Any

from tenon import CustomMessage, ExtensionContext, NotApproved, TenonError
from tenon.bundled.claude.hook_runner import HookAnswer, HookRunner
from tenon.events import (
    AfterEditEvent,
    BeforeAgentEndEvent,
    BeforeEditEvent,
    InputEvent,
    SessionBeforeCompactEvent,
    SessionShutdownEvent,
    SessionSwitchEvent,
    ToolCallEvent,
    ToolResultEvent,
)

# Hooks hear of these tools file by file, as they do of code blocks.
_EDITING = ("edit", "write", "apply_patch")
# The name that a hook is told comes first. Matchers are tried on all.
_NAMES = {
    "bash": ["Bash"],
    "read": ["Read"],
    "grep": ["Grep"],
    "find": ["Glob"],
    "ls": ["LS"],
    "fetch": ["WebFetch"],
    "todo": ["TodoWrite"],
    "ask": ["AskUserQuestion"],
    "delegate": ["Task", "Agent"],
}
_MOST_STOPS_REFUSED = 8


class HookEvents:
    def __init__(self, ctx: ExtensionContext, runner: HookRunner) -> None:
        self._ctx = ctx
        self._runner = runner
        self._listening = False
        self._tools: dict[str, str] = {}  # the editing tool that each agent is running
        self._remarks: dict[str, list[str]] = defaultdict(list)  # for each agent, with its next result
        self._stops_refused = 0

    def listen(self) -> None:
        """Only once there is a hook, since some events are costly to build."""
        if self._listening or not self._runner.hooks:
            return
        self._listening = True
        ctx = self._ctx
        ctx.register_rule_kind("hook")
        ctx.on("input", self._prompt)
        ctx.on("agent_start", self._begin)
        ctx.on("tool_call", self._before_tool)
        ctx.on("tool_result", self._after_tool)
        ctx.on("before_edit", self._before_edit)
        ctx.on("after_edit", self._after_edit)
        ctx.on("before_agent_end", self._stop)
        ctx.on("session_before_compact", self._before_compaction)
        ctx.on("session_compact", lambda: self.session_start("compact"))
        ctx.on("session_switch", self._switch)
        ctx.on("session_shutdown", self._end)

    async def session_start(self, source: str) -> None:
        answer = await self._runner.run("SessionStart", [source], source=source)
        self._add_context(answer)
        self._tell_user(answer)

    async def _switch(self, event: SessionSwitchEvent) -> None:
        await self.session_start("clear" if event.reason == "new" else "resume")

    async def _end(self, event: SessionShutdownEvent) -> None:
        if event.reason == "exit":
            self._tell_user(await self._runner.run("SessionEnd", None, reason="other"))

    async def _before_compaction(self, event: SessionBeforeCompactEvent) -> None:
        trigger = "manual" if event.reason == "manual" else "auto"
        answer = await self._runner.run(
            "PreCompact", [trigger], trigger=trigger, custom_instructions=event.instructions
        )
        self._tell_user(answer)

    async def _prompt(self, event: InputEvent) -> None:
        if event.source != "user":
            return
        answer = await self._runner.run("UserPromptSubmit", None, prompt=event.text, user_prompt=event.text)
        if refusal := answer.stop or answer.objection:
            event.error = f"A hook refused the prompt: {refusal}"
        else:
            self._add_context(answer)

    def _begin(self) -> None:
        self._stops_refused = 0
        self._tools.clear()

    async def _before_tool(self, event: ToolCallEvent) -> None:
        if event.tool_name in _EDITING:
            self._tools[event.agent] = event.tool_name
            return
        names = _NAMES.get(event.tool_name, [event.tool_name])
        told = self._call_input(event.tool_name, event.input)
        answer = await self._runner.run(
            "PreToolUse", names, tool_name=names[0], tool_input=told, tool_use_id=event.tool_call_id
        )
        changed = {
            key: value for key, value in (answer.updated_input or {}).items() if told.get(key) != value
        }
        if "file_path" in changed:
            changed["path"] = changed.pop("file_path")
        if event.tool_name == "bash":  # its other arguments differ in name and unit
            changed = {key: value for key, value in changed.items() if key == "command"}
        event.input.update(changed)
        await self._decide(event, answer, names[0], str(event.input.get("command", event.input)))

    async def _before_edit(self, event: BeforeEditEvent) -> None:
        if self._ctx.is_idle:  # the user's own change, such as /reject
            return
        names, told = self._edit_input(event.agent, event.resolved, event.old, event.new)
        answer = await self._runner.run("PreToolUse", names, tool_name=names[0], tool_input=told)
        if answer.updated_input is not None and told | answer.updated_input != told:
            answer.objections.append(f"A hook wants this edit made as: {answer.updated_input}")
        await self._decide(event, answer, names[0], event.diff)

    async def _decide(
        self, event: ToolCallEvent | BeforeEditEvent, answer: HookAnswer, tool: str, detail: str
    ) -> None:
        """A hook that allows a call only withholds its own objection. Tenon's permissions still judge it."""
        self._remarks[event.agent] += answer.context
        if refusal := answer.stop or answer.objection:
            event.block = True
            event.reason = f"A hook blocked this: {refusal}"
            self._stop_if_told(answer)
        elif answer.questions:
            try:
                await self._ctx.require_approval(f"hook:{tool}", "; ".join(answer.questions), detail)
            except TenonError as error:
                event.block = True
                event.unapproved = isinstance(error, NotApproved)
                event.reason = str(error)

    async def _after_edit(self, event: AfterEditEvent) -> None:
        if self._ctx.is_idle or event.new is None:
            return
        path = str(self._ctx.workspace.root / event.path)
        names, told = self._edit_input(event.agent, path, event.old, event.new)
        await self._after("PostToolUse", event.agent, names, told, {"filePath": path, "success": True})

    async def _after_tool(self, event: ToolResultEvent) -> None:
        if self._tools.pop(event.agent, None) is None and event.tool_name not in _EDITING:
            names = _NAMES.get(event.tool_name, [event.tool_name])
            response: object = event.content
            if event.tool_name == "bash":
                response = {"stdout": event.content, "stderr": "", "interrupted": False}
            hook_event = "PostToolUseFailure" if event.is_error else "PostToolUse"
            await self._after(
                hook_event, event.agent, names, self._call_input(event.tool_name, event.input), response
            )
        if event.tool_name == "delegate":
            answer = await self._runner.run("SubagentStop", None, stop_hook_active=False)
            self._remarks[event.agent] += answer.objections
        if remarks := self._take_remarks(event.agent):
            event.content += f"\n\n{remarks}"

    async def _after(
        self, event: str, agent: str, names: list[str], told: dict[str, Any], response: object
    ) -> None:
        answer = await self._runner.run(
            event, names, tool_name=names[0], tool_input=told, tool_response=response, tool_result=response
        )
        self._remarks[agent] += answer.objections + answer.context
        self._stop_if_told(answer)

    async def _stop(self, event: BeforeAgentEndEvent) -> None:
        """Remarks on code blocks have no tool result to go with, so they send the model back too."""
        feedback = self._take_remarks(event.agent)
        if not feedback:
            answer = await self._runner.run(
                "Stop",
                None,
                stop_hook_active=self._stops_refused > 0,
                last_assistant_message=event.message.text,
            )
            if answer.objections and not answer.stop:
                feedback = f"A hook says that you are not done: {answer.objection}"
        if not feedback:
            return
        self._stops_refused += 1
        if self._stops_refused > _MOST_STOPS_REFUSED:
            event.error = f"Hooks sent the model back {_MOST_STOPS_REFUSED} times. {feedback}"
        else:
            event.feedback = feedback

    def _take_remarks(self, agent: str) -> str:
        return "\n".join(f"A hook says: {remark}" for remark in self._remarks.pop(agent, ()))

    def _stop_if_told(self, answer: HookAnswer) -> None:
        if answer.stop:
            self._ctx.ui.notify(answer.stop, "warning")
            self._ctx.abort()

    def _add_context(self, answer: HookAnswer) -> None:
        if answer.context:
            self._ctx.send_message(CustomMessage("hook", "\n\n".join(answer.context)), deliver_as="next_turn")

    def _tell_user(self, answer: HookAnswer) -> None:
        for objection in answer.objections:
            self._ctx.ui.notify(objection, "warning")

    def _call_input(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        told = dict(arguments)
        if tool == "read":
            told["file_path"] = str(self._ctx.workspace.resolve(str(told.pop("path", ""))))
        elif tool == "delegate":
            told["prompt"] = "\n\n".join(map(str, told.get("prompts", ())))
            told["subagent_type"] = told.get("agent", "general")
        return told

    def _edit_input(
        self, agent: str, path: str, old: str | None, new: str | None
    ) -> tuple[list[str], dict[str, Any]]:
        if new is not None and (old is None or self._tools.get(agent) == "write"):
            return ["Write"], {"file_path": path, "content": new}
        old_string, new_string = _changed_span(old or "", new or "")
        names = ["Edit", "MultiEdit", *(["NotebookEdit"] if path.endswith(".ipynb") else [])]
        return names, {"file_path": path, "old_string": old_string, "new_string": new_string}


def _changed_span(old: str, new: str) -> tuple[str, str]:
    """Both texts, less the lines at the start and end that they share."""
    before = old.splitlines(keepends=True)
    after = new.splitlines(keepends=True)
    start = _shared_lines(before, after)
    end = _shared_lines(before[start:][::-1], after[start:][::-1])
    return "".join(before[start : len(before) - end]), "".join(after[start : len(after) - end])


def _shared_lines(one: list[str], other: list[str]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
