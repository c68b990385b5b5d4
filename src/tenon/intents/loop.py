"""The loop: call the model, run its tools, and go round until it is done."""

from time import time

from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, CustomMessage, Message, UserMessage
from tenon.core.outcome import Outcome
from tenon.events.requests import BeforeAgentEndEvent, TurnEndEvent, TurnStartEvent
from tenon.intents.conversation import Conversation
from tenon.intents.intent import Invocation
from tenon.intents.model_call import ModelCaller
from tenon.intents.output_schema import MAX_RETRIES, is_json
from tenon.intents.queues import Input
from tenon.intents.tool_calls import ToolCalls
from tenon.llm.model_errors import ModelError

_MOST_EMPTY_REPLIES = 2  # in a row, that are asked for again
_CANNOT_GO_ON = ("max_rounds", "max_cost", "not_approved")
_EMPTY = "Your reply was empty. Go on with the request, or give your final answer."


class Loop:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._request = invocation.request
        self._conversation = invocation.conversation
        self._model = ModelCaller(invocation)
        self._tools = ToolCalls(invocation)
        self._mismatches = 0
        self._empty_replies = 0
        self._earlier: Outcome | None = None

    async def run(self) -> None:
        outcome = self._request.outcome
        try:
            await self._rounds()
        except ModelError as error:
            if not self._settle_for_earlier_answer():
                raise
            await self._conversation.notify(f"The last check was not finished: {error}", "warning")
        reason = outcome.error
        if outcome.stop_reason in _CANNOT_GO_ON and self._settle_for_earlier_answer():
            await self._conversation.notify(f"The last check was not finished. {reason}", "warning")

    def _settle_for_earlier_answer(self) -> bool:
        """The one that optional feedback was given on, if no file has been edited since."""
        outcome = self._request.outcome
        if self._earlier is None or self._earlier.edits != outcome.edits:
            return False
        outcome.stop_reason = "done"
        outcome.error = None
        outcome.text = self._earlier.text
        outcome.output = self._earlier.output
        return True

    async def _rounds(self) -> None:
        settings = self._conversation.settings
        outcome = self._request.outcome
        for index in range(settings.max_rounds):
            if settings.max_cost is not None and _total_cost(self._conversation) >= settings.max_cost:
                outcome.fail("max_cost", f"Stopped at the cost limit of ${settings.max_cost:g} (--max-cost).")
                return
            if not await self._round(index):
                return
        outcome.fail(
            "max_rounds",
            f"Stopped after {settings.max_rounds} rounds (the max_rounds setting). Send a message to go on.",
        )

    async def _round(self, index: int) -> bool:
        """Returns whether another is needed."""
        conversation = self._conversation
        outcome = self._request.outcome
        await self._deliver_queued()
        await conversation.events.emit(TurnStartEvent(index, time()))
        reply = await self._model.call()
        self._request.record["rounds"] = index + 1
        outcome.text = reply.text
        outcome.output = None
        results, ending = await self._tools.run(reply)
        feedback = None if results else await self._act_on(reply)
        await conversation.events.emit(TurnEndEvent(index, reply, results))
        if ending:
            outcome.text = ending.content
            outcome.output = ending.details
        has_work = bool(results) and not ending
        stuck = self._tools.repeats.end_round()
        if stuck and has_work and not conversation.queues.steering:
            outcome.fail("stuck", stuck)
            return False
        self._empty_replies = 0 if results or reply.text.strip() else self._empty_replies + 1
        if not (has_work or feedback or conversation.queues.steering):
            feedback = await self._last_word(reply)
        if feedback:
            await conversation.record(feedback)
        return bool(has_work or feedback or conversation.queues.steering)

    async def _act_on(self, reply: AssistantMessage) -> Message | None:
        if self._request.output_schema and is_json(reply.text):
            return None  # the answer, which must not be taken for an edit even if it is in a code block
        return await self._invocation.process_response(reply)

    async def _deliver_queued(self) -> None:
        conversation = self._conversation
        queues = conversation.queues
        await conversation.record_asides()
        while queues.steering:
            item = queues.take_next()
            await conversation.events.emit(queues.update())
            message = await self._message_of(item)
            for each in await self._context_for(message) if message else ():
                await conversation.record(each)
            queues.note_delivered()
            if isinstance(message, UserMessage):
                self._tools.repeats.forget()
                self._earlier = None
            if message:
                await conversation.record(message)

    async def _message_of(self, item: Input | Message) -> Message | None:
        try:
            return await item.to_message(self._conversation.events) if isinstance(item, Input) else item
        except TenonError as error:  # a text that a handler refuses must not end the work in progress
            await self._conversation.notify(str(error), "error")
            return None

    async def _context_for(self, message: Message) -> list[Message]:
        try:
            return await self._invocation.gather_context(message)
        except TenonError as error:  # a bad attachment must not end the work in progress
            await self._conversation.notify(str(error), "error")
            return []

    async def _last_word(self, reply: AssistantMessage) -> Message | None:
        """Decide how a final reply ends the request, unless the model is sent back to work."""
        outcome = self._request.outcome
        schema = self._request.output_schema
        if reply.stop_reason == "length":
            outcome.fail("length", "The reply was cut off at the model's output limit.")
            return None
        if reply.stop_reason == "refusal":
            outcome.fail(
                "error", f"The model refused the request{f' ({reply.error})' if reply.error else ''}."
            )
            return None
        if self._empty_replies > _MOST_EMPTY_REPLIES:
            outcome.fail("stuck", f"The model gave {self._empty_replies} empty replies in a row.")
            return None
        if self._empty_replies:
            await self._conversation.notify("The model's reply was empty. Asking again.", "warning")
            return CustomMessage("feedback", _EMPTY)
        if schema and (mismatch := schema.accept(outcome)):
            return self._send_back(mismatch)
        event = await self._conversation.events.emit(BeforeAgentEndEvent(reply, self._invocation.intent.name))
        if event.error or event.feedback:
            self._earlier = None
        if event.error:
            outcome.fail("error", event.error)
        elif event.feedback:
            return CustomMessage("feedback", event.feedback, display=True)
        elif not outcome.error and (shortfall := self._invocation.shortfall()):
            outcome.fail(*shortfall)
        elif event.optional_feedback and not outcome.error:
            self._earlier = Outcome(outcome.text, edits=list(outcome.edits), output=outcome.output)
            return CustomMessage("feedback", event.optional_feedback, display=True)
        return None

    def _send_back(self, mismatch: str) -> Message | None:
        self._mismatches += 1
        if self._mismatches > MAX_RETRIES:
            error = f"The answer did not match the output schema in {self._mismatches} tries: {mismatch}."
            self._request.outcome.fail("invalid_output", error)
            return None
        text = f"Your reply does not match the JSON Schema: {mismatch}. Reply again, with only the JSON."
        return CustomMessage("feedback", text, display=True)


def _total_cost(conversation: Conversation) -> float:
    return _total_cost(conversation.parent) if conversation.parent else conversation.spent.cost
