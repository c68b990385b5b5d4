"""What goes in the live rows at the bottom, and in which order."""

from tenon.frontends.terminal.completion import Completion
from tenon.frontends.terminal.dialogs import Question
from tenon.frontends.terminal.ui import TerminalUI
from tenon.tui.cells import CURSOR, truncate
from tenon.tui.text import Box


def live_rows(ui: TerminalUI, completion: Completion, hint: str) -> list[str]:
    screen, theme, top = ui.console.screen, ui.console.theme, ui.focus.top
    width, height = screen.width, screen.height
    if top is None:
        above = ui.widgets.render("above_editor", width)
        rows = [*ui.activity.render(width), *[""] * bool(above), *above, "", *ui.editor_slot.render(width)]
    else:
        rows = ["", *(Box(top.component, theme) if top.overlay else top.component).render(width)]
        ui.focus.drawn(top)
        if top.overlay or (
            ui.editor_slot.get_text() and (isinstance(top.component, Question) or ui.focus.is_typing)
        ):
            draft = ui.editor_slot.render(width)
            if top.overlay or any(CURSOR in row for row in rows):
                draft = [row.replace(CURSOR, "") for row in draft]
            rows += ["", *(draft if top.overlay else draft[-1:])]
    # The one row as wide as the window is under the cursor, where a resize cannot shift anything.
    rows.append(theme.fg("border", "─" * width))
    if hint:
        rows.append(theme.fg("muted", truncate(f"  {hint}", width)))
    elif top is None and (menu := completion.render(width, height)):
        rows += menu
    else:
        rows += [*(() if top else ui.widgets.render("below_editor", width)), *ui.footer.render(width)]
    tail = ui.conversation.live(width, with_tools=top is None)
    return [*tail[max(0, len(tail) + len(rows) - height) :], *rows]
