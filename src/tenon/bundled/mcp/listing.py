"""What a server offers and returns, as plain data that needs no SDK."""

from typing import Any

from msgspec import Struct, field


class _Wire(Struct, rename="camel"):
    pass


class Hints(_Wire):
    read_only_hint: bool = False


class RemoteTool(_Wire):
    name: str
    description: str = ""
    input_schema: dict[str, Any] = {}
    annotations: Hints = field(default_factory=Hints)


class PromptArgument(_Wire):
    name: str
    required: bool = False


class RemotePrompt(_Wire):
    name: str
    description: str = ""
    arguments: list[PromptArgument] = []


class Listing(Struct):
    tools: list[RemoteTool] = []
    prompts: list[RemotePrompt] = []
    has_resources: bool = False
    instructions: str = ""


class Block(_Wire):
    """Any piece of content: text, media, a resource, or a link to one."""

    type: str = ""
    text: str | None = None
    data: str = ""  # base64, like `blob`
    blob: str = ""
    mime_type: str = ""
    uri: str = ""
    uri_template: str = ""
    name: str = ""
    description: str = ""
    resource: "Block | None" = None


class CallResult(_Wire):
    content: list[Block] = []
    structured_content: Any = None
    is_error: bool = False
