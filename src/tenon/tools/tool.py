"""What a tool is."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct

from tenon.core.messages import Image, ToolSpec
from tenon.core.settings import Settings
from tenon.workspace.workspace import Workspace


class ToolResult(Struct):
    content: str  # for the model
    is_error: bool = False
    images: list[Image] = []
    details: Any = None  # JSON for renderers and for rebuilding state; stored in the session


class ToolRun(Struct):
    """One call in progress. A tool's function receives it by declaring a parameter `run`."""

    id: str
    workspace: Workspace
    settings: Settings
    update: Callable[[str], None]  # show progress; each text replaces the last
    context_window: int = 0  # of the model that will read the result, in tokens; 0 if unknown


class Tool(Struct, kw_only=True):
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema
    # Raise a TenonError to fail with its message. An interrupt cancels the task.
    execute: Callable[[dict[str, Any], ToolRun], Awaitable[ToolResult]]
    validate: Callable[[dict[str, Any]], object]  # repairs slips in place, or raises a TenonError
    label: str = ""
    read_only: bool = False  # changes nothing, so it may run beside others and in read-only modes

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.parameters)
