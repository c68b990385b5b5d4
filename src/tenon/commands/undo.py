"""`/undo` and `/redo`: the file changes of this session's requests."""

from tenon.core.errors import UsageError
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
    force = _is_forced("undo", args)
    await cmd.wait_for_idle()
    if remote := cmd.workspace.remote:
        return _told(cmd, await remote.travel(back=True))
    report = await cmd.workspace.journal.undo(cmd.session.id, force=force)
    _tell_model(
        cmd, "The user undid the file changes of a request.", report.heading, report.lines(_LISTED_FILES)
    )
    return report.text("/", _LISTED_FILES)


async def _redo(cmd: ExtensionContext, args: str) -> str:
    force = _is_forced("redo", args)
    await cmd.wait_for_idle()
    if remote := cmd.workspace.remote:
        return _told(cmd, await remote.travel(back=False))
    report = await cmd.workspace.journal.redo(cmd.session.id, force=force)
    _tell_model(cmd, "The user brought back file changes.", report.heading, report.lines(_LISTED_FILES))
    return report.text("/", _LISTED_FILES)


def _is_forced(verb: str, args: str) -> bool:
    if args.strip() not in ("", "--force", "-f", "force"):
        raise UsageError(f"Use /{verb}, or /{verb} --force to overwrite what has changed since.")
    return bool(args.strip())


def _told(cmd: ExtensionContext, news: str) -> str:
    _tell_model(cmd, "The user ran /undo or /redo.", news, [])
    return news


def _tell_model(cmd: ExtensionContext, news: str, heading: str, lines: list[str]) -> None:
    cmd.send_message("\n".join([news, heading, *lines, "Read these files again before you edit them."]))
