"""`ctx.events`: named channels on which extensions talk to each other."""

from collections.abc import Callable, Coroutine
from inspect import iscoroutine
from typing import Any

from tenon.core.failures import describe
from tenon.extensions.extension import Extension, Undo
from tenon.extensions.host import Host


class Bus:
    def __init__(
        self, host: Host, extension: Extension, create_task: Callable[[Coroutine[Any, Any, Any]], object]
    ) -> None:
        self._host = host
        self._extension = extension
        self._create_task = create_task

    def on(self, channel: str, listener: Callable[[Any], Any]) -> Undo:
        def hear(data: Any) -> None:
            try:
                if iscoroutine(work := listener(data)):
                    self._create_task(work)
            except Exception as error:
                self._host.ui.notify(
                    f"{self._extension.name} failed on {channel}: {describe(error)}", "error"
                )

        def apply() -> Undo:
            listeners = self._host.registry.channels.setdefault(channel, [])
            listeners.append(hear)
            return lambda: listeners.remove(hear)

        return self._extension.hold(apply)

    def emit(self, channel: str, data: Any = None) -> None:
        for hear in list(self._host.registry.channels.get(channel, ())):
            hear(data)
