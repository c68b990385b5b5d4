"""The `hooks` table of Claude Code's settings and plugins."""

import re
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStop",
    "PreCompact",
    "SessionEnd",
)


class HookCommand(Struct, frozen=True):
    """A shell command that Claude Code's settings ask to be run on an event."""

    event: str
    matcher: str  # a regular expression over the tool's name, or over why the event happened
    command: str
    timeout: float
    in_background: bool = False

    def matches(self, name: str) -> bool:
        """Plain names must match whole, so that `Edit` leaves `NotebookEdit` alone."""
        if re.fullmatch(r"[\w|, -]+", self.matcher):
            return name.lower() in re.split(r"\s*[|,]\s*", self.matcher.strip().lower())
        return self.matcher in ("", "*") or bool(re.search(self.matcher, name))


class HookTable(Struct):
    usable: list[HookCommand] = []
    unused: list[str] = []  # each says which hook, and why
    broken: list[str] = []


class _HookEntry(Struct):
    type: str = "command"
    command: str = ""
    timeout: Annotated[float, Meta(gt=0)] = 60
    in_background: bool = msgspec.field(default=False, name="async")


class _HookGroup(Struct):
    hooks: list[object]
    matcher: str | None = None


def read_hooks(table: object) -> HookTable:
    """Sort the `hooks` value of a settings file. A bad entry costs only itself."""
    found = HookTable()
    if table and not isinstance(table, dict):
        found.broken.append('"hooks" must be an object with a list for each event')
    for event, groups in table.items() if isinstance(table, dict) else ():
        if event not in EVENTS:
            found.unused.append(f"the hooks on {event}: Tenon has no such event")
            continue
        for group in groups if isinstance(groups, list) else [groups]:
            try:
                _read_group(event, msgspec.convert(group, _HookGroup), found)
            except (msgspec.ValidationError, re.error, RecursionError, OverflowError) as error:
                cause = f"its matcher is invalid: {error}" if isinstance(error, re.error) else error
                found.broken.append(f"a hook on {event}: {cause}")
    return found


def _read_group(event: str, group: _HookGroup, found: HookTable) -> None:
    matcher = group.matcher or ""
    if matcher != "*":
        re.compile(matcher)
    for entry in group.hooks:
        try:
            handler = msgspec.convert(entry, _HookEntry, strict=False)
        except msgspec.ValidationError as error:
            found.broken.append(f"a hook on {event}: {error}")
            continue
        if handler.type.strip().lower() != "command":
            found.unused.append(f"a hook on {event} of the type {handler.type!r}: only commands are run")
        elif not handler.command.strip():
            found.broken.append(f'a hook on {event}: it has no "command"')
        else:
            found.usable.append(
                HookCommand(event, matcher, handler.command, handler.timeout, handler.in_background)
            )
