"""Loads what an edit will need while the model is thinking, when nothing else needs the processor."""

import asyncio
import sys
from importlib import import_module

_PATIENCE_SECONDS = 0.1  # a reply that comes sooner would only be held up
# Each takes a few milliseconds, so the event loop is never kept waiting for long.
_MODULES = (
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

    def start(self) -> None:
        self.stop()
        if any(name not in sys.modules for name in _MODULES):
            self._next = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._load_one)

    def stop(self) -> None:
        if self._next:
            self._next.cancel()

    def _load_one(self) -> None:
        if name := next((name for name in _MODULES if name not in sys.modules), None):
            import_module(name)
            self._next = asyncio.get_running_loop().call_later(0.001, self._load_one)
