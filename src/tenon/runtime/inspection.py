"""How full the model's window is, and with what."""

from collections.abc import Mapping

from tenon.core.messages import UserMessage
from tenon.extensions.host import ContextReport, ContextUsage
from tenon.intents.conversation import Conversation
from tenon.intents.intent import Intent, Request
from tenon.intents.model_call import ModelCaller
from tenon.intents.router import DEFAULT


def context_usage(conversation: Conversation) -> ContextUsage:
    tokens = conversation.context_tokens()
    return ContextUsage(tokens, conversation.model.context_window if conversation.model else 0)


async def next_caller(conversation: Conversation, intents: Mapping[str, Intent]) -> ModelCaller:
    """What would call the model if the user sent a request now."""
    intent = intents.get(conversation.intent or DEFAULT) or intents[DEFAULT]
    invocation = intent.invoke(Request(UserMessage(""), conversation))
    try:
        invocation.system_prompt = await invocation.write_system_prompt()
    finally:
        await invocation.finish()
    return ModelCaller(invocation)


async def context_report(conversation: Conversation, intents: Mapping[str, Intent]) -> ContextReport:
    model = await conversation.current_model()
    caller = await next_caller(conversation, intents)
    prompt = caller.render(model)
    dropped = [
        f"{each.name}: {each.tokens:,} tokens {'dropped' if each.whole else 'cut'}" for each in prompt.dropped
    ]
    sections = {"tool schemas": caller.tool_tokens, **prompt.sections}
    return ContextReport(model.context_window, sections, dropped, prompt.system)


async def compact(conversation: Conversation, intents: Mapping[str, Intent], instructions: str) -> bool:
    model = await conversation.current_model()
    caller = await next_caller(conversation, intents)
    return await conversation.compactor.compact(
        conversation.session, model.context_window, caller.overhead(), "manual", instructions
    )
