"""The built-in dialogs: pick one, type something, or say yes or no."""

from collections.abc import Callable, Sequence
from typing import Any

from tenon.core.approval import Approval, ApprovalRequest
from tenon.core.text import counted
from tenon.frontends.terminal.console import Console
from tenon.frontends.terminal.view.message_blocks import paragraphs
from tenon.tui.cells import fold, fold_spans, hang, one_line, printable, truncate, unstyled
from tenon.tui.diff_view import Diff, has_diff
from tenon.tui.editor import Editor
from tenon.tui.highlight import Highlighter
from tenon.tui.select import Select

Done = Callable[[Any], object]
_CHOICES: dict[str, Any] = {"y": "once", "s": "session", "a": "always", "n": "no"}
_AROUND = 6  # rows of the window that a dialog leaves to the footer, the draft and gaps


class Dialog:
    """A heading, a body that scrolls if it has to, and controls."""

    def __init__(self, console: Console, text: str, done: Done) -> None:
        self._console = console
        self._theme = console.theme
        self._keys = console.keys
        self._done = done
        self._title, _, self._text = (
            ("", "", text) if text.startswith(("--- ", "@@ ")) else text.partition("\n")
        )
        self._drawn: tuple[object, list[str]] = None, []
        self._top = self._page = 0  # `_page` is 0 while the whole body fits
        self.unprompted = False  # the user did not call for it, so they may be in the middle of a draft
        self.dormant = False  # while they are, and have not turned to it

    def wake_on(self, key: str) -> bool:
        if not (self.dormant and (self._keys.matches(key, "up") or self._keys.matches(key, "down"))):
            return False
        self.dormant = False
        return True

    def body(self, width: int) -> list[str]:
        if has_diff(self._text):
            return Diff(
                self._text, self._theme, names=not self._title or self._text.count("\n+++ ") > 1
            ).render(width)
        return paragraphs(self._text.strip("\n"), width) if self._text.strip() else []

    def controls(self, width: int) -> list[str]:
        raise NotImplementedError

    def hint(self) -> str:
        """Its keys, shown in place of the footer."""
        raise NotImplementedError

    def footer_text(self) -> str:
        if self.dormant:
            return f"Press {self._keys.label('down')} to answer · other keys go to your draft"
        return self.hint()

    def _named(self, **actions: str) -> str:
        return " · ".join(f"{self._keys.label(action)} {what}" for action, what in actions.items())

    def scroll(self, key: str) -> bool:
        step = self._keys.matches(key, "page_down") - self._keys.matches(key, "page_up")
        self._top += step * self._page
        return bool(step and self._page)

    def render(self, width: int) -> list[str]:
        theme = self._theme
        look = (width, self._theme.name)
        if self._drawn[0] != look:
            self._drawn = look, self.body(width - 2)
        title = [theme.bold(row) for row in paragraphs(self._title, width - 2)] if self._title else []
        body = title[3:] + self._drawn[1]
        controls = self.controls(width)
        if self.dormant:
            controls = [theme.fg("dim", "  " + unstyled(row)[2:]) for row in controls]
        room = max(2, self._console.height - _AROUND - len(title[:3]) - len(controls) - 2)
        self._page = room - 1 if len(body) > room else 0
        if self._page:
            self._top = max(0, min(self._top, len(body) - self._page))
            body = [*body[self._top : self._top + self._page], self._position(len(body), width - 2)]
        rows = [*title[:3], *[""] * bool(title and body and room > 4), *body]
        return [*hang(theme.fg("accent", "? "), rows), *[""] * (room > 4), *controls]

    def _position(self, total: int, width: int) -> str:
        if below := total - self._top - self._page:
            text = f"↓ {counted(below, 'more line')} ({self._keys.label('page_down')})"
            return self._theme.fg("warning", truncate(text, width))
        return self._theme.fg(
            "dim", truncate(f"↑ {counted(self._top, 'line')} ({self._keys.label('page_up')})", width)
        )


class ListDialog(Dialog):
    def __init__(
        self, console: Console, title: str, options: Sequence[str], done: Done, start: int, unprompted: bool
    ) -> None:
        super().__init__(console, title, done)
        self._select = Select(
            [printable(str(option)) for option in options],
            self._theme,
            self._keys,
            lambda index: done(None if index is None else options[index]),
        )
        if start:
            self._select.move_to(start)
        self.unprompted = unprompted
        self.handle_paste = self._select.handle_paste

    def handle_input(self, key: str) -> None:
        if not self.scroll(key):
            self._select.handle_input(key)

    def controls(self, width: int) -> list[str]:
        self._select.rows = max(2, min(12, self._console.height - _AROUND - 6))
        return self._select.render(width)

    def hint(self) -> str:
        return self._named(submit="choose", interrupt="cancel") + " · type to filter"


