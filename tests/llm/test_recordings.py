"""Real recorded streams, cut at arbitrary bytes, read by Tenon and by each vendor's SDK."""

import json
import random
from pathlib import Path

import pytest

from tenon.core.messages import AssistantMessage, Thinking, UserMessage
from tenon.core.provider import Provider
from tenon.llm.model import Model
from tenon.llm.model_errors import ModelError
from tenon.llm.reply import ReplyBuilder
from tenon.llm.turns import Recipient
from tenon.llm.wire import wire_for
from tenon.testing.scripted_model import Reply

FOLDER = Path(__file__).parents[3] / "shared" / "data" / "streams"
RECORDINGS = sorted(FOLDER.glob("*/*.sse"))
ERRORS = {
    "openrouter-midstream-error": "Token limit reached",
    "groq-midstream-error": "Tool call validation failed",
    "openai-quota-error-reframed": "You exceeded your current quota",
}
HELLO = [{"role": "user", "content": "Hello"}]

pytestmark = pytest.mark.skipif(not RECORDINGS, reason="the recordings are not here")


def read_chat(url):
    import openai

    text, thinking, calls, usage, finish = "", "", {}, None, None
    with openai.OpenAI(base_url=url, api_key="none") as client:
        chunks = list(client.chat.completions.create(model="m", messages=HELLO, stream=True))
    for chunk in chunks:
        usage = chunk.usage or usage
        for choice in chunk.choices:
            delta, finish = choice.delta, choice.finish_reason or finish
            thinking += getattr(delta, "reasoning_content", None) or getattr(delta, "reasoning", None) or ""
            for piece in delta.content if isinstance(delta.content, list) else [{"text": delta.content}]:
                text += piece.get("text") or ""
                thinking += "".join(inner["text"] for inner in piece.get("thinking", []))
            for call in delta.tool_calls or []:
                calls.setdefault(call.index, [call.function.name, ""])[1] += call.function.arguments or ""
    cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0
    calls = [(name, json.loads(raw or "{}")) for name, raw in calls.values()]
    return text, thinking, calls, (usage.prompt_tokens, cached, usage.completion_tokens), finish == "length"


def read_responses(url):
    import openai

    with openai.OpenAI(base_url=url, api_key="none") as client:
        final = list(client.responses.create(model="m", input="Hello", stream=True))[-1].response
    thoughts = [
        p.text for item in final.output if item.type == "reasoning" for p in item.summary or item.content
    ]
    calls = [(item.name, json.loads(item.arguments)) for item in final.output if item.type == "function_call"]
    usage = (
        final.usage.input_tokens,
        final.usage.input_tokens_details.cached_tokens,
        final.usage.output_tokens,
    )
    return final.output_text, "".join(thoughts), calls, usage, final.status == "incomplete"


def read_anthropic(url):
    import anthropic

    client = anthropic.Anthropic(base_url=url, api_key="none")
    with client, client.messages.stream(model="m", max_tokens=1, messages=HELLO) as stream:
        final = stream.get_final_message()
    text, thinking = (
        "".join(getattr(b, kind) for b in final.content if b.type == kind) for kind in ("text", "thinking")
    )
    cut, usage = final.stop_reason == "max_tokens", final.usage
    # The SDK repairs cut-off arguments, which Tenon must never do.
    calls = [
        (block.name, None if cut else block.input) for block in final.content if block.type == "tool_use"
    ]
    prompt = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens
    return text, thinking, calls, (prompt, usage.cache_read_input_tokens, usage.output_tokens), cut


def read_gemini(url):
    from google import genai

    with genai.Client(api_key="none", http_options={"base_url": url}) as client:
        chunks = list(client.models.generate_content_stream(model="m", contents="Hello"))
    parts = [part for chunk in chunks for part in chunk.parts or []]
    text, thinking = (
        "".join(p.text or "" for p in parts if bool(p.thought) == kind) for kind in (False, True)
    )
    calls = [(part.function_call.name, part.function_call.args) for part in parts if part.function_call]
    usage = chunks[-1].usage_metadata
    counts = usage.prompt_token_count, usage.cached_content_token_count or 0
    return text, thinking, calls, (*counts, usage.total_token_count - usage.prompt_token_count), False


SDKS = {"chat": read_chat, "responses": read_responses, "anthropic": read_anthropic, "gemini": read_gemini}


def api_of(path):
    return path.parent.name.removeprefix("openai-")


def digest(reply):
    thinking = "".join(part.text for part in reply.content if isinstance(part, Thinking))
    calls = [(call.name, call.arguments if call.malformed is None else None) for call in reply.tool_calls]
    usage = reply.usage.total - reply.usage.output, reply.usage.cache_read, reply.usage.output
    return reply.text, thinking, calls, usage, reply.stop_reason == "length"


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: f"{api_of(path)}-{path.stem}")
async def test_a_recording_reads_as_the_vendors_sdk_reads_it(path, connect, model):
    body, api = path.read_bytes(), api_of(path)
    client = await connect(Reply(raw=body, split=211), Reply(raw=body), api=api, retry_seconds=0)
    if path.stem in ERRORS:
        with pytest.raises(ModelError, match=ERRORS[path.stem]):
            await client.ask()
        with pytest.raises(Exception, match=ERRORS[path.stem]):
            SDKS[api](model.url)
        return
    reply = await client.ask(UserMessage("Hello"))
    assert digest(reply) == SDKS[api](model.url)
    assert "".join(event.text for event in client.events if type(event).__name__ == "TextDelta") == reply.text
    assert (reply.stop_reason == "tool_use") == (bool(reply.tool_calls) and reply.stop_reason != "length")


def read_in_pieces(api, body, sizes):
    """Straight into the reader, since a socket would join the pieces again."""
    reply = ReplyBuilder(AssistantMessage())
    reader = wire_for(Provider(), Recipient(Model("p", "m", api))).reader(reply)
    try:
        while body:
            size = next(sizes)
            reader.feed(body[:size])
            reply.take_deltas()
            body = body[size:]
        reader.close()
    except ModelError as error:
        return repr(error)
    reply.take_deltas()
    reply.finish()
    return digest(reply.message), [part.replay for part in reply.message.content]


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: f"{api_of(path)}-{path.stem}")
def test_where_a_recording_is_cut_makes_no_difference(path):
    body, api, chance = path.read_bytes(), api_of(path), random.Random(0)
    whole = read_in_pieces(api, body, iter([len(body)]))
    for longest in (3, 50, 2000):
        assert read_in_pieces(api, body, (chance.randint(1, longest) for _ in body)) == whole
