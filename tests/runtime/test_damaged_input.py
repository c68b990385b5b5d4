"""Seeded damage to a stream or a session file gives a result or a message, never a crash."""

import json
import random

import pytest

from tenon.session.session import Session
from tenon.testing import Reply

JUNK = [None, True, -1, 1.5, "", "x", [], [None], {}, {"a": 1}]


def damaged(value, chance):
    """A copy with one part replaced by junk."""
    if not value or not isinstance(value, dict | list) or chance.random() < 0.2:
        return chance.choice(JUNK)
    copy = value.copy()
    key = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = damaged(copy[key], chance)
    return copy


async def test_a_damaged_chunk_never_crashes_the_request(start_agent, model):
    chance = random.Random(0)
    agent = await start_agent(retry_seconds=0, max_rounds=1)
    called = {"index": 0, "id": "c", "function": {"name": "ls", "arguments": "{}"}}
    chunk = {
        "choices": [{"delta": {"content": "Hi", "tool_calls": [called]}, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": 5, "completion_tokens": 2},
    }
    texts = set()
    for _ in range(60):
        stream = f"data: {json.dumps(damaged(chunk, chance))}\n\ndata: [DONE]\n\n"
        model.add(Reply(raw=stream.encode()))
        outcome = await agent.prompt("Go")
        assert ".py:" not in (outcome.error or ""), stream
        texts.add(outcome.text)
    assert {"Hi", ""} <= texts  # some streams were read, and some refused


@pytest.mark.parametrize("seed", range(3))
async def test_a_damaged_line_loses_no_other_message(start_agent, tmp_path, seed):
    chance = random.Random(seed)
    agent = await start_agent("reply-0", "reply-1", "reply-2")
    for number in range(3):
        await agent.prompt(f"prompt-{number}")
    lines = agent.session.path.read_text().splitlines()
    texts = [f"{kind}-{number}" for number in range(3) for kind in ("prompt", "reply")]
    copy = tmp_path / "copy.jsonl"
    for _ in range(60):
        at = chance.randrange(1, len(lines))
        whole = lines[at]
        broken = chance.choice(
            [whole[: chance.randrange(len(whole))], "\0" * 9, json.dumps(chance.choice(JUNK))]
        )
        copy.write_text("\n".join([*lines[:at], broken, *lines[at + 1 :], ""]))
        kept = [each.text for each in Session.open(copy, read_only=True).context() if each.role != "custom"]
        assert kept == [text for text in texts if text in kept or text not in whole], broken
