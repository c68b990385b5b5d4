"""A to-do list for the model, shown above the editor. It follows the session's branch."""

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    def current():
        return next(reversed(ctx.get_entries("todo")), [])

    def show():
        ctx.ui.set_widget("todo", current() or None)

    @ctx.register_tool
    async def todo(open_items: list[str], done_items: list[str]) -> str:
        """Replace your to-do list. Keep one for any task of three or more steps."""
        ctx.append_entry("todo", [f"✓ {item}" for item in done_items] + [f"☐ {item}" for item in open_items])
        show()
        return f"{len(open_items)} left"

    for name in ("session_start", "session_switch", "session_fork", "session_tree"):
        ctx.on(name, show)
