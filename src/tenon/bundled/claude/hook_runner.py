"""Running the hooks of one event, and reading their exit codes and output as Claude Code does."""

import asyncio
from pathlib import Path
from typing import Any

from msgspec import Struct

from tenon import ExtensionContext, HookCommand, TenonError

_BLOCKING_EXIT = 2
_LONGEST = 10_000  # characters of a hook's output that reach the model
_PLAIN_OUTPUT_IS_CONTEXT = ("SessionStart", "UserPromptSubmit")


class ActiveHook(Struct, frozen=True):
    command: HookCommand
    source: Path  # the settings file


class HookAnswer(Struct):
    """What an event's hooks said, taken together."""

    objections: list[str] = []
    questions: list[str] = []  # reasons to ask the user
    context: list[str] = []  # for the model
    updated_input: dict[str, Any] | None = None
    stop: str | None = None  # the request is to end, and why

    @property
    def objection(self) -> str:
        return "\n".join(self.objections)


class HookRunner:
    def __init__(self, ctx: ExtensionContext) -> None:
        self._ctx = ctx
        self.hooks: list[ActiveHook] = []

    def has(self, event: str) -> bool:
        return any(hook.command.event == event for hook in self.hooks)

    async def run(self, event: str, names: list[str] | None, **fields: Any) -> HookAnswer:
        """Run side by side each hook whose matcher takes one of `names`. None takes every hook."""
        matching = {
            (hook.command.command, self._plugin_of(hook)): hook
            for hook in self.hooks
            if hook.command.event == event and (names is None or any(map(hook.command.matches, names)))
        }
        answer = HookAnswer()
        if not matching:
            return answer
        import json  # most starts run no hook

        payload = json.dumps(self._common(event) | fields, default=str)
        waited_for = []
        for hook in matching.values():
            if hook.command.in_background:
                self._ctx.create_task(self._run(hook, payload, HookAnswer()))
            else:
                waited_for.append(self._run(hook, payload, answer))
        await asyncio.gather(*waited_for)
        return answer

    def _common(self, event: str) -> dict[str, Any]:
        ctx = self._ctx
        mode = "plan" if ctx.intent == "plan" else "bypassPermissions" if ctx.settings.yes else "default"
        return {
            "session_id": ctx.session.id,
            "transcript_path": str(ctx.session.path or ""),
            "cwd": str(ctx.cwd),
            "permission_mode": mode,
            "hook_event_name": event,
        }

    def _plugin_of(self, hook: ActiveHook) -> Path | None:
        return hook.source.parent.parent if hook.source.name == "hooks.json" else None

    async def _run(self, hook: ActiveHook, payload: str, answer: HookAnswer) -> None:
        ctx = self._ctx
        command = hook.command
        title = f"The {command.event} hook `{command.command[:80]}`"
        if not ctx.trusts(hook.source):
            problem = f"{title} did not run: the project's hook scripts changed after you trusted them"
            problem += ". Type /reload to trust them again."
            self._warn(problem)
            if command.event == "PreToolUse":  # it may be a guard
                answer.objections.append(problem)
            return
        plugin = self._plugin_of(hook)
        root = ctx.workspace.root
        variables = {"CLAUDE_PROJECT_DIR": str(root), "CLAUDE_PLUGIN_ROOT": str(plugin) if plugin else None}
        try:
            result = await ctx.exec(
                command.command, timeout=command.timeout, stdin=payload, cwd=root, env=variables
            )
        except TenonError as error:
            self._warn(f"{title} did not run: {error}")
            return
        complaint = result.stderr.strip()[:_LONGEST]
        if result.timed_out:
            self._warn(f"{title} was stopped after {command.timeout:g} s.")
        elif result.exit_code == _BLOCKING_EXIT:
            answer.objections.append(complaint or f"{title} objected.")
        elif result.exit_code:
            self._warn(f"{title} failed with exit code {result.exit_code}. {complaint[-300:]}".strip())
        else:
            self._read_output(result.stdout.strip(), command.event, title, answer)

    def _read_output(self, output: str, event: str, title: str, answer: HookAnswer) -> None:
        import json

        try:
            data = json.loads(output)
        except (ValueError, RecursionError):
            data = None
        if not isinstance(data, dict):
            if output and event in _PLAIN_OUTPUT_IS_CONTEXT:
                answer.context.append(output[:_LONGEST])
            elif output.startswith("{"):
                self._warn(f"{title} printed something that is not valid JSON, so it had no effect.")
            return
        specific = data.get("hookSpecificOutput")
        data |= specific if isinstance(specific, dict) else {}
        reason = str(data.get("permissionDecisionReason") or data.get("reason") or "")[:_LONGEST]
        decision = data.get("permissionDecision") or data.get("decision")
        if decision in ("deny", "block"):
            answer.objections.append(reason or f"{title} objected.")
        elif decision == "ask":
            answer.questions.append(reason or f"{title} wants you to confirm this")
        if isinstance(data.get("updatedInput"), dict):
            answer.updated_input = data["updatedInput"]
        if data.get("additionalContext"):
            answer.context.append(str(data["additionalContext"])[:_LONGEST])
        if data.get("systemMessage"):
            self._warn(str(data["systemMessage"])[:_LONGEST])
        if data.get("continue") is False:
            answer.stop = str(data.get("stopReason") or f"{title} stopped the request.")

    def _warn(self, message: str) -> None:
        self._ctx.ui.notify(message, "warning")
