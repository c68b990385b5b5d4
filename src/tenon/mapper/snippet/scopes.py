"""Reads a snippet's nesting: which blocks, begun in earlier hunks, each hunk appears to be in."""

from collections.abc import Sequence

import msgspec

from tenon.mapper import shape
from tenon.mapper.snippet.hunk import Hunk, Line, Placement
from tenon.mapper.snippet.layout import Layout

LONGEST_SIGNPOST = 3


class Scope(msgspec.Struct, frozen=True):
    hunk: int  # the one that shows the header
    depth: int
    deliberate: bool  # the header is a signpost, and not context that happened to be quoted
    ends_its_hunk: bool
    closer: int | None  # the line of the later hunk that ends the block

    def end(self, layout: Layout, header: Placement) -> int | None:
        """Where the file ends the block, if its header's hunk is placed so. None if the block is new."""
        if header.wraps and self.ends_its_hunk:
            return None
        return layout.scope_end(header.stop, self.depth + header.shift)


def scopes_of(layout: Layout, hunks: Sequence[Hunk], number: int) -> list[Scope]:
    """The blocks that the snippet, read as it stands, has open at this hunk; innermost first."""
    hunk = hunks[number]
    limit = 0 if layout.prose else hunk.lines[0].depth + shape.closes(hunk.lines[0].key)
    scopes = []
    for earlier in reversed(range(number)):
        for line in reversed(hunks[earlier].lines) if limit else ():
            if line.depth >= limit or line.sign == "-":
                continue
            limit = line.depth
            is_last = line is hunks[earlier].lines[-1]
            if shape.opens(line.key) or (is_last and shape.defined_name(line.key)):
                closer = _closer(hunk, line)
                deliberate = (
                    closer is not None
                    or hunks[earlier].goes_on(limit)
                    or (is_last and _only_points(layout, hunks[earlier]))
                )
                scopes.append(Scope(earlier, limit, deliberate, is_last, closer))
    return scopes


def _closer(hunk: Hunk, header: Line) -> int | None:
    for index, line in enumerate(hunk.lines):
        if line.depth <= header.depth and line.sign != "-":
            return index if line.depth == header.depth and shape.closes(line.key) else None
    return None


def _only_points(layout: Layout, hunk: Hunk) -> bool:
    return len(hunk.lines) <= LONGEST_SIGNPOST and all(line.key in layout.places for line in hunk.lines)
