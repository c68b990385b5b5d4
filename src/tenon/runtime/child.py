"""Child agents: a fresh context, with the parent's tools, guards, undo step and cost limit."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from tenon.core.errors import TenonError
from tenon.core.messages import UserMessage
from tenon.core.outcome import Outcome
from tenon.events.base import Event
from tenon.intents.handler import RequestHandler
from tenon.intents.intent import Intent, Request
from tenon.intents.services import Services
from tenon.session.session import Session

MAX_DEPTH = 3
_depth = ContextVar("depth", default=0)
SHARED_EVENTS = (
    "tool_call",
    "tool_result",
    "before_read",
    "before_edit",
    "after_edit",
    "map_code",
    "before_provider_request",
)


async def run_child(
    parent: Services,
    intents: Mapping[str, Intent],
    prompt: str,
    *,
    instructions: str = "",
    tools: Sequence[str] | None = None,
    model: str | None = None,
    intent: str = "agent",
    on_event: Callable[[Event], Any] | None = None,
) -> Outcome:
    depth = _depth.get() + 1
    if depth > MAX_DEPTH:
        raise TenonError(f"Child agents nest at most {MAX_DEPTH} deep")
    events, workspace = parent.events.child(SHARED_EVENTS), parent.workspace
    session = Session.create(workspace.root, keep=False)
    child = Services(workspace.cwd, parent.settings, events, parent.models, session, parent.approve, parent)
    child.model = await (parent.open_model(model) if model else parent.current_model())
    child.thinking, child.tools = parent.thinking, parent.tools
    child.allowed_tools = _narrowed(parent.allowed_tools, tools)
    for name, section in {**parent.sections, "task": lambda _: instructions}.items():
        child.sections.add(name, section)
    if on_event:
        events.subscribe(on_event)
    token = _depth.set(depth)
    try:
        outcome = await RequestHandler(Request(UserMessage(prompt), child), intents, intent).run()
    finally:
        _depth.reset(token)
        await child.aclose()
    if outcome.stop_reason == "interrupted":
        raise asyncio.CancelledError
    if outcome.stop_reason == "not_approved" and parent.outcome:
        parent.outcome.fail("not_approved", str(outcome.error))
    return outcome


def _narrowed(allowed: frozenset[str] | None, wanted: Sequence[str] | None) -> frozenset[str] | None:
    if wanted is None:
        return allowed
    return frozenset(wanted) if allowed is None else allowed.intersection(wanted)
