"""The half of `ExtensionContext` that adds things to Tenon. Each method also works as a decorator."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar, overload

import msgspec

from tenon.core.callbacks import with_trailing
from tenon.core.catalog import Catalog
from tenon.core.errors import UsageError
from tenon.core.provider import Provider
from tenon.core.settings import Permissions
from tenon.core.spelling import did_you_mean
from tenon.events.dispatcher import Phase, event_type
from tenon.extensions.extension import Extension, Undo
from tenon.extensions.host import Host
from tenon.extensions.registry import Command, Flag, Keybinding, ToolRenderer
from tenon.intents.conversation import Conversation
from tenon.intents.intent import Intent
from tenon.tools.function import tool_from_function
from tenon.tools.tool import Tool

if TYPE_CHECKING:
    from tenon.extensions.subscribing import On

T = TypeVar("T")
Function = Callable[..., Any]
F = TypeVar("F", bound=Function)
Added = TypeVar("Added", bound=Function | Tool)
IntentLike = TypeVar("IntentLike", bound=Intent | type[Intent])

_TOOL_OPTIONS = ("name", "label", "description", "parameters", "read_only", "render_call", "render_result")


class Registration:
    def __init__(self, host: Host, conversation: Conversation, extension: Extension) -> None:
        self._host = host
        self._conversation = conversation
        self._extension = extension
        self._releases: dict[tuple[str, str], list[Undo]] = {}

    @property
    def on(self) -> On:
        """`on(name, handler)` or `@on(name)`. With `guard=True` it runs after all rewriting."""
        return self._on

    def _on(self, name: str, handler: Function | None = None, *, guard: bool = False) -> Any:
        event_type(name)
        extension = self._extension
        events = self._conversation.events
        phase = Phase.ORDINARY
        if guard:
            phase = Phase.BUILT_IN_GUARD if extension.bundled else Phase.GUARD

        def add(function: Function) -> None:
            call = with_trailing(function, 1, self)
            extension.hold(lambda: events.on(name, call, owner=extension.name, phase=phase))

        return _now_or_decorating(handler, add)

    @overload
    def register_tool(
        self,
        function: Added,
        *,
        name: str | None = ...,
        label: str = ...,
        description: str | None = ...,
        parameters: dict[str, Any] | None = ...,
        read_only: bool = ...,
        render_call: Function | None = ...,
        render_result: Function | None = ...,
    ) -> Added: ...
    @overload
    def register_tool(
        self,
        *,
        name: str | None = ...,
        label: str = ...,
        description: str | None = ...,
        parameters: dict[str, Any] | None = ...,
        read_only: bool = ...,
        render_call: Function | None = ...,
        render_result: Function | None = ...,
    ) -> Callable[[F], F]: ...
    def register_tool(
        self,
        function: Any = None,
        *,
        render_call: Function | None = None,
        render_result: Function | None = None,
        **details: Any,
    ) -> Any:
        """Offer a function, or a ready `Tool`, to the model. It may replace a built-in one."""
        if isinstance(function, str):
            raise UsageError(f"register_tool takes the function first; give the name as name={function!r}")
        for option in details.keys() - _TOOL_OPTIONS:  # or `execute=f` would make a decorator, and no tool
            hint = did_you_mean(option, _TOOL_OPTIONS) or " The function is its first argument."
            raise UsageError(f"register_tool has no option {option!r}.{hint}")

        def add(given: Function | Tool) -> None:
            tool = (
                given
                if isinstance(given, Tool)
                else tool_from_function(given, inject={"ctx": self}, **details)
            )
            self._add("tool", self._conversation.tools, tool.name, tool)
            if self._extension.bundled:
                self._add("tool", self._host.registry.builtin_tools, tool.name, tool)
            if render_call or render_result:
                self.register_tool_renderer(tool.name, render_call=render_call, render_result=render_result)

        return _now_or_decorating(function, add)

    def unregister_tool(self, name: str) -> None:
        """Take back a tool that this extension registered."""
        self._withdraw("tool", name)

    def register_tool_renderer(
        self, name: str, *, render_call: Function | None = None, render_result: Function | None = None
    ) -> None:
        """Change how any tool looks without owning it."""
        renderer = ToolRenderer(render_call, render_result)
        self._extension.hold(lambda: self._host.registry.tool_renderers.add(name, renderer))

    def register_command(
        self,
        name: str,
        handler: Function | None = None,
        *,
        aliases: Sequence[str] = (),
        args: str = "",
        description: str = "",
        complete: Callable[[str], Any] | None = None,
    ) -> Callable[[F], F]:
        """Add `/name`, run as `handler(cmd, args)`. Text that it returns is its output."""
        others = [aliases] if isinstance(aliases, str) else aliases
        names = [_command_name(each) for each in (name, *others)]

        def add(function: Function) -> None:
            call = with_trailing(function, 2)
            command = Command(
                name=names[0],
                run=lambda text: call(self, text),
                description=description or (function.__doc__ or "").strip().partition("\n")[0],
                args=args,
                aliases=tuple(names[1:]),
                complete=complete and with_trailing(complete, 1),
                owner=self._extension.name,
                path=self._extension.path,
            )
            for each in names:
                self._add("command", self._host.registry.commands, each, command)

        return _now_or_decorating(handler, add)

    def unregister_command(self, name: str) -> None:
        """Take back a command, or an alias, that this extension registered."""
        self._withdraw("command", _command_name(name))

    def register_keybinding(
        self, key: str, handler: Function | None = None, *, description: str = ""
    ) -> Callable[[F], F]:
        """Run `handler(cmd)` on a key like "ctrl+shift+d" in the terminal. The last one to bind it wins."""

        def add(function: Function) -> None:
            binding = Keybinding(
                key.lower(), with_trailing(function, 0, self), description, self._extension.name
            )
            self._extension.hold(lambda: self._host.registry.keybindings.add(binding.key, binding))

        return _now_or_decorating(handler, add)

    def register_flag(
        self, name: str, *, type: Callable[[str], Any] = bool, default: Any = None, description: str = ""
    ) -> None:
        """Add `--name`. Its value is in `flag_values` from `session_start` on."""
        if not isinstance(name, str) or not re.fullmatch(r"-*\w[\w.:-]*", name):
            raise UsageError(f"A flag's name is one word, like 'deploy-env', not {name!r}")
        if not callable(type):
            raise UsageError(f"The type of --{name} is a function such as str, int or bool, not {type!r}")
        description = str(description or "")
        flag = Flag(
            name.lstrip("-"), type, False if type is bool and default is None else default, description
        )
        self._add("flag", self._host.registry.flags, flag.name, flag)

    @property
    def flag_values(self) -> Mapping[str, Any]:
        """The value of every extension's flag, by name. They are known from `session_start` on."""
        registry = self._host.registry
        return MappingProxyType(
            {name: flag.default for name, flag in registry.flags.items()} | registry.flag_values
        )

    def register_message_renderer(self, custom_type: str, render: Function | None = None) -> Callable[[F], F]:
        """Draw this type of `CustomMessage` with `render(message, options, theme)`."""
        renderers = self._host.registry.message_renderers
        return _now_or_decorating(render, lambda f: self._add("renderer", renderers, custom_type, f))

    def register_entry_renderer(self, custom_type: str, render: Function | None = None) -> Callable[[F], F]:
        """Show what `append_entry` stores under this type, with `render(entry, options, theme)`."""
        renderers = self._host.registry.entry_renderers
        return _now_or_decorating(render, lambda f: self._add("entry renderer", renderers, custom_type, f))

    def register_provider(self, name: str, provider: Provider | None = None, **fields: Any) -> Undo:
        """Make `--model name/ID` work. Returns the way to unregister it."""
        try:
            given = provider or msgspec.convert(fields, Provider)
        except msgspec.ValidationError as error:
            raise UsageError(f"register_provider({name!r}): {error}") from None
        return self._extension.hold(lambda: self._conversation.models.register(name, given))

    def register_rules(
        self, *, allow: Sequence[str] = (), ask: Sequence[str] = (), deny: Sequence[str] = ()
    ) -> Undo:
        """Add permission rules, written as in the settings. Returns the way to take them back.

        An allow rule from here spares questions, but never takes a command out of the sandbox.
        """
        rules = self._conversation.workspace.rules
        for text in (*allow, *ask, *deny):
            rules.parse(text)
        table = Permissions(allow=list(allow), ask=list(ask), deny=list(deny))
        return self._extension.hold(lambda: rules.register(self._extension.name, table))

    def register_rule_kind(self, kind: str) -> Undo:
        """Let rules like `KIND:PATTERN` be written, for `require_approval` to hold names against."""
        return self._extension.hold(
            lambda: self._conversation.workspace.rules.name_kinds.add(kind.lower(), None)
        )

    def use_remote(self, transport: Callable[[str], Sequence[str]], folder: str) -> Undo:
        """Make `folder` on another machine the project, for every tool, `@file`, search and code block.

        `transport(line)` gives the local program and arguments that run a POSIX shell line there, with its
        stdin and stdout passed through: `["ssh", host, line]`, or `["docker", "exec", "-i", name, "sh", "-c",
        line]`. Returns the way back to the local project.
        """
        return self._extension.hold(
            lambda: self._conversation.workspace.use_remote(transport, folder), "remote"
        )

    def register_intent(self, intent: IntentLike) -> IntentLike:
        """Add an `Intent`, or a subclass of one. It gets `/name` and `--intent name`."""
        made = intent() if isinstance(intent, type) else intent
        if not isinstance(made, Intent) or not made.name:
            raise UsageError("register_intent takes an Intent that has a name")
        self._add("intent", self._host.registry.intents, made.name, made)
        return intent

    def register_prompt_section(
        self, name: str, text: str | Function | None = None, *, intents: Sequence[str] | None = None
    ) -> Callable[[F], F]:
        """Add text to the system prompt, or a function that gives it anew for each request."""

        def add(source: str | Function) -> None:
            write = (lambda: source) if isinstance(source, str) else with_trailing(source, 0, self)
            sections = self._conversation.sections
            self._add(
                "prompt section", sections, name, lambda i: write() if not intents or i in intents else None
            )

        return _now_or_decorating(text, add)

    def _add(self, kind: str, catalog: Catalog[T], name: str, item: T) -> None:
        """An extension replaces what is built in. Between two extensions, the first wins."""
        extension = self._extension
        owners = self._host.registry.owners

        def apply() -> Undo:
            if extension.bundled:
                return catalog.add(name, item)
            if (owner := owners.setdefault((kind, name), extension)) is not extension:
                notice = f"{extension.name}: {kind} {name!r} is ignored; {owner.name} registered it first."
                self._host.ui.notify(notice, "warning")
                return lambda: None
            withdraw = catalog.add(name, item)

            def undo() -> None:
                withdraw()
                owners.pop((kind, name), None)

            return undo

        self._releases.setdefault((kind, name), []).append(extension.hold(apply))

    def _withdraw(self, kind: str, name: str) -> None:
        for release in self._releases.pop((kind, name), ()):
            release()


def _now_or_decorating(given: Any, add: Callable[[Any], None]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        add(function)
        return function

    return decorate if given is None else decorate(given)


def _command_name(name: object) -> str:
    if not isinstance(name, str) or len(name.removeprefix("/").split()) != 1:
        raise UsageError(f"A command's name is one word, like '/deploy', not {name!r}")
    return name.strip().removeprefix("/").lower()
