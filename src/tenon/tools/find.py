"""The `find` tool."""

from tenon.core.errors import TenonError
from tenon.tools.listing import existing, glob_filter, readable, sorted_paths, withheld_note
from tenon.tools.tool import ToolRun

_MOST_FILES = 500


async def find(run: ToolRun, pattern: str, path: str = "") -> str:
    """List files by glob, such as *.py or src/**/test_*. Honours .gitignore."""
    from tenon.workspace.walk import walk

    workspace = run.workspace
    folder = await existing(workspace, path)
    if not folder.is_dir():
        raise TenonError(f"{path} is not a folder.")
    wanted = glob_filter(pattern or "*", folder, workspace)
    paths = await sorted_paths(lambda: walk(folder, workspace.root), wanted)
    shown, looked_at = await readable(workspace, paths, _MOST_FILES)
    lines = [workspace.name(each) for each in shown] or ["No files match."]
    if looked_at < len(paths):
        lines.append(f"[{len(paths) - looked_at:,} more. Narrow the pattern or the path.]")
    return "\n".join(lines + withheld_note(looked_at - len(shown)))
