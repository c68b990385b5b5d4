"""`/status`: the state of this Tenon, and all of the set-up that it found."""

from tenon.core.findings import by_state
from tenon.extensions.context import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    ctx.register_command(
        "status", status, description="Show the model, the project and the set-up that was found"
    )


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
