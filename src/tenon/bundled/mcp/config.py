"""The `mcpServers` JSON that MCP clients share."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tenon import TenonError, read_json

_VARIABLE = r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}"
_TRANSPORTS = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}


class McpOptions(msgspec.Struct, forbid_unknown_fields=True):
    """`[extensions.mcp]` in settings. All are seconds."""

    wait: Annotated[float, msgspec.Meta(ge=0)] = 3
    connect_timeout: Annotated[float, msgspec.Meta(gt=0)] = 60
    call_timeout: Annotated[float, msgspec.Meta(gt=0)] = 600


class ServerConfig(msgspec.Struct):
    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    disabled: bool = False


def read_entries(path: Path) -> dict[str, Any]:
    """A file's servers by name, still unchecked, so that a bad one does not take the others with it."""
    content = read_json(path)
    entries = content.get("mcpServers", content.get("servers"))
    if content != {} and not isinstance(entries, dict):
        raise TenonError(f'{path} must look like {{"mcpServers": {{"NAME": {{"command": ...}}}}}}.')
    return entries or {}


def parse_entry(entry: object, *, expand: bool) -> ServerConfig:
    if isinstance(entry, dict) and entry.get("disabled") is True:
        return ServerConfig(disabled=True)
    try:
        if isinstance(entry, dict) and expand:
            entry = {k: _expanded(v) for k, v in entry.items() if k in ServerConfig.__struct_fields__}
        config = msgspec.convert(entry, ServerConfig, strict=False)
    except msgspec.ValidationError as error:
        raise TenonError(str(error).replace("`$.", "`")) from None
    named = re.sub("[-_]", "", config.type.lower()) or ("http" if config.url else "stdio")
    if named not in _TRANSPORTS:
        raise TenonError(f'its "type" is stdio, http or sse, not {config.type!r}')
    config.type = _TRANSPORTS[named]
    if config.type == "stdio" and not config.command:
        raise TenonError('it needs a "command" or a "url"')
    if config.type != "stdio" and not config.url.lower().startswith(("http://", "https://")):
        raise TenonError('its "url" must start with http:// or https://')
    return config


def _expanded(value: object) -> object:
    if isinstance(value, list):
        return [_text(item) for item in value]
    if isinstance(value, dict):
        return {name: _text(item) for name, item in value.items()}
    return _text(value)


def _text(value: object) -> object:
    if isinstance(value, int | float):  # a port or a switch that was written without quotes
        return str(value).lower()
    return re.sub(_VARIABLE, _variable, value) if isinstance(value, str) else value


def _variable(found: re.Match[str]) -> str:
    name, default = found.groups()
    if default is None and name not in os.environ:
        raise TenonError(f"the environment variable {name} is not set")
    return os.environ.get(name) or default or ""
