"""The one request handler: it routes a request, runs it and records how it went."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack
from time import perf_counter

import msgspec

from tenon.core.edits import FileEdit
from tenon.core.errors import NotApproved
from tenon.core.failures import explain
from tenon.core.messages import AssistantMessage, Message, UserMessage
from tenon.core.outcome import Outcome
from tenon.core.text import shortened_list
from tenon.events.files import AfterEditEvent
from tenon.events.requests import AgentEndEvent, AgentStartEvent, BeforeAgentStartEvent
from tenon.intents.intent import Intent, Invocation, Request
from tenon.intents.loop import Loop
from tenon.intents.router import route

_MOST_LOST = 10


class RequestHandler:
    def __init__(self, request: Request, intents: Mapping[str, Intent], chosen: str | None) -> None:
        self._request = request
        self._intents = intents
        self._chosen = chosen
        self._conversation = request.conversation
        self._messages: list[Message] = []
        self._started = False

    async def run(self) -> Outcome:
        """Failures and cancellation become the outcome; nothing is raised."""
        conversation = self._conversation
        outcome = self._request.outcome
        began = perf_counter()
        spent = conversation.spent
        time_limit = asyncio.timeout(conversation.settings.max_time)
        try:
            async with AsyncExitStack() as cleanup, time_limit:
                cleanup.enter_context(conversation.serving(outcome))
                cleanup.callback(conversation.events.on("after_edit", self._note_edit))
                cleanup.callback(
                    conversation.events.on("message_end", lambda e: self._messages.append(e.message))
                )
                await Loop(await self._start(cleanup)).run()
        except asyncio.CancelledError:
            outcome.fail("interrupted", "Interrupted.")
            replies = [each for each in self._messages if isinstance(each, AssistantMessage)]
            outcome.text = replies[-1].text if replies else ""
        except Exception as error:
            if time_limit.expired():
                outcome.fail(
                    "max_time", f"Stopped at the time limit of {conversation.settings.max_time:g} s."
                )
            else:
                fail_with(outcome, error)
        outcome.usage = conversation.spent - spent
        await self._end(perf_counter() - began)
        return outcome

    async def _start(self, cleanup: AsyncExitStack) -> Invocation:
        request = self._request
        conversation = self._conversation
        await conversation.current_model()
        await conversation.workspace.journal.recover()
        intent = await route(request, self._intents, self._chosen)
        request.record["intent"] = intent.name
        invocation = intent.invoke(request)
        cleanup.push_async_callback(invocation.finish)
        context = await invocation.gather_context(request.message)
        images = request.message.images if isinstance(request.message, UserMessage) else []
        start = await conversation.events.emit(
            BeforeAgentStartEvent(request.text, images, intent.name, await invocation.write_system_prompt())
        )
        invocation.system_prompt = start.system_prompt
        self._started = True
        await conversation.events.emit(AgentStartEvent(intent.name))
        await conversation.record_asides()
        for message in context:
            await conversation.record(message)
        conversation.queues.note_delivered()
        entry_id = await conversation.record(request.message)
        if conversation.parent is None:  # a child's changes belong to its parent's undo step
            conversation.workspace.journal.begin(conversation.session.id, entry_id, request.text)
            cleanup.push_async_callback(self._end_undo_step)
        for message in start.messages:
            await conversation.record(message)
        if request.output_schema:
            await conversation.record(request.output_schema.instruction())
        return invocation

    def _note_edit(self, event: AfterEditEvent) -> None:
        self._request.outcome.edits.append(FileEdit(event.path, event.action, event.diff, event.moved_from))

    async def _end_undo_step(self) -> None:
        """Edits were noted as they were made. What commands changed is known only now."""
        workspace = self._conversation.workspace
        edits = self._request.outcome.edits
        known = {path for edit in edits for path in (edit.path, edit.moved_from) if path}
        for edit in await workspace.journal.end(known):
            edits.append(msgspec.structs.replace(edit, diff=workspace.masks.hide(edit.diff)))
        if lost := [f"{edit.path}: {edit.unsaved}" for edit in edits if edit.unsaved]:
            lines = [
                "Undo cannot bring these back, as they were not saved:",
                *shortened_list(lost, _MOST_LOST),
            ]
            await self._conversation.notify("\n".join(lines), "warning")

    async def _end(self, seconds: float) -> None:
        conversation = self._conversation
        outcome = self._request.outcome
        if outcome.error:
            outcome.error = conversation.models.redact(outcome.error)
            await conversation.notify(outcome.error, "error" if outcome.exit_code == 1 else "warning")
        if self._started:
            facts = {"stop_reason": outcome.stop_reason, "edits": outcome.edits, "usage": outcome.usage}
            record = {**self._request.record, **facts, "seconds": round(seconds, 3)}
            conversation.session.append_custom("tenon.request", msgspec.to_builtins(record))
            await conversation.report_repairs()
            await conversation.events.emit(AgentEndEvent(self._messages, outcome))


def fail_with(outcome: Outcome, error: BaseException) -> None:
    outcome.fail("not_approved" if isinstance(error, NotApproved) else "error", explain(error))
