"""Telling a slash command from a prompt, and running it."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial

from tenon.core.callbacks import resolved
from tenon.core.errors import TenonError
from tenon.core.messages import Image
from tenon.core.spelling import did_you_mean
from tenon.events.requests import CommandOutputEvent
from tenon.extensions.registry import Command, Registry
from tenon.intents.conversation import Conversation
from tenon.intents.queues import Input
from tenon.intents.router import AUTO
from tenon.runtime.runner import Runner


class Commands:
    def __init__(
        self,
        conversation: Conversation,
        registry: Registry,
        runner: Runner,
        choose_intent: Callable[[str], None],
    ) -> None:
        self._keep_intent = choose_intent
        self._conversation = conversation
        self._registry = registry
        self._runner = runner

    def all(self) -> list[Command]:
        intents = {name: intent.description for name, intent in self._registry.intents.items()}
        intents[AUTO] = "Let the model pick the intent"
        commands = {
            name: Command(name=name, run=None, description=text, args="[prompt]", kind="intent")
            for name, text in intents.items()
        }
        commands |= {name: each for name, each in self._registry.commands.items() if name == each.name}
        return sorted(commands.values(), key=lambda command: command.name)

    async def dispatch(self, text: str, images: Sequence[Image], intent: str | None) -> str:
        """Run a command now, or queue a request. Returns the command's output."""
        name, arguments = split_command(text)
        command = self._registry.commands.get(name)
        if command and command.run:
            output = await self._runner.interruptibly(self._run(command, arguments))
        elif not command and (name in self._registry.intents or name == AUTO):
            output = self._choose_intent(name, arguments, images)
        else:
            self._runner.submit(Input(text, list(images), intent=intent, claim=partial(self._claim, name)))
            output = None
        return await self._announce(name, output)

    async def _announce(self, name: str, output: str | None) -> str:
        if output:
            await self._conversation.events.emit(CommandOutputEvent(name, output))
        return output or ""

    async def _run(self, command: Command, arguments: str) -> str | None:
        assert command.run
        try:
            output = await resolved(command.run(arguments))
        except (Exception, SystemExit) as error:
            await self._runner.report(error)
            return None
        return output if isinstance(output, str) else None

    def _choose_intent(self, name: str, prompt: str, images: Sequence[Image]) -> str | None:
        if prompt:
            self._runner.submit(Input(prompt, list(images), intent=name))
            return None
        self._keep_intent(name)
        return f"Requests now use the {name} intent."

    async def _claim(self, typed: str, text: str) -> bool:
        """Run a command that was registered after it was typed, as a slow MCP server's are."""
        name, arguments = split_command(text)
        if name == typed and (command := self._registry.commands.get(name)) and command.run:
            await self._announce(name, await self._run(command, arguments))
            return True
        # A mistyped command is not worth a model call, but a prompt may begin with a path.
        if name and not os.path.exists(text.split()[0]):
            known = [f"/{command.name}" for command in self.all()]
            raise TenonError(f"There is no command /{name}.{did_you_mean(f'/{name}', known)}")
        return False


def split_command(text: str) -> tuple[str, str]:
    found = text.lstrip().startswith("/") and re.match(r"\s*/([\w:-]+)(?:\s+|$)", text)
    return (found[1].lower(), text[found.end() :].strip()) if found else ("", text)
