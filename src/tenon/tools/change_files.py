"""The `edit`, `write` and `apply_patch` tools, as the model is offered them."""

from typing import TYPE_CHECKING

from msgspec import Struct

from tenon.tools.tool import ToolResult, ToolRun

if TYPE_CHECKING:
    from tenon.tools.file_changer import FileChanger

EDITING_TOOLS = ("edit", "write", "apply_patch")


class Replacement(Struct):
    old: str
    new: str
    replace_all: bool = False


async def edit(
    run: ToolRun,
    path: str,
    edits: list[Replacement] | None = None,
    snippet: str = "",
    replace_all: bool = False,
) -> ToolResult:
    """Change a file with edits or a snippet. All of it lands or none.

    Args:
        edits: Each old is exact text that occurs once, unless replace_all
        snippet: Each change between a few unchanged lines, with a comment `... existing code ...` for each
            part left out
    """
    return await _changer(run).edit(path, edits or (), snippet, replace_all)


async def write(run: ToolRun, path: str, content: str) -> ToolResult:
    """Create a file, or replace all of one."""
    return await _changer(run).write(path, content)


async def apply_patch(run: ToolRun, patch: str) -> ToolResult:
    """Apply a V4A patch (*** Begin Patch ... *** End Patch). All files change or none."""
    return await _changer(run).apply_patch(patch)


def _changer(run: ToolRun) -> "FileChanger":
    from tenon.tools.file_changer import FileChanger  # with it comes the mapper

    return FileChanger(run)
