"""From a prompt's content blocks to Tenon's input, and from text to what a client shows."""

import os
import re
from base64 import b64decode
from collections.abc import Sequence
from urllib.parse import urlsplit
from urllib.request import url2pathname

from acp import schema
from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.fences import code_block
from tenon.core.messages import CustomMessage, Image
from tenon.core.text import without_surrogates
from tenon.llm.images import load_image


class Prompt(Struct):
    text: str = ""
    images: list[Image] = []
    resources: list[CustomMessage] = []  # apart from the text, so that an @word in one names no file


def read_prompt(blocks: Sequence[object]) -> Prompt:
    prompt = Prompt()
    for block in blocks:
        if isinstance(block, schema.TextContentBlock):
            _append(prompt, block.text)
        elif isinstance(block, schema.ImageContentBlock):
            prompt.images.append(_image(block.data, "The image"))
        elif isinstance(block, schema.ResourceContentBlock):
            _append(prompt, _mention(block.uri))
        elif isinstance(block, schema.EmbeddedResourceContentBlock):
            _embed(prompt, block.resource)
        else:
            raise TenonError("Tenon takes text, images and resources, but no audio.")
    if not (prompt.text.strip() or prompt.images):
        raise TenonError("The prompt is empty.")
    return prompt


def fenced(text: str, language: str = "") -> str:
    """Clients show text as Markdown, and this keeps it as it is."""
    return code_block(text.rstrip("\n"), language)


def text_content(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=schema.TextContentBlock(text=text))


def image_block(image: Image) -> schema.ImageContentBlock:
    return schema.ImageContentBlock(data=image.data, mime_type=image.media_type)


def _append(prompt: Prompt, text: str) -> None:
    apart = not prompt.text or prompt.text[-1].isspace() or text[:1].isspace()
    prompt.text += text if apart else f" {text}"


def _embed(prompt: Prompt, resource: schema.TextResourceContents | schema.BlobResourceContents) -> None:
    path, lines = _place(resource.uri)
    name = f"{path}{lines}" if path else resource.uri
    _append(prompt, f"`{name}`")
    if isinstance(resource, schema.TextResourceContents):
        text = without_surrogates(f"The user attached {name}:\n{fenced(resource.text)}")
        prompt.resources.append(CustomMessage("acp.resource", text))
    else:
        prompt.images.append(_image(resource.blob, name))


def _mention(uri: str) -> str:
    path, lines = _place(uri)
    if not os.path.exists(path):
        return uri
    return f"@'{path}'{lines}" if '"' in path else f'@"{path}"{lines}'


def _place(uri: str) -> tuple[str, str]:
    """A file URI's path, and its lines like ":3-9". Editors spell those `#L3:9` or `#L3-L9`."""
    if not uri.lower().startswith("file:"):
        return "", ""
    parts = urlsplit(uri)
    lines = re.fullmatch(r"L(\d+)(?:[:-]L?(\d+))?", parts.fragment)
    return url2pathname(parts.path), f":{lines[1]}-{lines[2] or lines[1]}" if lines else ""


def _image(data: str, name: str) -> Image:
    try:
        return load_image(b64decode(data), name)
    except ValueError:
        raise TenonError(f"{name} is not valid base64.") from None
