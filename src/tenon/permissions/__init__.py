"""What the model may do unasked. The deciding code is loaded only when there is something to decide."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from tenon.workspace.shell.programs import sandbox_obstacle

if TYPE_CHECKING:
    from tenon.events import BeforeEditEvent, BeforeReadEvent, CommandAccessEvent, ToolCallEvent
    from tenon.extensions.approvals import Verdict
    from tenon.extensions.context import ExtensionContext
    from tenon.permissions.guard import Guard

_SANDBOX = "Commands run in a sandbox that writes only the project and /tmp. "
_ASKED = "The user is asked when one needs the network or .git, so just run it."
_DECLARED = 'One that needs the network or writes .git must say so, with access=["network"] or ["git"].'


def setup(ctx: ExtensionContext) -> None:
    settings = ctx.settings
    rules = ctx.workspace.rules

    @cache
    def guard() -> Guard:
        from tenon.permissions.guard import Guard

        return Guard(ctx)

    def unguarded() -> bool:
        return settings.yes and not rules.denies_anything

    @ctx.register_prompt_section("sandbox")
    def describe_shell() -> str | None:
        workspace = ctx.workspace
        if settings.yes or "bash" not in ctx.get_active_tools() or sandbox_obstacle(settings, workspace.root):
            return None
        return _SANDBOX + (_ASKED if workspace.journal.expects_listener else _DECLARED)

    @ctx.on("tool_call", guard=True)
    async def vet_call(event: ToolCallEvent) -> Verdict:
        is_read_only = event.tool_name == "bash" and "read_only" in (event.input.get("access") or ())
        return None if unguarded() and not is_read_only else await guard().tool_call(event)

    @ctx.on("command_access", guard=True)
    async def vet_access(event: CommandAccessEvent) -> Verdict:
        return await guard().commands.command_access(event)

    @ctx.on("before_read", guard=True)
    async def vet_read(event: BeforeReadEvent) -> Verdict:
        return None if unguarded() else await guard().files.before_read(event)

    @ctx.on("before_edit", guard=True)
    async def vet_edit(event: BeforeEditEvent) -> Verdict:
        return None if unguarded() else await guard().files.before_edit(event)

    @ctx.on("session_start")
    def check_rules() -> None:
        for text in settings.permissions.allow + settings.permissions.ask + settings.permissions.deny:
            rules.parse(text)

    @ctx.on("agent_end")
    def end_request() -> None:
        if guard.cache_info().currsize:
            guard().files.end_request()

    @ctx.register_command(
        "/permissions",
        args="[allow|forget RULE]",
        description="Show the rules, or allow one for this session",
    )
    async def permissions(cmd: ExtensionContext, args: str) -> str:
        return await guard().command(args)
