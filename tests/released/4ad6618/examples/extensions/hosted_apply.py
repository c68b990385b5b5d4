"""When the local mapper refuses an edit, have a hosted apply model merge it. That model receives the file.

Its answer passes the mapper's checks before it is written. The defaults are Morph's (set MORPH_API_KEY);
`[extensions.hosted_apply]` in settings.toml takes `base_url`, `key_env` and `model` for another.
"""

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    ctx.register_provider(
        "apply",
        base_url=ctx.config.get("base_url", "https://api.morphllm.com/v1"),
        key_env=ctx.config.get("key_env", "MORPH_API_KEY"),
    )

    @ctx.on("map_code")
    async def merge(event):
        reply = await ctx.complete(
            f"<instruction>Merge the update into {event.path}.</instruction>\n"
            f"<code>{event.original}</code>\n<update>{event.edit}</update>",
            model=f"apply/{ctx.config.get('model', 'morph-v3-large')}",
        )
        if reply.stop_reason != "stop" or not reply.text.strip():
            return None  # a file that was cut short is no merge
        ending = event.original[len(event.original.rstrip("\r\n")) :].replace("\r\n", "\n")
        return {"merged": reply.text.rstrip("\n") + ending}
