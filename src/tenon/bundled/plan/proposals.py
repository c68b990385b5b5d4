"""A plan from its proposal to its last step. Its state lives in the session, so it follows the branch."""

import re
from typing import Any

from tenon import ExtensionContext, TenonError

ENTRY = "tenon.plan"
CARRY_OUT, EDIT, KEEP_PLANNING = "Carry it out", "Edit it first", "Not yet"
SHOWN_STEPS = 8


class Tracker:
    def __init__(self, ctx: ExtensionContext) -> None:
        self._ctx = ctx
        self._tool_offered = False

    @property
    def _plan(self) -> dict[str, Any]:
        return next(reversed(self._ctx.get_entries(ENTRY)), {})

    async def propose(self, text: str) -> None:
        if not steps_of(text):
            return
        self._save({"text": text, "approved": False, "done": []})
        choice = await self._ctx.ui.select("What about this plan?", [CARRY_OUT, EDIT, KEEP_PLANNING])
        if choice in (CARRY_OUT, EDIT):
            await self.approve(self._ctx, "edit" if choice == EDIT else "")
        else:
            self._ctx.ui.notify("Nothing was changed. /approve carries the plan out.")

    async def approve(self, cmd: ExtensionContext, args: str) -> None:
        if not self._plan:
            raise TenonError("There is no plan yet: make one with /plan.")
        text = self._plan["text"]
        if args == "edit" and not (text := await cmd.ui.editor("The plan", text)):
            cmd.ui.notify("The plan was not approved.")
            return
        self._save({"text": text, "approved": True, "done": []})
        if cmd.intent == "plan":
            cmd.set_intent(None)
        cmd.send_message(f"The approved plan:\n\n{text}", deliver_as="next_turn")
        cmd.send_user_message("Carry out the approved plan. Call step_done after each step.", intent="agent")

    async def step_done(self, number: int) -> str:
        """Tick off a step of the approved plan."""
        plan = self._plan
        count = len(steps_of(plan["text"])) if plan.get("approved") else 0
        if not 1 <= number <= count:
            raise TenonError(f"The approved plan has {count} steps.")
        done = sorted({*plan["done"], number})
        self._save({**plan, "done": done})
        left = [str(each) for each in range(1, count + 1) if each not in done]
        return f"Steps left: {', '.join(left)}." if left else "All steps are done."

    def show(self) -> None:
        plan = self._plan
        steps = steps_of(plan["text"]) if plan.get("approved") else []
        if steps and not self._tool_offered:  # not before, so that it costs other requests nothing
            self._tool_offered = True
            self._ctx.register_tool(self.step_done)
        left = [f"☐ {n}. {step}" for n, step in enumerate(steps, 1) if n not in plan["done"]]
        heading = f"Plan: {len(steps) - len(left)} of {len(steps)} done"
        if left or self._tool_offered:
            self._ctx.ui.set_widget("plan", [heading, *left[:SHOWN_STEPS]] if left else None)

    def _save(self, plan: dict[str, Any]) -> None:
        self._ctx.append_entry(ENTRY, plan)
        self.show()


def steps_of(text: str) -> list[str]:
    """The first lines of the outermost numbered items, outside code blocks."""
    prose = "".join(text.split("```")[::2])
    items = re.findall(r"(?mi)^( {0,3})(?:#+ |\*\*)?(?:step )?\d+[.):](?:\*\*)? +(.+)", prose)
    return [step.replace("**", "").strip() for indent, step in items if indent == items[0][0]]
