"""What a server offers and returns, as plain data that needs no SDK."""

from typing import Any

from msgspec import Struct, field

from tenon import TenonError


class _CamelCase(Struct, rename="camel"):
    pass


class ToolHints(_CamelCase):
    read_only_hint: bool = False


class RemoteTool(_CamelCase):
    name: str
    description: str = ""
    input_schema: dict[str, Any] = {}
    annotations: ToolHints = field(default_factory=ToolHints)


class PromptArgument(_CamelCase):
    name: str
    required: bool = False


class RemotePrompt(_CamelCase):
    name: str
    description: str = ""
    arguments: list[PromptArgument] = []


class Listing(Struct):
    tools: list[RemoteTool] = []
    prompts: list[RemotePrompt] = []
    has_resources: bool = False
    instructions: str = ""
    left_out: list[str] = []  # what was malformed, and how


class ContentBlock(_CamelCase):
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
    resource: "ContentBlock | None" = None


class CallResult(_CamelCase):
    content: list[ContentBlock] = []
    structured_content: Any = None
    is_error: bool = False


class SessionExpired(TenonError):
    """The server has forgotten this connection, and did not run the request."""
