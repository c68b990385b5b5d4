"""Mask e-mail addresses in what shell commands print, before the model or the session gets it."""

import re

from tenon import ExtensionContext

ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(\.[\w-]{1,63})+")


def setup(ctx: ExtensionContext) -> None:
    @ctx.on("tool_result")
    def mask(event):
        return {"content": ADDRESS.sub("[address]", event.content)} if event.tool_name == "bash" else None
