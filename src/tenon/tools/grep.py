"""The `grep` tool."""

from tenon.tools.tool import ToolRun


async def grep(
    run: ToolRun,
    pattern: str,
    path: str = "",
    glob: str = "",
    ignore_case: bool = False,
    context: int = 0,
    files_only: bool = False,
    limit: int = 100,
) -> str:
    """Search files for a regex. Gives path:line:text. Honours .gitignore."""
    from tenon.tools.grep_report import Query
    from tenon.tools.grep_search import search

    query = Query(pattern, ignore_case, min(max(context, 0), 50), files_only, limit if limit > 0 else 100)
    return await search(run.workspace, query, path, glob)
