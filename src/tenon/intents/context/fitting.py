"""How much of each attached file is sent: small files go whole, and the rest share the room as excerpts."""

import asyncio
from contextlib import suppress

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.messages import Image, Message
from tenon.intents.context.quoting import fitted_excerpt, quote_ranges, ranges_in, without
from tenon.intents.context.shown import Sent
from tenon.mapper.diff import differences
from tenon.prompt.cutting import cut_text, level
from tenon.prompt.tokens import IMAGE_TOKENS, count_text
from tenon.workspace.working_set import Lines, WorkingFile
from tenon.workspace.workspace import Workspace

_MOST_EXCERPT_TOKENS = 8_000  # also the most for a file that a search found
_LEAST_TOKENS = 300  # an excerpt shorter than this is of no use
_HEADER_TOKENS = 40
_CHANGES_SHOWN = 3


class Attachment(Struct):
    entry: WorkingFile
    sent: Sent
    named: bool  # by the latest message
    held: list[Lines]  # of this version, in the prompt already
    holder: Message | None = None  # an earlier message that has this version, or some of it
    remarks: list[str] = []
    text: str | None = None  # of the file, if any of it is to be sent
    body: str = ""  # what is sent of `text`
    diff: str = ""  # what is sent in place of any text
    image: Image | None = None


async def fit(
    workspace: Workspace, attachments: list[Attachment], query: str, window: int, taken: int
) -> list[Attachment]:
    """Give each file that has text its body. Returns those for which there is no room at all.

    `taken` tokens of the files' half of the window are spent already.
    """
    taken += IMAGE_TOKENS * sum(each.image is not None for each in attachments)
    room = max(window // 2 - taken, window // 8)
    most = min(window // 6, _MOST_EXCERPT_TOKENS)
    files = [each for each in attachments if each.text is not None]
    files.sort(key=lambda each: (not each.named, each.entry.origin not in ("user", "edit")))
    admitted: list[tuple[Attachment, int, int]] = []  # with its tokens, and those that it asks for
    crowded_out = []
    spare = room
    for file in files:
        _quote(file, file.entry.ranges)
        size = count_text(file.body)
        wanted = size if size <= (most if file.entry.origin == "search" else room) else most
        least = min(wanted, _LEAST_TOKENS) + _HEADER_TOKENS
        if least <= spare or not admitted:
            admitted.append((file, size, wanted))
            spare -= least
        else:
            file.body = ""
            file.sent.whole = False
            file.sent.ranges = []
            if file.holder is None:
                crowded_out.append(file)
    cap = level([wanted for _, _, wanted in admitted], max(room - _HEADER_TOKENS * len(admitted), 0))
    for file, size, wanted in admitted:
        if size > min(wanted, cap):
            await _shorten(workspace, file, query, min(wanted, cap, most))
    return crowded_out


def _quote(file: Attachment, ranges: list[Lines]) -> None:
    """The whole file, or those of the lines that the prompt does not hold yet."""
    file.body = quote_ranges(file.text or "", without(ranges, file.held)) if ranges else file.text or "\n"
    file.sent.whole = not ranges
    file.sent.ranges = ranges_in(file.body) if ranges else []


async def _shorten(workspace: Workspace, file: Attachment, query: str, tokens: int) -> None:
    text = file.text or ""
    path = file.entry.path
    places = file.entry.ranges or await asyncio.to_thread(_changed_lines, workspace, file)
    query = " ".join([*(f"lines {first}-{last}" for first, last in places), query])
    file.body = await asyncio.to_thread(fitted_excerpt, text, path, query, tokens)
    file.sent.whole = False
    file.sent.ranges = ranges_in(file.body)
    if file.holder is None:
        with suppress(TenonError):  # it only serves to find later changes
            await workspace.journal.keep(file.sent.version or "", text)
    elif file.sent.ranges:  # the outline is above
        _quote(file, file.sent.ranges)
        file.body = cut_text(file.body, tokens)
    else:
        file.body = ""


def _changed_lines(workspace: Workspace, file: Attachment) -> list[Lines]:
    """Where the first changes since the model saw the file begin."""
    seen = workspace.seen.get(workspace.root / file.entry.path)
    before = workspace.journal.text(seen) if seen and seen != file.sent.version else None
    if before is None:
        return []
    changes = differences(before.replace("\r\n", "\n").split("\n"), (file.text or "").split("\n"))
    return [(each.new_start + 1, each.new_start + 1) for each in changes[:_CHANGES_SHOWN]]
