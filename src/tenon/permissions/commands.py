"""Deciding on a shell command: deny it, ask, confine it, or let it run."""

from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from tenon.core.approval import ApprovalRequest
from tenon.core.errors import TenonError
from tenon.core.rules import Effect, Rule, Rules
from tenon.core.threads import in_thread
from tenon.events.requests import ToolCallEvent
from tenon.extensions.approvals import Approvals, Verdict, denied
from tenon.extensions.context import ExtensionContext
from tenon.permissions.command_line import Command, CommandLine, Redirect, parse
from tenon.permissions.command_paths import destination, folders_of, mentioned_files, paths_of
from tenon.permissions.command_rules import allows, catches, narrow_pattern
from tenon.permissions.deletes import lost_file, may_delete, mentions_deleting
from tenon.permissions.files import FileGuard, Kind
from tenon.permissions.read_only import is_read_only, only_looks
from tenon.permissions.sandbox.sandbox import Sandbox
from tenon.permissions.wrappers import UNKNOWN, unwrapped

_WANTS = {"network": "asks for the network", "git": "asks to write to .git"}


class _Call:
    def __init__(self, event: ToolCallEvent, cwd: Path) -> None:
        self.id = event.tool_call_id
        self.text = str(event.input["command"])
        self.access: Sequence[str] = event.input.get("access") or ()
        self.line = parse(self.text)
        self.whole = unwrapped(self.line) if self.line else CommandLine([Command((UNKNOWN,))])
        self.folders = folders_of(self.whole, cwd)
        self.known_folders = self.folders or [cwd]


