"""Claude Code's `settings.json`, and its plugins' hooks: permission rules and hooks, read in place."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from tenon import ExtensionContext, personal_path
from tenon.events import SessionStartEvent

if TYPE_CHECKING:
    from tenon.bundled.claude.claude_settings import ClaudeSettings

_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")


def setup(ctx: ExtensionContext) -> None:
    settings: ClaudeSettings | None = None
    has_looked = False

    def load() -> None:
        nonlocal settings, has_looked
        has_looked = True
        files = [path for path in _files(ctx) if os.path.exists(path)]
        if files and settings is None:
            from tenon.bundled.claude.claude_settings import ClaudeSettings

            settings = ClaudeSettings(ctx)
        if settings:
            settings.load(files)

    @ctx.on("session_start")
    async def start(event: SessionStartEvent) -> None:
        load()
        if settings and event.reason == "startup":
            await settings.hooks.session_start("resume" if ctx.session.context() else "startup")

    @ctx.on("resources_discover")
    def report() -> None:
        if not has_looked:  # `tenon doctor` starts no session
            load()
        if settings:
            settings.report()


def _files(ctx: ExtensionContext) -> list[Path]:
    root = ctx.workspace.root
    folders = [folder for folder in (ctx.cwd, *ctx.cwd.parents) if folder.is_relative_to(root)]
    files = [plugin / "hooks/hooks.json" for plugin in ctx.plugins]
    files += [personal_path(name) for name in _SETTINGS]
    files += [folder / name for folder in reversed(folders) for name in _SETTINGS]
    return list(dict.fromkeys(files))
