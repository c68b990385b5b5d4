"""Context windows and prices, from the genai-prices package.

Importing that takes longer than Tenon's whole start, so another process does it, and its answers are kept.
"""

import asyncio
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec

from tenon.core.paths import tenon_home, write_private
from tenon.core.provider import Price

_FRESH_SECONDS = 86_400


class CatalogueEntry(msgspec.Struct):
    """What the catalogue says of one model; it may say nothing."""

    id: str
    context_window: int | None = None
    tariffs: dict[int, dict[int, Price]] = {}  # by the minute of the UTC day from which each holds
    fetched: float = 0

    @property
    def is_fresh(self) -> bool:
        return 0 <= time.time() - self.fetched < _FRESH_SECONDS

    def prices_now(self) -> dict[int, Price]:
        minute = time.time() // 60 % 1440
        return self.tariffs.get(max((start for start in self.tariffs if start <= minute), default=0), {})


def _path(provider: str, model_id: str) -> Path:
    return tenon_home() / "cache" / "models" / f"{quote(f'{provider}/{model_id}', safe='')}.json"


def remembered(provider: str, model_id: str) -> CatalogueEntry | None:
    try:
        return msgspec.json.decode(_path(provider, model_id).read_bytes(), type=CatalogueEntry)
    except (OSError, ValueError):
        return None


async def look_up(provider: str, model_id: str) -> CatalogueEntry | None:
    """`provider` is the catalogue's id for it; if empty, the model's name must tell."""
    listing = next(iter((await _query(f"{provider}/{model_id}")).get(provider, ())), None)
    if listing:
        with suppress(OSError):
            write_private(_path(provider, model_id), msgspec.json.encode(listing))
    return listing


async def list_all(providers: list[str]) -> dict[str, list[CatalogueEntry]]:
    return await _query(*providers) if providers else {}


async def _query(*subjects: str) -> dict[str, list[CatalogueEntry]]:
    nothing = asyncio.subprocess.DEVNULL
    pipe = asyncio.subprocess.PIPE
    # With -P, the project's own modules cannot stand in for Tenon's.
    command = [sys.executable, "-P", "-m", "tenon.llm.directory.catalogue_query", *subjects]
    with suppress(OSError, ValueError):
        process = await asyncio.create_subprocess_exec(*command, stdin=nothing, stdout=pipe, stderr=nothing)
        try:
            return msgspec.json.decode((await process.communicate())[0], type=dict[str, list[CatalogueEntry]])
        finally:
            if process.returncode is None:
                process.kill()
                await process.communicate()
    return {}