class TextEntry(Dialog):
    def __init__(
        self,
        console: Console,
        title: str,
        text: str,
        done: Done,
        *,
        lines: bool = False,
        secret: bool = False,
    ) -> None:
        super().__init__(console, title, done)
        self.editor = Editor(console, self._theme, self._keys, history=False, secret=secret)
        self.editor.set_text(text)
        self.lines = lines

    def handle_input(self, key: str) -> None:
        matches = self._keys.matches
        if self.scroll(key) or (matches(key, "newline") and not self.lines):
            return
        if matches(key, "submit") and not (self.lines and self.editor.handle_input(key)):
            self._done(self.editor.get_text())
        elif matches(key, "interrupt"):
            self._done(None)
        elif not matches(key, "submit"):
            self.editor.handle_input(key)

    def handle_paste(self, text: str) -> None:
        if self.lines:
            self.editor.handle_paste(text)
        else:
            self.editor.buffer.insert(text.strip("\n").replace("\n", " "))

    def controls(self, width: int) -> list[str]:
        return self.editor.render(width)

    def hint(self) -> str:
        more = {"newline": "new line", "external_editor": "editor"} if self.lines else {}
        return self._named(submit="done", interrupt="cancel", **more)


class Question(Dialog):
    """Answered with a letter or with Enter, so it must not get keys that were meant for the editor."""

    def __init__(
        self, console: Console, text: str, done: Done, answers: dict[str, str] | None = None
    ) -> None:
        super().__init__(console, text, done)
        answers = answers or {"y": "Yes", "n": "No"}
        self.letters = list(answers)
        self.unprompted = True
        labels = [f"{label} {self._theme.fg('dim', f'({letter})')}" for letter, label in answers.items()]
        self._select = Select(labels, self._theme, self._keys, self._chosen)

    @property
    def takes_text(self) -> bool:
        return False

    def handle_input(self, key: str) -> None:
        if key.lower() in self.letters:
            self._pressed(self.letters.index(key.lower()))
        elif len(key) > 1 and not self.scroll(key):
            self._select.handle_input(key)

    def controls(self, width: int) -> list[str]:
        return self._select.render(width)

    def hint(self) -> str:
        return self._named(submit="choose", interrupt="no")

    def _pressed(self, index: int) -> None:
        self._chosen(index)

    def _chosen(self, index: int | None) -> None:
        self._done(index == 0)


class ApprovalDialog(Question):
    def __init__(self, console: Console, request: ApprovalRequest, done: Done) -> None:
        rules = one_line(", ".join(request.rules))
        always = {"a": f"Always allow {rules}"} if rules else {}
        for_now = one_line(", ".join(request.session_rules))
        session = {"s": f"Yes, for this session: {for_now}"} if for_now else {}
        answers = {"y": "Yes, once", **session, **always, "n": "No", "r": "No, and say why"}
        super().__init__(console, request.title, done, answers)
        self._request = request
        self._reason: Editor | None = None

    @property
    def takes_text(self) -> bool:
        return self._reason is not None

    def body(self, width: int) -> list[str]:
        """Every character of the detail: nothing is cut, and control characters are spelt out."""
        request = self._request
        rows = super().body(width)
        if request.kind == "diff":
            return rows + Diff(request.detail, self._theme, names=False).render(width)
        lines = printable(request.detail.replace("\r", "\\r")).split("\n") if request.detail else []
        if request.kind == "text":
            return rows + [row for line in lines for row in fold(line, width)]
        shell = Highlighter("bash")
        for index, line in enumerate(lines):  # the marks tell a new line from a wrapped one
            mark = self._theme.fg("dim", "> " if index else "$ ")
            rows += hang(mark, fold_spans(shell.take(line), width - 2, self._theme.fg))
        return rows

    def controls(self, width: int) -> list[str]:
        return self._reason.render(width) if self._reason else super().controls(width)

    def hint(self) -> str:
        return self._named(submit="refuse", interrupt="back") if self._reason else super().hint()

    def handle_input(self, key: str) -> None:
        if self._reason is None:
            super().handle_input(key)
        elif self.scroll(key) or self._reason.handle_input(key):
            return
        elif self._keys.matches(key, "submit"):
            self._done(Approval("no", self._reason.get_text().strip()))
        elif self._keys.matches(key, "interrupt"):
            self._reason = None

    def handle_paste(self, text: str) -> None:
        if self._reason:
            self._reason.handle_paste(text)

    def _pressed(self, index: int) -> None:
        if self.letters[index] in ("s", "a"):  # a rule takes Enter as well
            self._select.move_to(index)
        else:
            self._chosen(index)

    def _chosen(self, index: int | None) -> None:
        letter = "n" if index is None else self.letters[index]
        if letter == "r":
            hint = "Tell the model why, or what to do instead"
            self._reason = Editor(self._console, self._theme, self._keys, placeholder=hint, history=False)
        else:
            self._done(Approval(_CHOICES[letter]))
