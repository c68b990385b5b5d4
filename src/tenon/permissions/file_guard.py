"""Deciding on reads and edits. Every path here has its links resolved."""

import re
from pathlib import Path
from typing import Literal

from tenon.core.approval import ApprovalRequest
from tenon.core.globs import escape_glob
from tenon.core.rules import Rule
from tenon.events import BeforeEditEvent, BeforeReadEvent, CommandAccessEvent
from tenon.events.files import FileAccess
from tenon.extensions.approvals import Approvals, Verdict, denied
from tenon.extensions.context import ExtensionContext
from tenon.workspace.policy import GUARDED_NAMES

Kind = Literal["read", "edit"]

_SECRET = "may hold secrets"


class FileGuard:
    def __init__(self, ctx: ExtensionContext, approvals: Approvals) -> None:
        self._settings = ctx.settings
        self._workspace = ctx.workspace
        self._rules = ctx.workspace.rules
        self._root = ctx.workspace.root
        self._approvals = approvals
        self._secrets = ctx.workspace.secrets
        self._opened_folders: list[Path] = []  # approved in this request, so a search may look inside
        self._listed_folders: list[Path] = []  # outside the project, and named by the model in this request

    def end_request(self) -> None:
        self._opened_folders.clear()
        self._listed_folders.clear()

    async def before_read(self, event: BeforeReadEvent) -> Verdict:
        path = Path(event.resolved)
        if rule := self._rules.against("deny", "read", path):
            return denied(rule)
        if event.source == "user" or self._settings.yes:
            return None
        is_open = bool(event.needs_approval) and await self._is_open(event)
        objection = self.objection_to_reading(path, None if is_open else event.needs_approval)
        if event.source == "search":
            opened = objection == event.needs_approval and any(map(path.is_relative_to, self._opened_folders))
            return {"block": True, "unapproved": True} if objection and not opened else {"approved": True}
        if not objection:
            if is_open and path.is_dir():
                self._listed_folders.append(path)
            return {"approved": True}
        result = await self._ask(event, "read", objection, event.resolved)
        if result.get("approved") and path.is_dir():
            self._opened_folders.append(path)
        return result

    async def before_edit(self, event: BeforeEditEvent) -> Verdict:
        path = Path(event.resolved)
        if rule := self._rules.against("deny", "edit", path):
            return denied(rule)
        if rule := self._rules.against("ask", "edit", path):
            return await self._ask(event, "edit", f"is covered by the rule {rule.text!r}", event.diff)
        if event.needs_approval and not (self.allows("edit", path) or self._is_scratch(event)):
            return await self._ask(event, "edit", event.needs_approval, event.diff)
        return {"approved": True}

    async def command_access(self, event: CommandAccessEvent) -> Verdict:
        """The same rules, for a file that a running command has reached for."""
        path = Path(event.target)
        kind = event.kind
        if rule := self._rules.against("deny", kind, path):
            return denied(rule)
        always_asked = self._rules.against("ask", kind, path)
        is_allowed = self.allows(kind, path) or (kind == "read" and self.allows("edit", path))
        if self._settings.yes or (is_allowed and not always_asked):
            return {"approved": True}
        if event.quiet:
            return None
        name = self._workspace.name(path)
        if kind == "unsaved":
            title = f"This command is about to change {name} beyond undo: {event.needs_approval}. Allow it?"
        else:
            title = f"This command wants to {kind} {name}, which {event.needs_approval}. Allow it?"
        offered = () if always_asked else (self.rule_for(kind, path),)
        request = ApprovalRequest(title, event.command, "command", offered, event.tool_call_id, offered)
        return await self._approvals.ask(request) or {"approved": True}

    async def _is_open(self, event: BeforeReadEvent) -> bool:
        """What a command may read unasked, a tool may too. But no link in the project pulls it in."""
        is_listed = event.source == "search" and any(
            map(Path(event.resolved).is_relative_to, self._listed_folders)
        )
        is_meant = event.source == "tool" or is_listed
        return is_meant and await self._workspace.shell.shows_to_commands(event.resolved)

    def _is_scratch(self, event: BeforeEditEvent) -> bool:
        return not self._settings.confirm_edits and self._workspace.shell.scratch.claim(event.resolved)

    def objection_to_reading(self, path: Path, policy_objection: str | None) -> str | None:
        """Why it needs asking, given what the workspace's own policy says."""
        if rule := self._rules.against("ask", "read", path):
            return f"is covered by the rule {rule.text!r}"
        objection = _SECRET if self._secrets.holds(path) else policy_objection
        # Editing a file starts with reading it.
        return None if not objection or self.allows("read", path) or self.allows("edit", path) else objection

    def allows(self, kind: str, path: Path) -> bool:
        """A broad rule opens neither secrets nor the files whose contents get run: it has to name them."""
        rules = [rule for rule in self._rules.of("allow", kind) if rule.covers_path(path, self._root)]
        if rules and self._secrets.holds(path):
            rules = [rule for rule in rules if self._names_secret(rule, path)]
        if rules and kind != "read":
            parts = {part.casefold() for part in path.parts[len(self._root.parts) - 1 :] or path.parts}
            is_powerful = (
                ".git" in parts or ".tenon" in parts or self._workspace.policy.why_powerful(str(path))
            )
            for name in parts & GUARDED_NAMES if is_powerful else ():
                rules = [rule for rule in rules if name in rule.pattern.casefold().split("/")]
        return bool(rules)

    def rule_for(self, kind: str, path: Path) -> str:
        name = escape_glob(self._workspace.project_path(path))
        return f"{kind}:{name if '/' in name else './' + name}"

    def _names_secret(self, rule: Rule, path: Path) -> bool:
        if not re.search(r"[^*/.]", rule.pattern):
            return False
        covered = [each for each in (path, *path.parents) if rule.covers_path(each, self._root)]
        last_part = rule.pattern.removesuffix("/**").removesuffix("/*").rpartition("/")[2]
        outermost = covered[-1].parent if rule.pattern.endswith("/*") else covered[-1]
        return bool(last_part.strip("*")) and self._secrets.holds(outermost)

    async def _ask(self, event: FileAccess, kind: Kind, objection: str, detail: str) -> Verdict:
        path = Path(event.resolved)
        offered = () if self._rules.against("ask", kind, path) else (self.rule_for(kind, path),)
        title = f"{kind.capitalize()} {event.path}? It {objection}."
        request = ApprovalRequest(title, detail, "diff" if kind == "edit" else "text", offered, None, offered)
        return await self._approvals.ask(request) or {"approved": True}
