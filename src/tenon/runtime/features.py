"""The built-in features that register themselves through a `setup` function, in load order."""

from tenon.extensions.discovery import ExtensionSource

_MODULES = {
    "plan": "tenon.bundled.plan",  # before permissions, so that nobody approves what it would refuse
    "permissions": "tenon.permissions",
    "background": "tenon.commands.jobs",
    "files": "tenon.commands.attach",
    "review": "tenon.commands.review",
    "undo": "tenon.commands.undo",
    "sessions": "tenon.commands.sessions",
    "models": "tenon.commands.model_commands",
    "status": "tenon.commands.status",
    "reload": "tenon.commands.reload",
    "verify": "tenon.bundled.verify",
    "todo": "tenon.bundled.todo",
    "ask": "tenon.bundled.ask_user",
    "init": "tenon.bundled.init_project",
    "fetch": "tenon.bundled.fetch",
    "claude": "tenon.bundled.claude",
    "subagents": "tenon.bundled.subagents",
    "mcp": "tenon.bundled.mcp",
}


def bundled_sources() -> list[ExtensionSource]:
    return [ExtensionSource(name, module=module, bundled=True) for name, module in _MODULES.items()]
