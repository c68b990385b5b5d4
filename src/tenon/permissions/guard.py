"""The permissions once they are loaded: their parts, the rules for whole tools, and `/permissions`."""

from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from tenon.core.approval import ApprovalRequest
from tenon.core.errors import TenonError, UsageError
from tenon.events import ToolCallEvent
from tenon.extensions.approvals import Approvals, Verdict, denied
from tenon.extensions.context import ExtensionContext
from tenon.permissions.file_guard import FileGuard
from tenon.workspace.shell.environment import withheld_variables

if TYPE_CHECKING:
    from tenon.permissions.command_guard import CommandGuard

_USAGE = "Use /permissions, /permissions allow RULE, or /permissions forget RULE (or all)."


class Guard:
    def __init__(self, ctx: ExtensionContext) -> None:
        self._ctx = ctx
        self._rules = ctx.workspace.rules
        self._approvals = Approvals(self._rules, ctx.ui.approve)
        self.files = FileGuard(ctx, self._approvals)

    @cached_property
    def commands(self) -> "CommandGuard":
        """Loaded late, since the first request reads instruction files but runs no command."""
        from tenon.permissions.command_guard import CommandGuard

        return CommandGuard(self._ctx, self._approvals, self.files)

    async def tool_call(self, event: ToolCallEvent) -> Verdict:
        name = event.tool_name
        if name == "bash":
            return await self.commands.vet(event)
        if rule := next((rule for rule in self._rules.of("deny", name) if not rule.pattern), None):
            return denied(rule)
        if name == "job" and event.input.get("input") is not None:
            return await self.commands.vet_input(event)
        # Files are judged one by one, and a tool with rules of its own asks for itself.
        if name in ("read", "edit", *self._rules.name_kinds) or self._ctx.settings.yes:
            return None
        ask_rules = [rule for rule in self._rules.of("ask", name) if not rule.pattern]
        is_foreign = name.startswith("mcp__") and not self._rules.of("allow", name)
        if not (ask_rules or is_foreign):
            return None
        why = f"is covered by the rule {ask_rules[0].text!r}" if ask_rules else "belongs to an MCP server"
        detail = msgspec.json.format(msgspec.json.encode(event.input)).decode()
        offered = () if ask_rules else (name,)
        request = ApprovalRequest(
            f"Use {name}? It {why}.", detail, "text", offered, event.tool_call_id, offered
        )
        return await self._approvals.ask(request)

    async def command(self, args: str) -> str:
        verb, _, rule = args.strip().partition(" ")
        rule = rule.strip()
        if len(rule) > 1 and rule[0] == rule[-1] and rule[0] in "'\"":  # as a refusal spells it
            rule = rule[1:-1]
        if not verb:
            return "\n".join([await self._describe_commands(), *self._describe_rules()])
        if verb == "allow" and rule:
            return self._allow(rule)
        answers = dict.fromkeys(self._rules.remembered + self._rules.for_session)
        forgotten = [each for each in answers if rule in (each, "all")]
        if verb != "forget" or not forgotten:
            raise UsageError(_USAGE)
        self._rules.forget(forgotten)
        return f"Forgot {', '.join(forgotten)}."

    def _allow(self, text: str) -> str:
        try:
            rule = self._rules.parse(text)
        except TenonError as error:
            raise UsageError(str(error)) from None
        self._rules.allow_for_session([text])
        outside = " What it matches runs outside the sandbox." if rule.kind == "bash" else ""
        return f"Allowed {text} for this session.{outside}"

    async def _describe_commands(self) -> str:
        if self._ctx.settings.yes:
            return "Everything runs unasked and unconfined (--yes), except what a rule denies."
        if obstacle := await self.commands.obstacle():
            return f"Commands need approval. There is no sandbox: {obstacle}."
        return "Commands run unasked in the sandbox."

    def _describe_rules(self) -> list[str]:
        rules = self._rules
        sources = [*msgspec.structs.asdict(self._ctx.settings.permissions).items()]
        sources += [("remembered", rules.remembered), ("this session", rules.for_session)]
        for name, table in rules.registered:
            sources += [
                (f"{effect} (from {name})", each) for effect, each in msgspec.structs.asdict(table).items()
            ]
        lines = [f"{source}: {rule}" for source, each in sources for rule in each] or ["There are no rules."]
        if withheld := withheld_variables(self._ctx.settings.pass_env):
            lines.append(
                f"Withheld from commands, unless pass_env names them: {', '.join(sorted(withheld))}."
            )
        return lines
