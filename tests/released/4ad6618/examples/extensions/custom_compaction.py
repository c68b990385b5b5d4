"""Compact with no model call, by keeping what the user said. Also compact after a request past half full."""

from tenon import ExtensionContext, UserMessage


def setup(ctx: ExtensionContext) -> None:
    @ctx.on("session_before_compact")
    def summarise(event):
        said = [f"- {each.text}" for each in event.messages if isinstance(each, UserMessage)]
        summary = "\n".join([event.previous_summary or "The user asked, in order:", *said])
        return {"cancel": True, "result": {"summary": summary}}

    @ctx.on("agent_end")
    def compact_early():
        usage = ctx.get_context_usage()
        if usage.tokens > usage.window / 2:
            ctx.compact()
