"""`tenon --list-models`."""

import asyncio
import sys

from tenon.cli.launch import Launch
from tenon.core.errors import TenonError
from tenon.llm.directory.offer import matching, table
from tenon.llm.models import Models


def run(launch: Launch) -> int:
    async def show() -> None:
        async with launch.loaded_agent() as agent:
            await list_models(agent.models, launch.options.list_models)

    asyncio.run(show())
    return 0


async def list_models(models: Models, pattern: str | None) -> None:
    """Those that are ready for use; failing that, those that only lack a key."""
    found = matching(await models.available(), pattern or "")
    note = "Model, context window, and US dollars for a million tokens:"
    if not found:
        found = matching(await models.available(keyless=True), pattern or "")
        note = f"These models need their provider's key. {note}"
    if not found:
        raise TenonError(f"No model matches {pattern!r}")
    print(note, file=sys.stderr, flush=True)
    print("\n".join(table(found)))
