"""Running the tool calls of one reply: vetted in turn, reads side by side, results in order."""

import asyncio
from itertools import groupby
from time import perf_counter
from typing import Any

import msgspec

from tenon.core.errors import Blocked, NotApproved, TenonError
from tenon.core.failures import explain
from tenon.core.messages import AssistantMessage, ToolCall, ToolResultMessage
from tenon.core.spelling import did_you_mean
from tenon.core.text import without_surrogates
from tenon.events.requests import (
    ToolCallEvent,
    ToolExecutionEndEvent,
    ToolExecutionStartEvent,
    ToolResultEvent,
)
from tenon.intents.attempts import Fate
from tenon.intents.intent import Invocation
from tenon.intents.progress import Progress
from tenon.intents.repeats import Repeats
from tenon.tools.change_files import EDITING_TOOLS
from tenon.tools.long_text import MAX_RESULT_CHARS, shorten
from tenon.tools.tool import Tool, ToolResult, ToolRun

CUT_OFF = (
    "Not run: the arguments were cut off or are not valid JSON. "
    "If you reached the output limit, do the work in smaller pieces."
)
INTERRUPTED = "Interrupted before it finished. It may have had some of its effects."
NOT_STARTED = "Not run: the request was interrupted."


class _CallState:
    def __init__(self, call: ToolCall, tool: Tool | None, cut_off: bool) -> None:
        self.call = call
        self.tool = tool
        self.cut_off = cut_off
        self.input: dict[str, Any] = msgspec.to_builtins(call.arguments)  # a copy, for handlers to change
        self.result: ToolResult | None = None
        self.ending: ToolResult | None = None  # the result, uncut, if it ends the request
        self.fate: Fate = "improper"
        self.announced = False
        self.began: float | None = None
        self.seconds = 0.0


