"""An extension as a folder, which brings its own prompt templates."""

from pathlib import Path

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    ctx.on("resources_discover", lambda: {"prompt_paths": [Path(__file__).with_name("prompts")]})
