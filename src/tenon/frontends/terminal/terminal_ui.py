"""The terminal's side of `ctx.ui`. Sync tools run in threads, so any thread may call it."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any, get_args

from tenon.core.approval import Approval, ApprovalRequest
from tenon.core.callbacks import with_trailing
from tenon.core.entries import CustomEntry
from tenon.core.errors import TenonError
from tenon.core.failures import describe
from tenon.extensions.components import Overlay, Theme
from tenon.extensions.ui import UI, Capability, Completer, Factory, Level, Placement
from tenon.extensions.ui import Slot as SlotName
from tenon.frontends.terminal.console import Console
from tenon.frontends.terminal.input.dialogs import ApprovalDialog, Done, ListDialog, Question, TextEntry
from tenon.frontends.terminal.input.focus import Focus
from tenon.frontends.terminal.view.activity import Activity
from tenon.frontends.terminal.view.component_guard import ComponentGuard
from tenon.frontends.terminal.view.feed import Feed
from tenon.frontends.terminal.view.footer import Facts, Footer
from tenon.frontends.terminal.view.message_blocks import Notice
from tenon.frontends.terminal.view.scrollback import Scrollback
from tenon.frontends.terminal.view.slots import EditorSlot, Slot, Widgets
from tenon.frontends.terminal.view.theme import Themes
from tenon.frontends.terminal.view.view import View
from tenon.runtime.agent import Agent


class TerminalUI(UI):
    mode = "terminal"
    capabilities = frozenset(get_args(Capability))

    def __init__(self, console: Console, loop: asyncio.AbstractEventLoop) -> None:
        self.console = console
        self._loop = loop
        self._thread = threading.get_ident()
        self.exit_code: asyncio.Future[int] = loop.create_future()
        theme = console.theme
        keys = console.keys
        self.view = View(theme, keys, self._report)
        self.scrollback = Scrollback(console.screen)
        self.focus = Focus(console)
        console.on_focus = self._give_keys
        self.feed = Feed(self.scrollback, self.view)
        self.activity = Activity(self.view)
        self.header = Slot("header", console.header, (console, theme), self._report)
        self.editor_slot = EditorSlot("editor", console.editor, (console, theme, keys), self._report)
        self.widgets = Widgets((console, theme), self._report)
        self._statuses: dict[str, str] = {}
        self._key_filters: list[Callable[[str], str | None]] = []
        self._held_back: list[Callable[[], object]] | None = []
        self.scrollback.add(self.header)

    def attach(self, agent: Agent) -> None:
        console = self.console
        self._settings = agent.settings
        self.view.registry = agent.registry
        self.feed.tools = agent.tools
        self.feed.cwd = str(agent.workspace.cwd)
        self.themes = Themes(console.theme, lambda: agent.theme_paths)
        self.facts = Facts(agent, self._statuses)
        footer = Footer(console.theme, self.facts)
        self.footer = Slot("footer", footer, (console, console.theme, self.facts), self._report)

    @property
    def is_revealed(self) -> bool:
        return self._held_back is None

    def reveal_components(self) -> None:
        """The model is open. Until now, extensions' factories and the footer had nothing true to read."""
        held_back = self._held_back or []
        self._held_back = None
        for change in held_back:
            change()

    def refresh(self) -> None:
        self.facts.refresh()
        self.console.request_render()

    def alert(self, message: str, *, ring: bool = True) -> None:
        if self._settings.notifications:
            self.on_thread(partial(self.console.device.notify, message, ring=ring))

    def on_thread(self, action: Callable[..., object], *arguments: object) -> None:
        """Now, or as soon as the loop's thread gets to it."""
        if threading.get_ident() == self._thread:
            action(*arguments)
        else:
            with suppress(RuntimeError):  # Tenon has exited, and a thread has not
                self._loop.call_soon_threadsafe(action, *arguments)

    def _change(self, action: Callable[..., object], *arguments: object) -> None:
        self.on_thread(action, *arguments)
        self.console.request_render()

    def _give_keys(self, component: object, takes_keys: bool) -> None:
        """At once, or the next key would go astray. But a factory may ask before its overlay is open."""

        def hand_over() -> None:
            if not self.focus.set_for_overlay(component, takes_keys):
                self._loop.call_soon(self.focus.set_for_overlay, component, takes_keys)

        self.on_thread(hand_over)

    def _change_component(self, action: Callable[..., object], *arguments: object) -> None:
        def change() -> None:
            if self._held_back is None:
                action(*arguments)
            else:
                self._held_back.append(change)

        self._change(change)

    def _report(self, what: str, error: BaseException) -> None:
        """Later, because it happens in the middle of drawing."""
        message = f"{what} failed, and was removed: {describe(error)}"
        self._loop.call_soon_threadsafe(self.notify, message, "error")

    # Dialogs

    async def _ask(self, make: Callable[[Done], Any], **options: Any) -> Any:
        asking = self.focus.ask(make, **options)
        if threading.get_ident() == self._thread:
            return await asking
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asking, self._loop))

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        return await self.select_from(title, options, 0)

    async def select_from(self, title: str, options: Sequence[str], start: int) -> str | None:
        make = partial(
            ListDialog, self.console, title, options, start=start, unprompted=self.facts.in_request
        )
        chosen: str | None = await self._ask(make)
        return chosen

    async def confirm(self, title: str, message: str) -> bool:
        return bool(await self._ask(partial(Question, self.console, f"{title}\n{message}")))

    async def input(self, title: str, default: str) -> str | None:
        return await self._entry(title, default)

    async def secret(self, title: str) -> str | None:
        return await self._entry(title, "", secret=True)

    async def editor(self, title: str, text: str) -> str | None:
        return await self._entry(title, text, lines=True)

    async def _entry(self, title: str, text: str, *, lines: bool = False, secret: bool = False) -> str | None:
        entered: str | None = await self._ask(
            partial(TextEntry, self.console, title, text, lines=lines, secret=secret)
        )
        return entered

    async def approve(self, request: ApprovalRequest) -> Approval:
        self.alert(request.title)
        began = perf_counter()
        answer = await self._ask(partial(ApprovalDialog, self.console, request), wait_turn=True)
        self.on_thread(self.feed.note_wait, perf_counter() - began)
        return answer or Approval("no")

    async def custom(self, factory: Factory, overlay: bool | Overlay) -> Any:
        def make(done: Done) -> ComponentGuard:
            def failed(error: BaseException) -> None:
                self._report("A component", error)
                done(None)

            console = self.console
            return ComponentGuard(
                partial(with_trailing(factory, 4), console, console.theme, console.keys, done), failed
            )

        return await self._ask(make, overlay=overlay)

    # What stays on screen

    def notify(self, message: str, level: Level) -> None:
        self._change(self.feed.show_notice, Notice(message, level, self.console.theme))

    def set_status(self, key: str, text: str | None) -> None:
        if text is None:
            self._change(self._statuses.pop, key, None)
        else:
            self._change(self._statuses.__setitem__, key, str(text))

    def set_widget(self, key: str, content: Sequence[str] | Factory | None, placement: Placement) -> None:
        self._change_component(self.widgets.set, key, content, placement)

    def set_slot(self, slot: SlotName, owner: str, factory: Factory | None, wrap: bool) -> None:
        slots = {"header": self.header, "footer": self.footer, "editor": self.editor_slot}
        self._change_component(slots[slot].set, owner, factory, wrap)
        if slot == "header":
            self._change_component(self._show_header, factory is not None)

    def _show_header(self, is_new: bool) -> None:
        if self.scrollback.shows(self.header):
            self.scrollback.redraw()
        elif is_new:  # the old one has scrolled off
            self.scrollback.let_go()
            self.feed.show(self.header)

    def set_title(self, title: str | None) -> None:
        self._change(self.console.device.set_title, title)

    def set_working_message(self, text: str | None) -> None:
        self._change(setattr, self.activity, "message", text and str(text))

    def set_working_indicator(self, frames: Sequence[str] | None, interval: float) -> None:
        self._change(self.activity.set_spinner, frames, interval)

    def set_working_visible(self, visible: bool) -> None:
        self._change(setattr, self.activity, "visible", visible)

    def set_hidden_thinking_label(self, label: str | None) -> None:
        self.view.hidden_thinking_label = label
        self._change(self.repaint)

    def show_entry(self, entry: CustomEntry) -> None:
        self._change(self.feed.show_entry, entry)

    def write_escape(self, sequence: str) -> None:
        self.on_thread(self.console.device.write, sequence)

    # Keys and the editor

    def add_completions(self, trigger: str, complete: Completer) -> Callable[[], None]:
        key = object()
        self.view.completers[key] = trigger, complete

        def remove() -> None:
            self.view.completers.pop(key, None)

        return remove

    def on_terminal_input(self, handler: Callable[[str], str | None]) -> Callable[[], None]:
        self._key_filters.append(handler)
        return lambda: self._key_filters.remove(handler) if handler in self._key_filters else None

    def filter_key(self, key: str) -> str:
        for handler in list(self._key_filters):
            try:
                replaced = handler(key) if key else None
                key = replaced if isinstance(replaced, str) else key
            except Exception as error:
                self._key_filters.remove(handler)
                self._report("A handler of terminal input", error)
        return key

    def get_editor_text(self) -> str:
        return self.editor_slot.get_text()

    def set_editor_text(self, text: str) -> None:
        self._change(self.editor_slot.set_text, text)

    def paste_to_editor(self, text: str) -> None:
        self._change(self.editor_slot.paste, text)

    # Looks

    def get_theme(self) -> Theme:
        return self.console.theme

    def get_themes(self) -> list[str]:
        return self.themes.names()

    def set_theme(self, name: str) -> bool:
        try:
            self.themes.choose(name)
        except TenonError as error:
            self.notify(str(error), "warning")
            return False
        self._change(self.repaint)
        return True

    def repaint(self) -> None:
        self.scrollback.let_go()
        self.scrollback.redraw()

    def get_tools_expanded(self) -> bool:
        return self.view.expanded

    def set_tools_expanded(self, expanded: bool) -> None:
        self.view.expanded = expanded
        self._change(self.scrollback.redraw)

    def shutdown(self, code: int = 0) -> None:
        self.on_thread(lambda: None if self.exit_code.done() else self.exit_code.set_result(code))
