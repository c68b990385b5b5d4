"""Putting the settings files to work, and saying what became of each part of them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tenon import ExtensionContext, Finding, TenonError, personal_path, read_hooks, read_json
from tenon.bundled.claude.claude_rules import translate
from tenon.bundled.claude.hook_events import HookEvents
from tenon.bundled.claude.hook_runner import ActiveHook, HookRunner

_EFFECTS = ("deny", "ask", "allow")
_KNOWN = {"$schema", "description", "permissions", "hooks", "disableAllHooks", "disabledMcpjsonServers"}
_KNOWN |= {"enableAllProjectMcpServers", "enabledMcpjsonServers"}  # trust decides that
_ADVICE = {
    "additionalDirectories": "use --add-dir",
    "enabledPlugins": "install them with `tenon install`",
    "env": "export the variables before you start Tenon",
    "model": "use --model",
}


class ClaudeSettings:
    def __init__(self, ctx: ExtensionContext) -> None:
        self._ctx = ctx
        self._runner = HookRunner(ctx)
        self.hooks = HookEvents(ctx, self._runner)
        self._findings: list[Finding] = []
        self._withdrawals: list[Callable[[], None]] = []

    def load(self, files: list[Path]) -> None:
        while self._withdrawals:
            self._withdrawals.pop()()
        self._findings = []
        tables = {path: self._read(path) for path in files}
        hooks = []
        for path, table in tables.items():
            self._add_rules(path, table.get("permissions", {}))
            self._note_unused(path, [key for key in table if key not in _KNOWN])
            hooks += self._hooks_of(path, table.get("hooks"), self._turned_off(path, tables))
        self._runner.hooks = hooks
        self.hooks.listen()

    def report(self) -> None:
        for finding in self._findings:
            self._ctx.report(finding.kind, finding.path, finding.state, finding.note)

    def _read(self, path: Path) -> dict[str, Any]:
        try:
            return read_json(path)
        except TenonError as error:
            self._findings.append(Finding.of_error("settings", path, error))
            return {}

    def _may_grant(self, path: Path) -> bool:
        """Trust covers the files in the project's root. A subfolder's can only forbid."""
        root = self._ctx.workspace.root
        in_subfolder = self._ctx.cwd.is_relative_to(path.parent.parent) and root in path.parents[2:]
        return not in_subfolder and self._ctx.trusts(path)

    def _turned_off(self, path: Path, tables: dict[Path, dict[str, Any]]) -> bool:
        """An untrusted project cannot turn off the user's own hooks."""
        own_folder = personal_path(".claude")
        return self._ctx.config.get("hooks") is False or any(
            table.get("disableAllHooks") is True and other.parent in (path.parent, own_folder)
            for other, table in tables.items()
        )

    def _add_rules(self, path: Path, permissions: object) -> None:
        if not isinstance(permissions, dict):
            self._findings.append(
                Finding("settings", path, "not understood", '"permissions" must be an object')
            )
            return
        self._note_unused(path, [key for key in permissions if key not in _EFFECTS])
        for effect in _EFFECTS:
            listed = permissions.get(effect) or []
            entries = listed if isinstance(listed, list) else [listed]
            if entries and effect == "allow" and not self._may_grant(path):
                self._findings.append(Finding("allow rules in", path, "waiting for trust"))
                continue
            used = [str(entry) for entry in entries if self._add_rule(path, effect, entry)]
            if used:
                self._findings.append(Finding(f"{effect} rules in", path, note=", ".join(used)))

    def _add_rule(self, path: Path, effect: str, entry: object) -> bool:
        try:
            rules = translate(entry, effect == "allow", path.parent.parent, self._ctx)
            if isinstance(rules, str):
                self._findings.append(Finding(f"{effect} rule in", path, "covered", f"{entry}: {rules}"))
                return False
            self._withdrawals.append(self._ctx.register_rules(**{effect: rules}))
        except TenonError as error:
            self._findings.append(Finding(f"{effect} rule in", path, "not understood", f"{entry}: {error}"))
            return False
        return True

    def _note_unused(self, path: Path, keys: list[str]) -> None:
        if keys:
            explained = [f"{key} ({_ADVICE[key]})" if key in _ADVICE else key for key in keys]
            self._findings.append(Finding("settings in", path, "not used", ", ".join(explained)))

    def _hooks_of(self, path: Path, value: object, turned_off: bool) -> list[ActiveHook]:
        table = read_hooks(value)
        self._findings += [Finding("hook in", path, "not used", note) for note in table.unused]
        self._findings += [Finding("hook in", path, "not understood", note) for note in table.broken]
        if table.usable and turned_off:
            self._findings.append(Finding("hooks in", path, "covered", "a setting turns them off"))
            return []
        runs = self._may_grant(path)
        for hook in table.usable:
            note = f"{hook.event} {hook.matcher}".strip() + f" runs {hook.command}"
            self._findings.append(Finding("hook in", path, "used" if runs else "waiting for trust", note))
        return [ActiveHook(command, path) for command in table.usable if runs]
