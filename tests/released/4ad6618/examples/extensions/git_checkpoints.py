"""Keep the tracked files as a git commit before each request. /checkpoints lists this branch's."""

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    @ctx.on("before_agent_start")
    async def checkpoint(event):
        # `stash create` touches neither the index nor the files, and prints nothing for a clean tree.
        made = await ctx.exec("git stash create | grep . || git rev-parse --verify -q HEAD")
        if made.exit_code == 0:
            commit = made.output.strip()
            await ctx.exec(["git", "update-ref", f"refs/tenon/{commit}", commit])
            ctx.append_entry("checkpoint", {"commit": commit, "before": event.prompt[:60]})

    @ctx.register_command("/checkpoints", description="List commits to `git restore --source` from")
    def checkpoints(cmd):
        lines = [f"{each['commit'][:12]}  {each['before']}" for each in cmd.get_entries("checkpoint")]
        return "\n".join(lines) or "No checkpoints yet."