class CommandGuard:
    def __init__(self, ctx: ExtensionContext, rules: Rules, files: FileGuard) -> None:
        self._ctx, self._rules, self._files = ctx, rules, files
        self._workspace = ctx.workspace

    async def vet(self, event: ToolCallEvent, sandbox: Sandbox | None) -> Verdict:
        call = _Call(event, self._workspace.cwd)
        rule, certain = self._rule_against("deny", call)
        if rule and (certain or self._ctx.settings.yes):
            unsure = "The command might match it. Write it out plainly, without variables or nested scripts."
            return denied(rule, "" if certain else unsure)
        if self._ctx.settings.yes:
            return None
        concerns = [f"might match the rule {rule.text!r}"] if rule else []
        if rule := self._rule_against("ask", call)[0]:
            concerns.append(f"is covered by the rule {rule.text!r}")
        missing = self._missing_rules("bash", call)
        if not concerns and missing == []:
            return self._unconfined(event, sandbox)
        if not sandbox:
            reason = "would run without a sandbox"
        elif "unconfined" in call.access:
            reason = "would run outside the sandbox"
        elif obstacle := await sandbox.obstacle():
            reason = f"cannot be sandboxed ({obstacle})"
        else:
            return await self._vet_confined(call, concerns, missing)
        reasons = [*concerns, reason, *self._secrets_named(call)]
        refusal = await self._ask(call, reasons, None if concerns else missing)
        return refusal or self._unconfined(event, sandbox)

    @staticmethod
    def _unconfined(event: ToolCallEvent, sandbox: Sandbox | None) -> Verdict:
        return {"input": event.input | {"access": ["unconfined"]}} if sandbox else None

    async def _vet_confined(self, call: _Call, concerns: list[str], bash_rules: list[str] | None) -> Verdict:
        # A rule is remembered only for extra access, because a `bash` rule would lift the sandbox.
        enough = None if concerns else bash_rules
        concerns = concerns + await self._beyond_undo(call)
        wants = {kind: self._missing_rules(kind, call) for kind in _WANTS if kind in call.access}
        wants = {kind: rules for kind, rules in wants.items() if rules != []}
        if not (concerns or wants):
            return None
        narrow = not concerns and None not in wants.values()
        rules = [rule for each in wants.values() for rule in each or ()] if narrow else None
        return await self._ask(call, concerns + [_WANTS[kind] for kind in wants], rules, enough)

    async def _beyond_undo(self, call: _Call) -> list[str]:
        """Why running it unasked could do what the user cannot take back, or wants to see first."""
        if call.line is None and (mentions_deleting(call.text) or not await self._bash_can_parse(call.text)):
            return ["could not be parsed"]
        if self._ctx.settings.confirm_edits and not is_read_only(call.text):
            return ["may change files, and confirm_edits is set"]
        cwd, root = self._workspace.cwd, self._workspace.root
        if may_delete(call.whole) and (lost := await in_thread(lambda: lost_file(call.whole, cwd, root))):
            return [f"may delete ignored files, such as {self._workspace.name(lost)}, beyond undo"]
        return []

    async def _bash_can_parse(self, text: str) -> bool:
        """Our grammar has gaps, and in the sandbox it is needed only to find deletes. `-n` runs nothing."""
        shell = self._workspace.shell
        with suppress(TenonError):
            return (await self._ctx.exec([shell.program, "-n", "-c", "--", text], timeout=5)).exit_code == 0
        return False

    async def _ask(
        self, call: _Call, reasons: list[str], rules: list[str] | None, enough: list[str] | None = None
    ) -> Verdict:
        title = "Run this command?" + (f" It {' and '.join(reasons)}." if reasons else "")
        request = ApprovalRequest(title, call.text, "command", tuple(rules or ()), call.id)
        return await Approvals(self._rules, self._ctx.ui.approve).ask(request, tuple(enough or ()))

    def _rule_against(self, effect: Effect, call: _Call) -> tuple[Rule | None, bool]:
        """A rule that the call runs into, and whether it certainly does."""
        possible = None
        for kind in ("bash", *(kind for kind in _WANTS if kind in call.access)):
            for rule in self._rules.of(effect, kind):
                verdicts = {catches(rule, command) for command in call.whole.commands}
                if "yes" in verdicts or fnmatchcase(call.text.strip(), rule.pattern or "*"):
                    return rule, True
                possible = possible or (rule if "maybe" in verdicts else None)
        touched: list[tuple[Kind, Path]] = []
        if self._rules.of(effect, "read"):
            touched += [("read", path) for path in mentioned_files(call.whole, call.known_folders)]
        for redirect in (each for each in call.whole.redirects if each.writes):
            touched += [("edit", path) for path in paths_of(redirect.target, call.known_folders) or ()]
        covering = (self._files.rule_against(effect, kind, path) for kind, path in touched)
        return next(((rule, True) for rule in covering if rule), (possible, False))

    def _missing_rules(self, kind: str, call: _Call) -> list[str] | None:
        """The narrow rules that would allow the call: none if it is allowed, None if there are no such."""
        given = self._rules.of("allow", kind)
        if any(not rule.pattern for rule in given):
            missing: list[str | None] = []
        elif call.line is None:
            return None
        else:
            given += self._rules.of("allow", "bash") if kind != "bash" else []
            commands = [each for each in call.line.commands if not self._needs_no_rule(kind, each, call)]
            if kind != "bash" and not commands:  # helpers share another command's access, and get none alone
                commands = call.line.commands
            patterns = [
                narrow_pattern(each) for each in commands if not any(allows(rule, each) for rule in given)
            ]
            missing = [pattern and f"{kind}:{pattern}" for pattern in patterns]
            missing += [
                rule for each in call.line.redirects for rule in self._rules_for_redirect(kind, each, call)
            ]
        if kind == "bash":
            missing += [self._files.rule_for("read", path) for path in self._secrets(call)]
        return None if None in missing else list(dict.fromkeys(filter(None, missing)))

    def _needs_no_rule(self, kind: str, command: Command, call: _Call) -> bool:
        if kind != "bash":
            return only_looks(command)  # such as the `tail` of `npm install | tail`
        is_cd = command.words and command.words[0].text == "cd" and not command.assignments
        target = destination(command) if is_cd else None
        places = paths_of(target, call.folders) if target else None
        return bool(places) and all(place.is_relative_to(self._workspace.root) for place in places or ())

    def _rules_for_redirect(self, kind: str, redirect: Redirect, call: _Call) -> list[str | None]:
        paths = paths_of(redirect.target, call.folders)
        if paths is None or redirect.target.text.startswith(("/dev/tcp", "/dev/udp")):
            return [None]
        if kind != "bash":
            return [None for path in paths if ".git" in path.parts]
        if redirect.writes:
            return [
                self._files.rule_for("edit", path) for path in paths if not self._files.allows("edit", path)
            ]
        objection = self._workspace.policy.objection_to_reading
        closed = [path for path in paths if self._files.objection_to_reading(path, objection(path))]
        return [self._files.rule_for("read", path) for path in closed]

    def _secrets(self, call: _Call) -> list[Path]:
        paths = mentioned_files(call.whole, call.known_folders)
        return [path for path in paths if self._files.objection_to_reading(path, None)]

    def _secrets_named(self, call: _Call) -> list[str]:
        return [
            f"names {self._workspace.name(path)}, which may hold secrets" for path in self._secrets(call)[:1]
        ]
