"""The permissions extension once it is loaded: its parts, and the rules for whole tools."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from tenon.core.approval import ApprovalRequest
from tenon.core.errors import UsageError
from tenon.events.requests import ToolCallEvent
from tenon.extensions.approvals import Approvals, Verdict, denied
from tenon.extensions.context import ExtensionContext
from tenon.permissions.files import FileGuard
from tenon.permissions.sandbox.sandbox import Sandbox
from tenon.tools.tool import Tool

if TYPE_CHECKING:
    from tenon.permissions.commands import CommandGuard


class Guard:
    def __init__(self, ctx: ExtensionContext, sandboxed_bash: Tool | None) -> None:
        self._ctx, self._sandboxed_bash = ctx, sandboxed_bash
        self._rules = ctx.workspace.rules
        self.files = FileGuard(ctx, self._rules)
        self.sandbox = Sandbox(ctx.workspace, self._rules, self.files)

    @cached_property
    def _commands(self) -> CommandGuard:
        from tenon.permissions.commands import CommandGuard

        return CommandGuard(self._ctx, self._rules, self.files)

    async def tool_call(self, event: ToolCallEvent) -> Verdict:
        name = event.tool_name
        if name == "bash":
            return await self._commands.vet(event, self.sandbox if self._offers_sandbox() else None)
        if rule := next((rule for rule in self._rules.of("deny", name) if not rule.pattern), None):
            return denied(rule)
        if name == "read" and (path := self.sandbox.private_file(str(event.input.get("path")))):
            event.input["path"] = path
        if name in ("read", "edit") or self._ctx.settings.yes:  # those two are judged file by file
            return None
        ask_rules = [rule for rule in self._rules.of("ask", name) if not rule.pattern]
        is_foreign = name.startswith("mcp__") and not self._rules.of("allow", name)
        if not (ask_rules or is_foreign):
            return None
        why = (
            f"It is covered by the rule {ask_rules[0].text!r}."
            if ask_rules
            else "It belongs to an MCP server."
        )
        detail = msgspec.json.format(msgspec.json.encode(event.input)).decode()
        request = ApprovalRequest(
            f"Use {name}? {why}", detail, "text", () if ask_rules else (name,), event.tool_call_id
        )
        return await Approvals(self._rules, self._ctx.ui.approve).ask(request)

    def end_request(self) -> None:
        self.files.opened_folders.clear()
        self.sandbox.look_again()

    async def command(self, args: str) -> str:
        verb, _, rule = args.strip().partition(" ")
        if verb:
            forgotten = [each for each in self._rules.remembered if rule.strip() in (each, "all")]
            if verb != "forget" or not forgotten:
                raise UsageError("Use /permissions forget RULE, with a remembered rule or 'all'.")
            self._rules.forget(forgotten)
            return f"Forgot {', '.join(forgotten)}."
        tables = msgspec.structs.asdict(self._ctx.settings.permissions) | {
            "remembered": self._rules.remembered
        }
        lines = [f"{effect}: {rule}" for effect, rules in tables.items() for rule in rules]
        return "\n".join([await self._describe_commands(), *(lines or ["There are no rules."])])

    async def _describe_commands(self) -> str:
        if self._ctx.settings.yes:
            return "Everything runs unasked and unconfined (--yes), except what a rule denies."
        obstacle = await self.sandbox.obstacle()
        if obstacle or not self._offers_sandbox():
            return (
                f"Commands need approval. There is no sandbox: {obstacle or 'the bash tool does not use it'}."
            )
        return "Commands run unasked in the sandbox."

    def _offers_sandbox(self) -> bool:
        """Not if another extension has replaced the tool: its commands run wherever it likes."""
        return any(tool is self._sandboxed_bash for tool in self._ctx.get_all_tools())
