"""`/undo` and `/redo`: the file changes of this session's requests."""

from tenon.core.errors import UsageError
from tenon.core.messages import CustomMessage
from tenon.extensions.context import ExtensionContext

_LISTED_FILES = 40


def setup(ctx: ExtensionContext) -> None:
    ctx.register_command(
        "undo", _undo, args="[--force]", description="Take back the last request's file changes"
    )
    ctx.register_command(
        "redo", _redo, args="[--force]", description="Bring back what /undo or /reject took back"
    )


async def _undo(cmd: ExtensionContext, args: str) -> str:
    return await _travel(cmd, "undo", args, "The user undid the file changes of a request.")


async def _redo(cmd: ExtensionContext, args: str) -> str:
    return await _travel(cmd, "redo", args, "The user brought back file changes.")


async def _travel(cmd: ExtensionContext, verb: str, args: str, news: str) -> str:
    if args.strip() not in ("", "--force", "-f", "force"):
        raise UsageError(f"Use /{verb}, or /{verb} --force to overwrite what has changed since.")
    await cmd.wait_for_idle()
    workspace = cmd.workspace
    if workspace.remote:
        text = await workspace.remote.travel(back=verb == "undo")
        lines = [text]
    else:
        go = workspace.journal.undo if verb == "undo" else workspace.journal.redo
        report = await go(cmd.session.id, force=bool(args.strip()))
        text = report.text("/", _LISTED_FILES)
        lines = [report.heading, *report.lines(_LISTED_FILES)]
    tell_model(cmd, "undo", "\n".join([news, *lines]), shown=text)
    return text


def tell_model(cmd: ExtensionContext, kind: str, news: str, shown: str) -> None:
    """That the user changed files under it. `shown` is what they saw, for a resumed session to show again."""
    advice = "Unless their new text is given below, read these files again before you edit them."
    cmd.send_message(CustomMessage(kind, f"{news}\n{advice}", details={"command_output": shown}))
