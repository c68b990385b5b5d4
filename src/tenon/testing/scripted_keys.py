"""Driving an extension's own component without a terminal."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tenon.core.callbacks import with_trailing
from tenon.extensions.components import PlainTheme
from tenon.extensions.ui import Factory
from tenon.tui.cells import truncate, unstyled
from tenon.tui.keymap import Keymap, normalise


class Keys:
    """The answer to `ui.custom`: `Keys("down", "some text", "enter")`.

    A key's name presses it, and other text is typed. A function is called with what the component shows, and
    nothing more is pressed until it returns true. `screens` holds the first drawing, and one after each key.
    """

    def __init__(
        self, *steps: str | Callable[[str], object], width: int = 80, height: int = 24, patience: float = 10
    ) -> None:
        self.screens: list[str] = []
        self._steps = steps
        self._patience = patience
        self._window = _Window(width, height)

    async def drive(self, factory: Factory) -> Any:
        """What the component gives to `done`. Raises `AssertionError` if that never comes."""
        loop = asyncio.get_running_loop()
        results: list[Any] = []

        def done(value: Any = None) -> None:
            results.append(value)
            loop.call_soon_threadsafe(self._window.changed.set)

        self._window.loop = loop
        component = with_trailing(factory, 4)(self._window, PlainTheme(), Keymap(), done)
        try:
            self._draw(component)
            for step in self._steps:
                if callable(step):
                    await self._until(component, step, "It never showed what was awaited")
                    continue
                for key in _keys_of(step):
                    assert not results, f"The component was done before {key!r} was pressed"
                    if key == "ctrl+c":  # as in the terminal, where it closes any component
                        return None
                    component.handle_input(key)
                    await asyncio.sleep(0)
                    if not results:
                        self._draw(component)
            if not results:
                await self._until(component, lambda _: results, "The keys ran out, and it was not done")
            return results[0]
        finally:
            getattr(component, "dispose", lambda: None)()

    def _draw(self, component: Any) -> None:
        rows = component.render(self._window.width)
        self.screens.append("\n".join(unstyled(truncate(row, self._window.width)) for row in rows))

    async def _until(self, component: Any, condition: Callable[[str], object], failure: str) -> None:
        try:
            async with asyncio.timeout(self._patience):
                while not condition(self.screens[-1]):
                    await self._window.changed.wait()
                    self._window.changed.clear()
                    self._draw(component)
        except TimeoutError:
            raise AssertionError(f"{failure}. The component shows:\n{self.screens[-1]}") from None


class _Window:
    """What the component gets as `tui`."""

    loop: asyncio.AbstractEventLoop

    reports_releases = False

    def __init__(self, width: int, height: int) -> None:
        self.width = width
        self.height = height
        self.history: list[str] = []
        self.changed = asyncio.Event()

    def request_render(self) -> None:
        self.loop.call_soon_threadsafe(self.changed.set)

    def focus(self, component: object) -> None:
        """There is only the one component, which has the keys."""

    blur = focus

    def suspended(self) -> AbstractContextManager[None]:
        return nullcontext()


def _keys_of(step: str) -> list[str]:
    name = normalise(step) if len(step) > 1 and " " not in step else None
    return [" "] if name == "space" else [name] if name else list(step)
