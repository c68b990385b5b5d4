"""Running one `delegate` call."""

import asyncio
from collections.abc import Mapping
from fnmatch import fnmatchcase

from tenon import ExtensionContext, Outcome, TenonError, ToolResult, ToolRun, did_you_mean
from tenon.bundled.subagents.definitions import BUILT_IN, Definition
from tenon.events import Event, ToolExecutionStartEvent

MAX_TASKS = 16
AT_ONCE = 4
REPORT_CHARS = 12_000
PARENTS_OWN = ("delegate", "todo", "ask", "job")
BRIEF = "Another agent gave you this task, and sees only your last reply: make that a short, complete report."


async def run_tasks(
    ctx: ExtensionContext,
    run: ToolRun,
    prompts: list[str],
    agent: str,
    defined: Mapping[str, Definition],
    worktree: bool,
) -> ToolResult:
    kinds = {**BUILT_IN, **defined}
    if (kind := kinds.get(agent.lower())) is None:
        raise TenonError(f"There is no agent {agent!r}.{did_you_mean(agent, kinds)}")
    if not 1 <= len(prompts) <= MAX_TASKS:
        raise TenonError(f"Give 1 to {MAX_TASKS} prompts.")
    await ctx.require_approval(f"delegate:{agent}", f"Hand tasks to {agent}?", "\n".join(prompts), ask=False)
    states = ["waiting"] * len(prompts)
    slots = asyncio.Semaphore(AT_ONCE)

    def show(index: int, state: str) -> None:
        states[index] = state
        titles = (" ".join(prompt[:50].split()) for prompt in prompts)
        run.update("\n".join(f"{title}: {now}" for title, now in zip(titles, states, strict=True)))

    async def work(index: int) -> Outcome:
        def follow(event: Event) -> None:
            if isinstance(event, ToolExecutionStartEvent):
                show(index, event.summary)

        async with slots:
            show(index, "working")
            try:
                outcome = await ctx.spawn(
                    prompts[index],
                    name=agent.lower(),
                    instructions=f"{BRIEF}\n\n{kind.instructions}".strip(),
                    tools=_tools(ctx, kind),
                    model=kind.model,
                    on_event=follow,
                    read_only=kind.read_only,
                    worktree=worktree,
                )
            except TenonError as error:
                outcome = Outcome(stop_reason="error", error=str(error))
        show(index, outcome.stop_reason)
        return outcome

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work(index)) for index in range(len(prompts))]
    outcomes = [task.result() for task in tasks]
    reports = "\n\n".join(_report(number, outcome) for number, outcome in enumerate(outcomes, 1))
    return ToolResult(reports, is_error=all(outcome.error for outcome in outcomes))


def _tools(ctx: ExtensionContext, kind: Definition) -> list[str]:
    active = set(ctx.get_active_tools()).difference(PARENTS_OWN)
    offered = [tool for tool in ctx.get_all_tools() if tool.name in active]
    return [
        tool.name
        for tool in offered
        if (kind.tools is None or _is_among(tool.name, kind.tools))
        and not _is_among(tool.name, kind.withheld_tools)
    ]


def _is_among(tool: str, names: list[str]) -> bool:
    """`mcp__SERVER` stands for all of that server's tools."""
    return any(fnmatchcase(tool.lower(), name) or tool.lower().startswith(f"{name}__") for name in names)


def _report(number: int, outcome: Outcome) -> str:
    changed = ", ".join(dict.fromkeys(edit.path for edit in outcome.edits))
    lines = [
        f"Task {number}:",
        outcome.text[:REPORT_CHARS] + " [cut]" * (len(outcome.text) > REPORT_CHARS),
        outcome.error and f"It did not finish: {outcome.error}",
        changed and f"It changed {changed}.",
        outcome.merge,
    ]
    return "\n".join(filter(None, lines))
