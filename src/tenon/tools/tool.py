"""What a tool is."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from tenon.core.messages import Image, ToolSpec
from tenon.core.settings import Settings
from tenon.tools.argument_repair import repaired
from tenon.tools.foreign_names import own_tool_name
from tenon.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tenon.editing import Author


class ToolResult(Struct):
    """What a tool returns when text is not enough."""

    content: str  # for the model
    is_error: bool = False
    images: list[Image] = []
    details: Any = None  # JSON for renderers and for rebuilding state; stored in the session
    ends_request: bool = False  # the content is the request's answer, so the model is not called again


class ToolRun(Struct):
    """One call in progress. A tool's function receives it by declaring a parameter `run`."""

    id: str
    workspace: Workspace
    settings: Settings
    update: Callable[[str], None]  # show progress; each text replaces the last
    context_window: int = 0  # of the model that will read the result, in tokens; 0 if unknown
    author: "Author | None" = None  # the model, for questions about an edit that it asked for


class Tool(Struct, kw_only=True):
    """Something that the model can call. `tool_from_function` makes one from a function."""

    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema
    # Raise a TenonError to fail with its message. An interrupt cancels the task.
    execute: Callable[[dict[str, Any], ToolRun], Awaitable[ToolResult]]
    # Repairs slips in place, or raises a TenonError. Without it, only the usual slips are repaired.
    validate: Callable[[dict[str, Any]], object] | None = None
    label: str = ""
    read_only: bool = False  # changes nothing, so it may run beside others and in read-only modes

    def check(self, arguments: dict[str, Any]) -> None:
        """Repair the arguments in place, so that guards judge what will really run, or raise `TenonError`."""
        if self.validate:
            self.validate(arguments)
            return
        with suppress(TypeError, AttributeError):  # the schema itself is malformed
            fixed = dict(repaired(arguments, self.parameters, closed=own_tool_name(self.name) == self.name))
            arguments.clear()
            arguments.update(fixed)

    async def __call__(self, run: ToolRun, /, **arguments: Any) -> ToolResult:
        """Run it as a part of the call `run`. It sends no `tool_call` event, but file guards still hear."""
        self.check(arguments)
        return await self.execute(arguments, run)

    @property
    def spec(self) -> ToolSpec:
        """What the model is told of it."""
        return ToolSpec(self.name, self.description, self.parameters)
