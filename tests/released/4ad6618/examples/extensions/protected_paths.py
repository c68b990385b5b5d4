"""Keep the agent from editing some files and from reading others, by any tool or code block.

[extensions.protected_paths]
frozen = ["migrations/*", "*.lock"]
hidden = ["customers/*"]
"""

from fnmatch import fnmatch

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    def guard(list_name, default):
        def check(event):
            if any(fnmatch(event.path, pattern) for pattern in ctx.config.get(list_name, default)):
                return {"block": True, "reason": f"{event.path} is {list_name}"}
            return None

        return check

    ctx.on("before_edit", guard("frozen", ["migrations/*", "*.lock"]))
    ctx.on("before_read", guard("hidden", ["customers/*"]))
