"""Images from the clipboard, and those dropped on the terminal as a path."""

import os
import re

from tenon.core.errors import TenonError
from tenon.core.messages import Image
from tenon.core.threads import in_thread
from tenon.llm.images import is_image, load_image
from tenon.workspace.workspace import Workspace

_PATH = r"""(?<!\S)(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\ |\S)+?)(?=[.,;:!?]?(?:\s|$)))"""
_LONGEST_SEARCHED = 4000  # characters; a pasted log may name images that the user never meant to send
_LARGEST_IMAGE = 50_000_000


def save_clipboard_image() -> str:
    """Returns the path of a temporary file."""
    import tempfile

    from PIL import ImageGrab

    try:
        found = ImageGrab.grabclipboard()
    except (NotImplementedError, ChildProcessError) as error:
        raise TenonError(f"Cannot read the clipboard: {error}") from None
    if isinstance(found, list):  # files were copied
        if name := next(filter(is_image, found), None):
            return name
    elif found is not None:
        with tempfile.NamedTemporaryFile(prefix="tenon-clipboard-", suffix=".png", delete=False) as file:
            found.save(file, "PNG")
        return file.name
    raise TenonError("There is no image on the clipboard.")


def image_paths(text: str) -> list[str]:
    """Full paths of images, written as a terminal does when a file is dropped on it."""
    if len(text) > _LONGEST_SEARCHED:
        return []
    words = (found[1] or found[2] or found[3].replace("\\ ", " ") for found in re.finditer(_PATH, text))
    paths = (os.path.expanduser(word) for word in words if is_image(word) and "\0" not in word)
    return list(dict.fromkeys(path for path in paths if os.path.isabs(path) and os.path.isfile(path)))


async def read_image(workspace: Workspace, name: str) -> Image:
    path = await workspace.authorise_read(name, source="user")
    if path.stat().st_size > _LARGEST_IMAGE:
        raise TenonError(f"{name} is over the limit of {_LARGEST_IMAGE // 10**6} MB for an image.")
    return await in_thread(lambda: load_image(path.read_bytes(), name))
