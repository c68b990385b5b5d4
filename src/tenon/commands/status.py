"""`/status` and `/help`: the state of this Tenon, the set-up that it found, and its commands."""

from tenon.core.findings import by_state
from tenon.extensions.context import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    ctx.register_command(
        "status", status, description="Show the model, the project and the set-up that was found"
    )
    ctx.register_command("help", list_commands, description="List the commands")


def list_commands(cmd: ExtensionContext) -> str:
    """The terminal replaces this with a list that has its keys too."""
    usages = {f"/{each.name} {each.args}".strip(): each.description for each in cmd.get_commands()}
    return "\n".join(f"{usage}: {description}" for usage, description in usages.items())


async def status(cmd: ExtensionContext) -> str:
    root = cmd.workspace.root
    lines = [
        f"Project: {root}{' (trusted)' if cmd.trusted else ''}",
        f"Model: {cmd.model.name if cmd.model else cmd.settings.model or 'not chosen yet'}",
        f"Intent: {cmd.intent or 'agent'}",
        f"Session: {cmd.session.id}",
    ]
    groups = by_state(await cmd.get_findings())
    for state, findings in groups.items():
        lines += ["", f"{state.capitalize()}:", *(f"  {each.describe(root)}" for each in findings)]
    if "waiting for trust" in groups:
        lines += ["", "To trust the project, type /reload and answer, or run `tenon trust`."]
    return "\n".join(lines)
