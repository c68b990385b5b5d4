"""The `delegate` tool: tasks for child agents, side by side, each with a fresh context."""

from tenon import ExtensionContext, ToolResult, ToolRun, tool_from_function
from tenon.bundled.subagents.definitions import Definition, read_definitions
from tenon.bundled.subagents.delegation import run_tasks

DESCRIPTION = (
    "Run independent tasks in parallel, each by an agent that sees only its prompt. "
    "With worktree, each writes to a git branch of its own, for you to merge. "
    "Agents: general (default); explore (read-only)"
)


def setup(ctx: ExtensionContext) -> None:
    ctx.register_rule_kind("delegate")
    defined: dict[str, Definition] = {}

    async def delegate(
        run: ToolRun, prompts: list[str], agent: str = "general", worktree: bool = False
    ) -> ToolResult:
        return await run_tasks(ctx, run, prompts, agent, defined, worktree)

    tool = ctx.register_tool(tool_from_function(delegate, description=DESCRIPTION))

    @ctx.on("resources_discover")
    def find_definitions() -> None:
        defined.clear()
        defined.update(read_definitions(ctx))
        tool.description = DESCRIPTION + "".join(
            f"; {name} ({each.description})" for name, each in defined.items()
        )
