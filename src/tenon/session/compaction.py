"""Making room in the context window: when it is time, and the steps of doing it."""

from itertools import takewhile
from typing import Literal

from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, Message, UserMessage
from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.events.lifecycle import (
    CompactionStartEvent,
    SessionBeforeCompactEvent,
    SessionCompactEvent,
    SessionCompactFailedEvent,
)
from tenon.events.requests import NoticeEvent
from tenon.prompt.tokens import count_message
from tenon.session.branch_context import clip, comes_back
from tenon.session.cut import CompactionCut
from tenon.session.session import Session
from tenon.session.summary import BRANCH, COMPACTION, Ask, summarise

Reason = Literal["manual", "threshold", "overflow"]

_LEAST_ROOM = 500  # tokens; with fewer for the conversation, no summary can help


class _Meter:
    """The size of one context, brought up to date by looking only at its new messages."""

    def __init__(self, session: Session) -> None:
        self.context = session.context()
        self._compacted = session.compacted
        self._counted = 0
        self.estimate = 0  # of all messages
        self._reported: int | None = None  # the provider's last figure, plus an estimate of what followed
        self.floor = 0  # a size that compaction is known not to reduce

    def update(self) -> None:
        for index in range(self._counted, len(self.context)):
            self._count(self.context[index], is_fresh=index >= self._compacted)
        self._counted = len(self.context)

    def _count(self, message: Message, is_fresh: bool) -> None:
        tokens = count_message(message)
        self.estimate += tokens
        if isinstance(message, UserMessage):
            self.floor = 0  # what had to stay for the last request can now go
        # The usage of a reply that a compaction kept describes a context that is gone.
        usage = message.usage if is_fresh and isinstance(message, AssistantMessage) else None
        if usage and usage.total > usage.output:
            if self._compacted and self._reported is None:
                self.floor = max(self.floor, usage.total - usage.output)
            self._reported = usage.total
        elif self._reported is not None:
            self._reported += tokens

    def tokens(self, overhead: int) -> int:
        return self.estimate + overhead if self._reported is None else self._reported

    def worst_case(self, overhead: int) -> int:
        """Some servers cut a long prompt silently, and report only what they kept."""
        return max(self.tokens(overhead), self.estimate + overhead)


class Compactor:
    """`overhead` is always the tokens of the system prompt and the tools."""

    def __init__(self, events: Dispatcher, settings: Settings, ask: Ask) -> None:
        self._events = events
        self._settings = settings
        self._ask = ask
        self._meter: _Meter | None = None

    def context_tokens(self, session: Session, overhead: int) -> int:
        return self._measure(session).tokens(overhead)

    def due(self, session: Session, window: int, overhead: int) -> bool:
        limit = self._limit(window)
        if not self._settings.compaction.auto or limit - overhead < _LEAST_ROOM:
            return False
        meter = self._measure(session)
        if meter.floor > limit:  # the last attempt failed or fell short: wait for something new to gain
            limit = meter.floor + (window - limit) // 2
        return meter.worst_case(overhead) > limit

    async def compact(
        self, session: Session, window: int, overhead: int, reason: Reason, instructions: str = ""
    ) -> bool:
        """Replace the older messages with a summary. False: cancelled, failed, or nothing to gain.

        A failure leaves the session as it was. It is raised if the user asked, and is a notice otherwise.
        """
        meter = self._measure(session)
        try:
            done = await self._compact(session, window, overhead, reason, instructions)
        except TenonError as error:
            message = f"Compaction failed, and the conversation is unchanged: {error}"
            await self._events.emit(SessionCompactFailedEvent(reason, str(error)))
            if reason == "manual":
                raise TenonError(message) from error
            await self._events.emit(NoticeEvent(message, "warning"))
            done = False
        if reason != "manual":
            meter = self._measure(session)
            meter.floor = meter.worst_case(overhead)
        return done

    async def summarise_branch(self, messages: list[Message], window: int, instructions: str = "") -> str:
        return await summarise(self._ask, BRANCH, messages, None, instructions, window)

    async def _compact(
        self, session: Session, window: int, overhead: int, reason: Reason, instructions: str
    ) -> bool:
        meter = self._measure(session)
        before = meter.tokens(overhead)
        size = meter.worst_case(overhead)
        # Where the provider counts more than the estimate does, each estimated token takes more room.
        scale = max(1.0, (size - overhead) / max(meter.estimate, 1))
        room = self._limit(window) - overhead
        if reason == "overflow":  # the provider has just shown that even this much is too much
            room = min(room, max(size - overhead, _LEAST_ROOM))
        lasting = sum(map(count_message, takewhile(comes_back, session.context())))
        keep = min(self._settings.compaction.keep_tokens, room // 3, max(size - overhead - lasting, 0) // 3)
        cut = CompactionCut(
            session.branch(), int(keep / scale), max(room, _LEAST_ROOM) // 2, reason == "manual"
        )
        if not cut.messages and not cut.clips_more:
            return False

        event = SessionBeforeCompactEvent(
            list(cut.messages), cut.previous_summary, cut.first_kept_id, before, instructions, reason
        )
        await self._events.emit(event)
        if event.result is not None:
            if "first_kept_entry_id" in event.result:
                cut.move_to(event.result["first_kept_entry_id"])
            summary = event.result["summary"]
            details = event.result.get("details")
        elif event.cancel:
            return False
        else:
            await self._events.emit(CompactionStartEvent(reason, before))
            summary = cut.previous_summary or "Nothing but the request so far."
            details = None
            if cut.messages:
                summary = await summarise(
                    self._ask, COMPACTION, cut.messages, cut.previous_summary, instructions, window, room
                )
        entry = cut.entry(summary, before, details, file_tokens=max(room // 12, 50))
        entry.notes = [clip(note, max(room, _LEAST_ROOM) // len(event.notes)) for note in event.notes]
        entry_id = session.append(entry)
        await self._events.emit(SessionCompactEvent(entry_id, summary, before, event.result is not None))
        return True

    def _limit(self, window: int) -> int:
        return window - min(self._settings.compaction.reserve_tokens, window // 4)

    def _measure(self, session: Session) -> _Meter:
        if self._meter is None or self._meter.context is not session.context():
            self._meter = _Meter(session)
        self._meter.update()
        return self._meter
