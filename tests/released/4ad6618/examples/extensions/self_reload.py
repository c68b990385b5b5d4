"""Let the model load an extension that it has just written, and then try it."""

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    @ctx.register_tool
    async def reload_extensions() -> str:
        """Load new or changed Tenon extensions. This happens after you end your turn."""
        ctx.reload()
        ctx.send_user_message("The extensions were reloaded. Carry on.")
        return "Scheduled. End your turn now."
