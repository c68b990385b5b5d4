"""Notes in a corner of the window, which the model never sees. Alt+N goes to them, and Escape comes back."""

from tenon import TUI, ExtensionContext, Theme
from tenon.tui import CURSOR, Box, Overlay, Text, printable

NARROWEST_WINDOW = 80  # in a narrower one, the notes show only while you write them


class Scratchpad:
    def __init__(self, ctx: ExtensionContext, tui: TUI, theme: Theme) -> None:
        self.ctx = ctx
        self.tui = tui
        self.theme = theme
        self.draft: str | None = None  # None while the editor has the keys

    def saved(self) -> str:
        return next(reversed(self.ctx.get_entries("scratchpad")), "")

    def enter(self) -> None:
        self.draft = self.saved()
        self.tui.focus(self)

    def handle_input(self, key: str) -> None:
        draft = self.draft or ""
        if key == "escape":
            self.ctx.append_entry("scratchpad", draft)
            self.draft = None
            self.tui.blur(self)
        elif key == "backspace":
            self.draft = draft[:-1]
        elif key == "enter" or len(key) == 1:
            self.handle_paste("\n" if key == "enter" else key)

    def handle_paste(self, text: str) -> None:
        self.draft = (self.draft or "") + printable(text)

    def render(self, width: int) -> list[str]:
        if self.draft is None and (not self.saved() or self.tui.width < NARROWEST_WINDOW):
            return []
        text = self.saved() if self.draft is None else self.draft + CURSOR
        return Box(Text(text), self.theme).render(width)


def setup(ctx: ExtensionContext) -> None:
    pad: Scratchpad | None = None

    def make(tui: TUI, theme: Theme) -> Scratchpad:
        nonlocal pad
        pad = Scratchpad(ctx, tui, theme)
        pad.enter()
        return pad

    async def show() -> None:
        nonlocal pad
        await ctx.ui.custom(make, overlay=Overlay(anchor="top-right", width=32, margin=1, focus=False))
        pad = None  # Ctrl+C closed it

    @ctx.register_keybinding("alt+n", description="Write in the scratchpad")
    def write() -> None:
        if pad:
            pad.enter()
        else:
            ctx.create_task(show(), daemon=True)
