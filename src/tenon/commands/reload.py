"""`/reload`"""

from tenon.core.errors import TenonError
from tenon.extensions.context import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    @ctx.register_command("/reload", description="Load extensions, skills, templates and settings again")
    async def reload(cmd: ExtensionContext) -> str:
        if not await cmd.reload():
            raise TenonError("Not every extension was reloaded.")
        return "Reloaded."
