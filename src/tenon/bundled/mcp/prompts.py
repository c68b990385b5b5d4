"""A server's prompts, as slash commands."""

import shlex
from collections.abc import Mapping
from functools import partial

from tenon import CustomMessage, ExtensionContext, UsageError
from tenon.bundled.mcp.content import as_result
from tenon.bundled.mcp.offers import ContentBlock, RemotePrompt
from tenon.bundled.mcp.server import Server
from tenon.bundled.mcp.tools import qualified
from tenon.events import InputEvent


class Prompts:
    def __init__(self, ctx: ExtensionContext, servers: Mapping[str, Server]) -> None:
        self._ctx = ctx
        self._servers = servers
        self.by_name: dict[str, tuple[Server, RemotePrompt]] = {}
        ctx.on("input", self._wait_for_server)

    def refresh(self) -> None:
        while self.by_name:
            self._ctx.unregister_command(self.by_name.popitem()[0])
        for _, server in sorted(self._servers.items()):
            for prompt in server.listing.prompts:
                name = qualified(server.name.lower(), prompt.name.lower(), self.by_name)
                self.by_name[name] = server, prompt
                summary = " ".join(prompt.description.split())[:200] or f"A prompt of {server.name}"
                self._ctx.register_command(
                    name, partial(_run, server, prompt), args=_usage(prompt), description=summary
                )

    async def _wait_for_server(self, event: InputEvent) -> None:
        """A command that is typed before its server has connected arrives as a prompt."""
        if event.text.startswith("/"):
            for server in list(self._servers.values()):
                if event.text[1:].lower().startswith(qualified(server.name, "", ()).lower()):
                    await server.settled.wait()


async def _run(server: Server, prompt: RemotePrompt, cmd: ExtensionContext, typed: str) -> None:
    arguments = _arguments(prompt, typed)
    for each in prompt.arguments:
        if each.required and each.name not in arguments:
            if not (answer := await cmd.ui.input(f"{prompt.name}: {each.name}")):
                raise UsageError(f"The prompt {prompt.name} needs {each.name}. It takes {_usage(prompt)}.")
            arguments[each.name] = answer
    messages = await server.use(lambda connection: connection.get_prompt(prompt.name, arguments))
    is_dialogue = any(role != "user" for role, _ in messages)
    blocks = [
        each for role, block in messages for each in [ContentBlock(text=f"[{role}]")] * is_dialogue + [block]
    ]
    result = await as_result(blocks, cmd.workspace)
    # Not a UserMessage, in which the server's @path would attach a file with the user's authority.
    message = CustomMessage("mcp.prompt", result.content, display=True, images=result.images)
    cmd.send_message(message, deliver_as="follow_up", trigger_turn=True)


def _arguments(prompt: RemotePrompt, typed: str) -> dict[str, str]:
    """`NAME=VALUE`, or values in order, of which the last takes all the remaining words."""
    lexer = shlex.shlex(typed, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = ""
    try:
        words = list(lexer)
    except ValueError:  # an apostrophe
        words = typed.split()
    names = [each.name for each in prompt.arguments]
    given = {}
    rest = []
    for word in words:
        name, equals, value = word.partition("=")
        if equals and name in names:
            given[name] = value
        else:
            rest.append(word)
    if not (free := [name for name in names if name not in given]):
        if rest:
            raise UsageError(f"The prompt {prompt.name} takes {_usage(prompt) or 'no arguments'}.")
        return given
    values = [*rest[: len(free) - 1], " ".join(rest[len(free) - 1 :])]
    return given | {name: value for name, value in zip(free, values, strict=False) if value}


def _usage(prompt: RemotePrompt) -> str:
    return " ".join(f"<{each.name}>" if each.required else f"[{each.name}]" for each in prompt.arguments)
