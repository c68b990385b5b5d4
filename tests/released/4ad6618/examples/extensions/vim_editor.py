"""Vim's modes in the editor. Escape leaves insert mode; a second one interrupts, as it usually does."""

from tenon import ExtensionContext
from tenon.tui import Editor

# What a key of normal mode stands for, in the default editor's keys.
KEYS = {
    "h": ["left"],
    "j": ["down"],
    "k": ["up"],
    "l": ["right"],
    "b": ["alt+b"],
    "e": ["alt+f"],
    "w": ["alt+f", "right"],
    "0": ["home"],
    "$": ["end"],
    "x": ["delete"],
    "u": ["ctrl+_"],
    "p": ["ctrl+y"],
    "D": ["ctrl+k"],
    "dd": ["end", "ctrl+u"],
    "dw": ["alt+d"],
}
INSERTING = {"i": [], "a": ["right"], "I": ["home"], "A": ["end"], "o": ["end", "ctrl+j"], "cw": ["alt+d"]}


class VimEditor(Editor):
    inserting = True
    pending = ""  # the first key of two

    def handle_input(self, key: str) -> bool:
        if key == "escape" and (self.inserting or self.pending):
            self.inserting, self.pending = False, ""
            return True
        if self.inserting or len(key) > 1:
            return super().handle_input(key)
        command = self.pending + key
        self.pending = command if command in ("c", "d") else ""
        for each in (KEYS | INSERTING).get(command, []):
            super().handle_input(each)
        self.inserting = command in INSERTING
        return True

    def set_text(self, text: str) -> None:
        super().set_text(text)
        self.inserting = True

    def prompt(self) -> str:
        return super().prompt() if self.inserting else self.theme.fg("warning", "N ")


def setup(ctx: ExtensionContext) -> None:
    ctx.ui.set_editor_component(VimEditor)
