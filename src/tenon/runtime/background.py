"""Waiting, before a headless run exits, for the work that its extensions have started."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from tenon.extensions.manager import ExtensionManager
from tenon.intents.conversation import Conversation


class BackgroundWork:
    """A child agent or a request ends by itself, so it is waited for. A task may be an endless watcher, so
    it gets `background_wait` seconds of its own."""

    def __init__(
        self,
        conversation: Conversation,
        extensions: ExtensionManager,
        wait_for_idle: Callable[[], Awaitable[None]],
    ) -> None:
        self._conversation = conversation
        self._extensions = extensions
        self._wait_for_idle = wait_for_idle
        self._children: set[asyncio.Future[None]] = set()

    @contextmanager
    def child_running(self) -> Iterator[None]:
        ended = asyncio.get_running_loop().create_future()
        self._children.add(ended)
        try:
            yield
        finally:
            self._children.remove(ended)
            ended.set_result(None)

    async def wait(self) -> None:
        patience = self._conversation.settings.background_wait
        announced = False
        while True:
            await self._wait_for_idle()
            tasks = self._extensions.unfinished_tasks(since_start=True)
            if not (self._children or (tasks and patience > 0)):
                return
            if tasks and not announced:
                announced = True
                owners = ", ".join(sorted(set(tasks.values())))
                await self._conversation.notify(f"Waiting for background work of {owners}.")
            elif self._children:
                await asyncio.wait(self._children)
            else:
                began = monotonic()
                await asyncio.wait(tasks, timeout=min(patience, 0.1))  # soon, in case it starts a child
                patience -= monotonic() - began
