"""Ask before leaving a conversation while there are uncommitted changes."""

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    async def check():
        status = await ctx.exec(["git", "status", "--porcelain"])
        if ctx.has_ui and status.exit_code == 0 and status.output.strip():
            return {"cancel": not await ctx.ui.confirm("Leave with uncommitted changes?", status.output)}
        return None

    for name in ("session_before_switch", "session_before_fork", "session_before_tree"):
        ctx.on(name, check)
