"""Choosing the intent for a request."""

import re
from collections.abc import Mapping

from tenon.core.callbacks import resolved
from tenon.core.errors import UsageError
from tenon.core.failures import describe
from tenon.core.messages import UserMessage
from tenon.core.spelling import did_you_mean
from tenon.intents.intent import Intent, Request
from tenon.llm.model import ModelRequest

DEFAULT = "agent"
AUTO = "auto"
CLASSIFIED_CHARS = 2_000


def check_intent(name: str | None, intents: Mapping[str, Intent]) -> None:
    if name not in (None, AUTO, *intents):
        known = [*intents, AUTO]
        hint = did_you_mean(str(name), known) or f" Choose from: {', '.join(known)}."
        raise UsageError(f"There is no intent {name!r}.{hint}")


async def route(request: Request, intents: Mapping[str, Intent], chosen: str | None) -> Intent:
    """The user's choice wins; then an intent's claim; then the model's view if asked for; else `agent`."""
    check_intent(chosen, intents)
    if chosen is not None and chosen != AUTO:
        return intents[chosen]
    for intent in list(intents.values()):
        try:
            if await resolved(intent.claims(request)):
                return intent
        except Exception as error:
            await request.conversation.notify(
                f"The intent {intent.name!r} failed: {describe(error)}", "error"
            )
    return intents[await _classify(request, intents) if chosen == AUTO else DEFAULT]


async def _classify(request: Request, intents: Mapping[str, Intent]) -> str:
    menu = "\n".join(f"- {name}: {intent.description}" for name, intent in intents.items())
    system = (
        "Do not answer the user's message. Say which of these modes of a coding assistant suits it, "
        f"as one word; if in doubt, {DEFAULT}.\n{menu}"
    )
    question = ModelRequest(
        system=system,
        messages=[UserMessage(request.text[:CLASSIFIED_CHARS])],
        max_tokens=1_024,
        is_chore=True,
    )
    words = re.findall(r"[\w-]+", (await request.conversation.complete(question)).text.lower())
    named = {name for name in intents if name.lower() in words}
    return named.pop() if len(named) == 1 else DEFAULT
