"""The `todo` tool: one checklist, which an approved plan fills too. It follows the session's branch."""

from typing import Any, Literal

import msgspec

from tenon import ExtensionContext, Session, TenonError, tool_from_function
from tenon.bundled.plan_steps import read_plan
from tenon.events import SessionBeforeCompactEvent, ToolCallEvent

ENTRY = "tenon.todo"
_CHANGED = "tenon.todo.changed"
MOST_ITEMS = 100
SHOWN_ITEMS = 8
MARKS = {"pending": "☐", "in_progress": "▸", "completed": "✓"}


class Todo(msgspec.Struct):
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


def todos_of(session: Session) -> list[Todo]:
    if saved := session.custom(ENTRY):
        return msgspec.convert(saved[-1], list[Todo])
    plan: dict[str, Any] = next(reversed(session.custom("tenon.plan")), {})
    if not (plan.get("approved") and "done" in plan):  # the first release kept the ticks with the plan
        return []
    steps = enumerate(read_plan(plan["text"]).steps, 1)
    return [Todo(step, "completed" if number in plan["done"] else "pending") for number, step in steps]


def save_todos(ctx: ExtensionContext, todos: list[Todo]) -> None:
    ctx.append_entry(ENTRY, msgspec.to_builtins(todos))
    ctx.events.emit(_CHANGED, None)


def _lines(todos: list[Todo]) -> list[str]:
    return [f"{MARKS[each.status]} {n}. {' '.join(each.content.split())}" for n, each in enumerate(todos, 1)]


def _progress(todos: list[Todo]) -> str:
    return f"{sum(each.status == 'completed' for each in todos)} of {len(todos)} done"


def setup(ctx: ExtensionContext) -> None:
    shown: list[str] | None = None

    def show() -> None:
        nonlocal shown
        todos = todos_of(ctx.session)
        left = [line for line in _lines(todos) if not line.startswith(MARKS["completed"])]
        lines = [f"To do: {_progress(todos)}", *left[:SHOWN_ITEMS]] if left else None
        if lines != shown:
            shown = lines
            ctx.ui.set_widget("checklist", lines)

    async def todo(todos: list[Todo]) -> str:
        """Replace your checklist, which the user sees. For work of several steps."""
        if len(todos) > MOST_ITEMS:
            raise TenonError(f"The list holds at most {MOST_ITEMS} items.")
        save_todos(ctx, todos)
        return _progress(todos)

    tool = ctx.register_tool(tool_from_function(todo), render_call=lambda _, theme: theme.bold("Checklist"))

    @ctx.register_command("/todo", args="[clear]", complete=lambda _: ["clear"])
    def command(cmd: ExtensionContext, args: str) -> str:
        """Show the checklist, or dismiss it"""
        if args not in ("", "clear"):
            raise TenonError("Use /todo to see the checklist, or /todo clear to dismiss it.")
        todos = todos_of(cmd.session)
        if not (args and todos):
            return "\n".join(_lines(todos)) or "There is no checklist."
        save_todos(cmd, [])
        cmd.send_message("The user dismissed the checklist.", deliver_as="next_turn")
        return "Dismissed the checklist."

    @ctx.on("tool_call")
    def keep_from_children(event: ToolCallEvent) -> None:
        is_ours = event.tool_name == tool.name and any(each is tool for each in ctx.get_all_tools())
        if is_ours and event.agent != "main":
            event.block = True
            event.reason = "The checklist belongs to the main agent."

    @ctx.on("session_before_compact")
    def keep_in_context(event: SessionBeforeCompactEvent) -> None:
        todos = todos_of(ctx.session) if event.agent == "main" else []
        if any(each.status != "completed" for each in todos):
            event.notes.append(
                "\n".join(["Your todo list:", *(f"- [{t.status}] {t.content}" for t in todos)])
            )

    for name in ("session_start", "session_switch", "session_fork", "session_tree"):
        ctx.on(name, show)
    ctx.events.on(_CHANGED, lambda _: show())
