"""/wire switches on a log of what the provider really sends. Ctrl+O opens it under each reply."""

import json

from tenon import CustomEntry, ExtensionContext, RenderOptions, Theme
from tenon.events import AfterProviderResponseEvent, ProviderStreamEvent


def draw(entry: CustomEntry, options: RenderOptions, theme: Theme) -> list[str]:
    log = entry.data
    summary = theme.fg("dim", f"{log['model']}: HTTP {log['status']}, {len(log['events'])} events")
    return [summary, *map(json.dumps, log["events"])] if options.expanded else [summary]


def setup(ctx: ExtensionContext) -> None:
    logging = False
    logs: list[dict[str, object]] = []  # one for each attempt, so that failed ones show too
    events: list[object] = []

    @ctx.register_command("/wire", description="Log the provider's raw events, or stop")
    def toggle() -> None:
        nonlocal logging
        logging = not logging
        ctx.ui.set_status("wire", "wire log" if logging else None)

    @ctx.on("after_provider_response")
    def begin(event: AfterProviderResponseEvent) -> None:
        nonlocal events
        if logging and event.agent == "main":
            events = []
            logs.append({"model": event.model, "status": event.status, "events": events})

    @ctx.on("provider_stream")
    def note(event: ProviderStreamEvent) -> None:
        if logs and event.agent == "main":
            events.append(event.data)

    def store() -> None:
        while logs:
            ctx.append_entry("wire", logs.pop(0))

    ctx.on("turn_end", store)
    ctx.on("agent_end", store)
    ctx.register_entry_renderer("wire", draw)
