"""Run `python` and `pytest` through uv, whether the model or you (with `!`) typed them."""

import re

from tenon import ExtensionContext


def through_uv(command: str) -> str:
    return re.sub(r"^(?=(python3?|pytest)\b)", "uv run ", command)


def setup(ctx: ExtensionContext) -> None:
    ctx.on("user_bash", lambda event: {"command": through_uv(event.command)})

    @ctx.on("tool_call")
    def rewrite(event):
        if event.tool_name == "bash":
            event.input["command"] = through_uv(event.input["command"])
