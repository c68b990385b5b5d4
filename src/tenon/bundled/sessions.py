"""Commands for sessions, their tree and compaction."""

from collections.abc import Awaitable, Callable

from tenon.extensions.context import ExtensionContext

_COMMANDS = (
    ("new", "", "Start a new session"),
    ("resume", "[SESSION]", "Open another session of this project"),
    ("fork", "[ENTRY]", "Start a new session from an earlier message"),
    ("tree", "[ENTRY] [--rewind] [--summarize [FOCUS]]", "Go to another point of this session"),
    ("name", "[NAME]", "Name this session"),
    ("label", "[ENTRY] [LABEL]", "Mark a point to come back to"),
    ("compact", "[INSTRUCTIONS]", "Replace older messages with a summary"),
    ("export", "[FILE.md|FILE.html]", "Write this session as a document"),
    ("session", "", "Show this session's file, size and cost"),
)


def setup(ctx: ExtensionContext) -> None:
    for name, args, description in _COMMANDS:
        ctx.register_command(name, _lazily(name), args=args, description=description)


def _lazily(name: str) -> Callable[[ExtensionContext, str], Awaitable[str | None]]:
    async def run(cmd: ExtensionContext, args: str) -> str | None:
        from tenon.bundled import session_commands

        output: str | None = await getattr(session_commands, name)(cmd, args.strip())
        return output

    return run
