"""Tenon's own features that are extensions like any other, on the public API alone."""

from tenon.extensions.discovery import Source

NAMES = (
    "plan",  # before permissions, so that nobody is asked to approve what it would refuse
    "permissions",
    "background",
    "files",
    "review",
    "undo",
    "sessions",
    "models",
    "reload",
    "verify",
    "subagents",
    "mcp",
)


def bundled_sources() -> list[Source]:
    return [Source(name, module=f"{__name__}.{name}", bundled=True) for name in NAMES]
