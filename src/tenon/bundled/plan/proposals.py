"""A plan from its proposal to its approval. It is kept in the session, so it follows the branch."""

from typing import Any

from tenon import ExtensionContext, TenonError
from tenon.bundled.plan_steps import read_plan
from tenon.bundled.todo import Todo, save_todos, todos_of
from tenon.events import SessionBeforeCompactEvent

ENTRY = "tenon.plan"
CARRY_OUT, EDIT, KEEP_PLANNING = CHOICES = "Carry it out", "Edit it first", "Not yet"
STILL_PLANNING = "Plan mode stays on, and nothing was changed."
WAY_OUT = "/agent leaves plan mode."


class Proposals:
    def __init__(self, ctx: ExtensionContext) -> None:
        self._ctx = ctx

    @property
    def _plan(self) -> dict[str, Any]:
        return next(reversed(self._ctx.get_entries(ENTRY)), {})

    async def propose(self, reply: str) -> None:
        ui = self._ctx.ui
        steps, has_questions = read_plan(reply)
        if not steps:
            if not self._ctx.has_ui:  # there is no footer to show the mode
                ui.notify(f"{STILL_PLANNING} {WAY_OUT}")
            return
        self._ctx.append_entry(ENTRY, {"text": reply, "approved": False})
        if self._ctx.has_pending_messages:  # they were written for plan mode, so they go first
            return
        start = CHOICES.index(KEEP_PLANNING if has_questions else CARRY_OUT)
        choice = await ui.select("What about this plan?", CHOICES, start=start)
        if choice in (CARRY_OUT, EDIT):
            await self.approve(self._ctx, "edit" if choice == EDIT else "")
        else:
            ui.notify(f"{STILL_PLANNING} /approve carries the plan out; {WAY_OUT}")

    async def approve(self, cmd: ExtensionContext, args: str) -> None:
        if args not in ("", "edit"):
            raise TenonError("Use /approve, or /approve edit to change the plan first.")
        if not self._plan:
            raise TenonError("There is no plan yet: make one with /plan.")
        text = await cmd.ui.editor("The plan", self._plan["text"]) if args else self._plan["text"]
        if not text:
            cmd.ui.notify("The plan was not approved.")
            return
        cmd.append_entry(ENTRY, {"text": text, "approved": True})
        save_todos(cmd, [Todo(step) for step in read_plan(text).steps])
        if cmd.intent == "plan":
            cmd.set_intent(None if cmd.settings.intent == "plan" else cmd.settings.intent)
        cmd.send_message(f"The approved plan:\n\n{text}", deliver_as="next_turn")
        cmd.send_user_message("Carry out the approved plan. Its steps are your todo list.", intent="agent")

    def keep_in_context(self, event: SessionBeforeCompactEvent) -> None:
        """A summary would lose the details of a plan that is still being discussed or carried out."""
        plan = self._plan
        if not plan or event.agent != "main":
            return
        if not plan["approved"]:
            if self._ctx.intent == "plan":
                event.notes.append(f"The plan that you proposed, not yet approved:\n\n{plan['text']}")
        elif any(todo.status != "completed" for todo in todos_of(self._ctx.session)):
            event.notes.append(f"The approved plan:\n\n{plan['text']}")
