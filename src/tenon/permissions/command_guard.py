"""Deciding on a shell command, before it runs and while it does: deny it, ask, confine it, or let it go."""

import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from tenon.core.approval import ApprovalRequest
from tenon.core.rules import Effect, Rule
from tenon.events import CommandAccessEvent, ToolCallEvent
from tenon.extensions.approvals import Approvals, Verdict, denied
from tenon.extensions.context import ExtensionContext
from tenon.permissions.command_line import CommandLine, Redirect, SimpleCommand, parse
from tenon.permissions.command_paths import destination, folders_of, mentioned_files, paths_of
from tenon.permissions.command_rules import allows, catches, narrow_pattern
from tenon.permissions.file_guard import FileGuard, Kind
from tenon.permissions.read_only import is_read_only, only_looks
from tenon.permissions.wrappers import UNKNOWN, unwrapped
from tenon.tools.bash import bash_tool
from tenon.workspace.shell.state import ShellState

_WANTS = {"network": "the network", "git": "to write to .git"}
_ONLY_LOOKING = (
    "Not run: nothing may be changed now, and with no sandbox only commands known to just look can run"
)


class _BashCall:
    """A command line and what it asks for. It is parsed only if a rule has to be held against it."""

    def __init__(
        self, text: str, cwd: Path, access: Sequence[str], call_id: str, earlier: Sequence[str] = ()
    ) -> None:
        self.text = text
        self.cwd = cwd
        self.access = access
        self.call_id = call_id
        self.earlier = earlier  # what other commands left in the shell that no rule has judged, as lines

    @cached_property
    def line(self) -> CommandLine | None:
        return parse(self.text)

    @cached_property
    def whole(self) -> CommandLine:
        return unwrapped(self.line) if self.line else CommandLine([SimpleCommand((UNKNOWN,))])

    @cached_property
    def folders(self) -> list[Path] | None:
        return folders_of(self.whole, self.cwd)

    @property
    def known_folders(self) -> list[Path]:
        return self.folders or [self.cwd]


