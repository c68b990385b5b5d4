"""A server's content, as text and images of bounded size."""

from base64 import b64decode
from collections.abc import Iterable

from tenon import Image, TenonError, ToolResult, Workspace, in_thread, load_image, shorten
from tenon.bundled.mcp.offers import ContentBlock

MAX_IMAGES = 8


async def as_result(blocks: Iterable[ContentBlock], workspace: Workspace) -> ToolResult:
    """Long text is cut like a command's output, and the whole is left in a file that the model can read."""
    images: list[Image] = []
    text = await in_thread(lambda: "\n".join(_text(block, images) for block in blocks))
    return ToolResult(await shorten(text, workspace) or "(no content)", images=images)


def link(block: ContentBlock) -> str:
    facts = (block.uri or block.uri_template, block.name, block.mime_type, block.description[:200])
    return " | ".join(filter(None, facts))


def _text(block: ContentBlock, images: list[Image]) -> str:
    if block.resource:
        return f"[Resource {block.resource.uri}]\n{_text(block.resource, images)}"
    if block.text is not None:
        return block.text
    if block.type == "resource_link":
        return f"[Resource link: {link(block)}]"
    try:
        data = b64decode(block.data or block.blob)
    except ValueError:
        return "[Left out: damaged data.]"
    if block.mime_type.startswith("text/"):
        return data.decode(errors="replace")
    if not block.mime_type.startswith("image/"):
        return f"[Left out: {len(data):,} bytes of {block.mime_type or 'binary data'}.]"
    if len(images) == MAX_IMAGES:
        return f"[Left out: an image past the limit of {MAX_IMAGES}.]"
    try:
        images.append(load_image(data, "the image"))
    except TenonError as error:
        return f"[Left out: {error}.]"
    return f"[Image {len(images)}]"
