"""/look switches between all tools and those that only read, and tells other extensions on the bus."""

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    @ctx.register_command("/look", args="[off]", description="Offer the model only tools that read")
    def look(cmd, args):
        readers = [tool.name for tool in cmd.get_all_tools() if tool.read_only]
        cmd.set_active_tools(None if args == "off" else readers)
        cmd.events.emit("look-only", args != "off")

    ctx.events.on("look-only", lambda on: ctx.ui.set_status("look", "look only" if on else None))
