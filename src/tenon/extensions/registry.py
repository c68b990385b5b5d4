"""What extensions have registered for front ends to offer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from tenon.core.catalog import Catalog
from tenon.core.findings import Finding
from tenon.extensions.extension import Extension
from tenon.intents.intent import Intent
from tenon.tools.tool import Tool


class Command(Struct, frozen=True, kw_only=True):
    """A slash command, as `get_commands` lists it."""

    name: str  # without the slash
    run: Callable[[str], Any] | None  # None for what is expanded into a prompt, like a template
    description: str = ""
    args: str = ""  # a hint, like "<env>"
    aliases: tuple[str, ...] = ()
    complete: Callable[[str], Any] | None = None  # what was typed -> candidates, or an awaitable of them
    owner: str = ""
    kind: Literal["command", "intent", "skill", "template"] = "command"
    path: Path | None = None  # the file that defines it, if that is not one of Tenon's own


class Keybinding(Struct, frozen=True):
    key: str
    run: Callable[[], Any]
    description: str
    owner: str


class Flag(Struct, frozen=True):
    name: str  # without the dashes
    type: Callable[[str], Any]
    default: Any
    description: str


class ToolRenderer(Struct, frozen=True):
    render_call: Callable[..., Any] | None = None  # (args, theme)
    render_result: Callable[..., Any] | None = None  # (result, options, theme)


class Registry:
    def __init__(self) -> None:
        self.commands: Catalog[Command] = Catalog()  # by name and by alias
        self.keybindings: Catalog[Keybinding] = Catalog()
        self.flags: Catalog[Flag] = Catalog()
        self.intents: Catalog[Intent] = Catalog()
        self.builtin_tools: Catalog[Tool] = Catalog()  # as they were before any was replaced
        self.tool_renderers: Catalog[ToolRenderer] = Catalog()
        self.message_renderers: Catalog[Callable[..., Any]] = Catalog()  # (message, options, theme)
        self.entry_renderers: Catalog[Callable[..., Any]] = Catalog()  # (entry, options, theme)
        self.findings: list[Finding] = []  # since the start or the last reload
        self.flag_values: dict[str, Any] = {}
        self.channels: dict[str, list[Callable[[Any], Any]]] = {}  # the bus between extensions
        self.owners: dict[
            tuple[str, str], Extension
        ] = {}  # (kind, name) -> the extension that got there first
