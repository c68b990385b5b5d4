"""Child agents: a fresh context, with the parent's tools, guards, undo step and cost limit."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from typing import Any

from tenon.core.errors import TenonError
from tenon.core.messages import UserMessage
from tenon.core.outcome import Outcome
from tenon.core.threads import uninterrupted_in_thread
from tenon.events import Event, ToolCallEvent
from tenon.events.dispatcher import Phase
from tenon.intents.conversation import Conversation
from tenon.intents.handler import RequestHandler
from tenon.intents.intent import Intent, Request
from tenon.intents.output_schema import OutputSchema
from tenon.workspace.worktree import ChildWorktree, Worktree

MAX_DEPTH = 3
_depth = ContextVar("depth", default=0)


async def run_child(
    parent: Conversation,
    intents: Mapping[str, Intent],
    prompt: str,
    *,
    name: str = "child",
    instructions: str = "",
    tools: Sequence[str] | None = None,
    model: str | None = None,
    intent: str = "agent",
    output_schema: Mapping[str, Any] | type | None = None,
    on_event: Callable[[Event], Any] | None = None,
    read_only: bool = False,
    worktree: bool = False,
) -> Outcome:
    depth = _depth.get() + 1
    if depth > MAX_DEPTH:
        raise TenonError(f"Child agents nest at most {MAX_DEPTH} deep")
    schema = None if output_schema is None else OutputSchema(output_schema)
    if read_only:
        looking = [tool.name for tool in parent.tools.values() if tool.read_only or tool.name == "bash"]
        tools = [name for name in looking if tools is None or name in tools]
    outcome = Outcome()
    async with AsyncExitStack() as cleanup:
        own = None
        if worktree and not read_only:
            own = await cleanup.enter_async_context(_worktree_for(parent, name, prompt, lambda: outcome))
        child = await parent.make_child(
            name, instructions=instructions, tools=tools, model=model, worktree=own
        )
        cleanup.push_async_callback(child.aclose)
        if read_only:
            child.events.on("tool_call", _keep_from_writing, phase=Phase.FIRST)
        if on_event:
            child.events.subscribe(on_event)
        cleanup.callback(_depth.reset, _depth.set(depth))
        outcome = await RequestHandler(Request(UserMessage(prompt), child, schema), intents, intent).run()
    if outcome.stop_reason == "interrupted":
        raise asyncio.CancelledError
    if outcome.stop_reason == "not_approved":
        parent.note_unapproved(str(outcome.error))
    return outcome


@asynccontextmanager
async def _worktree_for(
    parent: Conversation, name: str, prompt: str, outcome: Callable[[], Outcome]
) -> AsyncIterator[Worktree]:
    """Its work is committed however the child ends, and the user is told where it is."""
    workspace = parent.workspace
    if workspace.remote:
        raise TenonError("A child agent cannot have a worktree while the project is on another machine.")
    own = ChildWorktree(workspace.cwd, name)
    workspace.rules.worktrees.append(own.worktree.path)
    try:
        await uninterrupted_in_thread(own.open)
        yield own.worktree
    finally:
        workspace.rules.worktrees.remove(own.worktree.path)
        result = outcome()
        changed = [edit.path for edit in result.edits]
        result.merge = await uninterrupted_in_thread(lambda: own.close(prompt, changed))
        if result.merge:
            await parent.notify(f"The child agent {name} has ended. {result.merge}")


def _keep_from_writing(call: ToolCallEvent) -> None:
    if call.tool_name == "bash":
        call.input["access"] = ["read_only"]
