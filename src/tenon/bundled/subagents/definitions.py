"""Kinds of child agent: two built in, and one for each Markdown file in an `agents` folder."""

import re

from msgspec import Struct

from tenon import ExtensionContext, Resource, header_list, own_tool_name

_LONGEST_DESCRIPTION = 400  # it is sent with every request


class Definition(Struct, frozen=True):
    description: str = ""
    instructions: str = ""
    tools: list[str] | None = None  # None: all of the parent's
    withheld_tools: list[str] = []
    model: str | None = None
    read_only: bool = False


BUILT_IN = {"general": Definition(), "explore": Definition(read_only=True)}


def read_definitions(ctx: ExtensionContext) -> dict[str, Definition]:
    return {resource.name: _define(ctx, resource) for resource in ctx.find_resources("agents")}


def _define(ctx: ExtensionContext, resource: Resource) -> Definition:
    header = resource.header
    notes = [resource.name]
    tools = _tool_names(header["tools"]) if header.get("tools") not in (None, "", "*", ["*"]) else None
    known = {tool.name.lower() for tool in ctx.get_all_tools()}
    if unknown := [name for name in tools or () if name not in known and not name.startswith("mcp__")]:
        notes.append(f"Tenon has no tool called {', '.join(unknown)}")
    model = _model(ctx, resource)
    if model is None and header.get("model") not in (None, "", "inherit"):
        notes.append(f"it runs on your model, not on {header['model']}")
    ctx.report("agent", resource.path, note="; ".join(notes))
    return Definition(
        description=_description(resource),
        instructions=resource.body,
        tools=tools,
        withheld_tools=_tool_names(header.get("disallowedtools")),
        model=model,
        read_only=header.get("readonly") == "true" or header.get("permissionmode") == "plan",
    )


def _description(resource: Resource) -> str:
    given = str(resource.header.get("description") or resource.body[:80])
    without_examples = re.split(r"(?i)(?:examples?:)?(?:\s|\\n){0,9}<example>", given)[0]
    return " ".join(without_examples.split())[:_LONGEST_DESCRIPTION]


def _tool_names(value: object) -> list[str]:
    words = (word for item in header_list(value) for word in item.partition("(")[0].split())
    return [own_tool_name(word) or word.lower() for word in words]


def _model(ctx: ExtensionContext, resource: Resource) -> str | None:
    """None leaves the parent's. Other agents' names for models, like `haiku`, mean what settings say."""
    name = str(resource.header.get("model", ""))
    if chosen := ctx.config.get("models", {}).get(name.lower()):
        return str(chosen)
    is_alias = name.lower() in ("", "inherit", "opus", "sonnet", "haiku")
    # A model is a provider to send code to, which is not for an untrusted project to choose.
    if is_alias or (resource.borrowed and "/" not in name) or not ctx.trusts(resource.path):
        return None
    return name
