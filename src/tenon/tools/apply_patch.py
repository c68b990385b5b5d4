"""The `apply_patch` tool, for models trained on V4A patches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tenon.core.errors import TenonError
from tenon.tools.changes import report
from tenon.tools.tool import ToolResult, ToolRun

if TYPE_CHECKING:
    from tenon.mapper.patches import FilePatch
    from tenon.workspace.transaction import Transaction
    from tenon.workspace.workspace import Workspace


async def apply_patch(run: ToolRun, patch: str) -> ToolResult:
    """Apply a V4A patch (*** Begin Patch ... *** End Patch). All files change or none."""
    from tenon.mapper.patches import split_patch
    from tenon.mapper.refusal import MergeRefused
    from tenon.tools.advice import with_places

    parts = split_patch(patch)
    if not parts:
        raise TenonError(
            "That is not a patch. After '*** Begin Patch', each file starts with '*** Update File: PATH', "
            "'*** Add File: PATH' or '*** Delete File: PATH'."
        )
    transaction = run.workspace.transaction()
    for part in parts:
        try:
            await _stage(run.workspace, transaction, part)
        except MergeRefused as error:
            refusal = with_places(error, await transaction.read(part.path) or "")
            raise TenonError(f"No file was changed. In {part.path}: {refusal}") from error
    return report(run.workspace, await transaction.commit())


async def _stage(workspace: Workspace, transaction: Transaction, part: FilePatch) -> None:
    from tenon.mapper.patches import check_deletion
    from tenon.mapper.rewrite import rewrite
    from tenon.workspace.mapping import map_edit

    file = workspace.resolve(part.path)
    if part.action == "delete":
        if part.removed:
            check_deletion(part.removed, await transaction.read(part.path))
        await transaction.delete(part.path)
    elif part.action == "add":
        original = await transaction.read(part.path) if file.exists() else None
        if original and file not in workspace.seen:
            raise TenonError(f"No file was changed: {part.path} already exists. Read it, then update it.")
        await transaction.write(part.path, rewrite(original or "", part.edit, part.path))
    elif part.edit:
        original = await transaction.read(part.path)
        if original is None:
            raise TenonError(f"No file was changed: {part.path} does not exist.")
        merged = await map_edit(workspace.events, workspace.project_path(file), original, part.edit)
        await transaction.write(part.path, merged)
    if part.move_to:
        await transaction.move(part.path, part.move_to)
