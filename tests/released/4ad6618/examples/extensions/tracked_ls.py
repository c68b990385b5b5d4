"""Replace a built-in tool (`ls` lists what git tracks), and restyle another without owning it."""

from tenon import ExtensionContext, ToolResult


def setup(ctx: ExtensionContext) -> None:
    @ctx.register_tool(name="ls", read_only=True)
    async def tracked_files(path: str = ".") -> ToolResult:
        """List the files that git tracks under a folder."""
        folder = await ctx.workspace.authorise_read(path)
        listed = await ctx.exec(["git", "ls-files", "--", str(folder)])
        return ToolResult(listed.output, is_error=listed.exit_code != 0)

    ctx.register_tool_renderer("bash", render_call=lambda args, theme: theme.dim(f"$ {args['command']}"))
