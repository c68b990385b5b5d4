"""Which of the files that a project keeps for other agents can run code or lift a restriction."""

import os
import re
from contextlib import suppress
from pathlib import Path

from tenon.core import other_agents
from tenon.core.errors import TenonError
from tenon.core.hook_config import read_hooks
from tenon.core.setup_files import read_json, read_text, read_toml
from tenon.extensions.resource_files import files_in

INLINE_SHELL = r"(?<![\w`])!`([^`\n]+)`|(?ms:^```!\n(.*?)^```)"
_INTERPRETER = (
    r"(?:.*/)?(?:(?:ba|z|da|pw)?sh|source|\.|python[\d.]*|uvx?|node|npx|bunx?|deno|tsx|ruby|perl|php)"
)
_FOLDER_VARIABLE = r"\$\{?(?:CLAUDE_PROJECT_DIR|CLAUDE_SKILL_DIR|PWD)\}?\"?/"


def powerful_files(root: Path) -> dict[Path, list[Path]]:
    """Each such file, with the project's scripts and folders of scripts that it runs."""
    found: dict[Path, list[Path]] = {}
    for path in (root / name for name in other_agents.CLAUDE_SETTINGS):
        with suppress(TenonError):  # what cannot be read grants nothing
            settings = read_json(path) if os.path.exists(path) else {}
            permissions = settings.get("permissions")
            if settings.get("hooks") or (isinstance(permissions, dict) and permissions.get("allow")):
                commands = "\n".join(_commands_in(settings.get("hooks")))
                found[path] = [root / ".claude/hooks", *_scripts_named(commands, [root])]
    for path in (root / name for name in other_agents.MCP_SERVERS):
        with suppress(TenonError):
            if os.path.isfile(path) and (path.suffix == ".json" or read_toml(path).get("mcp_servers")):
                found[path] = []
    for kind, name in (("skills", ".claude/skills"), ("prompts", ".claude/commands")):
        for file in files_in(root / name, kind):
            with suppress(TenonError):
                if commands := "\n".join(inline_commands(read_text(file))):
                    found[file] = _scripts_named(commands, [root, file.parent])
    return found


def inline_commands(text: str) -> list[str]:
    """The shell commands whose output a skill or command inserts: !`like this`."""
    if "!`" not in text and "```!" not in text:
        return []
    return [line or block for line, block in re.findall(INLINE_SHELL, text)]


def _commands_in(hooks: object) -> list[str]:
    return [hook.command for hook in read_hooks(hooks).usable]


def _scripts_named(commands: str, folders: list[Path]) -> list[Path]:
    """The project's files that stand where a program does, or after an interpreter."""
    words = []
    for command in re.split(r"[;&|()`\n]", re.sub(_FOLDER_VARIABLE, " ", commands)):
        parts = [word for word in re.findall(r"[^\s\"'\0]+", re.split("[<>]", command)[0]) if "=" not in word]
        is_interpreted = any(re.fullmatch(_INTERPRETER, word) for word in parts)
        words += parts if is_interpreted else parts[:1]
    paths = dict.fromkeys(os.path.normpath(folder / word) for word in words for folder in folders)
    inside = os.path.join(folders[0], "")
    return [Path(path) for path in paths if path.startswith(inside) and os.path.isfile(path)]
