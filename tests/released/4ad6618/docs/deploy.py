from tenon import ExtensionContext, UserMessage


def setup(ctx: ExtensionContext) -> None:
    ctx.register_flag("deploy-env", type=str, description="Where to deploy")  # --deploy-env=staging

    @ctx.register_tool  # the schema comes from the signature, the description from the docstring
    async def count_lines(path: str) -> int:
        """Count the lines of a file."""
        return (await ctx.workspace.read(path)).text.count("\n")

    @ctx.register_command("/deploy", aliases=["/d"], args="<env>", description="Deploy the project")
    async def deploy(cmd, args: str) -> None:
        env = args or ctx.flag_values.get("deploy-env") or await cmd.ui.select("Where?", ["staging", "prod"])
        cmd.ui.notify(f"Deployed to {env}", "info")

    @ctx.on("context")
    def remind(event, ctx) -> None:
        event.messages.append(UserMessage("Keep it short."))  # for this model call only

    @ctx.on("tool_call")
    def guard(event):
        if event.tool_name == "bash" and "deploy" in event.input["command"]:
            return {"block": True, "reason": "Use /deploy"}
        return None
