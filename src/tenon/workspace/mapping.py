"""The mapper, with extensions as its second chance."""

from collections.abc import Sequence

from tenon.events.dispatcher import Dispatcher
from tenon.events.files import MapCodeEvent


async def map_edit(
    events: Dispatcher, path: str, original: str, edit: str, working_set: Sequence[str] = ()
) -> str:
    """`original` with `edit` merged in. Raises `MergeRefused` if neither the mapper nor a handler can."""
    from tenon.mapper import MergeRefused, check_merge, merge

    try:
        return merge(original, edit, path=path)
    except MergeRefused as refusal:
        event = await events.emit(MapCodeEvent(path, original, edit, str(refusal), list(working_set)))
        if event.merged is None:
            raise
    from tenon.workspace.document import with_line_endings

    merged = with_line_endings(original, event.merged)
    check_merge(original, merged, edit, path=path)
    return merged
