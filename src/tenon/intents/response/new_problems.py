"""What an edit broke: syntax errors and lint findings that the file did not have before."""

import asyncio
from collections import Counter

from tenon.events.dispatcher import Phase
from tenon.events.files import AfterEditEvent, BeforeEditEvent
from tenon.intents.conversation import Conversation
from tenon.intents.response.lint import lint, new_findings

MOST_REPORTS = 3  # for one file in one request
_MOST_LINES = 20
_ADVISED: set[str] = set()  # once in a process is enough


class EditChecks:
    """Watches one request's edits, whatever makes them."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.edited: dict[str, tuple[str, str]] = {}  # since the last check: old and new
        self._known: dict[str, list[str]] = {}  # lint findings from before those edits
        self._reports: Counter[str] = Counter()
        self._removers = [
            conversation.events.on("before_edit", self._lint_before, phase=Phase.LAST),
            # First, as another handler may edit the file again.
            conversation.events.on("after_edit", self._note_edit, phase=Phase.FIRST),
        ]

    def close(self) -> None:
        for remove in self._removers:
            remove()

    async def new_problems(self) -> str:
        """For the model, on the edits since the last call. What it keeps failing to fix goes to the user."""
        edited = self.edited
        self.edited = {}
        reports = []
        for path, (old, new) in edited.items():
            if problems := await self._problems(path, old, new):
                self._reports[path] += 1
                if self._reports[path] <= MOST_REPORTS:
                    reports += problems
                else:
                    await self._conversation.notify("\n".join(["Still not fixed:", *problems[:3]]), "warning")
        more = [f"[{len(reports) - _MOST_LINES} more]"] if len(reports) > _MOST_LINES else []
        return "\n".join(reports[:_MOST_LINES] + more)

    async def _problems(self, path: str, old: str, new: str) -> list[str]:
        from tenon.mapper.syntax import missing_grammar, new_syntax_errors

        if (advice := missing_grammar(path)) and advice not in _ADVISED:
            _ADVISED.add(advice)
            await self._conversation.notify(advice, "info")
        workspace = self._conversation.workspace
        name = workspace.name(workspace.root / path)
        if errors := await asyncio.to_thread(new_syntax_errors, old, new, path):
            problems = [f"{name}: syntax error at {error}" for error in errors]
            if self._reports[path] < MOST_REPORTS:
                await self._conversation.notify(problems[0], "warning")
            return problems
        found = await lint(self._conversation, path)
        return new_findings(self._known.get(path, []), found, old, new) if found else []

    async def _lint_before(self, event: BeforeEditEvent) -> None:
        is_allowed = event.approved or not event.needs_approval
        if is_allowed and event.path not in self.edited:
            stays = event.old is not None and event.new is not None
            self._known[event.path] = await lint(self._conversation, event.path) if stays else []

    def _note_edit(self, event: AfterEditEvent) -> None:
        old, _ = self.edited.pop(event.path, (event.old or "", ""))
        if event.new is not None and event.action != "move":
            self.edited[event.path] = old, event.new