class CommandGuard:
    def __init__(self, ctx: ExtensionContext, approvals: Approvals, files: FileGuard) -> None:
        self._ctx = ctx
        self._workspace = ctx.workspace
        self._rules = ctx.workspace.rules
        self._approvals = approvals
        self._files = files

    async def obstacle(self) -> str | None:
        """Why the model's commands cannot be sandboxed, if they cannot."""
        if not self._is_built_in():
            return "an extension has replaced the bash tool"
        return await self._workspace.shell.sandbox_obstacle()

    async def vet(self, event: ToolCallEvent) -> Verdict:
        """The verdict on a `bash` call."""
        given = event.input
        workdir = given.get("workdir")
        state = self._workspace.shell.state_of(event.agent)
        cwd = self._workspace.resolve(workdir) if workdir else state.cwd
        earlier = self._unvetted(state, cwd)
        call = _BashCall(str(given["command"]), cwd, given.get("access") or (), event.tool_call_id, earlier)
        refusal, concerns = self._objections(call)
        if refusal:
            return refusal
        if "read_only" in call.access:
            return await self._vet_read_only(event, call, concerns)
        if self._ctx.settings.yes:
            return None
        if not concerns and self._lifts_sandbox(call):
            return {"input": given | {"access": ["unconfined"]}} if self._is_built_in() else None
        if given.get("keep"):
            return await self._vet_unconfined(call, concerns, "would be left running, outside the sandbox")
        if obstacle := await self.obstacle():
            return await self._vet_without_sandbox(call, concerns, obstacle)
        if "unconfined" in call.access:
            return await self._vet_unconfined(call, concerns, "would run outside the sandbox")
        return await self._vet_confined(call, concerns)

    async def vet_input(self, event: ToolCallEvent) -> Verdict:
        """What is typed into a job may be a command too."""
        running = self._workspace.shell.jobs.running()
        job = next((each for each in running if each.number == int(event.input["id"])), None)
        if job is None:
            return None  # the tool says why not
        call = _BashCall(str(event.input["input"]), self._workspace.shell.state.cwd, (), event.tool_call_id)
        rule, certain = self._rule_against("deny", call)
        if rule and certain:
            return denied(rule)
        settings = self._ctx.settings
        rule, certain = self._rule_against("ask", call)
        is_free = (job.sandboxed and not settings.confirm_edits) or any(
            not each.pattern
            for kind in ("job", "bash")
            for each in self._rules.of("allow", kind, users_own=True)
        )
        if settings.yes or (is_free and not certain and not self._rules.of("ask", "job")):
            return None
        why = "It may change files." if job.sandboxed else "It runs outside the sandbox."
        title = f"Type this into job {job.number} ({job.process.command[:60]})? {why}"
        offered = () if is_free else ("job",)
        request = ApprovalRequest(title, call.text, "text", (), call.call_id, offered)
        return await self._approvals.ask(request, offered)

    async def command_access(self, event: CommandAccessEvent) -> Verdict:
        """The verdict on what a sandboxed command has reached for."""
        if event.kind not in _WANTS:
            return await self._files.command_access(event)
        kind = event.kind
        call = _BashCall(event.command, self._workspace.cwd, [kind], event.tool_call_id)
        denial, certain = self._rule_for_kind("deny", kind, call)
        if denial and (certain or self._ctx.settings.yes):
            return denied(denial)
        rule = denial or self._rule_for_kind("ask", kind, call)[0]
        missing = self._missing_rules(kind, call)
        if self._ctx.settings.yes or (missing == [] and not rule):
            return {"approved": True}
        is_plain = event.target in ("", str(self._workspace.root / ".git"))
        title = f"This command wants {_WANTS[kind]}{'' if is_plain else f' ({event.target})'}. Allow it?"
        if rule:
            request = ApprovalRequest(title, call.text, "command", (), call.call_id)
        else:
            request = ApprovalRequest(
                title, call.text, "command", tuple(missing or ()), call.call_id, (kind,)
            )
        return await self._approvals.ask(request, request.session_rules) or {"approved": True}

    def _is_built_in(self) -> bool:
        """Not if an extension has replaced the tool: its commands run wherever it likes."""
        return any(tool is bash_tool() for tool in self._ctx.get_all_tools())

    def _objections(self, call: _BashCall) -> tuple[Verdict, list[str]]:
        """The refusal by a deny rule, or else what the rules give reason to ask about."""
        rule, certain = self._rule_against("deny", call)
        if rule and (certain or self._ctx.settings.yes):
            unsure = "The command might match it. Write it out plainly, without variables or nested scripts."
            return denied(rule, "" if certain else unsure), []
        concerns = [f"might match the rule {rule.text!r}"] if rule else []
        if rule := self._rule_against("ask", call)[0]:
            concerns.append(f"is covered by the rule {rule.text!r}")
        return None, concerns

    def _lifts_sandbox(self, call: _BashCall) -> bool:
        """Only the user's own rules do, and not once a sandboxed command has changed what a name means."""
        rules = self._rules.of("allow", "bash", users_own=True)
        if not rules or (call.earlier and all(rule.pattern for rule in rules)):
            return False
        return self._missing_rules("bash", call, users_own=True) == []

    def _unvetted(self, state: ShellState, cwd: Path) -> list[str]:
        is_inside = any(map(cwd.is_relative_to, (state.start, *self._workspace.policy.folders)))
        lines = [] if is_inside else [f"cd {shlex.quote(str(cwd))}"]
        for name in sorted(state.unvetted):
            value = state.variables[name]
            lines.append(f"unset {name}" if value is None else f"export {name}={shlex.quote(value)}")
        return lines

    async def _vet_read_only(self, event: ToolCallEvent, call: _BashCall, concerns: list[str]) -> Verdict:
        if event.input.get("keep"):
            return {"block": True, "reason": "Nothing may be changed now, so nothing can be left running."}
        if obstacle := await self.obstacle():
            if not is_read_only(call.text):
                return {"block": True, "reason": f"{_ONLY_LOOKING} ({obstacle})."}
            plain = {name: value for name, value in event.input.items() if name != "access"}
            refusal = (
                None if self._ctx.settings.yes else await self._vet_without_sandbox(call, concerns, obstacle)
            )
            return refusal or {"input": plain}
        refusal = await self._ask(call, concerns) if concerns else None
        return refusal or {"input": event.input | {"access": ["read_only", *{"offline"} & set(call.access)]}}

    async def _vet_without_sandbox(self, call: _BashCall, concerns: list[str], obstacle: str) -> Verdict:
        if not (concerns or call.earlier) and self._missing_rules("bash", call) == []:
            is_users_own = self._missing_rules("bash", call, users_own=True) == []
            if is_users_own or not self._may_reach_guarded(call):
                return None
        is_chosen = not self._ctx.settings.sandbox
        reason = "would run without a sandbox" if is_chosen else f"cannot be sandboxed ({obstacle})"
        return await self._vet_unconfined(call, concerns, reason)

    def _may_reach_guarded(self, call: _BashCall) -> bool:
        """Whether it could change `.git` or a file that grants power, as far as its words tell."""
        changing = [command for command in call.whole.commands if not only_looks(command)]
        words = [
            word for command in changing for word in command.words[1:] if word.text not in ("", ".", "./")
        ]
        root = self._workspace.root
        for word in words:
            paths = paths_of(word, call.folders, follow=False)
            if paths is None or any(map(root.is_relative_to, paths)):
                return True
            if any(path.is_relative_to(root) and self._workspace.policy.objection(path) for path in paths):
                return True
        return False

    async def _vet_unconfined(self, call: _BashCall, concerns: list[str], reason: str) -> Verdict:
        reasons = [*concerns, reason, *self._secrets_named(call)]
        if earlier := call.earlier:
            call = _BashCall("\n".join([*earlier, call.text]), call.cwd, call.access, call.call_id)
            reasons.append(f"would take over `{earlier[0].partition('=')[0]}` from an earlier command")
            return await self._ask(call, reasons)
        rules = () if concerns else self._missing_rules("bash", call, users_own=True) or ()
        return await self._ask(call, reasons, rules, rules)

    async def _vet_confined(self, call: _BashCall, concerns: list[str]) -> Verdict:
        by_rule = bool(concerns)
        if self._ctx.settings.confirm_edits and not is_read_only(call.text):
            concerns = [*concerns, "may change files, and confirm_edits is set"]
        wants = {kind: self._missing_rules(kind, call) for kind in _WANTS if kind in call.access}
        wants = {kind: rules for kind, rules in wants.items() if rules != []}
        reasons = concerns + [f"wants {_WANTS[kind]}" for kind in wants]
        if concerns:  # no rule is offered, because a `bash` rule would lift the sandbox
            enough = None if by_rule else self._missing_rules("bash", call, users_own=True)
            return await self._ask(call, reasons, enough=enough or ())
        if not wants:
            return None
        narrow = [] if None in wants.values() else [rule for each in wants.values() for rule in each or ()]
        return await self._ask(call, reasons, narrow, list(wants), enough=list(wants))

    async def _ask(
        self,
        call: _BashCall,
        reasons: list[str],
        always: Sequence[str] = (),
        for_session: Sequence[str] = (),
        enough: Sequence[str] = (),
    ) -> Verdict:
        title = f"Run this command? It {' and '.join(reasons)}."
        request = ApprovalRequest(
            title, call.text, "command", tuple(always), call.call_id, tuple(for_session)
        )
        return await self._approvals.ask(request, tuple(enough))

    def _rule_against(self, effect: Effect, call: _BashCall) -> tuple[Rule | None, bool]:
        """A rule that the call runs into, and whether it certainly does."""
        possible = None
        for kind in ("bash", *(kind for kind in _WANTS if kind in call.access)):
            rule, certain = self._rule_for_kind(effect, kind, call)
            if certain:
                return rule, True
            possible = possible or rule
        touched: list[tuple[Kind, Path]] = []
        if self._rules.of(effect, "read"):
            touched += [("read", path) for path in mentioned_files(call.whole, call.known_folders)]
        if self._rules.of(effect, "edit"):
            for redirect in (each for each in call.whole.redirects if each.writes):
                touched += [("edit", path) for path in paths_of(redirect.target, call.known_folders) or ()]
        covering = (self._rules.against(effect, kind, path) for kind, path in touched)
        return next(((rule, True) for rule in covering if rule), (possible, False))

    def _rule_for_kind(self, effect: Effect, kind: str, call: _BashCall) -> tuple[Rule | None, bool]:
        possible = None
        for rule in self._rules.of(effect, kind):
            verdicts = {catches(rule, command) for command in call.whole.commands}
            if "yes" in verdicts or fnmatchcase(call.text.strip(), rule.pattern or "*"):
                return rule, True
            possible = possible or (rule if "maybe" in verdicts else None)
        return possible, False

    def _missing_rules(self, kind: str, call: _BashCall, *, users_own: bool = False) -> list[str] | None:
        """The narrow rules that would allow the call: none if it is allowed, None if there are no such."""
        given = self._rules.of("allow", kind, users_own=users_own)
        given += self._rules.of("allow", "bash", users_own=True) if kind != "bash" else []
        if any(not rule.pattern for rule in given):
            missing: list[str | None] = []
        elif call.line is None:
            return None
        else:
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

    def _needs_no_rule(self, kind: str, command: SimpleCommand, call: _BashCall) -> bool:
        if kind != "bash":
            return only_looks(command)  # such as the `tail` of `npm install | tail`
        is_cd = command.words and command.words[0].text == "cd" and not command.assignments
        target = destination(command) if is_cd else None
        places = paths_of(target, call.folders) if target else None
        return bool(places) and all(place.is_relative_to(self._workspace.root) for place in places or ())

    def _rules_for_redirect(self, kind: str, redirect: Redirect, call: _BashCall) -> list[str | None]:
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

    def _secrets(self, call: _BashCall) -> list[Path]:
        paths = mentioned_files(call.whole, call.known_folders)
        return [path for path in paths if self._files.objection_to_reading(path, None)]

    def _secrets_named(self, call: _BashCall) -> list[str]:
        return [
            f"names {self._workspace.name(path)}, which may hold secrets" for path in self._secrets(call)[:1]
        ]
