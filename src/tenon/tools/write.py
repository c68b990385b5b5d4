"""The `write` tool."""

import os

from tenon.core.threads import in_thread
from tenon.tools.changes import report
from tenon.tools.tool import ToolResult, ToolRun

_UNSEEN = (
    "You had not read this file. If its old text mattered, put that back or tell the user, who can undo this."
)


async def write(run: ToolRun, path: str, content: str) -> ToolResult:
    """Create a file, or replace all of one."""
    from tenon.mapper.rewrite import rewrite

    workspace = run.workspace
    file = workspace.resolve(path)
    seen = file in workspace.seen
    transaction = workspace.transaction()
    original = await transaction.read(path) if os.path.exists(file) else None
    await transaction.write(
        path, await in_thread(lambda: rewrite(original or "", content, workspace.name(file)))
    )
    edits = await transaction.commit()
    blind = bool(edits and original and original.strip() and not seen)
    return report(workspace, edits, show_diff=blind, note=_UNSEEN if blind else "")
