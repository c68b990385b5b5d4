import json

import pytest

from tenon.core.messages import UserMessage
from tenon.core.settings import Settings
from tenon.llm.model import ModelRequest
from tenon.llm.models import Models
from tenon.testing.scripted_model import Reply

LAST_EVENTS = {
    "chat": [{"choices": [{"delta": {"content": "ok"}, "finish_reason": "stop"}]}],
    "responses": [
        {"type": "response.output_text.delta", "output_index": 0, "delta": "ok"},
        {"type": "response.completed", "response": {}},
    ],
    "anthropic": [
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "ok"}},
        {"type": "message_stop"},
    ],
    "gemini": [{"candidates": [{"content": {"parts": [{"text": "ok"}]}, "finishReason": "STOP"}]}],
}


def stream(*events, **delivery):
    return Reply(raw="".join(f"data: {json.dumps(event)}\n\n" for event in events), **delivery)


@pytest.fixture
def sse():
    """`sse(*events, **delivery)`: a reply of raw events."""
    return stream


@pytest.fixture
def ok():
    """`ok(api)`: a reply that says "ok" in that protocol."""
    return lambda api: stream(*LAST_EVENTS[api])


@pytest.fixture
async def make_models():
    made = []

    def make(api_key=None, **settings):
        made.append(Models(Settings(**settings), api_key))
        return made[-1]

    yield make
    for models in made:
        await models.aclose()


class Client:
    def __init__(self, models, model):
        self.models, self.model, self.events = models, model, []

    async def ask(self, *messages, reply=None, edit_payload=None, system="Be brief.", **request):
        async def record(event):
            self.events.append(event)

        request = ModelRequest(system, messages or [UserMessage("Hello")], **request)
        return await self.models.complete(
            self.model, request, reply=reply, on_event=record, edit_payload=edit_payload
        )


@pytest.fixture
def connect(model, make_models):
    """`await connect(*replies, name=, **settings)`: a client of the scripted model."""

    async def open_client(*replies, name="scripted", **settings):
        model.add(*replies)
        models = make_models(**{"model": name, "base_url": model.url, "context_window": 100_000} | settings)
        return Client(models, await models.open())

    return open_client
