"""A `code_review` tool: a second agent, which can only read, looks at a file with fresh eyes."""

from tenon import ExtensionContext, ToolRun

BRIEF = "You review code. List real faults only, each with its line. Change nothing."


def setup(ctx: ExtensionContext) -> None:
    @ctx.register_tool(
        label="Review",
        read_only=True,
        render_call=lambda args, theme: f"reviewing {theme.bold(args['path'])}",
        render_result=lambda result, options, theme: theme.dim(result.content),
    )
    async def code_review(path: str, run: ToolRun) -> str:
        """Have a second reader look for faults in a file."""

        def show_progress(event):
            if event.type == "tool_execution_start":
                run.update(f"the reviewer runs {event.tool_name}")

        review = await ctx.spawn(
            f"Review {path}", instructions=BRIEF, tools=["read", "grep"], on_event=show_progress
        )
        return review.error or review.text
