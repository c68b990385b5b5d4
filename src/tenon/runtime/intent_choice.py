"""The intent that was chosen for all requests, and its memory in the session."""

from collections.abc import Mapping

from tenon.events.base import Event
from tenon.events.requests import AgentStartEvent
from tenon.intents.conversation import Conversation
from tenon.intents.intent import Intent
from tenon.intents.router import AUTO, check_intent

_ENTRY = "tenon.intent"
_FIRST_RELEASE_ENTRY = "tenon.acp.mode"  # which only editors' sessions had


class IntentChoice:
    """A sticky intent is left only by choosing another: no change of session or branch ends it."""

    def __init__(self, conversation: Conversation, intents: Mapping[str, Intent], pinned: bool) -> None:
        self._conversation = conversation
        self._intents = intents
        self._pinned = pinned  # the caller named an intent, which beats the session's
        conversation.events.on("agent_start", self._stick)
        for name in ("session_switch", "session_fork", "session_tree"):
            conversation.events.on(name, self._follow)

    def choose(self, name: str | None) -> None:
        check_intent(name, self._intents)
        self._conversation.choose_intent(name)
        if self._saved() != [name]:
            self._conversation.session.append_custom(_ENTRY, name)

    def restore(self) -> None:
        check_intent(self._conversation.intent, self._intents)
        for name in self._saved():
            self.choose(self._conversation.intent if self._pinned else name)

    def _stick(self, event: AgentStartEvent) -> None:
        if self._is_sticky(event.intent):
            self.choose(event.intent)

    def _follow(self, event: Event) -> None:
        current = self._conversation.intent
        saved = self._saved()
        if self._is_sticky(current):
            self.choose(current)
        elif saved:
            takes_over = event.type == "session_switch" or self._is_sticky(saved[0])
            self.choose(saved[0] if takes_over else current)

    def _is_sticky(self, name: str | None) -> bool:
        intent = self._intents.get(name or "")
        return intent is not None and intent.sticky

    def _saved(self) -> list[str | None]:
        """The branch's last choice, unless it made none or that intent's extension is gone."""
        session = self._conversation.session
        choices = session.custom(_ENTRY) or session.custom(_FIRST_RELEASE_ENTRY)
        return [name for name in choices[-1:] if name in (None, AUTO, *self._intents)]
