"""One server's entry, in any of the dialects that MCP clients write."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from tenon import TenonError

_VARIABLE = r"\$\{(env:|input:|command:|config:)?([\w/]+|(?<=:)[\w.-]+)(?::-([^}]*))?\}"
_TRANSPORTS = {"": "", "stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
_SYNONYMS = {
    "serverUrl": "url",
    "httpUrl": "url",
    "transport": "type",
    "transportType": "type",
    "http_headers": "headers",
    "enabledTools": "enabled_tools",
    "includeTools": "enabled_tools",
    "disabledTools": "disabled_tools",
    "excludeTools": "disabled_tools",
}


class McpOptions(msgspec.Struct, forbid_unknown_fields=True):
    """`[extensions.mcp]` in settings. All are seconds."""

    wait: Annotated[float, msgspec.Meta(ge=0)] = 3
    connect_timeout: Annotated[float, msgspec.Meta(gt=0)] = 60
    call_timeout: Annotated[float, msgspec.Meta(gt=0)] = 600


class OAuthConfig(msgspec.Struct, rename="camel", frozen=True):
    client_id: str = ""
    client_secret: str = ""
    callback_port: Annotated[int, msgspec.Meta(ge=0, le=65_535)] = 0
    issuer: str = ""
    scopes: str | list[str] | None = None


class ServerConfig(msgspec.Struct):
    type: str = ""  # stays empty for a URL whose transport is not stated
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    oauth: OAuthConfig = OAuthConfig()
    enabled_tools: list[str] | None = None
    disabled_tools: list[str] = []
    # Codex names environment variables, where the others write ${NAME}.
    env_vars: list[str] = []
    env_http_headers: dict[str, str] = {}
    bearer_token_env_var: str = ""

    def offers(self, tool: str) -> bool:
        return tool not in self.disabled_tools and (self.enabled_tools is None or tool in self.enabled_tools)


def is_turned_off(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    return str(entry.get("disabled")).lower() == "true" or str(entry.get("enabled")).lower() == "false"


def unread_keys(entry: Mapping[str, Any]) -> list[str]:
    known = {*ServerConfig.__struct_fields__, *_SYNONYMS, "disabled", "enabled", "description"}
    return [key for key in entry if key not in known]


def parse_entry(entry: object, variables: Mapping[str, str] | None) -> ServerConfig:
    """`${NAME}` is one of `variables` or of the environment. With no `variables`, it stays as it is."""
    if isinstance(entry, dict):
        fields = {_SYNONYMS.get(key, key): value for key, value in entry.items() if value is not None}
        entry = {
            key: _expanded(value, variables)
            for key, value in fields.items()
            if key in ServerConfig.__struct_fields__
        }
    try:
        config = msgspec.convert(entry, ServerConfig, strict=False)
    except msgspec.ValidationError as error:
        raise TenonError(str(error).replace("`$.", "`")) from None
    config.command = config.command.strip()
    config.url = config.url.strip()
    named = re.sub("[-_]", "", config.type.lower()) or ("" if config.url else "stdio")
    if named not in _TRANSPORTS:
        raise TenonError(f'its "type" is stdio, http or sse, not {config.type!r}')
    config.type = _TRANSPORTS[named]
    if config.type == "stdio" and not config.command:
        raise TenonError('it needs a "command" or a "url"')
    if config.type != "stdio" and not config.url.lower().startswith(("http://", "https://")):
        raise TenonError('its "url" must start with http:// or https://')
    _take_from_environment(config)
    return config


def _take_from_environment(config: ServerConfig) -> None:
    config.env = {name: os.environ[name] for name in config.env_vars if name in os.environ} | config.env
    for header, name in config.env_http_headers.items():
        if name in os.environ:
            config.headers[header] = os.environ[name]
    if config.bearer_token_env_var:
        config.headers["Authorization"] = f"Bearer {_environment(config.bearer_token_env_var)}"


def _expanded(value: object, variables: Mapping[str, str] | None) -> object:
    if isinstance(value, list):
        return [_expanded(item, variables) for item in value]
    if isinstance(value, dict):
        return {name: _expanded(item, variables) for name, item in value.items() if item is not None}
    if isinstance(value, int | float):  # a port or a switch that was written without quotes
        return str(value).lower()
    if isinstance(value, str) and variables is not None:
        return re.sub(_VARIABLE, lambda found: _variable(found, variables), value)
    return value


def _variable(found: re.Match[str], variables: Mapping[str, str]) -> str:
    source, name, default = found.groups()
    if source not in (None, "env:"):
        raise TenonError(f"only VS Code can fill in {found[0]}; write ${{env:NAME}} and set that variable")
    if source is None and name in variables:
        return variables[name]
    return _environment(name) if default is None else os.environ.get(name) or default


def _environment(name: str) -> str:
    if name not in os.environ:
        raise TenonError(f"the environment variable {name} is not set")
    return os.environ[name]
