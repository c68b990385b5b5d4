"""A scripted reply as Chat Completions events."""

import json

from tenon.core.messages import Usage
from tenon.testing.replies import Call, Json, Reply


def chat_events(reply: Reply, usage: Usage, number: int) -> tuple[list[bytes], list[bytes]]:
    """The events of the content, and those that end the reply. `number` keeps call ids apart."""
    changes: list[Json] = [{"role": "assistant"}]
    changes += [{"reasoning_content": text} for text in reply.deltas(reply.thinking)]
    calls = 0
    for part in reply.parts:
        if isinstance(part, Call):
            changes += [{"tool_calls": [entry]} for entry in _call_entries(reply, part, number, calls)]
            calls += 1
        else:
            changes += [{"content": text} for text in reply.deltas(part)]
    finish = reply.finish or ("tool_calls" if calls else "stop")
    ending = [_choice({}, finish), _event({"choices": [], "usage": _usage(usage)}), b"data: [DONE]\n\n"]
    return [_choice(change) for change in changes], ending


def _call_entries(reply: Reply, call: Call, number: int, index: int) -> list[Json]:
    opening = {"id": call.id or f"call_{number}_{index}", "type": "function"}
    return [
        {"index": index, **opening, "function": {"name": call.name, "arguments": ""}},
        *({"index": index, "function": {"arguments": text}} for text in reply.deltas(call.json)),
    ]


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.total - usage.output,
        "completion_tokens": usage.output,
        "total_tokens": usage.total,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
    } | ({"cost": usage.cost} if usage.cost else {})


def _choice(change: Json, finish: str | None = None) -> bytes:
    return _event({"choices": [{"index": 0, "delta": change, "finish_reason": finish}]})


def _event(fields: Json) -> bytes:
    head = {"id": "scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    return f"data: {json.dumps(head | fields)}\n\n".encode()
