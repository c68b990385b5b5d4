"""Show how many requests the provider will still take, from the headers of its responses."""

from tenon import ExtensionContext
from tenon.events import AfterProviderResponseEvent

HEADERS = ("x-ratelimit-remaining-requests", "anthropic-ratelimit-requests-remaining")


def setup(ctx: ExtensionContext) -> None:
    @ctx.on("after_provider_response")
    def show(event: AfterProviderResponseEvent) -> None:
        for name in HEADERS:
            if name in event.headers:
                ctx.ui.set_status("requests", f"{event.headers[name]} requests left")
