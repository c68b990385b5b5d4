"""Three ways to tell the model something: always, with one request, and on each call without storing it."""

from tenon import CustomMessage, ExtensionContext, UserMessage


def setup(ctx: ExtensionContext) -> None:
    ctx.register_prompt_section("house style", "Write comments in British English.")

    @ctx.on("before_agent_start")
    def release_checklist(event):
        if "release" in event.prompt.lower():
            return {"message": CustomMessage("checklist", "A release needs a changelog entry.", display=True)}
        return None

    ctx.register_message_renderer("checklist", lambda message, options, theme: theme.bold(message.content))

    @ctx.on("context")
    def remind(event):
        if ctx.config.get("terse", True):
            event.messages.append(UserMessage("Keep it short."))
