"""From Claude Code's permission rules, like `Bash(git push:*)`, to Tenon's."""

import re
from pathlib import Path

from tenon import ExtensionContext, TenonError, escape_glob, own_tool_name

_READS = ("read", "grep", "find", "ls")
_EDITS = ("edit", "write")


def translate(entry: object, allows: bool, folder: Path, ctx: ExtensionContext) -> list[str] | str:
    """Tenon's rules for an entry of the settings in `folder`, or else why none is needed."""
    found = (
        re.fullmatch(r"\s*([\w*.-]+)\s*(?:\((.*)\))?\s*", entry, re.DOTALL)
        if isinstance(entry, str)
        else None
    )
    if not found:
        raise TenonError("a rule looks like Bash(git push:*)")
    name = found[1]
    pattern = (found[2] or "").strip()
    pattern = "" if pattern == "*" else pattern
    if name.startswith("mcp__"):
        return [name if name.count("__") > 1 else f"{name}__*"]
    if name.lower() == "notebookedit" and not allows:
        return [f"edit:{glob}" for glob in _globs(pattern or "*.ipynb", folder)]
    tool = own_tool_name(name) or name.lower()
    if tool == "bash":
        return [f"bash:{re.sub(r':[*]$', ' *', pattern)}" if pattern else "bash"]
    if tool == "fetch":
        return [f"fetch:{pattern.removeprefix('domain:').strip() or '*'}"]
    if "*" not in name and tool not in {each.name for each in ctx.get_all_tools()}:
        return "Tenon has no such tool"
    if allows:
        return "it adds nothing to what Tenon allows; only your own settings can open more files"
    if pattern and tool in _READS + _EDITS:
        return [f"{'read' if tool in _READS else 'edit'}:{glob}" for glob in _globs(pattern, folder)]
    return [f"{tool}:{pattern}" if pattern else tool]


def _globs(pattern: str, folder: Path) -> list[str]:
    """`//x` is absolute and `/x` starts at the settings' folder. People mean either by `/x`, so both hold."""
    if pattern.startswith("//"):
        return [pattern[1:]]
    if pattern.startswith("~") or "/" not in pattern.rstrip("/"):
        return [pattern]
    if folder == Path.home() and not pattern.startswith("/"):
        return [pattern]  # the user's own rules are about whichever project is open
    inside = f"{escape_glob(str(folder))}/{pattern.removeprefix('./').lstrip('/')}"
    return [inside, pattern] if pattern.startswith("/") else [inside]
