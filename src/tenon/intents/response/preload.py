"""Loads what the next step will need while the model is thinking, when nothing else needs the processor."""

import asyncio
import sys
from collections.abc import Sequence
from importlib import import_module

_PATIENCE_SECONDS = 0.1  # a reply that comes sooner would only be held up
# Each takes a few milliseconds, so the event loop is never kept waiting for long.
FOR_TOOLS = (
    "concurrent.futures.thread",
    "tenon.permissions.guard",
    "regex",
    "tenon.workspace.journal.keeper",
    "tenon.workspace.shell.shell",
    "tenon.permissions.command_guard",
    *(["tenon.workspace.shell.sandbox.sandbox"] if sys.platform == "linux" else []),
)
FOR_EDITS = (
    "tenon.mapper.syntax",
    "tenon.mapper.replace",
    "tenon.mapper.reply.blocks",
    "tenon.editing",
    "tenon.tools.file_changer",
    "tenon.workspace.transaction",
    "tenon.workspace.journal.keeper",
    "rapidfuzz.distance",
    "tenon.mapper.reply.combine",
)


class Preloader:
    def __init__(self) -> None:
        self._next: asyncio.TimerHandle | None = None

    def start(self, modules: Sequence[str]) -> None:
        self.stop()
        self._load_later(_PATIENCE_SECONDS, modules)

    def stop(self) -> None:
        if self._next:
            self._next.cancel()

    def _load_later(self, seconds: float, modules: Sequence[str]) -> None:
        if missing := [name for name in modules if name not in sys.modules]:
            self._next = asyncio.get_running_loop().call_later(seconds, self._load_first, missing)

    def _load_first(self, modules: Sequence[str]) -> None:
        import_module(modules[0])
        self._load_later(0.001, modules[1:])
