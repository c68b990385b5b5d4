"""Time the rendering of a 1,000-message prompt: python benchmarks/prompt_render.py"""

import argparse
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import median

from tenon.core.messages import AssistantMessage, Message, Text, ToolCall, ToolResultMessage, UserMessage
from tenon.prompt import Group, History, System, render

CODE = Path(argparse.__file__).read_text()
SERIAL = count()


def conversation(length: int) -> list[Message]:
    """Turns of ten tool rounds, in text that no earlier run has counted."""
    messages: list[Message] = []
    while len(messages) < length:
        serial = str(next(SERIAL))
        if len(messages) % 21 == 0:
            messages.append(UserMessage(f"Please fix failing test number {serial}."))
        call = ToolCall(serial, "read", {"path": f"src/module_{serial}.py", "offset": 1})
        messages.append(AssistantMessage([Text(f"I will read file {serial}."), call]))
        messages.append(ToolResultMessage(serial, "read", serial + CODE[len(messages) % 999 * 50 :][:1000]))
    return messages


def milliseconds(messages: list[Message], budget: int) -> Iterator[float]:
    """Of the first render and of the next, as the loop makes them."""
    history = None
    for _ in range(2):
        start = time.process_time()
        history = History(messages, earlier=history)
        render(Group(System("You are a coding agent."), history), budget)
        yield (time.process_time() - start) * 1000


for length in (1000, 10_000):
    for label, budget in (("fits", 10**8), ("cut to 100,000", 100_000), ("cut to 8,000", 8000)):
        runs = [conversation(length) for _ in range(15)]
        times = [list(milliseconds(each, budget)) for each in runs]
        first, again = map(median, zip(*times, strict=True))
        print(f"{length:6,} messages, {label:15} first {first:5.1f} ms, again {again:5.1f} ms")
