"""How messages, notices and edits look."""

from tenon.core.edits import FileEdit
from tenon.core.entries import CustomEntry
from tenon.core.messages import CustomMessage
from tenon.core.text import as_displayed, counted
from tenon.extensions.components import Component, Theme
from tenon.extensions.ui import Level
from tenon.frontends.terminal.view.view import BlockOptions, View
from tenon.tui.cells import fold, hang, one_line, pad, printable, truncate, unstyled, visible_width, wrap
from tenon.tui.diff_view import Diff, has_diff
from tenon.tui.markdown_view import LONGEST_LINE, Markdown

_MOST_CHARACTERS = 200_000  # of one text, even when expanded
_MESSAGE_ROWS = 12
_DIFF_LINES = 40
_MARKS = {
    "info": ("dim", "muted", "•"),
    "warning": ("warning", "warning", "!"),
    "error": ("error", "error", "✗"),
}
_DONE = {"create": "Created", "update": "Edited", "delete": "Deleted", "move": "Moved"}


def paragraphs(text: str, width: int) -> list[str]:
    """The rows of plain text from outside."""
    rows: list[str] = []
    for line in printable(_bounded(text)).split("\n"):
        rows += wrap(line, width) if len(line) <= LONGEST_LINE else fold(line, width, at_spaces=True)
    return rows


def output_rows(text: str, width: int, view: View, most: int, *, tail: bool = False) -> list[str]:
    """A program's output: all of it when expanded, else its first or last `most` lines, one row each."""
    text = text.strip("\n")
    if view.expanded:
        lines = _bounded(text).split("\n") if text else []
        return [view.theme.fg("muted", row) for line in lines for row in fold(_as_seen(line), width)]
    if not text or not most:
        return []
    hidden = text.count("\n") + 1 - most
    if hidden == 1:  # the line that says so would take its place
        most = most + 1
        hidden = 0
    lines = text.rsplit("\n", most)[-most:] if tail else text.split("\n", most)[:most]
    rows = [view.theme.fg("muted", truncate(_as_seen(line, 20 * width), width)) for line in lines]
    if hidden > 0:
        rows.insert(0 if tail else most, truncate(view.more(counted(hidden, "more line")), width))
    return rows


def _as_seen(line: str, most: int | None = None) -> str:
    return printable(as_displayed(line)[:most])


def _bounded(text: str) -> str:
    over = len(text) - _MOST_CHARACTERS
    return f"{text[:_MOST_CHARACTERS]}\n[{counted(over, 'more character')}]" if over > 0 else text


class Said:
    """What the user sent."""

    def __init__(self, text: str, view: View, images: int = 0) -> None:
        self._text = text
        self._view = view
        self._images = images

    def render(self, width: int) -> list[str]:
        view = self._view
        theme = self._view.theme
        text = self._text if view.expanded else self._text[: (_MESSAGE_ROWS + 2) * width]
        rows = paragraphs(text.strip("\n"), width - 2)
        if not view.expanded and (len(rows) > _MESSAGE_ROWS + 1 or text != self._text):
            lines = self._text.strip("\n").count("\n") + 1
            size = counted(lines, "line") if lines > _MESSAGE_ROWS else counted(len(self._text), "character")
            rows[_MESSAGE_ROWS:] = [truncate(view.more(f"{size} in all"), width - 2)]
        if self._images:
            rows.append(theme.fg("dim", f"with {counted(self._images, 'image')}"))
        return [theme.bg("user_message", pad(row, width)) for row in hang(theme.fg("accent", "› "), rows)]


class Notice:
    def __init__(self, text: str, level: Level, theme: Theme) -> None:
        self._text = text
        self._level = level
        self._theme = theme

    def render(self, width: int) -> list[str]:
        mark_color, color, mark = _MARKS[self._level]
        rows = [self._theme.fg(color, row) for row in paragraphs(self._text.strip("\n"), width - 2)]
        return hang(self._theme.fg(mark_color, f"{mark} "), rows)


class CommandOutput:
    """A slash command's text."""

    def __init__(self, text: str, theme: Theme) -> None:
        self._text = text.strip("\n")
        self._diff = Diff(text, theme) if has_diff(text) else None

    def render(self, width: int) -> list[str]:
        return hang("  ", self._diff.render(width - 2) if self._diff else paragraphs(self._text, width - 2))


class Divider:
    def __init__(self, label: str, theme: Theme) -> None:
        self._label = one_line(label)
        self._theme = theme

    def render(self, width: int) -> list[str]:
        return [self._theme.fg("dim", truncate(f"── {self._label} ──", width))]


