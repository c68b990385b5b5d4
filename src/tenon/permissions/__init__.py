"""What the model may do unasked. The deciding code is loaded only when there is something to decide."""

from __future__ import annotations

import sys
from functools import cache
from typing import TYPE_CHECKING, Literal

from tenon.tools.bash import run_command
from tenon.tools.function import tool_from_function
from tenon.tools.tool import ToolResult, ToolRun
from tenon.workspace.shell.programs import find_program

if TYPE_CHECKING:
    from tenon.events.files import BeforeEditEvent, BeforeReadEvent
    from tenon.events.lifecycle import SessionShutdownEvent
    from tenon.events.requests import ToolCallEvent
    from tenon.extensions.approvals import Verdict
    from tenon.extensions.context import ExtensionContext
    from tenon.permissions.guard import Guard

Access = Literal["network", "git", "unconfined"]


def setup(ctx: ExtensionContext) -> None:
    settings, sandboxed_bash = ctx.settings, None

    @cache
    def guard() -> Guard:
        from tenon.permissions.guard import Guard

        return Guard(ctx, sandboxed_bash)

    def unguarded() -> bool:
        return settings.yes and not settings.permissions.deny

    async def bash(
        run: ToolRun,
        command: str,
        timeout: float = 0,
        background: bool = False,
        access: list[Access] | None = None,
    ) -> ToolResult:
        """Run a command in a fresh bash in the working directory, without stdin.

        Args:
            timeout: Seconds
            background: For servers and watchers
            access: The sandbox has no network, and writes only the project (not .git) and its own /tmp
                (make scratch files there with bash). Ask here for more
        """
        sandbox = guard().sandbox
        if settings.yes or "unconfined" in (access or ()) or not sandbox.was_ready:
            return await run_command(run, command, timeout, "", background)
        async with sandbox.launcher(access or (), run.workspace.shell.state.cwd) as launcher:
            result = await run_command(
                run, command, timeout, "", background, prefix=launcher.prefix, variables=launcher.environment
            )
        result.content += sandbox.explain(command, result, access or ())
        return result

    if (
        settings.sandbox
        and not settings.yes
        and sys.platform == "linux"
        and find_program("bwrap", ctx.workspace.root)
    ):
        sandboxed_bash = ctx.register_tool(tool_from_function(bash))

    @ctx.on("tool_call", guard=True)
    async def vet_call(event: ToolCallEvent) -> Verdict:
        return None if unguarded() else await guard().tool_call(event)

    @ctx.on("before_read", guard=True)
    async def vet_read(event: BeforeReadEvent) -> Verdict:
        return None if unguarded() else await guard().files.before_read(event)

    @ctx.on("before_edit", guard=True)
    async def vet_edit(event: BeforeEditEvent) -> Verdict:
        return None if unguarded() else await guard().files.before_edit(event)

    @ctx.on("session_start")
    def check_rules() -> None:
        if texts := settings.permissions.allow + settings.permissions.ask + settings.permissions.deny:
            from tenon.core.rules import parse_rule

            for text in texts:
                parse_rule(text)

    @ctx.on("agent_end")
    def end_request() -> None:
        if guard.cache_info().currsize:
            guard().end_request()

    @ctx.on("session_shutdown")
    async def close(event: SessionShutdownEvent) -> None:
        end_request()
        if guard.cache_info().currsize and event.reason == "exit":  # servers in it outlive a reload
            await guard().sandbox.close()

    @ctx.register_command(
        "/permissions", args="[forget RULE|all]", description="Show the rules, or forget an answer"
    )
    async def permissions(cmd: ExtensionContext, args: str) -> str:
        return await guard().command(args)
