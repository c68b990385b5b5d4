"""An editor on the SDK's client, which checks every message against the protocol's schema."""

import asyncio
import os
from contextlib import AsyncExitStack
from pathlib import Path

import acp
import pytest
from acp import schema

from tenon.cli.launch import Launch
from tenon.frontends.acp.acp_server import AcpServer


class Editor:
    def __init__(self):
        self.updates, self.asked, self.answers = [], [], []
        self.buffers = {}  # by file name; like Neovim's, they are not reloaded when the disk changes
        self.formatter = None
        self.reviewed = []

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        answer = self.answers.pop(0)
        answer = await answer() if callable(answer) else answer
        chosen = [each.option_id for each in options if each.name.startswith(answer or "\0")]
        outcome = {"outcome": "selected", "optionId": chosen[0]} if chosen else {"outcome": "cancelled"}
        return schema.RequestPermissionResponse.model_validate({"outcome": outcome})

    async def create_elicitation(self, message, mode, **_):
        (field,) = mode.requested_schema.properties
        return schema.AcceptElicitationResponse(content={field: self.answers.pop(0)})

    async def read_text_file(self, session_id, path, **_):
        if (text := self.buffers.get(Path(path).name)) is None:
            if not os.path.exists(path):
                raise acp.RequestError.resource_not_found(path)
            text = Path(path).read_bytes().decode(errors="replace")
        return schema.ReadTextFileResponse(content=text)

    async def write_text_file(self, session_id, path, content, **_):
        if self.formatter:  # like Zed, which saves at once, and offers for review what it did not yet have
            self.reviewed.append((Path(path).name, Path(path).read_text() if os.path.exists(path) else None))
            Path(path).parent.mkdir(exist_ok=True)
            Path(path).write_text(self.formatter(content))
        else:
            self.buffers[Path(path).name] = content

    async def open(self, cwd, mcp_servers=(), **more):
        self.opened = await self.agent.new_session(str(cwd), mcp_servers=list(mcp_servers), **more)
        self.session = self.opened.session_id
        return self.session

    async def say(self, *blocks, session=None):
        prompt = [schema.TextContentBlock(text=each) if isinstance(each, str) else each for each in blocks]
        return (await self.agent.prompt(session_id=session or self.session, prompt=prompt)).stop_reason

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(getattr(update.content, "text", "") for update in self.of(kind))


@pytest.fixture
def endpoint(model):
    return ["--mode", "acp", "--model", "scripted", "--base-url", model.url, "--context-window", "200000"]


@pytest.fixture
def new_editor():
    return Editor


@pytest.fixture
async def connect(project, endpoint):
    """`await connect(*arguments, **capabilities)`: an editor with a session open, over real pipes."""
    loop = asyncio.get_running_loop()
    async with AsyncExitStack() as stack:

        async def connect(*arguments, mcp_servers=(), opens=True, **capabilities):
            (their_input, our_output), (our_input, their_output) = (
                [
                    os.fdopen(end, mode, buffering=-(mode == "rb"))
                    for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True)
                ]
                for _ in range(2)
            )
            reader = asyncio.StreamReader()
            incoming, _ = await loop.connect_read_pipe(
                lambda: asyncio.StreamReaderProtocol(reader), our_input
            )
            outgoing = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, our_output)
            launch = Launch([*endpoint, *map(str, arguments)])

            async def serve():
                with their_input, their_output:
                    await AcpServer(launch, their_input, their_output).serve()

            # On a loop of its own, as its writes block until the editor reads.
            serving = asyncio.ensure_future(asyncio.to_thread(asyncio.run, serve()))
            editor = Editor()
            writer = asyncio.StreamWriter(*outgoing, None, loop)
            editor.agent = acp.connect_to_agent(editor, writer, reader, use_unstable_protocol=True)

            async def leave():
                outgoing[0].close()
                await serving
                await editor.agent.close()
                incoming.close()

            stack.push_async_callback(leave)
            editor.initialized = await editor.agent.initialize(
                1, schema.ClientCapabilities.model_validate(capabilities)
            )
            if opens:
                await editor.open(project, mcp_servers)
            return editor

        yield connect
