"""The `edit` tool."""

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.tools.changes import report
from tenon.tools.threads import in_thread
from tenon.tools.tool import ToolResult, ToolRun


class Replacement(Struct):
    old: str
    new: str


async def edit(
    run: ToolRun, path: str, edits: list[Replacement] | None = None, snippet: str = ""
) -> ToolResult:
    """Change a file with edits or a snippet. All of it lands or none.

    Args:
        edits: Each old is exact text that occurs once in the file; they must not overlap
        snippet: New code between a few unchanged lines, with a comment `... existing code ...` for each part
            left out
    """
    from tenon.mapper.replace import replace
    from tenon.workspace.mapping import map_edit

    if bool(edits) == bool(snippet):
        raise TenonError("Give either `edits` or `snippet`" + (", not both." if edits else "."))
    workspace = run.workspace
    file = workspace.resolve(path)
    transaction = workspace.transaction()
    original = await transaction.read(path)
    if original is None and not (edits and len(edits) == 1 and not edits[0].old):
        raise TenonError(f"{workspace.name(file)} does not exist. Check the path, or create it with `write`.")
    text = original or ""
    if edits:
        pairs = [(each.old, each.new) for each in edits]
        changed = await in_thread(lambda: replace(text, pairs, workspace.name(file)))
    else:
        working_set = [workspace.project_path(each) for each in workspace.seen]
        changed = await map_edit(workspace.events, workspace.project_path(file), text, snippet, working_set)
    await transaction.write(path, changed)
    plain = text.replace("\r\n", "\n")
    literal = edits and all(each.old in plain for each in edits)
    return report(workspace, await transaction.commit(), show_diff=not literal)
