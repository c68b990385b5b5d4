"""Putting a question to the user, and wording a refusal for the model."""

import shlex
from typing import Any

from tenon.core.approval import ApprovalRequest
from tenon.extensions.context import ExtensionContext
from tenon.permissions.rules import Rule, Rules

Verdict = Any  # what a guard returns: None, or the result type of its event


async def ask(
    ctx: ExtensionContext, rules: Rules, request: ApprovalRequest, allow: tuple[str, ...] = ()
) -> Verdict:
    """None if it may go ahead. `allow` names rules that would do, where none are offered for remembering."""
    before = set(rules.remembered)
    async with rules.one_question:
        new = set(request.rules) - before
        if new and new <= set(rules.remembered):  # "always" was said to another call while this one waited
            return None
        answer = await ctx.ui.approve(request)
        if answer.choice == "always" and request.rules:
            rules.remember(request.rules)
    if answer.granted:
        return None
    if answer.choice == "no":
        reason = f": {answer.reason}" if answer.reason else ". Do not try another way to the same end."
        return {"block": True, "reason": f"The user declined{reason}"}
    options = " ".join(f"--allow {_quoted(rule)}" for rule in request.rules or allow)
    advice = f"{options} or --yes" if options else "--yes (no --allow rule covers it)"
    reason = f"Not approved, as nobody is there to ask: {request.title} Run Tenon with {advice}."
    return {"block": True, "unapproved": True, "reason": reason}


def denied(rule: Rule, detail: str = "") -> Verdict:
    advice = detail or "Do not try another way to the same end."
    return {"block": True, "reason": f"Denied by the user's rule {rule.text!r}. {advice}"}


def _quoted(rule: str) -> str:
    return shlex.quote(rule) if "'" in rule else f"'{rule}'"
