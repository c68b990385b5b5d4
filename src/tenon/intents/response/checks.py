"""What an edit broke: syntax errors and lint findings that the file did not have before."""

import asyncio
from collections import Counter

from tenon.events.dispatcher import Phase
from tenon.events.files import AfterEditEvent, BeforeEditEvent
from tenon.intents.conversation import Conversation

MOST_REPORTS = 3  # for one file in one request
_MOST_LINES = 20


class EditChecks:
    """Watches one request's edits, whatever makes them."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._staged: dict[str, tuple[BeforeEditEvent, list[str]]] = {}  # with the findings before it
        self.edited: dict[str, tuple[str, str, list[str]]] = {}  # since the last check: old, new, findings
        self._reports: Counter[str] = Counter()
        self._removers = [
            conversation.events.on("before_edit", self._stage, phase=Phase.LAST),
            conversation.events.on(
                "after_edit", self._note_edit, phase=Phase.FIRST
            ),  # before a handler edits it again
        ]

    def close(self) -> None:
        for remove in self._removers:
            remove()

    async def new_problems(self) -> str:
        """For the model, on the edits since the last call. What it keeps failing to fix goes to the user."""
        edited, self.edited, reports = self.edited, {}, []
        for path, (old, new, known) in edited.items():
            if problems := await self._problems(path, old, new, known):
                self._reports[path] += 1
                if self._reports[path] <= MOST_REPORTS:
                    reports += problems
                else:
                    await self._conversation.notify("\n".join(["Still not fixed:", *problems[:3]]), "warning")
        more = [f"[{len(reports) - _MOST_LINES} more]"] if len(reports) > _MOST_LINES else []
        return "\n".join(reports[:_MOST_LINES] + more)

    async def _problems(self, path: str, old: str, new: str, known: list[str]) -> list[str]:
        from tenon.mapper.syntax import new_syntax_errors

        workspace = self._conversation.workspace
        name = workspace.name(workspace.root / path)
        if errors := await asyncio.to_thread(new_syntax_errors, old, new, path):
            return [f"{name}: syntax error at {error}" for error in errors]
        if found := await self._lint(path):
            from tenon.intents.response.lint import new_findings

            return new_findings(known, found, old, new)
        return []

    async def _lint(self, path: str) -> list[str]:
        if not self._conversation.settings.lint_command:
            return []
        from tenon.intents.response.lint import lint

        return await lint(self._conversation, path)

    async def _stage(self, event: BeforeEditEvent) -> None:
        allowed = event.approved or not event.needs_approval
        needed = (
            allowed and event.action != "delete" and event.old is not None and event.path not in self.edited
        )
        self._staged[event.path] = event, await self._lint(event.path) if needed else []

    def _note_edit(self, event: AfterEditEvent) -> None:
        staged, known = self._staged.pop(event.path, (None, []))
        earlier = self.edited.pop(event.path, None)
        if staged and staged.new is not None and event.action != "move":
            old, _, known = earlier or (staged.old or "", "", known)
            self.edited[event.path] = old, staged.new, known
