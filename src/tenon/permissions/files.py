"""Deciding on reads and edits. Every path here has its links resolved."""

import re
from pathlib import Path
from typing import Literal

from tenon.core.approval import ApprovalRequest
from tenon.core.globs import escape_glob
from tenon.core.rules import Effect, Rule, Rules
from tenon.core.secrets import Secrets
from tenon.events.files import BeforeEditEvent, BeforeReadEvent, FileAccess
from tenon.extensions.approvals import Approvals, Verdict, denied
from tenon.extensions.context import ExtensionContext

Kind = Literal["read", "edit"]

_SECRET = "may hold secrets"


class FileGuard:
    def __init__(self, ctx: ExtensionContext, rules: Rules) -> None:
        self._ctx, self._rules = ctx, rules
        self._root = ctx.workspace.root
        self.secrets = Secrets(self._root)
        self.opened_folders: list[Path] = []  # approved in this request, so a search may look inside

    async def before_read(self, event: BeforeReadEvent) -> Verdict:
        path = Path(event.resolved)
        if rule := self.rule_against("deny", "read", path):
            return denied(rule)
        if event.source == "user" or self._ctx.settings.yes:
            return None
        objection = self.objection_to_reading(path, event.needs_approval)
        if event.source == "search":
            opened = objection == event.needs_approval and any(map(path.is_relative_to, self.opened_folders))
            return {"block": True, "unapproved": True} if objection and not opened else {"approved": True}
        if not objection:
            return {"approved": True}
        result = await self._ask(event, "read", objection, event.resolved)
        if result.get("approved") and path.is_dir():
            self.opened_folders.append(path)
        return result

    async def before_edit(self, event: BeforeEditEvent) -> Verdict:
        path = Path(event.resolved)
        if rule := self.rule_against("deny", "edit", path):
            return denied(rule)
        if rule := self.rule_against("ask", "edit", path):
            return await self._ask(event, "edit", f"is covered by the rule {rule.text!r}", event.diff)
        if event.needs_approval and not self.allows("edit", path):
            return await self._ask(event, "edit", event.needs_approval, event.diff)
        return {"approved": True}

    def objection_to_reading(self, path: Path, policy_objection: str | None) -> str | None:
        """Why it needs asking, given what the workspace's own policy says."""
        if rule := self.rule_against("ask", "read", path):
            return f"is covered by the rule {rule.text!r}"
        objection = _SECRET if self.secrets.holds(path) else policy_objection
        # Editing a file starts with reading it.
        return None if not objection or self.allows("read", path) or self.allows("edit", path) else objection

    def rule_against(self, effect: Effect, kind: Kind, path: Path) -> Rule | None:
        rules = self._rules.of(effect, kind)
        # Whatever the case, because the file system may not tell `.ENV` from `.env`.
        return next((rule for rule in rules if rule.covers_path(path, self._root, ignore_case=True)), None)

    def allows(self, kind: Kind, path: Path) -> bool:
        """A broad rule opens neither secrets nor the folders whose contents get run: it has to name them."""
        rules = [rule for rule in self._rules.of("allow", kind) if rule.covers_path(path, self._root)]
        if rules and self.secrets.holds(path):
            rules = [rule for rule in rules if self._names_secret(rule, path)]
        for guarded in {".git", ".tenon"}.intersection(path.parts[len(self._root.parts) - 1 :] or path.parts):
            rules = [rule for rule in rules if kind == "read" or guarded in rule.pattern.split("/")]
        return bool(rules)

    def rule_for(self, kind: Kind, path: Path) -> str:
        name = escape_glob(self._ctx.workspace.project_path(path))
        return f"{kind}:{name if '/' in name else './' + name}"

    def _names_secret(self, rule: Rule, path: Path) -> bool:
        if not re.search(r"[^*/.]", rule.pattern):
            return False
        covered = [each for each in (path, *path.parents) if rule.covers_path(each, self._root)]
        last_part = rule.pattern.removesuffix("/**").removesuffix("/*").rpartition("/")[2]
        outermost = covered[-1].parent if rule.pattern.endswith("/*") else covered[-1]
        return bool(last_part.strip("*")) and self.secrets.holds(outermost)

    async def _ask(self, event: FileAccess, kind: Kind, objection: str, detail: str) -> Verdict:
        path = Path(event.resolved)
        request = ApprovalRequest(
            f"{kind.capitalize()} {event.path}? It {objection}.",
            detail,
            "diff" if kind == "edit" else "text",
            () if self.rule_against("ask", kind, path) else (self.rule_for(kind, path),),
        )
        refusal = await Approvals(self._rules, self._ctx.ui.approve).ask(request)
        return refusal or {"approved": True}
