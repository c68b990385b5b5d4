"""Putting a question to the user, keeping the answer as rules, and wording a refusal for the model."""

import shlex
from collections.abc import Awaitable, Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from tenon.core.approval import Approval, ApprovalRequest
from tenon.core.errors import NotApproved, TenonError
from tenon.core.rules import Effect, Rule, Rules

Verdict = Any  # what a guard returns: None, or the result type of its event


class Approvals:
    def __init__(self, rules: Rules, approve: Callable[[ApprovalRequest], Awaitable[Approval]]) -> None:
        self._rules = rules
        self._approve = approve

    async def ask(self, request: ApprovalRequest, enough: tuple[str, ...] = ()) -> Verdict:
        """None if it may go ahead. `enough` names rules that would do, where the request offers none."""
        rules = self._rules
        before = {*rules.remembered, *rules.for_session}
        async with rules.one_question:
            for offered in (request.rules, request.session_rules):
                new = set(offered) - before
                if new and new <= {*rules.remembered, *rules.for_session}:
                    return None  # they were granted to another call while this one waited
            answer = await self._approve(request)
            if answer.choice == "always" and request.rules:
                rules.remember(request.rules)
            elif answer.choice == "session":
                rules.allow_for_session(request.session_rules)
        if answer.granted:
            return None
        if answer.choice == "no":
            reason = f": {answer.reason}" if answer.reason else ". Do not try another way to the same end."
            return {"block": True, "reason": f"The user declined{reason}"}
        options = " ".join(f"--allow {_quoted(rule)}" for rule in request.rules or enough)
        advice = f"{options} or --yes" if options else "--yes (no --allow rule covers it)"
        reason = f"Not approved, as nobody is there to ask: {request.title} Run Tenon with {advice}."
        return {"block": True, "unapproved": True, "reason": reason}

    async def require(self, rules: Sequence[str], title: str, detail: str, *, ask: bool) -> None:
        """Raise unless rules or the user allow all that `rules` name. Unless `ask`, only a rule objects."""
        wanted = [self._rules.parse(rule) for rule in rules]
        for against in filter(None, (self._naming("deny", each) for each in wanted)):
            raise TenonError(denied(against)["reason"])
        always_asked = any(self._naming("ask", each) for each in wanted)
        missing = tuple(each.text for each in wanted if ask and not self._naming("allow", each))
        if not (missing or always_asked):
            return
        offered = () if always_asked else missing
        if refusal := await self.ask(ApprovalRequest(title, detail, rules=offered, session_rules=offered)):
            raise (NotApproved if refusal.get("unapproved") else TenonError)(refusal["reason"])

    def _naming(self, effect: Effect, wanted: Rule) -> Rule | None:
        name = wanted.pattern.lower()
        for rule in self._rules.of(effect, wanted.kind):
            pattern = rule.pattern.lower() or "*"
            if name == pattern or fnmatchcase(name, pattern):
                return rule
        return None


def denied(rule: Rule, detail: str = "") -> Verdict:
    advice = detail or "Do not try another way to the same end."
    return {"block": True, "reason": f"Denied by the user's rule {rule.text!r}. {advice}"}


def _quoted(rule: str) -> str:
    return shlex.quote(rule) if "'" in rule else f"'{rule}'"
