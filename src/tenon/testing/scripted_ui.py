"""A front end that answers dialogs from a script and records what it was shown."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from tenon.core.approval import Approval, ApprovalRequest
from tenon.extensions.components import Overlay
from tenon.extensions.ui import UI, Factory, Level, Placement
from tenon.testing.scripted_keys import Keys


class ScriptedUI(UI):
    """Each dialog takes the next answer; a function is called with the dialog's options to get it."""

    mode = "test"

    def __init__(self, *answers: Any) -> None:
        self.answers = deque(answers)
        self.capabilities = frozenset({"dialogs", "status", "widgets", "editor_text"})
        if any(
            isinstance(answer, Keys) for answer in answers
        ):  # without them, a fallback is what gets tested
            self.capabilities |= {"components"}
        self.alerts: list[str] = []
        self.questions: list[str] = []  # the dialogs' titles
        self.notices: list[str] = []
        self.errors: list[str] = []  # those of the notices that were errors
        self.statuses: dict[str, str] = {}
        self.widgets: dict[str, Sequence[str] | Factory] = {}
        self.editor_text = ""

    def _answer(self, title: str, options: Iterable[str] = ()) -> Any:
        self.questions.append(title)
        if not self.answers:
            raise AssertionError(f"No answer was scripted for the dialog {title!r}")
        answer = self.answers.popleft()
        return answer(list(options)) if callable(answer) else answer

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        answer: str | None = self._answer(title, options)
        if answer is not None and answer not in options:
            raise AssertionError(f"The scripted answer {answer!r} is not one of {list(options)}")
        return answer

    async def confirm(self, title: str, message: str) -> bool:
        return bool(self._answer(title))

    async def input(self, title: str, default: str) -> str | None:
        answer: str | None = self._answer(title)
        return answer

    editor = input  # type: ignore[assignment]

    async def approve(self, request: ApprovalRequest) -> Approval:
        """Answer with an `Approval`, its choice, or a bool."""
        answer = self._answer(request.title)
        if isinstance(answer, bool):
            return Approval("once" if answer else "no")
        return answer if isinstance(answer, Approval) else Approval(answer)

    async def custom(self, factory: Factory, overlay: bool | Overlay) -> Any:
        """Answer with `Keys`. If the next answer is anything else, the component is not shown."""
        if self.answers and isinstance(self.answers[0], Keys):
            return await self.answers.popleft().drive(factory)
        return None

    def alert(self, message: str, *, ring: bool = True) -> None:
        self.alerts.append(message)

    def notify(self, message: str, level: Level) -> None:
        self.notices.append(message)
        if level == "error":
            self.errors.append(message)

    def set_status(self, key: str, text: str | None) -> None:
        _put(self.statuses, key, text)

    def set_widget(self, key: str, content: Sequence[str] | Factory | None, placement: Placement) -> None:
        _put(self.widgets, key, content)

    def get_editor_text(self) -> str:
        return self.editor_text

    def set_editor_text(self, text: str) -> None:
        self.editor_text = text

    def paste_to_editor(self, text: str) -> None:
        self.editor_text += text


def _put(table: dict[str, Any], key: str, value: object) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