class Summary:
    """What stands for messages that were compacted, or for a branch that was left."""

    def __init__(self, label: str, text: str, view: View) -> None:
        self._label = label
        self._text = text
        self._view = view

    def render(self, width: int) -> list[str]:
        view = self._view
        if not view.expanded:
            label = f"{self._label} ({view.keys.label('expand_tools')})"
            return Divider(label, view.theme).render(width)
        return Divider(self._label, view.theme).render(width) + Markdown(self._text, view.theme).render(width)


class ThinkingTitle:
    def __init__(self, view: View) -> None:
        self._view = view

    def render(self, width: int) -> list[str]:
        view = self._view
        label = "Thinking"
        if not view.shows_thinking:
            label = f"{view.hidden_thinking_label or 'Thinking …'} ({view.keys.label('toggle_thinking')})"
        return [view.theme.fg("dim", truncate(one_line(label), width))]


class Thought:
    def __init__(self, part: Component, view: View) -> None:
        self._part = part
        self._view = view

    def render(self, width: int) -> list[str]:
        theme = self._view.theme
        rows = self._part.render(width - 2) if self._view.shows_thinking else []
        return [theme.fg("border", "│ ") + theme.fg("dim", theme.italic(unstyled(row))) for row in rows]


class ExtensionMessage:
    def __init__(self, message: CustomMessage, view: View) -> None:
        self._message = message
        self._view = view

    def render(self, width: int) -> list[str]:
        view = self._view
        kind = self._message.custom_type
        renderer = view.registry.message_renderers.get(kind)
        rows = view.custom(f"{kind} messages", renderer, width, self._message, BlockOptions(view.expanded))
        if rows is not None:
            return rows
        rows = paragraphs(self._message.content.strip("\n"), width - 2)
        if not view.expanded and len(rows) > _MESSAGE_ROWS + 1:
            rows[_MESSAGE_ROWS:] = [
                truncate(view.more(counted(len(rows) - _MESSAGE_ROWS, "more line")), width - 2)
            ]
        title = view.theme.fg("dim", truncate(one_line(kind), width - 2))
        return hang(view.theme.fg("dim", "• "), [title, *rows])


class ExtensionEntry:
    def __init__(self, entry: CustomEntry, view: View) -> None:
        self._entry = entry
        self._view = view

    def render(self, width: int) -> list[str]:
        view = self._view
        kind = self._entry.custom_type
        renderer = view.registry.entry_renderers.get(kind)
        return view.custom(f"{kind} entries", renderer, width, self._entry, BlockOptions(view.expanded)) or []


class EditBlock:
    """An edit that landed."""

    def __init__(self, edit: FileEdit, view: View) -> None:
        self._edit = edit
        self._view = view

    def render(self, width: int) -> list[str]:
        edit = self._edit
        view = self._view
        theme = self._view.theme
        most = 50 * _DIFF_LINES if view.expanded else _DIFF_LINES // (1 if edit.action == "update" else 4)
        diff = Diff(edit.diff, theme, names=False, limit=most, whole_lines=view.expanded)
        name = printable(f"{edit.moved_from} to {edit.path}" if edit.moved_from else edit.path)
        title = f"{theme.bold(_DONE[edit.action])} {name}  {tally(diff, theme)}".rstrip()
        rows = wrap(title, width - 2) + diff.render(width - 2)
        if diff.hidden:
            rows.append(truncate(view.more(counted(diff.hidden, "more line")), width - 2))
        return hang(theme.fg("success", "● "), rows)


class ClosingLine:
    """The line that ends a request."""

    def __init__(self, edits: list[FileEdit], theme: Theme) -> None:
        self._paths = list(dict.fromkeys(edit.path for edit in edits))
        self._theme = theme

    def render(self, width: int) -> list[str]:
        """With as many of their names as fit."""
        total = f"Changed {counted(len(self._paths), 'file')}"
        advice = " · /diff to see, /undo to take back"
        names = ""
        for shown in range(1, len(self._paths) + 1):
            rest = f" and {len(self._paths) - shown} more" if shown < len(self._paths) else ""
            longer = f": {one_line(', '.join(self._paths[:shown]))}{rest}"
            if visible_width(total + longer + advice) <= width:
                names = longer
            elif len(longer) > width:
                break
        return wrap(self._theme.fg("muted", total + names) + self._theme.fg("dim", advice), width)


def tally(diff: Diff, theme: Theme) -> str:
    counts = (("added", "+", diff.added), ("removed", "-", diff.removed))
    return " ".join(theme.fg(color, f"{sign}{number:,}") for color, sign, number in counts if number)
