"""A server's tools and resources, as Tenon's tools."""

import re
from collections.abc import Container
from hashlib import blake2b
from typing import Any

import msgspec

from tenon import Tool, ToolResult, ToolRun, tool_from_function
from tenon.bundled.mcp.content import as_result, link
from tenon.bundled.mcp.offers import ContentBlock, RemoteTool
from tenon.bundled.mcp.server import Server

PREFIX = "mcp__"  # the permissions extension asks about whatever is named so
_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 2_000


def qualified(server: str, name: str, taken: Container[str]) -> str:
    """A name that every provider accepts, and that no other server's `mcp__SERVER__*` rule covers."""
    owner = re.sub(r"[^A-Za-z0-9-]+", "_", server).strip("_")
    full = f"{PREFIX}{owner}__{re.sub(r'[^A-Za-z0-9_-]', '_', name)}"
    if len(full) <= _LONGEST_NAME and full not in taken:
        return full
    digest = blake2b(ascii((server, name)).encode(), digest_size=4).hexdigest()
    return f"{full[: _LONGEST_NAME - len(digest) - 1]}_{digest}"


def tools_of(server: Server, taken: set[str]) -> list[Tool]:
    """Their names are added to `taken`."""

    def claim(name: str) -> str:
        taken.add(full := qualified(server.name, name, taken))
        return full

    offered = [remote for remote in server.listing.tools if server.config.offers(remote.name)]
    tools = [_remote_tool(server, remote, claim(remote.name)) for remote in offered]
    return tools + ([_resource_tool(server, claim("read_resource"))] if server.listing.has_resources else [])


def _remote_tool(server: Server, remote: RemoteTool, name: str) -> Tool:
    async def execute(arguments: dict[str, Any], run: ToolRun) -> ToolResult:
        answer = await server.use(lambda connection: connection.call_tool(remote.name, arguments, run.update))
        blocks = answer.content
        if answer.structured_content is not None and not _repeats(blocks, answer.structured_content):
            blocks = [*blocks, ContentBlock(text=msgspec.json.encode(answer.structured_content).decode())]
        return msgspec.structs.replace(await as_result(blocks, run.workspace), is_error=answer.is_error)

    return Tool(
        name=name,
        description=remote.description[:_LONGEST_DESCRIPTION] or remote.name,
        parameters=remote.input_schema,  # the server is the judge of its own schema, whatever its dialect
        execute=execute,
        read_only=remote.annotations.read_only_hint,
    )


def _repeats(blocks: list[ContentBlock], structured: object) -> bool:
    """Whether the text says it all. A value that is no object is sent inside one, like {"result": 5}."""
    texts = [block.text for block in blocks if block.text is not None]
    values = [_parsed(text) for text in texts]
    if structured in values:
        return True
    if isinstance(structured, dict) and len(structured) == 1:
        (structured,) = structured.values()
    return bool(texts) and structured in (*texts, *values, texts, values)


def _parsed(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return text


def _resource_tool(server: Server, name: str) -> Tool:
    async def read_resource(run: ToolRun, uri: str = "") -> ToolResult:
        """Read one of this server's resources or, with no uri, list them."""
        if uri:
            blocks = await server.use(lambda connection: connection.read_resource(uri))
        else:
            listed = await server.use(lambda connection: connection.list_resources())
            blocks = [ContentBlock(text=link(each)) for each in listed]
        return await as_result(blocks, run.workspace)

    return tool_from_function(read_resource, name=name, read_only=True)
