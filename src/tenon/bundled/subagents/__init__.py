"""The `delegate` tool: tasks for child agents, side by side, each with a fresh context."""

from typing import Any

from tenon import ExtensionContext, ToolResult, ToolRun, tenon_home, tool_from_function

DESCRIPTION = (
    "Run independent tasks in parallel, each by an agent that sees only its prompt. "
    "Agents: general (default); explore (read-only)"
)


def setup(ctx: ExtensionContext) -> None:
    defined: dict[str, Any] = {}

    async def delegate(run: ToolRun, prompts: list[str], agent: str = "general") -> ToolResult:
        from tenon.bundled.subagents.delegation import run_tasks

        return await run_tasks(ctx, run, prompts, agent, defined)

    tool = ctx.register_tool(tool_from_function(delegate, description=DESCRIPTION))

    @ctx.on("session_start")
    def find_definitions() -> None:
        defined.clear()
        places = (ctx.workspace.root / ".tenon" / "agents", tenon_home() / "agents")
        if folders := [folder for folder in dict.fromkeys(places) if folder.is_dir()]:
            from tenon.bundled.subagents.definitions import read_definitions

            defined.update(read_definitions(ctx, folders))
        tool.description = DESCRIPTION + "".join(
            f"; {name} ({each.description})" for name, each in defined.items()
        )
