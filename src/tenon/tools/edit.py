"""The `edit` tool."""

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.threads import in_thread
from tenon.tools.changes import report
from tenon.tools.tool import ToolResult, ToolRun


class Replacement(Struct):
    old: str
    new: str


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
    from tenon.mapper.everywhere import replace_everywhere
    from tenon.mapper.refusal import MergeRefused
    from tenon.mapper.replace import replace
    from tenon.tools.advice import meant_instead, with_places

    if bool(edits) == bool(snippet):
        raise TenonError("Give either `edits` or `snippet`" + (", not both." if edits else "."))
    if snippet and replace_all:
        raise TenonError("`replace_all` goes with `edits`, not with a snippet.")
    workspace = run.workspace
    file = workspace.resolve(path)
    name, transaction = workspace.name(file), workspace.transaction()
    original = await transaction.read(path)
    pairs = [(each.old, each.new) for each in edits or ()]
    if original is None and not (len(pairs) == 1 and not pairs[0][0]):
        advice = await meant_instead(workspace, file) or " Check the path, or create it with `write`."
        raise TenonError(f"{name} does not exist.{advice}")
    text = original or ""
    try:
        if replace_all:
            changed = await in_thread(lambda: replace_everywhere(text, pairs))
        elif pairs:
            changed = await in_thread(lambda: replace(text, pairs, name))
        else:
            working_set = [workspace.project_path(each) for each in workspace.seen]
            from tenon.workspace.mapping import map_edit

            changed = await map_edit(
                workspace.events, workspace.project_path(file), text, snippet, working_set
            )
    except MergeRefused as refusal:
        raise TenonError(with_places(refusal, text)) from refusal
    await transaction.write(path, changed)
    plain = text.replace("\r\n", "\n")
    literal = pairs and not replace_all and all(old in plain for old, _ in pairs)
    return report(workspace, await transaction.commit(), show_diff=not literal)
