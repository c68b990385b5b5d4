"""Reach models through your company's gateway, as `--model gateway/ID`, and tag each request for billing."""

import os

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    url = os.environ.get("GATEWAY_URL", "https://llm.example.com/v1")
    ctx.register_provider("gateway", base_url=url, key_env="GATEWAY_KEY")

    @ctx.on("before_provider_request")
    def tag(event):
        if ctx.model and ctx.model.provider == "gateway":
            event.payload["user"] = ctx.config.get("team", "engineering")

    @ctx.on("model_select")
    def show_billing(event):
        ctx.ui.set_status("billing", "company account" if event.model.startswith("gateway/") else None)
