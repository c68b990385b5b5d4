"""Where Claude Code, Codex, Cursor, Copilot and Gemini CLI keep their set-up. Tenon reads it in place."""

import os
from pathlib import Path

# In any folder of a project. Those of one tuple stand in for each other: the first that exists is read.
INSTRUCTIONS = (
    ("AGENTS.override.md", "AGENTS.md"),
    ("CLAUDE.md",),
    (".claude/CLAUDE.md",),
    ("GEMINI.md",),
    (".github/copilot-instructions.md",),
    (".cursorrules",),
    (".windsurfrules",),
    ("CLAUDE.local.md",),
)
RULES = (".claude/rules", ".cursor/rules", ".github/instructions")
PERSONAL_INSTRUCTIONS = (
    (".claude/CLAUDE.md",),
    (".codex/AGENTS.override.md", ".codex/AGENTS.md"),
    (".gemini/GEMINI.md",),
)
PERSONAL_RULES = (".claude/rules",)

# In the project's root and, but for .github, in the home folder.
RESOURCES = {
    "skills": (".claude/skills", ".codex/skills", ".cursor/skills", ".gemini/skills", ".github/skills"),
    "prompts": (".claude/commands", ".cursor/commands", ".codex/prompts", ".github/prompts"),
    "agents": (".claude/agents", ".cursor/agents", ".github/agents"),
}
CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
MCP_SERVERS = (".cursor/mcp.json", ".vscode/mcp.json", ".codex/config.toml")

# In the project's root, with the reason to give.
UNUSED = {
    ".claude/output-styles": "Tenon has no output styles; APPEND_SYSTEM.md in its home folder comes closest",
    ".codex/agents": "only agents written in Markdown are read",
    ".codex/hooks.json": "only hooks in .claude/settings.json are run",
    ".codex/rules": "Codex's command rules are not read; restate them under [permissions]",
    ".cursor/cli.json": "Cursor's permissions are not read; restate them under [permissions]",
    ".cursor/hooks.json": "only hooks in .claude/settings.json are run",
    ".cursorignore": "it hides nothing from Tenon; use deny rules such as `read:data/**`",
    ".geminiignore": "it hides nothing from Tenon; use deny rules such as `read:data/**`",
    ".aiderignore": "it hides nothing from Tenon; use deny rules such as `read:data/**`",
    ".gemini/commands": "only commands written in Markdown are read",
    ".gemini/settings.json": "Gemini CLI's settings are not read",
    ".github/chatmodes": "chat modes are not read; agents in .github/agents are",
    ".github/hooks": "only hooks in .claude/settings.json are run",
    ".aider.conf.yml": "aider's settings are not read",
    ".clinerules": "Cline's rules are not read; import them in AGENTS.md with `@path`",
    ".windsurf/rules": "Windsurf's rules are not read; import them in AGENTS.md with `@path`",
    ".opencode": "opencode's set-up is not read",
    "opencode.json": "opencode's set-up is not read",
    ".pi": "pi's set-up is not read, and its extensions are TypeScript",
}

_MOVED_BY = {".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME"}


def personal_path(name: str) -> Path:
    """The user's own copy of a file such as `.claude/settings.json`."""
    return Path(personal_name(name))


def personal_name(name: str) -> str:
    """`personal_path` as text."""
    folder, _, rest = name.partition("/")
    moved = os.environ.get(_MOVED_BY.get(folder, ""))
    return os.path.join(os.path.abspath(os.path.expanduser(moved or f"~/{folder}")), rest)
