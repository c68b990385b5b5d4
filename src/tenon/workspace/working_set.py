"""The files that a conversation is about."""

from collections.abc import Callable
from typing import Any

from tenon.events.dispatcher import Dispatcher
from tenon.workspace.workspace import Workspace


class WorkingSet:
    def __init__(
        self, workspace: Workspace, events: Dispatcher, *, load: Callable[[], list[Any]], save: Callable[[Any], object]
    ) -> None:
        self._workspace = workspace
