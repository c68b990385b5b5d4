"""Keeps the files that changed since Tenon started in view, above the editor."""

from collections import Counter

from tenon import ExtensionContext
from tenon.events.files import AfterEditEvent
from tenon.tui import Text


def setup(ctx: ExtensionContext) -> None:
    edits: Counter[str] = Counter()

    @ctx.on("after_edit")
    def note(event: AfterEditEvent) -> None:
        edits[event.path] += 1
        names = ", ".join(path if times == 1 else f"{path} ×{times}" for path, times in edits.most_common(8))
        ctx.ui.set_widget(
            "changed", lambda tui, theme: Text(f"{theme.fg('dim', 'Changed:')} {names}", indent=2)
        )

    @ctx.on("session_switch")
    def forget() -> None:
        edits.clear()
        ctx.ui.set_widget("changed", None)
