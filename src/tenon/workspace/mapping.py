"""The mapper, with extensions as its second chance."""

import asyncio
from collections.abc import Sequence

from tenon.events.dispatcher import Dispatcher
from tenon.events.files import MapCodeEvent
from tenon.mapper.checks import check_merge
from tenon.mapper.merge import merge
from tenon.mapper.refusal import MergeRefused
from tenon.workspace.document import with_line_endings


async def map_edit(
    events: Dispatcher, path: str, original: str, edit: str, working_set: Sequence[str] = ()
) -> str:
    """`original` with `edit` merged in. Raises `MergeRefused` if neither the mapper nor a handler can."""
    try:
        return await asyncio.to_thread(merge, original, edit, path)
    except MergeRefused as refusal:
        event = await events.emit(MapCodeEvent(path, original, edit, str(refusal), list(working_set)))
        if event.merged is None:
            raise
    merged = with_line_endings(original, event.merged)
    await asyncio.to_thread(check_merge, original, merged, path, edit)
    return merged
