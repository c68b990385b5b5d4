"""The servers that the files list, Tenon's and other agents', and what became of each."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tenon import ExtensionContext, Finding, TenonError, personal_path, read_json, read_toml
from tenon.bundled.mcp.config import ServerConfig, is_turned_off, parse_entry, unread_keys

_FILE = "MCP servers in"
_MAX_SERVERS = 200  # in one file
_MAX_STATE_BYTES = 200_000_000


class _ClaudeScope(msgspec.Struct, rename="camel"):
    mcp_servers: dict[str, Any] = {}
    disabled_mcp_servers: list[str] = []
    disabled_mcpjson_servers: list[str] = []


class _ClaudeState(_ClaudeScope):
    """`~/.claude.json` can hold megabytes of history, which is skipped unparsed."""

    projects: dict[str, msgspec.Raw] = {}


class Catalogue:
    def __init__(self, ctx: ExtensionContext, files: list[Path]) -> None:
        """A later file's server replaces an earlier one of the same name."""
        self._ctx = ctx
        self._root = ctx.workspace.root
        self._plugins = ctx.plugins
        self._claude = _ClaudeScope()  # what Claude Code keeps about this project
        self._chosen: dict[str, Path] = {}
        self.servers: dict[str, ServerConfig] = {}
        self.findings: list[Finding] = []
        listed = [(path, *entry) for path in files for entry in self._read(path).items()]
        for path, name, entry in reversed(listed):
            self.findings.append(self._take(path, name, entry))

    def _read(self, path: Path) -> Mapping[str, Any]:
        try:
            entries = self._entries(path)
            if not isinstance(entries, dict):
                shape = '{"mcpServers": {"NAME": {"command": ...}}}'
                raise TenonError(f"must look like {'[mcp_servers.NAME]' if _is_codex(path) else shape}")
            if len(entries) > _MAX_SERVERS:
                raise TenonError(f"is over the limit of {_MAX_SERVERS} servers")
        except TenonError as error:
            self.findings.append(Finding.of_error(_FILE, path, error))
            return {}
        return entries

    def _entries(self, path: Path) -> object:
        if path.name == ".claude.json":
            return self._claude_entries(path)
        if _is_codex(path):
            settings = read_toml(path)
            if others := ", ".join(key for key in settings if key != "mcp_servers"):
                self.findings.append(Finding("Codex's settings in", path, "not used", others))
            return settings.get("mcp_servers", {})
        content = read_json(path)
        for key in ("mcpServers", "servers"):
            if key in content:
                return content[key]
        if path.parent in self._plugins:  # they may leave out the outer key
            return content
        return None if content.keys() - {"$schema", "inputs"} else {}

    def _claude_entries(self, path: Path) -> dict[str, Any]:
        try:
            if not path.is_file() or path.stat().st_size > _MAX_STATE_BYTES:
                raise TenonError(f"must be a file of at most {_MAX_STATE_BYTES // 1_000_000} MB")
            state = msgspec.json.decode(path.read_bytes().removeprefix(BOM_UTF8) or b"{}", type=_ClaudeState)
            if project := state.projects.get(self._root.as_posix()):
                self._claude = msgspec.json.decode(project, type=_ClaudeScope)
        except (OSError, ValueError, RecursionError) as error:
            raise TenonError(str(error)) from None
        return state.mcp_servers | self._claude.mcp_servers

    def _take(self, path: Path, name: str, entry: Any) -> Finding:
        kind = f"MCP server {' '.join(name.split())[:80]} in"
        if name in self._turned_off_in_claude(path):
            return Finding(kind, path, "not used", "it is turned off in Claude Code's settings")
        if not self._ctx.trusts(path):
            return Finding(kind, path, "waiting for trust")
        if name in self._chosen:
            winner = "/".join(self._chosen[name].parts[-2:])
            return Finding(kind, path, "covered", f"the entry in {winner} replaces it")
        self._chosen[name] = path
        if is_turned_off(entry):
            return Finding(kind, path, "not used", "it is turned off")
        try:
            self.servers[name] = parse_entry(entry, self._variables(path))
        except TenonError as error:
            return Finding(kind, path, "not understood", str(error))
        if path.parent in self._plugins:
            self.servers[name].env.setdefault("CLAUDE_PLUGIN_ROOT", str(path.parent))
        unread = ", ".join(unread_keys(entry))
        return Finding(kind, path, "used", unread and f"these keys have no effect: {unread}")

    def _turned_off_in_claude(self, path: Path) -> list[str]:
        if path.name == ".claude.json":
            return self._claude.disabled_mcp_servers
        if path != self._root / ".mcp.json":
            return []
        state = self._claude
        return [*state.disabled_mcp_servers, *state.disabled_mcpjson_servers, *self._rejected_in_settings()]

    def _rejected_in_settings(self) -> Iterator[str]:
        for name in (".claude/settings.json", ".claude/settings.local.json"):
            for path in (personal_path(name), self._root / name):
                with suppress(TenonError):  # whoever reads the rest of the file reports it
                    names = read_json(path).get("disabledMcpjsonServers")
                    yield from names if isinstance(names, list) else ()

    def _variables(self, path: Path) -> dict[str, str] | None:
        if _is_codex(path):
            return None
        variables = {
            **dict.fromkeys(("workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR"), str(self._root)),
            **dict.fromkeys(("pathSeparator", "/"), os.sep),
            "workspaceFolderBasename": self._root.name,
            "userHome": os.path.expanduser("~"),
        }
        if path.parent in self._plugins:
            variables["CLAUDE_PLUGIN_ROOT"] = str(path.parent)
        return variables


def _is_codex(path: Path) -> bool:
    return path.suffix == ".toml"
