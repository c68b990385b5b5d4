"""The undo journal. Only this module is loaded before a file changes."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tenon.core.errors import TenonError
from tenon.core.paths import make_private, project_state
from tenon.core.settings import Settings
from tenon.workspace.journal.request import Request, new_id
from tenon.workspace.journal.threads import in_thread

if TYPE_CHECKING:
    from tenon.workspace.journal.states import Change
    from tenon.workspace.journal.store import Store


class Journal:
    def __init__(self, root: Path, settings: Settings) -> None:
        self._root = root
        self._settings = settings
        self._request: Request | None = None

    @cached_property
    def _folder(self) -> Path:
        return project_state(self._root) / "undo"

    @cached_property
    def _store(self) -> Store:
        from tenon.workspace.journal.store import Store

        return Store(self._root, self._folder)

    def begin(self, session_id: str | None, entry_id: str | None, label: str) -> None:
        self._request = Request(new_id(), session_id, entry_id, label[:200])

    async def end(self) -> None:
        self._request = None

    async def recover(self) -> None:
        if os.path.exists(self._folder / "pending.json"):
            async with self.locked():
                pass

    async def commit(self, changes: list[Change], contents: list[bytes]) -> None:
        request = self._request or Request(new_id())
        await in_thread(lambda: self._store.commit(request, changes, contents))

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        from tenon.workspace.journal.lock import wait_for_lock

        try:
            lock = await wait_for_lock(make_private(self._folder) / "lock")
            try:
                self._store.open()
                self._store.recover()
                yield
            finally:
                os.close(lock)
        except OSError as error:
            raise TenonError(f"Cannot use {error.filename or self._folder}: {error.strerror}.") from None
