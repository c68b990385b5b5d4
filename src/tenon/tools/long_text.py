"""Keeping a long text from filling the model's window."""

from tenon.core.threads import in_thread
from tenon.workspace.shell.output import Output
from tenon.workspace.workspace import Workspace

MAX_RESULT_CHARS = 64_000  # above any page that a built-in tool gives


async def shorten(text: str, workspace: Workspace) -> str:
    """Cut long text as a command's output is cut. The whole is left in a file that the model can read."""
    output = Output(workspace.shell.spill_folder)

    def cut() -> str:
        output.add(text.encode(errors="replace"))
        output.close()
        return output.text()

    return await in_thread(cut)
