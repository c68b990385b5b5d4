"""One thing at a time: requests and session control wait their turn here, and can be interrupted."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Mapping
from contextvars import Context, ContextVar, copy_context
from functools import partial
from typing import Any, Generic, TypeVar

from tenon.core.errors import UsageError
from tenon.core.messages import Message, UserMessage
from tenon.core.outcome import Outcome
from tenon.core.threads import on_loop
from tenon.events.base import Event
from tenon.events.requests import AgentSettledEvent
from tenon.extensions.host import Delivery
from tenon.intents.conversation import Conversation
from tenon.intents.handler import RequestHandler, fail_with
from tenon.intents.intent import Intent, Request
from tenon.intents.output_schema import OutputSchema
from tenon.intents.queues import Input

T = TypeVar("T")


class Tally:
    """All that one `Agent.prompt` call led to."""

    def __init__(self, output_schema: OutputSchema | None = None) -> None:
        self.output_schema = output_schema
        self.outcome = Outcome()
        self.queued_work = False


_tally: ContextVar[Tally | None] = ContextVar("tally", default=None)
_inside: ContextVar[object] = ContextVar("inside", default=None)  # the turn that this code runs in


class QueuedWork(Generic[T]):
    """Queued work. It runs whether or not it is awaited, and gives None if it was interrupted."""

    def __init__(self, work: Callable[[], Awaitable[T]], tally: Tally, can_wait: bool) -> None:
        self.work = work
        self.tally = tally
        self._can_wait = can_wait
        self.awaited = False
        self.done = asyncio.Event()
        self.value: T | None = None
        self.error: Exception | None = None

    def __await__(self) -> Generator[Any, None, T | None]:
        if self._can_wait:
            self.awaited = True
            yield from self.done.wait().__await__()
            if self.error:
                raise self.error
        return self.value


class Runner:
    def __init__(self, conversation: Conversation, intents: Mapping[str, Intent]) -> None:
        self._conversation = conversation
        self._intents = intents
        self._jobs: deque[QueuedWork[Any]] = deque()
        self._driver: asyncio.Task[None] | None = None
        self._working: asyncio.Task[None] | None = None
        self._turn = object()
        self._interruptible: set[asyncio.Task[Any]] = set()
        self._announcing: set[asyncio.Task[Any]] = set()
        self._unsettled = False
        self._catch_all: Tally | None = None  # also counts work that background tasks ask for
        self.loop: asyncio.AbstractEventLoop | None = None  # set while work is accepted

    @property
    def is_idle(self) -> bool:
        return self._working is None and not self._jobs

    @property
    def is_caller(self) -> bool:
        """Whether the code that asks is holding up the queue, as a tool or handler does."""
        return _inside.get() is self._turn

    async def run_to_end(
        self,
        start: Callable[[], Awaitable[str]],
        output_schema: OutputSchema | None,
        wait_for_background: Callable[[], Awaitable[None]] | None,
    ) -> Outcome:
        """Await `start`, which gives a command's output, and then all the work that follows from it."""
        if self.is_caller:
            raise UsageError("A handler or tool cannot wait for a prompt; use steer() or follow_up()")
        tally = Tally(output_schema)
        outcome = tally.outcome
        token = _tally.set(tally)
        if wait_for_background:
            self._catch_all = tally
        try:
            output = await start()
            if tally.queued_work:
                await self.wait_for_idle()
            if wait_for_background and outcome.stop_reason in ("done", "not_approved"):
                await self.interruptibly(wait_for_background())
        except asyncio.CancelledError:
            if tally.queued_work:
                self.abort()
                self.take_queued(interrupted=True)
                await self.wait_for_idle()
            raise
        finally:
            _tally.reset(token)
            if wait_for_background:
                self._catch_all = None
        if not outcome.text:
            outcome.text = output
            await self._check_output(tally)
        return outcome

    async def _check_output(self, tally: Tally) -> None:
        """No model gave the answer, so nobody can be asked for another."""
        outcome = tally.outcome
        if tally.output_schema and not outcome.error and (mismatch := tally.output_schema.accept(outcome)):
            outcome.fail("invalid_output", f"The output does not match the output schema: {mismatch}.")
            await self._conversation.notify(str(outcome.error), "error")

    def _current_tally(self) -> Tally:
        return _tally.get() or self._catch_all or Tally()

    def background_context(self) -> Context:
        context = copy_context()
        context.run(_inside.set, None)
        context.run(_tally.set, None)
        return context

    async def wait_for_idle(self) -> None:
        while self._driver and not self.is_caller:
            await asyncio.wait([self._driver])

    def enqueue(self, work: Callable[[], Awaitable[T]]) -> QueuedWork[T]:
        if not self.loop:
            raise UsageError("The agent is not running: it acts between session_start and session_shutdown")
        return on_loop(self.loop, partial(self._enqueue, work))

    def _enqueue(self, work: Callable[[], Awaitable[T]]) -> QueuedWork[T]:
        job = QueuedWork(work, self._current_tally(), can_wait=not self.is_caller)
        job.tally.queued_work = True
        self._jobs.append(job)
        self._driver = self._driver or asyncio.create_task(self._drive())
        return job

    def submit(self, item: Input | Message) -> None:
        self.enqueue(partial(self._request, item))

    def send(self, item: Input | Message, deliver_as: Delivery, trigger_turn: bool = True) -> None:
        deliver = partial(self._send, item, deliver_as, trigger_turn)
        return on_loop(self.loop, deliver) if self.loop else deliver()

    def _send(self, item: Input | Message, deliver_as: Delivery, trigger_turn: bool) -> None:
        queues = self._conversation.queues
        if deliver_as not in ("steer", "follow_up", "next_turn"):
            raise UsageError(f"deliver_as is 'steer', 'follow_up' or 'next_turn', not {deliver_as!r}")
        if deliver_as == "next_turn":
            queues.asides.append(UserMessage(item.text, item.images) if isinstance(item, Input) else item)
        elif isinstance(item, Input) or trigger_turn or self._conversation.in_request:
            if self.is_idle:
                self.submit(item)
                return
            if isinstance(item, Input):
                item.deliver_as = deliver_as
            (queues.steering if deliver_as == "steer" else queues.follow_up).append(item)
            self._announce_queues()
        else:
            self.enqueue(partial(self._conversation.record, item))

    def take_queued(self, *, interrupted: bool = False) -> list[str]:
        if texts := self._conversation.queues.take_back(interrupted):
            self._announce_queues()
        return texts

    def _announce_queues(self) -> None:
        self.announce(self._conversation.queues.update)

    def announce(self, make_event: Callable[[], Event]) -> None:
        """Send an event soon, from code that cannot await. A sync tool calls from its own thread."""

        def send() -> None:
            task = asyncio.create_task(self._conversation.events.emit(make_event()))
            self._announcing.add(task)
            task.add_done_callback(self._announcing.discard)

        if self.loop:
            self.loop.call_soon_threadsafe(send)

    async def interruptibly(self, work: Awaitable[T]) -> T | None:
        """Run something outside the queue that an interrupt should also end. Gives None if it does."""
        task = asyncio.ensure_future(work)
        self._interruptible.add(task)
        try:
            await asyncio.wait([task])
        finally:
            self._interruptible.discard(task)
            task.cancel()
        if task.cancelled():
            self._current_tally().outcome.fail("interrupted", "Interrupted.")
            return None
        return task.result()

    def abort(self) -> None:
        try:
            caller = asyncio.current_task()
        except RuntimeError:  # a sync tool calls from its own thread
            if running := self._driver or next(iter(self._interruptible), None):
                running.get_loop().call_soon_threadsafe(self.abort)
            return
        while self._jobs:
            job = self._jobs.popleft()
            job.tally.outcome.fail("interrupted", "Interrupted.")
            job.done.set()
        for task in (self._working, *self._interruptible - {caller}):
            if task and not task.cancelling():  # a second cancel would break into its clean-up
                task.cancel()

    async def _drive(self) -> None:
        tally = Tally()
        _inside.set(self._turn)
        try:
            while True:
                if job := self._next(tally):
                    tally = job.tally
                    await self._run(job)
                elif self._unsettled:
                    self._unsettled = False
                    await asyncio.wait([asyncio.create_task(self._settle())])
                else:
                    return
        finally:
            self._driver = None
            self._turn = object()

    async def _settle(self) -> None:
        """An interrupt may end a slow handler, but not keep the event from being sent."""
        task = asyncio.current_task()
        assert task
        self._interruptible.add(task)
        task.add_done_callback(self._interruptible.discard)
        await self._conversation.events.emit(AgentSettledEvent())

    def _next(self, tally: Tally) -> QueuedWork[Any] | None:
        if self._jobs:
            return self._jobs.popleft()
        queues = self._conversation.queues
        if not (queues.steering or queues.follow_up):
            return None
        job = QueuedWork(partial(self._request, queues.take_next()), tally, can_wait=False)
        self._announce_queues()
        return job

    async def _run(self, job: QueuedWork[Any]) -> None:
        _tally.set(job.tally)
        task = self._working = asyncio.create_task(self._perform(job))
        await asyncio.wait([task])
        if task.cancelled():
            job.tally.outcome.fail("interrupted", "Interrupted.")
        self._working = None
        self._conversation.queues.note_delivered()
        job.done.set()

    async def _perform(self, job: QueuedWork[Any]) -> None:
        try:
            job.value = await job.work()
        except Exception as error:
            job.error = error
            if not job.awaited:
                await self.report(error)

    async def report(self, error: BaseException) -> None:
        """Tell the user, and fail the `prompt` call that this came from."""
        failure = Outcome()
        fail_with(failure, error)
        self._current_tally().outcome.absorb(failure)
        await self._conversation.notify(str(failure.error), "error")

    async def _request(self, item: Input | Message) -> None:
        conversation = self._conversation
        tally = self._current_tally()
        message = await item.to_message(conversation.events) if isinstance(item, Input) else item
        if message is not None:
            self._unsettled = True
            chosen = (item.intent if isinstance(item, Input) else None) or conversation.intent
            request = Request(message, conversation, tally.output_schema)
            try:
                await RequestHandler(request, self._intents, chosen).run()
            finally:  # an interrupt during `agent_end` must not hide what was done
                tally.outcome.absorb(request.outcome)
