"""Tenon's own features that are extensions like any other, on the public API alone."""

from tenon.extensions.discovery import Source

NAMES = (
    "permissions",
    "background",
    "undo",
    "sessions",
    "models",
    "reload",
)


def bundled_sources() -> list[Source]:
    return [Source(name, module=f"{__name__}.{name}", bundled=True) for name in NAMES]
