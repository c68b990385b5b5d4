"""An extension under test: a real agent, a scratch project and home, a scripted model and user."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from unittest.mock import patch

from tenon.core.callbacks import resolved
from tenon.core.outcome import Outcome
from tenon.events.base import Event
from tenon.extensions.discovery import Setup
from tenon.runtime.agent import Agent
from tenon.testing.scripted_model import ScriptedModel
from tenon.testing.scripted_ui import ScriptedUI


class Harness:
    """Use it in a `with` block of a plain test. Other keywords go to `Agent`."""

    def __init__(
        self,
        *extensions: str | os.PathLike[str] | Setup,
        replies: Iterable[Any] = (),
        answers: Iterable[Any] = (),
        files: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        self._extensions = extensions
        self._replies = replies
        self._files = files or {}
        self._options = options
        self.ui = ScriptedUI(*answers)
        self.events: list[Event] = []

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(TemporaryDirectory())).resolve()
            # The tester's own hooks and rules for other agents must not act in a test.
            homes = {
                name: str(scratch / name.lower())
                for name in ("TENON_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")
            }
            stack.enter_context(patch.dict(os.environ, homes))
            self.cwd = Path(self._options.get("cwd") or scratch / "project")
            self.cwd.mkdir(parents=True, exist_ok=True)
            for name, text in self._files.items():
                (self.cwd / name).parent.mkdir(parents=True, exist_ok=True)
                (self.cwd / name).write_bytes(text.encode())
            self.model = stack.enter_context(ScriptedModel(*self._replies))
            self._runner = stack.enter_context(asyncio.Runner())
            options: dict[str, Any] = {
                "cwd": self.cwd,
                "model": "scripted",
                "base_url": self.model.url,
                "context_window": 200_000,
                "extensions": self._extensions,
                "discover_extensions": False,
                "ui": self.ui,
            }
            self.agent = Agent(**options | self._options)
            self.agent.subscribe(self.events.append)
            stack.callback(self.run, self.agent.aclose)
            self.run(self.agent.start)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def prompt(self, text: str, **options: Any) -> Outcome:
        """Type a request or a slash command, and wait for all that follows from it."""
        outcome: Outcome = self.run(lambda: self.agent.prompt(text, **options))
        return outcome

    def press(self, key: str) -> None:
        """Run the handler of an extension's keybinding."""
        self.run(self.agent.registry.keybindings[key.lower()].run)

    def run(self, function: Callable[[], Any]) -> Any:
        """Call a function in the agent's event loop, and wait until the agent is idle."""

        async def settle() -> Any:
            value = await resolved(function())
            await self.agent.wait_for_idle()
            return value

        return self._runner.run(settle())
