"""Sending what is in the editor: a request, a steer, a command or a shell line."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from time import perf_counter
from typing import Any

from tenon.core.callbacks import resolved
from tenon.core.errors import TenonError
from tenon.core.failures import describe
from tenon.core.messages import ToolResultMessage
from tenon.core.paths import project_state
from tenon.frontends.terminal.input.history_file import append_history, read_history
from tenon.frontends.terminal.input.pasted_images import image_paths, read_image
from tenon.frontends.terminal.terminal_ui import TerminalUI
from tenon.frontends.terminal.view.message_blocks import Said
from tenon.frontends.terminal.view.tool_block import ToolBlock
from tenon.runtime.agent import Agent
from tenon.runtime.slash_commands import split_command

_SHELL_LINES = 20  # the user asked to see this output, so more of it shows than of a tool's
_LIVE_CHARACTERS = 16_000


class Composer:
    def __init__(self, ui: TerminalUI, agent: Agent) -> None:
        self._ui = ui
        self._agent = agent
        self.started = asyncio.Event()  # what is sent sooner waits for it
        self.tasks: set[asyncio.Task[None]] = set()
        self._history = project_state(agent.workspace.root) / "history.jsonl"
        ui.console.history += read_history(self._history)

    def start(self, work: Awaitable[object]) -> asyncio.Task[None]:
        """Run something that the user asked for. A failure is shown."""

        async def run() -> None:
            try:
                await work
            except (Exception, SystemExit) as error:
                self._ui.notify(str(error) if isinstance(error, TenonError) else describe(error), "error")

        def finished(task: asyncio.Task[None]) -> None:
            self.tasks.discard(task)
            if isinstance(work, Coroutine):
                work.close()  # in case it was cancelled before it began
            self._ui.refresh()

        task = asyncio.create_task(run())
        self.tasks.add(task)
        task.add_done_callback(finished)
        return task

    def submit(self, *, follow_up: bool = False) -> None:
        if text := self._ui.editor_slot.get_text().strip():
            self._ui.editor_slot.set_text("")
            self._remember(text)
            self.start(self.send(text, follow_up=follow_up))

    def give_back(self, texts: list[str]) -> None:
        if texts:
            editor = self._ui.editor_slot
            editor.set_text("\n\n".join(filter(None, [*texts, editor.get_text()])))

    def when_started(self, action: Callable[[], object]) -> asyncio.Task[None]:
        """For what a key does to the agent, which the start would otherwise overrule."""

        async def run() -> None:
            await self.started.wait()
            await resolved(action())

        return self.start(run())

    def command(self, text: str) -> None:
        self.when_started(lambda: self._agent.prompt(text))

    async def send(self, text: str, *, follow_up: bool = False) -> None:
        await self.started.wait()
        if text.startswith("!") and text.strip("! "):
            await self._run_shell(text.removeprefix("!").removeprefix("!").strip(), text.startswith("!!"))
            return
        name, _ = split_command(text)
        command = self._agent.registry.commands.get(name)
        if command and command.run:
            self._ui.feed.show(Said(text, self._ui.view))
            await self._agent.prompt(text)
        elif name and not any(name == each.name for each in self._agent.commands()):
            await self._agent.prompt(text)  # mistyped, most likely; back in the editor it would be sent again
        else:
            await self._request(text, follow_up=follow_up, can_steer=bool(command or not name))

    async def _request(self, text: str, *, follow_up: bool, can_steer: bool) -> None:
        """What does not get as far as the model comes back to the editor."""
        try:
            images = [await read_image(self._agent.workspace, path) for path in image_paths(text)]
        except (TenonError, OSError):
            self.give_back([text])
            raise
        if can_steer and not self._agent.is_idle:
            queue = self._agent.follow_up if follow_up else self._agent.steer
            queue(text, images=images)
            return
        shown = self._ui.feed.requests
        outcome = await self._agent.prompt(text, images=images)
        if outcome.error and shown == self._ui.feed.requests:
            self.give_back([text])

    async def _run_shell(self, command: str, hidden: bool) -> None:
        feed = self._ui.feed
        began = perf_counter()
        block = ToolBlock("bash", {"command": command}, self._ui.view)
        block.lines = _SHELL_LINES
        block.note = "not shown to the model" if hidden else ""

        def on_output(text: str) -> None:
            block.progress = (block.progress + text[-_LIVE_CHARACTERS:])[-_LIVE_CHARACTERS:]
            self._ui.console.request_render()

        feed.running[block] = block
        try:
            done = await self._agent.run_shell(command, exclude_from_context=hidden, on_output=on_output)
        finally:
            del feed.running[block]
        details: dict[str, Any] = {"exit_code": done and done.exit_code}
        output = done.output if done else f"{block.progress.rstrip()}\n[Interrupted]"
        result = ToolResultMessage("", "bash", output, details["exit_code"] != 0, details=details)
        block.finish(result, perf_counter() - began)
        feed.show(block)

    def _remember(self, text: str) -> None:
        history = self._ui.console.history
        if history[-1:] != [text]:
            history.append(text)
            if self._agent.session.path and not text.lower().startswith("/login"):
                append_history(self._history, self._agent.models.redact(text))
