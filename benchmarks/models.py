"""CPU time of the model layer: long streams, and building a request on a long history.

Run: python benchmarks/models.py
The scripted model is served by another process, so its work is not counted.
"""

import asyncio
import multiprocessing
import time

from tenon.core.messages import AssistantMessage, ToolCall, ToolResultMessage, UserMessage
from tenon.core.settings import Settings
from tenon.llm.model import ModelRequest
from tenon.llm.models import Models
from tenon.testing.scripted_model import Reply, ScriptedModel, call

ROUNDS = 50
STREAMS = {
    "50,000 deltas of text": Reply("word " * 50_000, delta_size=5),
    "500,000 deltas of text": Reply("word " * 500_000, delta_size=5),
    "a 1 MB argument in 8-byte deltas": Reply(call("write", content="x" * 1_000_000), delta_size=8),
}
HISTORIES = (40, 400, 4000)


def serve(pipe):
    with ScriptedModel("warm", *STREAMS.values(), *["ok"] * (ROUNDS + 1) * len(HISTORIES)) as model:
        pipe.send(model.url)
        pipe.recv()


def tool_round(number):
    asked = AssistantMessage([ToolCall(f"call_{number}", "read", {"path": f"{number}.py"})], "tool_use")
    return [asked, ToolResultMessage(f"call_{number}", "read", "a line of code\n" * 20)]


async def measure(url):
    models = Models(Settings(model="scripted", base_url=url, context_window=10**7))
    model = await models.open()

    async def milliseconds(history):
        start = time.process_time()
        await models.complete(model, ModelRequest("Be brief.", history))
        return (time.process_time() - start) * 1000

    await milliseconds([UserMessage("Hello")])
    for label in STREAMS:
        print(f"{label}: {await milliseconds([UserMessage('Hello')]):.0f} ms")
    for size in HISTORIES:
        history = [UserMessage(f"Read {size}"), *(m for n in range(size // 2) for m in tool_round(n))]
        first, later = await milliseconds(history), []
        for number in range(ROUNDS):
            history += tool_round(size + number)
            later.append(await milliseconds(history))
        print(f"{size:,} messages: {first:.1f} ms at first, then {sorted(later)[ROUNDS // 2]:.2f} ms")
    await models.aclose()


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=[theirs], daemon=True).start()
    asyncio.run(measure(ours.recv()))
