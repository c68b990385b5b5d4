"""The loop: call the model, run its tools, and go round until it is done."""

from time import time

from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, CustomMessage, Message
from tenon.events.agent import BeforeAgentEndEvent, TurnEndEvent, TurnStartEvent
from tenon.intents.conversation import Conversation
from tenon.intents.intent import Invocation
from tenon.intents.model_call import ModelCaller
from tenon.intents.queues import Input
from tenon.intents.tool_calls import ToolCalls


async def run_loop(invocation: Invocation) -> None:
    conversation, outcome = invocation.conversation, invocation.request.outcome
    events, settings = conversation.events, conversation.settings
    model, tools = ModelCaller(invocation), ToolCalls(invocation)
    for index in range(settings.max_rounds):
        if settings.max_cost is not None and _total_cost(conversation) >= settings.max_cost:
            outcome.fail("max_cost", f"Stopped at the cost limit of ${settings.max_cost:g} (--max-cost).")
            return
        await _deliver_queued(invocation)
        await events.emit(TurnStartEvent(index, time()))
        reply = await model.call()
        invocation.request.record["rounds"] = index + 1
        outcome.text = reply.text
        results = await tools.run(reply) if reply.tool_calls else []
        feedback = None if results else await invocation.process_response(reply)
        await events.emit(TurnEndEvent(index, reply, results))
        if not (results or feedback or conversation.queues.steering):
            feedback = await _last_word(invocation, reply)
            if not (feedback or conversation.queues.steering):
                return
        if feedback:
            await conversation.record(feedback)
    outcome.fail(
        "max_rounds",
        f"Stopped after {settings.max_rounds} rounds (the max_rounds setting). Send a message to go on.",
    )


def _total_cost(conversation: Conversation) -> float:
    return _total_cost(conversation.parent) if conversation.parent else conversation.spent.cost


async def _deliver_queued(invocation: Invocation) -> None:
    conversation, queues = invocation.conversation, invocation.conversation.queues
    while queues.asides:
        await conversation.record(queues.asides.popleft())
    while queues.steering:
        item = queues.being_delivered = queues.steering.popleft()
        await conversation.events.emit(queues.update())
        message = await item.to_message(conversation.events) if isinstance(item, Input) else item
        if message is None:
            queues.being_delivered = None
            continue
        try:
            context = await invocation.gather_context(message)
        except TenonError as error:  # a bad attachment must not end the work in progress
            context = []
            await conversation.notify(str(error), "error")
        for each in context:
            await conversation.record(each)
        queues.being_delivered = None
        await conversation.record(message)


async def _last_word(invocation: Invocation, reply: AssistantMessage) -> Message | None:
    """Decide how a final reply ends the request, unless a handler sends the model back to work."""
    outcome = invocation.request.outcome
    if reply.stop_reason == "length":
        outcome.fail("length", "The reply was cut off at the model's output limit.")
    elif reply.stop_reason == "refusal":
        outcome.fail("error", "The model refused the request.")
    else:
        event = await invocation.conversation.events.emit(BeforeAgentEndEvent(reply, invocation.intent.name))
        if event.error:
            outcome.fail("error", event.error)
        elif event.feedback:
            return CustomMessage("feedback", event.feedback, display=True)
    return None
