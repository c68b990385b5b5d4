"""Changing session, or place in one, with the events that let extensions follow or object."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tenon.core.entries import BranchSummaryEntry, Entry, MessageEntry, Moved
from tenon.core.messages import UserMessage
from tenon.events.agent import NoticeEvent
from tenon.events.session import (
    SessionBeforeForkEvent,
    SessionBeforeSwitchEvent,
    SessionBeforeTreeEvent,
    SessionForkEvent,
    SessionSwitchEvent,
    SessionTreeEvent,
)
from tenon.session.context import build_context
from tenon.session.session import Session

if TYPE_CHECKING:
    from tenon.intents.services import Services


class SessionControl:
    """Each method returns False or None if a handler cancelled it. One that fails changes nothing."""

    def __init__(self, services: "Services") -> None:
        self._services = services

    async def new_session(self) -> bool:
        if await self._switch_cancelled("new", None):
            return False
        await self._services.events.emit(SessionSwitchEvent("new", await self._replace(self._fresh())))
        return True

    async def switch_session(self, path: Path | str) -> bool:
        """`path` may also be a session's id or name."""
        from tenon.session.listing import find_session

        current = self._services.session
        if str(path) in (current.id, str(current.path)):
            return True
        target = find_session(self._services.workspace.root, str(path))
        if current.path and target.resolve() == current.path.resolve():
            return True
        if await self._switch_cancelled("resume", str(target)):
            return False
        previous = await self._replace(Session.open(target))
        await self._services.events.emit(SessionSwitchEvent("resume", previous))
        return True

    async def fork(self, entry_id: str) -> Moved | None:
        """Copy the conversation up to an entry into a new session."""
        source = self._services.session
        leaf_id, moved = _destination(source.entry(entry_id))
        event = await self._services.events.emit(SessionBeforeForkEvent(entry_id))
        if event.cancel:
            return None
        if event.skip_conversation_restore:
            leaf_id, moved = source.leaf_id, Moved()
        fork = self._fresh(parent=str(source.path) if source.path else None)
        fork.adopt(source, source.path_to(leaf_id))
        await self._services.events.emit(SessionForkEvent(await self._replace(fork)))
        return moved

    async def navigate_tree(
        self,
        target_id: str,
        *,
        summarize: bool = False,
        instructions: str = "",
        label: str | None = None,
        rewind_files: bool = False,
    ) -> Moved | None:
        services, session = self._services, self._services.session
        old_leaf_id = session.leaf_id
        leaf_id, moved = _destination(session.entry(target_id))
        ancestor_id, left, entered = session.route_to(leaf_id)
        messages, _ = build_context(left)
        event = SessionBeforeTreeEvent(
            target_id, old_leaf_id, ancestor_id, messages, summarize, None, instructions, label
        )
        if (await services.events.emit(event)).cancel:
            return None
        summary = event.summary
        if summary is None and summarize and messages:
            window = (await services.open_model()).context_window
            summary = await services.compactor.summarise_branch(messages, window, event.instructions)
        if rewind_files:
            await self._rewind(left, entered)
        session.move_to(leaf_id)
        labelled = session.append(BranchSummaryEntry(summary, old_leaf_id)) if summary else target_id
        if event.label:
            session.set_label(labelled, event.label)
        await services.events.emit(SessionTreeEvent(session.leaf_id, old_leaf_id, summary))
        return moved

    async def _rewind(self, left: list[Entry], entered: list[Entry]) -> None:
        undo, redo = ([entry.id for entry in entries] for entries in (left, entered))
        edits = await self._services.workspace.journal.rewind(self._services.session.id, undo, redo)
        paths = ", ".join(dict.fromkeys(edit.path for edit in edits))
        await self._services.events.emit(NoticeEvent(f"Restored {paths}" if paths else "No file changed."))

    async def _switch_cancelled(self, reason: Literal["new", "resume"], target: str | None) -> bool:
        return (await self._services.events.emit(SessionBeforeSwitchEvent(reason, target))).cancel

    def _fresh(self, parent: str | None = None) -> Session:
        keep = self._services.session.path is not None
        return Session.create(self._services.workspace.root, keep=keep, parent=parent)

    async def _replace(self, session: Session) -> str | None:
        """Returns the previous session's file."""
        previous, self._services.session = self._services.session, session
        previous.close()
        for each in (previous, session):
            while each.warnings:
                await self._services.events.emit(NoticeEvent(each.warnings.pop(0), "warning"))
        return str(previous.path) if previous.path else None


def _destination(entry: Entry) -> tuple[str | None, Moved]:
    """Choosing one of the user's own messages means taking it back, to say something else."""
    if isinstance(entry, MessageEntry) and isinstance(entry.message, UserMessage):
        return entry.parent_id, Moved(entry.message.text)
    return entry.id, Moved()
