"""`--setup`: the first run's questions alone. Editors open it in a terminal when there is no key."""

import asyncio
from contextlib import suppress
from pathlib import Path

from tenon.cli.first_run import ensure_model, guide
from tenon.cli.launch import Launch
from tenon.core.settings import Settings
from tenon.core.settings_file import load_settings
from tenon.core.text import harmless
from tenon.llm.model_errors import NoModel
from tenon.llm.models import Models


def run(launch: Launch) -> int:
    settings = ensure_model(load_settings(Path.cwd(), False, launch.overrides))
    try:
        name = asyncio.run(_opened(settings))
    except NoModel as error:  # the model that is named already lacks its key
        print(harmless(str(error)))
        with suppress(EOFError):
            guide(settings)
        name = asyncio.run(_opened(settings))
    print(f"Tenon is set up to use {harmless(name)}.")
    return 0


async def _opened(settings: Settings) -> str:
    models = Models(settings)
    try:
        return (await models.open()).name
    finally:
        await models.aclose()
