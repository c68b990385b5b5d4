"""One loaded copy of an extension, and everything that it holds in the host."""

import asyncio
from collections.abc import Callable
from pathlib import Path

Undo = Callable[[], None]


class Extension:
    """What `setup` registers takes effect only on `activate`, so a copy that fails leaves no trace."""

    def __init__(self, name: str, path: Path | None = None, bundled: bool = False) -> None:
        self.name = name
        self.path = path
        self.bundled = bundled
        self.module: str | None = None  # its name in sys.modules, if it was loaded from a path
        self.load_seconds = 0.0
        self.active = False
        self.tasks: dict[asyncio.Task[object], bool] = {}  # whether each is a daemon
        self._effects: dict[object, Callable[[], Undo]] = {}
        self._undos: dict[object, Undo] = {}

    def hold(self, apply: Callable[[], Undo], key: object = None) -> Undo:
        """Keep an effect in force while active. One with the same `key` as an earlier one supersedes it."""
        key = object() if key is None else key
        if self.active:
            self._undos[key] = apply()
        self._effects[key] = apply

        def release() -> None:
            self._effects.pop(key, None)
            self._undos.pop(key, lambda: None)()

        return release

    def activate(self) -> None:
        self.active = True
        for key, apply in list(self._effects.items()):
            self._undos[key] = apply()

    def deactivate(self) -> None:
        self.active = False
        while self._undos:
            self._undos.popitem()[1]()

    async def cancel_tasks(self, patience: float = 3) -> None:
        if tasks := self.tasks.keys() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=patience)
