"""/deploy ENV runs `make deploy`, and the model may not do so behind your back."""

from tenon import ExtensionContext, TenonError


def setup(ctx: ExtensionContext) -> None:
    places = ctx.config.get("places", ["staging", "prod"])
    ctx.register_flag("deploy-env", type=str, description="Where /deploy goes by default")

    @ctx.register_command("/deploy", aliases=["/d"], args="<env>", complete=lambda typed: places)
    async def deploy(cmd, args):
        """Deploy the project"""
        env = args or ctx.flag_values["deploy-env"] or await cmd.ui.select("Deploy where?", places)
        if env not in places:
            raise TenonError(f"Name one of: {', '.join(places)}")
        done = await cmd.exec(["make", "deploy", f"ENV={env}"])
        if done.exit_code:
            raise TenonError(done.output)
        return f"Deployed to {env}"

    @ctx.register_keybinding("ctrl+shift+d", description="Deploy to the first place")
    async def quick_deploy(cmd):
        cmd.ui.notify(await deploy(cmd, places[0]))

    @ctx.on("tool_call")
    def guard(event):
        if event.tool_name == "bash" and "make deploy" in event.input["command"]:
            return {"block": True, "reason": "Only the user deploys, with /deploy"}
        return None
