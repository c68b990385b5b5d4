"""`/diff`, `/accept`, `/reject` and `/review` for written edits; `/apply` for code only shown."""

from collections.abc import Awaitable, Callable

from tenon.commands.attach import name_of
from tenon.extensions.context import ExtensionContext

_COMMANDS = (
    ("diff", "[path…]", "Show the model's edits that await your review"),
    ("accept", "[path [hunk…]]", "Keep the model's edits: all, a file's, or some hunks"),
    ("reject", "[path [hunk…]]", "Take back the model's edits: all, a file's, or some hunks"),
    ("review", "[path…]", "Accept or reject the model's edits hunk by hunk"),
    ("apply", "[path]", "Apply the code blocks of the last reply that has any"),
)


def setup(ctx: ExtensionContext) -> None:
    def undecided(typed: str) -> list[str]:
        names = (name_of(ctx, entry) for entry in ctx.working_set if entry.state == "undecided")
        return [name for name in names if name.startswith(typed)]

    for name, args, description in _COMMANDS:
        ctx.register_command(name, _handler(name), args=args, description=description, complete=undecided)


def _handler(name: str) -> Callable[[ExtensionContext, str], Awaitable[str]]:
    async def run(cmd: ExtensionContext, args: str) -> str:
        from tenon.commands.review import COMMANDS

        await cmd.wait_for_idle()
        return await COMMANDS[name](cmd, args)

    return run
