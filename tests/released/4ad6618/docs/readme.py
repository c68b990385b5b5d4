def setup(ctx):
    @ctx.register_tool
    async def todos() -> str:
        """List the TODO comments in the project."""
        return (await ctx.exec("grep -rn TODO --include='*.py' .")).output

    @ctx.on("before_edit")
    def protect(event):
        if event.path.endswith(".lock"):
            return {"block": True, "reason": "Lock files are generated"}
