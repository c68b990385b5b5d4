"""How full the model's window is, and with what."""

from collections.abc import Mapping

from tenon.core.messages import UserMessage
from tenon.extensions.host import ContextReport, ContextUsage
from tenon.intents.intent import Intent, Request
from tenon.intents.model_call import ModelCaller
from tenon.intents.router import DEFAULT
from tenon.intents.services import Services


def context_usage(services: Services) -> ContextUsage:
    tokens = services.compactor.context_tokens(services.session, services.overhead)
    return ContextUsage(tokens, services.model.context_window if services.model else 0)


async def next_caller(services: Services, intents: Mapping[str, Intent]) -> ModelCaller:
    """What would call the model if the user sent a request now."""
    intent = intents.get(services.intent or DEFAULT) or intents[DEFAULT]
    invocation = intent.invoke(Request(UserMessage(""), services))
    try:
        invocation.system_prompt = await invocation.write_system_prompt()
    finally:
        await invocation.finish()
    return ModelCaller(invocation)


async def context_report(services: Services, intents: Mapping[str, Intent]) -> ContextReport:
    model, caller = await services.current_model(), await next_caller(services, intents)
    prompt = caller.render(model)
    dropped = [
        f"{each.name}: {each.tokens:,} tokens {'dropped' if each.whole else 'cut'}" for each in prompt.dropped
    ]
    sections = {"tool schemas": caller.tool_tokens, **prompt.sections}
    return ContextReport(model.context_window, sections, dropped, prompt.system)


async def compact(services: Services, intents: Mapping[str, Intent], instructions: str) -> bool:
    model, caller = await services.current_model(), await next_caller(services, intents)
    return await services.compactor.compact(
        services.session, model.context_window, caller.overhead(), "manual", instructions
    )
