"""`/undo` and `/redo`: the file changes of this session's requests."""

from tenon.core.edits import FileEdit
from tenon.extensions.context import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    ctx.workspace.journal.current_session = lambda: ctx.session.id
    ctx.register_command("undo", _undo, description="Take back the last request's file changes")
    ctx.register_command("redo", _redo, description="Make the changes that /undo took back again")


async def _undo(cmd: ExtensionContext) -> str:
    await cmd.wait_for_idle()
    edits = await cmd.workspace.journal.undo(cmd.session.id, diffs=False)
    return _report(cmd, edits, "The user undid the file changes of the last request that made any.")


async def _redo(cmd: ExtensionContext) -> str:
    await cmd.wait_for_idle()
    edits = await cmd.workspace.journal.redo(cmd.session.id, diffs=False)
    return _report(cmd, edits, "The user brought back the file changes that they had last undone.")


def _report(cmd: ExtensionContext, edits: list[FileEdit], news: str) -> str:
    from tenon.workspace.journal.history import summary

    listing = summary(edits, limit=40)
    cmd.send_message(f"{news}\n{listing}\nRead these files again before you edit them.")
    return listing
