"""Changing session, or place in one, with the events that let extensions follow or object."""

from pathlib import Path
from typing import Literal

from tenon.core.entries import BranchSummaryEntry, Moved
from tenon.events.lifecycle import (
    SessionBeforeForkEvent,
    SessionBeforeSwitchEvent,
    SessionBeforeTreeEvent,
    SessionForkEvent,
    SessionSwitchEvent,
    SessionTreeEvent,
)
from tenon.intents.conversation import Conversation
from tenon.session.branch_context import build_context
from tenon.session.finding import find_session, open_in_project
from tenon.session.session import Route, Session


class SessionControl:
    """Each method returns False or None if a handler cancelled it. One that fails changes nothing."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation

    async def new_session(self) -> bool:
        if await self._switch_cancelled("new", None):
            return False
        await self._conversation.events.emit(SessionSwitchEvent("new", await self._replace(self._fresh())))
        return True

    async def switch_session(self, path: Path | str) -> bool:
        """`path` may also be a session's id or name."""
        current = self._conversation.session
        if str(path) in (current.id, str(current.path)):
            return True
        target = find_session(self._conversation.workspace.root, str(path))
        if current.path and target.resolve() == current.path.resolve():
            return True
        if await self._switch_cancelled("resume", str(target)):
            return False
        previous = await self._replace(open_in_project(self._conversation.workspace.root, target))
        await self._conversation.events.emit(SessionSwitchEvent("resume", previous))
        return True

    async def fork(self, entry_id: str) -> Moved | None:
        """Copy the conversation up to an entry into a new session."""
        source = self._conversation.session
        route = source.route_to(entry_id)
        event = await self._conversation.events.emit(SessionBeforeForkEvent(entry_id))
        if event.cancel:
            return None
        leaf_id = route.leaf_id
        moved = Moved(route.taken_back)
        if event.skip_conversation_restore:
            leaf_id = source.leaf_id
            moved = Moved()
        fork = self._fresh(parent=str(source.path) if source.path else None)
        fork.adopt(source, source.path_to(leaf_id))
        await self._conversation.events.emit(SessionForkEvent(await self._replace(fork)))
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
        conversation = self._conversation
        session = self._conversation.session
        old_leaf_id = session.leaf_id
        route = session.route_to(target_id)
        messages, _ = build_context(route.left)
        event = SessionBeforeTreeEvent(
            target_id, old_leaf_id, route.ancestor_id, messages, summarize, None, instructions, label
        )
        if (await conversation.events.emit(event)).cancel:
            return None
        summary = event.summary
        if summary is None and summarize and messages:
            window = (await conversation.current_model()).context_window
            summary = await conversation.compactor.summarise_branch(messages, window, event.instructions)
        if rewind_files:
            await self._rewind(route)
        session.move_to(route.leaf_id)
        labelled = session.append(BranchSummaryEntry(summary, old_leaf_id)) if summary else target_id
        if event.label:
            session.set_label(labelled, event.label)
        await conversation.events.emit(SessionTreeEvent(session.leaf_id, old_leaf_id, summary))
        return Moved(route.taken_back)

    async def _rewind(self, route: Route) -> None:
        undo, redo = ([entry.id for entry in entries] for entries in (route.left, route.entered))
        reports = await self._conversation.workspace.journal.rewind(self._conversation.session.id, undo, redo)
        lines = [line for report in reports for line in (report.heading, *report.lines(limit=20))]
        await self._conversation.notify("\n".join(lines) or "No file changed.")

    async def _switch_cancelled(self, reason: Literal["new", "resume"], target: str | None) -> bool:
        return (await self._conversation.events.emit(SessionBeforeSwitchEvent(reason, target))).cancel

    def _fresh(self, parent: str | None = None) -> Session:
        keep = self._conversation.session.path is not None
        return Session.create(self._conversation.workspace.root, keep=keep, parent=parent)

    async def _replace(self, session: Session) -> str | None:
        """Returns the previous session's file."""
        previous = self._conversation.session
        await self._conversation.replace_session(session)
        return str(previous.path) if previous.path else None