class ToolCalls:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._conversation = invocation.conversation
        self.repeats = Repeats()
        self._refusals: set[str] = set()

    async def run(self, reply: AssistantMessage) -> tuple[list[ToolResultMessage], ToolResult | None]:
        """The results, and any that ends the request. Each call gets one stored, even after an interrupt."""
        if not reply.tool_calls:
            return [], None
        tools = self._callable_tools()
        calls = reply.tool_calls
        # At the output limit, the last call may parse and still lack its end.
        unsure = calls[-1] if reply.stop_reason == "length" else None
        jobs = [_CallState(c, tools.get(c.name), c.malformed is not None or c is unsure) for c in calls]
        results: list[ToolResultMessage] = []
        try:
            for _, group in groupby(jobs, lambda job: (job.tool and job.tool.read_only) or job):
                batch = list(group)
                for job in batch:
                    await self._vet(job, tools)
                await self._execute_all([job for job in batch if job.result is None])
                for job in batch:
                    await self._report(job, results)
        except asyncio.CancelledError:
            for job in jobs[len(results) :]:
                await self._report(job, results)
            raise
        return results, next((job.ending for job in reversed(jobs) if job.ending), None)

    def _callable_tools(self) -> dict[str, Tool]:
        """A patch does nothing that `edit` and `write` cannot, so it is taken from any model with both."""
        tools = {tool.name: tool for tool in self._invocation.tools()}
        patch = self._conversation.tools.get("apply_patch")
        if patch and {"edit", "write"} <= tools.keys() and not self._conversation.limits_tools:
            tools.setdefault(patch.name, patch)
        return tools

    async def _vet(self, job: _CallState, tools: dict[str, Tool]) -> None:
        call = job.call
        events = self._conversation.events
        job.announced = True
        await events.emit(ToolExecutionStartEvent(call.id, call.name, call.arguments))
        try:
            if job.cut_off:
                raise TenonError(CUT_OFF)
            if job.tool is None:
                is_withheld = call.name in self._conversation.tools
                hint = "" if is_withheld else did_you_mean(call.name, tools)
                listing = f" Available: {', '.join(tools) or 'none'}."
                raise TenonError(f"There is no tool {call.name!r}.{hint or listing}")
            job.tool.check(job.input)
            if not (job.tool.read_only or call.name in EDITING_TOOLS):  # those put the real values back
                self._conversation.workspace.masks.check(str(job.input))
            job.fate = "failed"
            await self._invocation.check_call(job.tool.name, job.input)
            event = await events.emit(ToolCallEvent(call.id, call.name, job.input))
            if event.block:
                refusal = NotApproved if event.unapproved else Blocked
                raise refusal(event.reason or "An extension blocked this call.")
            job.input = event.input
        except Exception as error:
            job.result = await self._failure(job, error)

    async def _execute_all(self, jobs: list[_CallState]) -> None:
        # A task each, so that a tool can neither swallow the user's interrupt nor raise one of its own.
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(self._execute(job))

    async def _execute(self, job: _CallState) -> None:
        assert job.tool is not None
        call = job.call
        conversation = self._conversation
        job.began = perf_counter()
        progress = Progress(conversation.events, call)
        try:
            async with progress:
                window = conversation.model.context_window if conversation.model else 0
                run = ToolRun(
                    call.id,
                    conversation.workspace,
                    conversation.settings,
                    progress.update,
                    window,
                    self._invocation.author,
                )
                result = await job.tool.execute(job.input, run)
        except (Exception, SystemExit) as error:
            result = await self._failure(job, error)
        except asyncio.CancelledError:
            if progress.last:
                await self._conclude(
                    job, ToolResult(f"{progress.last.rstrip()}\n[{INTERRUPTED}]", is_error=True)
                )
            raise
        finally:
            job.seconds = perf_counter() - job.began
        await self._conclude(job, result)

    async def _conclude(self, job: _CallState, result: ToolResult) -> None:
        call = job.call
        conversation = self._conversation
        event = await conversation.events.emit(
            ToolResultEvent(
                call.id, call.name, job.input, result.content, result.images, result.details, result.is_error
            )
        )
        content = event.content
        if result.ends_request and not event.is_error:
            job.ending = ToolResult(conversation.models.redact(content), details=event.details)
        if len(content) > MAX_RESULT_CHARS:
            content = await shorten(conversation.models.redact(content), conversation.workspace)
        job.result = ToolResult(content, event.is_error, event.images, event.details)

    async def _failure(self, job: _CallState, error: BaseException) -> ToolResult:
        if isinstance(error, Blocked | NotApproved) or isinstance(error.__cause__, Blocked):
            job.fate = "forbidden"
        if isinstance(error, NotApproved):
            outcome = self._invocation.request.outcome
            refusal = str(error)
            outcome.fail("not_approved", refusal)
            if refusal != outcome.error and refusal not in self._refusals:  # the outcome names only one
                self._refusals.add(refusal)
                await self._conversation.notify(refusal, "warning")
            if error.told:
                return ToolResult(error.told, is_error=True)
        return ToolResult(explain(error), is_error=True)

    async def _report(self, job: _CallState, results: list[ToolResultMessage]) -> None:
        call = job.call
        conversation = self._conversation
        result = job.result or ToolResult(NOT_STARTED if job.began is None else INTERRUPTED, is_error=True)
        content = conversation.models.redact(without_surrogates(result.content))
        message = ToolResultMessage(
            call.id, call.name, content, result.is_error, result.images, result.details
        )
        task = asyncio.current_task()
        if task and not task.cancelling():
            self._note_attempt(job, message)
            message.content += self.repeats.note(call, message)
            await self._invocation.review_result(call, message)
        results.append(message)
        try:
            if job.announced:
                await conversation.events.emit(
                    ToolExecutionEndEvent(call.id, call.name, message, job.seconds)
                )
        finally:
            await conversation.record(message)

    def _note_attempt(self, job: _CallState, result: ToolResultMessage) -> None:
        request = self._invocation.request
        fate = job.fate if result.is_error else "done"
        request.attempts.note_call(fate, result.content, job.tool)
        if job.tool and job.tool.name in EDITING_TOOLS and fate in ("failed", "improper"):
            path = job.input.get("path")
            is_path = isinstance(path, str) and path.isprintable()
            file = self._conversation.workspace.resolve(str(path)) if is_path else None
            request.attempts.note_failed_edit(
                result.content, file, self._conversation.workspace.files, request.outcome
            )
