"""The commands that only the terminal has."""

from collections.abc import Iterable, Iterator

from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage
from tenon.core.text import clipboard_escape
from tenon.extensions.components import Theme
from tenon.extensions.context import ExtensionContext
from tenon.extensions.registry import Keybinding
from tenon.frontends.terminal.input.controls import RESERVED
from tenon.frontends.terminal.terminal_ui import TerminalUI
from tenon.tui.cells import hang, one_line, pad, visible_width, wrap
from tenon.tui.keymap import ACTIONS, needs_extended_keys, normalise

_WRITING = {"@FILE": "Attach a file or folder", "!COMMAND": "Run it; with !! the model is not told"}
_MAIN_ACTIONS = ("submit", "follow_up", "newline", "interrupt", "cycle_mode", "expand_tools", "clear")


class TerminalCommands:
    def __init__(self, ui: TerminalUI) -> None:
        self._ui = ui
        self._keys = ui.console.keys

    def setup(self, ctx: ExtensionContext) -> None:
        ctx.register_command("help", self.help)
        ctx.register_command("hotkeys", self.hotkeys)
        ctx.register_command("copy", self.copy)
        ctx.register_command("quit", lambda: self._ui.shutdown(), aliases=["exit"], description="Exit")
        ctx.register_command(
            "theme",
            self.theme,
            args="[name]",
            complete=lambda text: [name for name in ctx.ui.get_themes() if name.startswith(text)],
        )

    def help(self, cmd: ExtensionContext) -> None:
        """List the commands and the main keys"""
        commands = {
            ", ".join(f"/{name}" for name in (each.name, *each.aliases)) + f" {each.args}": each.description
            for each in cmd.get_commands()
        }
        self._show({"Commands": commands, "Writing": _WRITING | self._described(_MAIN_ACTIONS)})

    def hotkeys(self) -> None:
        """List all keys"""
        bindings = {}
        for each in self._ui.view.registry.keybindings.values():
            keys = ", ".join(self._keys.bound_to(each.key)) or each.key
            bindings[keys] = f"{each.description or each.owner}. {self._problem(each)}"
        self._show({"Keys": self._described(ACTIONS), "Keys of extensions": bindings})

    async def theme(self, cmd: ExtensionContext, args: str) -> str | None:
        """Change the colours"""
        name = args or await cmd.ui.select(f"Theme: {cmd.ui.theme.name}", cmd.ui.get_themes())
        if name and cmd.ui.set_theme(name):
            return f'Theme: {name}. To keep it, put theme = "{name}" in settings.toml.'
        return None

    def copy(self, cmd: ExtensionContext) -> str:
        """Copy the last reply"""
        replies = (
            each.text for each in reversed(cmd.session.context()) if isinstance(each, AssistantMessage)
        )
        text = next(filter(None, replies), "")
        if not text:
            raise TenonError("There is no reply to copy yet.")
        self._ui.console.device.write(clipboard_escape(text))
        return "Sent the last reply to the terminal's clipboard."

    def key_warnings(self) -> Iterator[str]:
        for binding in self._ui.view.registry.keybindings.values():
            if problem := self._problem(binding):
                yield f"{binding.owner}: {problem}"

    def _problem(self, binding: Keybinding) -> str:
        keys = self._keys.bound_to(binding.key)
        advice = f'To use another key, set "{binding.key}" = "alt+k" under [keybindings] in settings.toml.'
        if normalise(binding.key) is None:
            return f"{binding.key!r} is not a key like 'ctrl+k'."
        if any(self._keys.matches(key, action) for key in keys for action in RESERVED):
            return f"{keys[0]} is reserved. {advice}"
        if keys and all(map(needs_extended_keys, keys)) and not self._ui.console.device.extended_keys:
            return f"This terminal does not say that it can send {keys[0]}. {advice}"
        return ""

    def _described(self, actions: Iterable[str]) -> dict[str, str]:
        keys = self._keys.keys
        return {", ".join(keys(each)): ACTIONS[each][1] for each in actions if keys(each)}

    def _show(self, sections: dict[str, dict[str, str]]) -> None:
        for title, entries in sections.items():
            if entries:
                self._ui.feed.show(_Glossary(title, entries, self._ui.console.theme))


class _Glossary:
    def __init__(self, title: str, entries: dict[str, str], theme: Theme) -> None:
        self._title = title
        self._theme = theme
        self._entries = {one_line(term): one_line(text) for term, text in entries.items()}

    def render(self, width: int) -> list[str]:
        theme = self._theme
        rows = [self._theme.bold(self._title)]
        column = min(max(map(visible_width, self._entries)), width // 3, 28) + 2
        for term, text in self._entries.items():
            name, space, hint = term.partition(" ") if "," not in term else (term, "", "")
            label = theme.fg("accent", name) + space + theme.fg("dim", hint)
            if visible_width(term) > column - 2:
                rows += hang("  ", wrap(label, width - 2))
                label = ""
            if label or text:
                rows += hang("  " + pad(label, column), wrap(text, width - column - 2))
        return rows
