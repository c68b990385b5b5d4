"""Joins the terminal to the agent: input goes in, events come out, and the screen is painted."""

import asyncio
import re
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TypeVar

from tenon.events import lifecycle
from tenon.events import requests as events
from tenon.events.base import Event
from tenon.frontends.terminal.device.device import ENDING_SIGNALS
from tenon.frontends.terminal.device.print_capture import PrintCapture
from tenon.frontends.terminal.input.completion import Completion
from tenon.frontends.terminal.input.composer import Composer
from tenon.frontends.terminal.input.controls import Controls
from tenon.frontends.terminal.input.watchdog import Watchdog
from tenon.frontends.terminal.terminal_commands import TerminalCommands
from tenon.frontends.terminal.terminal_ui import TerminalUI
from tenon.frontends.terminal.view.activity import TICK_SECONDS
from tenon.frontends.terminal.view.live_rows import live_rows, with_overlays
from tenon.frontends.terminal.view.message_blocks import Divider, Notice
from tenon.runtime.agent import Agent
from tenon.tui.cells import continued, fold, printable

T = TypeVar("T")

FRAME_SECONDS = 1 / 25  # between paints, however fast the model writes
_RING_AFTER = 10  # seconds of work, after which the user may well be looking elsewhere
_ANSWER_SECONDS = 3
_MENTIONS = r'(?:\s*@(?:"[^"]+"\S*|\S+))+\s*'


