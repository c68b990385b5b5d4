"""Where each key goes, and what those do that no component wanted."""

import asyncio
import os
import signal
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any, get_args

from tenon.core.provider import ThinkingLevel
from tenon.core.threads import in_thread
from tenon.extensions.registry import Keybinding
from tenon.frontends.terminal.device.decoder import Input
from tenon.frontends.terminal.input.completion import Completion
from tenon.frontends.terminal.input.composer import Composer
from tenon.frontends.terminal.input.dialogs import Dialog, TextEntry
from tenon.frontends.terminal.input.external_editor import edit_externally
from tenon.frontends.terminal.input.focus import OpenDialog
from tenon.frontends.terminal.input.pasted_images import save_clipboard_image
from tenon.frontends.terminal.terminal_ui import TerminalUI
from tenon.intents.router import DEFAULT
from tenon.runtime.agent import Agent
from tenon.tui.buffer import Buffer

RESERVED = ("submit", "interrupt", "clear")  # no extension's keybinding can take these
_TWICE_SECONDS = {"interrupt": 0.5, "clear": 1.5}


class Controls:
    def __init__(self, ui: TerminalUI, agent: Agent, composer: Composer, completion: Completion) -> None:
        self._ui = ui
        self._agent = agent
        self._composer = composer
        self._completion = completion
        self._keys = ui.console.keys
        self._editor = ui.editor_slot
        self._pressed = "", 0.0  # the action that does something else if it comes again, and when
        self._bindings: set[asyncio.Task[None]] = set()
        self.previous_model: str | None = None
        self.hint = ""  # shown until the next key
        self._actions: dict[str, Callable[[], object]] = {
            "submit": composer.submit,
            "follow_up": partial(composer.submit, follow_up=True),
            "interrupt": self._interrupt,
            "dequeue": lambda: composer.give_back(agent.take_queued()),
            "exit": ui.shutdown,
            "suspend": self._suspend,
            "external_editor": lambda: composer.start(self._edit_externally(self._editor)),
            "paste_image": lambda: composer.start(self._paste_image()),
            "expand_tools": lambda: ui.set_tools_expanded(not ui.view.expanded),
            "toggle_thinking": self._toggle_thinking,
            "select_model": partial(composer.command, "/model"),
            "cycle_model": lambda: composer.when_started(self._cycle_model),
            "cycle_mode": lambda: composer.when_started(self._cycle_mode),
            "cycle_thinking": lambda: composer.when_started(self._cycle_thinking),
        }

    @property
    def busy(self) -> bool:
        return bool(self._composer.tasks) or not self._agent.is_idle

    def receive(self, received: Input) -> None:
        kind, text = received
        if kind == "release":
            if handle := self._ui.focus.release_handler:
                handle(text)
            return
        if kind == "key":
            text = self._ui.filter_key(text)
        if not text:
            return
        received = (kind, text)
        self.hint = ""
        focus = self._ui.focus
        top = self._ui.focus.top
        if kind == "key" and self._keys.matches(text, "clear"):
            (top.close if top else self._clear)()
        elif top and not focus.is_for_editor(top, received):
            self._to_dialog(top, received)
            return
        elif kind == "paste":
            self._editor.paste(text)
            focus.typed_at = monotonic()
        else:
            edited = self._to_editor(text)
            focus.typed_at = monotonic() if edited and self._editor.get_text() else 0
        typed = kind == "key" and (
            len(text) == 1 or any(self._keys.matches(text, a) for a in ("delete_left", "complete"))
        )
        self._completion.update(self._buffer(), typed=typed and not top)

    def _buffer(self) -> Buffer | None:
        buffer = getattr(self._editor.component, "buffer", None)
        return buffer if isinstance(buffer, Buffer) else None

    def _to_dialog(self, top: OpenDialog, received: Input) -> None:
        kind, text = received
        dialog = top.component
        if kind == "paste":
            getattr(dialog, "handle_paste", lambda _: None)(text)
        elif isinstance(dialog, Dialog) and dialog.wake_on(text):
            return
        elif isinstance(dialog, TextEntry) and dialog.lines and self._keys.matches(text, "external_editor"):
            self._composer.start(self._edit_externally(dialog.editor))
        elif handle := getattr(dialog, "handle_input", None):
            handle(text)
        elif self._keys.matches(text, "interrupt") or self._keys.matches(text, "submit"):
            top.close()

    def _to_editor(self, key: str) -> bool:
        """Returns whether the key was part of writing."""
        if self._completion.handle(key, self._buffer()):
            return True
        if binding := self._binding(key):
            task = self._composer.when_started(binding.run)
            self._bindings.add(task)
            task.add_done_callback(self._bindings.discard)
            return False
        draft = self._editor.get_text()
        used = self._editor.component.handle_input(key) is True
        if used or len(key) == 1 or (draft and self._keys.matches(key, "exit")):
            self._pressed = "", 0
            return True
        for action, perform in self._actions.items():
            if self._keys.matches(key, action):
                perform()
                break
        return False

    def _binding(self, key: str) -> Keybinding | None:
        if any(self._keys.matches(key, action) for action in RESERVED):
            return None
        for binding in reversed(list(self._agent.registry.keybindings.values())):
            if key in self._keys.bound_to(binding.key):
                return binding
        return None

    def _again(self, action: str) -> bool:
        last, at = self._pressed
        now = monotonic()
        again = last == action and now - at < _TWICE_SECONDS[action]
        self._pressed = ("", 0) if again else (action, now)
        return again

    def _abort(self) -> None:
        self._composer.give_back(self._agent.abort())
        for task in self._bindings:
            task.cancel()

    def _interrupt(self) -> None:
        if self.busy:
            self._abort()
        elif not self._editor.get_text() and self._again("interrupt"):
            self._composer.command("/tree")

    def _clear(self) -> None:
        if self._again("clear"):
            self._ui.shutdown()
        elif self._editor.get_text():
            self._editor.set_text("")
            self._pressed = "", 0
        else:
            self._abort()
            self.hint = f"{self._keys.label('clear')} again to exit"

    def _suspend(self) -> None:
        if hasattr(signal, "SIGTSTP"):
            with self._ui.console.suspended():
                os.kill(0, signal.SIGTSTP)  # the whole job, as the terminal itself would

    async def _edit_externally(self, editor: Any) -> None:
        editor.set_text(await edit_externally(editor.get_text(), self._ui.console))

    async def _paste_image(self) -> None:
        text = f' "{await in_thread(save_clipboard_image)}" '
        if insert := getattr(self._editor.component, "insert_collapsed", None):
            insert(text, "Image")
        else:
            self._editor.paste(text)

    def _toggle_thinking(self) -> None:
        self._ui.view.shows_thinking = not self._ui.view.shows_thinking
        self._ui.scrollback.redraw()

    def _cycle_model(self) -> None:
        if self.previous_model:
            self._composer.start(self._agent.set_model(self.previous_model, "cycle"))
        else:
            self._composer.command("/model")

    def _cycle_mode(self) -> None:
        modes = list(dict.fromkeys([DEFAULT, "plan", "ask", *self._agent.registry.intents]))
        current = self._agent.intent
        following = modes[(modes.index(current) + 1 if current in modes else 1) % len(modes)]
        self._agent.set_intent(None if following == DEFAULT else following)

    def _cycle_thinking(self) -> None:
        levels: list[ThinkingLevel | None] = [None, *get_args(ThinkingLevel)]
        self._agent.set_thinking(levels[(levels.index(self._agent.thinking) + 1) % len(levels)])
