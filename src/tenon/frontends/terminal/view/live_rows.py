"""What goes in the live rows at the bottom, and in which order."""

from tenon.frontends.terminal.input.completion import Completion
from tenon.frontends.terminal.input.dialogs import Dialog
from tenon.frontends.terminal.input.focus import OpenDialog
from tenon.frontends.terminal.terminal_ui import TerminalUI
from tenon.frontends.terminal.view.overlays import cover
from tenon.tui.basics import Box
from tenon.tui.cells import CURSOR, leading_parts


def live_rows(ui: TerminalUI, completion: Completion, hint: str) -> list[str]:
    screen = ui.console.screen
    theme = ui.console.theme
    top = ui.focus.top
    width = screen.width
    height = screen.height
    if top and top.place is None:
        rows = _dialog(ui, top, width)
    else:
        rows = [row.replace(CURSOR, "") if top else row for row in _editor(ui, width)]
    # The one row as wide as the window is under the cursor, where a resize cannot shift anything.
    rows.append(theme.fg("border", "─" * width))
    if top and isinstance(top.component, Dialog):
        hint = top.component.footer_text()
    if hint:
        rows.append(theme.fg("dim", leading_parts(f"  {hint}", " · ", width)))
    elif not ui.is_revealed:
        rows.append("")
    elif top:
        rows += ui.footer.render(width)
    else:
        menu = completion.render(width, height)
        rows += menu or ui.widgets.render("below_editor", width) + ui.footer.render(width)
    tail = ui.feed.live(width, with_tools=top is None)
    return [*tail[max(0, len(tail) + len(rows) - height) :], *rows]


def with_overlays(ui: TerminalUI, live: list[str]) -> tuple[list[str], list[str]]:
    """The rows to print for good, and a whole window of live ones, since an overlay may be anywhere in it."""
    screen = ui.console.screen
    finished, lent = ui.scrollback.lend(max(0, screen.height - len(live)))
    rows = [*lent, *live][-screen.height :]
    rows += [""] * (screen.height - len(rows))
    for each in ui.focus.floating:
        assert each.place
        rows = cover(rows, each.component, each.place, screen.width)
    return finished, rows


def _editor(ui: TerminalUI, width: int) -> list[str]:
    widgets = ui.widgets.render("above_editor", width)
    return [*ui.activity.render(width), *[""] * bool(widgets), *widgets, "", *ui.editor_slot.render(width)]


def _dialog(ui: TerminalUI, top: OpenDialog, width: int) -> list[str]:
    has_draft = bool(ui.editor_slot.get_text())
    dialog = top.component
    ui.focus.drawing(top, has_draft)
    if top.framed:
        under = [row.replace(CURSOR, "") for row in ui.editor_slot.render(width)]
        return ["", *Box(dialog, ui.console.theme).render(width), *under]
    rows = ["", *dialog.render(width)]
    takes_keys = dialog.dormant if isinstance(dialog, Dialog) and dialog.unprompted else ui.focus.is_typing
    if has_draft and takes_keys:
        draft = ui.editor_slot.render(width)
        rows += ["", *([row for row in draft if CURSOR in row] or draft[-1:])]
    return rows
