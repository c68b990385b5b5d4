"""The `read` tool."""

import io
from threading import Event

from tenon.core.errors import TenonError
from tenon.core.threads import in_thread
from tenon.llm.images import is_image, load_image
from tenon.tools.listing import meant_instead
from tenon.tools.paging import PAGE_BYTES, PAGE_LINES, Page, read_page
from tenon.tools.tool import ToolResult, ToolRun
from tenon.workspace.document import open_text
from tenon.workspace.file_system import MAX_FILE_BYTES, MissingFile

_STREAMED_BYTES = 2**20  # a larger file is never held whole


async def read(run: ToolRun, path: str, offset: int = 0, limit: int = 0, column: int = 0) -> ToolResult:
    """Read a page of a text file or PDF, or an image.

    Args:
        offset: First line, from 1; negative counts from the end
        column: To continue a very long line
    """
    workspace = run.workspace
    file = await workspace.authorise_read(path)
    name = workspace.name(file)
    if is_image(file):
        image = await in_thread(lambda: load_image(workspace.files.read(file, name), name))
        return ToolResult(
            f"The image {name}.", images=[image], details={"path": workspace.project_path(file)}
        )
    abandoned = Event()
    lines = min(limit, PAGE_LINES) if limit > 0 else PAGE_LINES
    # A token is about three bytes of code, so this is a quarter of the window. More would only be cut.
    room = min(PAGE_BYTES, run.context_window * 3 // 4 or PAGE_BYTES)
    place = (offset or 1, lines, max(column, 1), room, abandoned)

    def stream() -> tuple[Page, str | None]:
        # The version is taken first, so that a change in between makes it stale, not wrongly fresh.
        version = workspace.version(file) if size <= MAX_FILE_BYTES else None
        with open_text(workspace.files, file, name, workspace.stated_encoding(file)) as text:
            return read_page(text, *place), version

    size = workspace.files.status(file).st_size if workspace.files.is_file(file) else 0
    if size > _STREAMED_BYTES and file.suffix.lower() not in (".ipynb", ".pdf"):
        page, version = await in_thread(stream, abandoned)
    else:
        try:
            snapshot = await workspace.peek(file)
        except MissingFile as error:
            raise TenonError(f"{error}{await meant_instead(workspace, file)}") from None
        text = workspace.masks.hide(snapshot.text)  # first, or a page's edge could leave half a secret
        page = read_page(io.StringIO(text, newline=None), *place)
        version = snapshot.version
    if version:
        workspace.mark_seen(file, version)
    details = {
        "path": workspace.project_path(file),
        "version": version,
        "lines": [page.first, page.last],
        "whole": not page.note and column <= 1,
    }
    content = page.text.removesuffix("\n") + "\n" + page.note if page.note else page.text
    return ToolResult(content or "(empty file)", details=details)
