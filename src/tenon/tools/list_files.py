"""The `find` and `ls` tools."""

from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.threads import in_thread
from tenon.tools.listing import existing, files_where, glob_filter, readable, sorted_paths, withheld_note
from tenon.tools.tool import ToolRun
from tenon.workspace.workspace import Workspace

_MOST_FILES = 500
_MOST_IGNORED = 12


async def find(run: ToolRun, pattern: str, path: str = "") -> str:
    """List files by glob, such as *.py or src/**/test_*. Honours .gitignore."""
    workspace = run.workspace
    folder = await existing(workspace, path)
    if not workspace.files.is_folder(folder):
        raise TenonError(f"{path} is not a folder.")
    wanted = glob_filter(pattern or "*", folder, workspace)
    paths = await files_where(workspace, folder, wanted)
    shown, looked_at = await readable(workspace, paths, _MOST_FILES)
    lines = [workspace.name(each) for each in shown] or ["No files match."]
    if looked_at < len(paths):
        lines.append(f"[{len(paths) - looked_at:,} more. Narrow the pattern or the path.]")
    return "\n".join(lines + withheld_note(looked_at - len(shown)))


async def ls(run: ToolRun, path: str = "") -> str:
    """List a folder."""
    workspace = run.workspace
    folder = await existing(workspace, path)
    if not workspace.files.is_folder(folder):
        return workspace.name(folder)
    paths = await sorted_paths(
        lambda: workspace.files.entries(folder, workspace.root, depth=1), lambda each: each != str(folder)
    )
    shown, looked_at = await readable(workspace, paths, _MOST_FILES)
    lines = [_label(workspace, each) for each in shown]
    if looked_at < len(paths):
        lines.append(f"[{len(paths) - looked_at:,} more. Use find with a pattern.]")
    lines += withheld_note(looked_at - len(shown))
    try:
        ignored = await in_thread(
            lambda: sorted(
                {str(folder / name) for name in workspace.files.names(folder)}
                - {*paths, str(folder / ".git")}
            )
        )
    except OSError as error:
        raise TenonError(f"{workspace.name(folder)} cannot be listed: {error.strerror}.") from error
    named, looked_at = await readable(workspace, ignored, _MOST_IGNORED)
    if named:
        labels = [_label(workspace, each) for each in named] + ["…"] * (looked_at < len(ignored))
        lines.append(f"[Ignored by git: {', '.join(labels)}]")
    return "\n".join(lines) or "(empty folder)"


def _label(workspace: Workspace, path: Path) -> str:
    return path.name + "/" * workspace.files.is_folder(path)
