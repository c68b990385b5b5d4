"""Begin a message with `en:` to have it put into English first."""

from tenon import ExtensionContext

TASK = (
    "Translate the message into English. Keep code and @paths as they are. Reply with the translation only."
)


def setup(ctx: ExtensionContext) -> None:
    @ctx.on("input")
    async def translate(event):
        if not event.text.startswith("en:"):
            return None
        reply = await ctx.complete(event.text[3:].strip(), system=TASK, model=ctx.config.get("model"))
        return {"action": "transform", "text": reply.text}