class App:
    def __init__(
        self, ui: TerminalUI, agent: Agent, loop: asyncio.AbstractEventLoop, resume_command: Callable[[], str]
    ) -> None:
        self._resume_command = resume_command
        self._ui = ui
        self._agent = agent
        self._loop = loop
        self._console = ui.console
        ui.attach(agent)
        self._composer = Composer(ui, agent)
        self._commands = TerminalCommands(ui)
        self._completion = Completion(agent, ui.view, lambda: self._paint_within(0))
        self._controls = Controls(ui, agent, self._composer, self._completion)
        self._inputs = ui.console.device.inputs
        self._watchdog = Watchdog(ui.console, loop, self._read)
        self._paint_timer: asyncio.TimerHandle | None = None
        self._flush_timer: asyncio.TimerHandle | None = None
        self._painted_at = 0.0
        self._showing = self._interrupted = False
        agent.add_extension(self._commands.setup, "terminal")
        agent.subscribe(self._on_event)

    def __enter__(self) -> "App":
        console = self._console
        self._printed = PrintCapture(console.request_render)
        console.on_render = self._request_render
        console.stand_aside = self._standing_aside
        for number in ENDING_SIGNALS:
            signal.signal(number, self._on_signal)
        if console.editor.buffer.text:
            self._ui.focus.typed_at = monotonic()
        self._configure_keys()
        self._take_terminal()
        self._watchdog.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._watchdog.stop()
        self._leave_terminal()
        self._printed.close()
        self._console.on_render = lambda: None
        self._show_printed()
        screen = self._console.screen
        rows = self._ui.scrollback.take()
        if self._ui.feed.requests and self._agent.session.path:
            resume = printable(f"To continue: {self._resume_command()}").replace("\n", " ")
            rows += ["", *continued(fold(resume, screen.width))]
        screen.paint(rows, [])

    async def unless_exit(self, work: Awaitable[T]) -> T | None:
        """None if the user leaves first."""
        task = asyncio.ensure_future(work)
        waited: list[asyncio.Future[object]] = [task, self._ui.exit_code]  # type: ignore[list-item]
        await asyncio.wait(waited, return_when=asyncio.FIRST_COMPLETED)
        task.cancel()
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    async def converse(self, prompt: str, *, pick_session: bool) -> None:
        """Never returns."""
        self._ui.feed.replay(self._agent.session.branch())
        await self._agent.start()
        self._apply_settings()
        if pick_session:
            await self._agent.prompt("/resume")
        if re.fullmatch(_MENTIONS, prompt):
            await self._agent.prompt(f"/add {prompt}")
        elif prompt.strip():
            self._composer.start(self._composer.send(prompt.strip()))
            await asyncio.sleep(0)
        self._composer.started.set()
        self._ui.refresh()
        await asyncio.Event().wait()

    async def close(self) -> None:
        for task in self._composer.tasks:
            task.cancel()
        await self._agent.aclose()

    # Settings

    def _configure_keys(self) -> list[str]:
        return self._console.keys.configure(self._agent.settings.keybindings)

    def _apply_settings(self) -> None:
        """At the start and after /reload, once extensions have said where their themes are."""
        if name := self._ui.themes.chosen or self._agent.settings.theme:
            self._ui.set_theme(name)
        for warning in self._configure_keys():
            self._ui.notify(warning, "warning")
        self._warn_of_keys(monotonic() + _ANSWER_SECONDS)

    def _warn_of_keys(self, deadline: float) -> None:
        """Once the terminal has said which keys it can send, which takes a while over a slow link."""
        if self._console.device.answered or monotonic() > deadline:
            for warning in self._commands.key_warnings():
                self._ui.notify(warning, "warning")
        else:
            self._loop.call_later(0.05, self._warn_of_keys, deadline)

    async def _apply_settings_when_idle(self) -> None:
        await self._agent.wait_for_idle()
        self._apply_settings()

    # The agent's events

    def _on_event(self, event: Event) -> None:
        ui = self._ui
        if type(event) is events.MessageUpdateEvent:
            ui.feed.add_delta(event.delta)
            ui.activity.on_delta(event.delta)
            self._paint_within(FRAME_SECONDS)
            return
        ui.feed.on_event(event)
        ui.activity.on_event(event)
        match event:
            case events.MessageEndEvent(message=message) if message.role == "assistant":
                self._paint_within(FRAME_SECONDS / 8)  # the end of a reply does not wait for a frame
            case events.AgentStartEvent():
                ui.facts.set_running(event.intent)
            case events.AgentEndEvent():
                ui.facts.set_running(None)
                self._interrupted = event.result.stop_reason == "interrupted"
            case events.AgentSettledEvent() if not self._interrupted:
                ui.alert("Finished", ring=ui.activity.seconds > _RING_AFTER)
            case events.ModelSelectEvent() if event.previous != event.model:
                self._controls.previous_model = event.previous
            case lifecycle.SessionStartEvent(reason="startup"):
                ui.reveal_components()
            case lifecycle.SessionStartEvent(reason="reload"):
                self._loop.call_soon(
                    lambda: self._composer.start(self._apply_settings_when_idle()),
                    context=self._agent.background_context(),
                )
            case lifecycle.SessionSwitchEvent():
                self._replay("New session" if event.reason == "new" else "Resumed session")
            case lifecycle.SessionForkEvent():
                self._replay("Forked session")
            case lifecycle.SessionTreeEvent():
                self._replay("Moved in the session")
        if not isinstance(event, events.ToolExecutionUpdateEvent):
            ui.refresh()
        self._paint_within(FRAME_SECONDS)

    def _replay(self, label: str) -> None:
        self._ui.feed.requests = 0
        self._ui.feed.show(Divider(label, self._console.theme))
        self._ui.feed.replay(self._agent.session.branch())

    # The terminal

    def _take_terminal(self) -> None:
        self._printed.divert()
        self._unwatch = self._console.device.raw.watch(self._loop, self._read)
        self._showing = True
        self._loop.call_soon(self._read)
        self._paint_within(0)

    def _leave_terminal(self) -> None:
        self._showing = False
        self._unwatch()

    @contextmanager
    def _standing_aside(self) -> Iterator[None]:
        self._leave_terminal()
        self._printed.restore()
        try:
            yield
        finally:
            self._take_terminal()

    def _on_signal(self, number: int, _frame: object) -> None:
        if not self._loop.is_running():
            raise KeyboardInterrupt
        if number == signal.SIGINT and not self._showing:  # meant for the program that has the terminal
            return
        if number in (signal.SIGINT, signal.SIGTERM):  # a second gets through even to a blocked loop
            signal.signal(number, signal.default_int_handler)
        self._loop.call_soon_threadsafe(self._ui.shutdown, 128 + number)

    def _read(self) -> None:
        device = self._console.device
        if not self._showing:
            return
        try:
            device.read(0)
        except OSError:
            self._leave_terminal()
            self._ui.shutdown(129)
            return
        if self._flush_timer:
            self._flush_timer.cancel()
        if device.decoder.patience is not None:
            self._flush_timer = self._loop.call_later(device.decoder.patience, self._flush)
        if self._ui.themes.follow(device.background):
            self._ui.repaint()
            self._paint_within(0)
        if device.size() != (self._console.screen.width, self._console.screen.height):
            self._paint_within(FRAME_SECONDS)
        self._handle_inputs()

    def _flush(self) -> None:
        self._inputs += self._console.device.decoder.flush()
        self._handle_inputs()

    def _handle_inputs(self) -> None:
        while self._inputs and self._showing:
            kind, text = received = self._inputs.popleft()
            self._controls.receive(received)
            self._paint_within(0)
            if self._inputs and kind == "key" and (len(text) > 1 or self._ui.focus.top):
                self._loop.call_later(0.002, self._handle_inputs)  # it may open or close a dialog first
                return

    # Painting

    def _request_render(self) -> None:
        self._ui.on_thread(self._paint_within, FRAME_SECONDS)

    def _paint_within(self, seconds: float) -> None:
        """Counted from the last paint, so that after a quiet spell the next comes at once."""
        due = self._painted_at + seconds
        if self._paint_timer is None or due < self._paint_timer.when():
            if self._paint_timer:
                self._paint_timer.cancel()
            self._paint_timer = self._loop.call_at(due, self._paint)

    def _paint(self) -> None:
        self._paint_timer = None
        self._painted_at = self._loop.time()
        try:
            if self._showing:
                self._draw()
        except Exception as error:  # ending with the cause is better than a frozen screen
            if not self._ui.exit_code.done():
                self._ui.exit_code.set_exception(error)

    def _draw(self) -> None:
        ui = self._ui
        screen = self._console.screen
        device = self._console.device
        size = device.size()
        if size != (screen.width, screen.height):
            ui.scrollback.resize(*size, device.cursor_row(), rewraps=device.rewraps)
            self._loop.call_soon(self._read)  # for keys that came with the answer
        if not ui.header.is_default and ui.scrollback.shows(ui.header):
            ui.scrollback.redraw()
        self._show_printed()
        busy = self._controls.busy
        ui.activity.track(busy)
        live = live_rows(ui, self._completion, self._controls.hint)
        finished, live = with_overlays(ui, live) if ui.focus.floating else (ui.scrollback.take(), live)
        device.ask_for_releases(ui.focus.release_handler is not None)
        screen.paint(finished, live)
        changes_by_itself = ui.focus.is_typing if ui.focus.top else busy
        if changes_by_itself:
            self._paint_within(min(TICK_SECONDS, ui.activity.tick))

    def _show_printed(self) -> None:
        if text := self._printed.take().strip("\n"):
            self._ui.feed.show(Notice(text, "info", self._console.theme), "notice")
