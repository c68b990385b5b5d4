"""Whoever wrote an edit, and can be asked what they meant by it."""

from typing import Protocol

from tenon.editing.doubt import Doubt
from tenon.mapper.refusal import MergeRefused


class Author(Protocol):
    async def choose(self, doubt: Doubt) -> int | None:
        """The index of the choice that was meant, or None if none was."""
        return None

    async def restate(self, path: str, text: str, edit: str, refusal: MergeRefused) -> str:
        """`text` with a code block merged in that the mapper refused. Otherwise `refusal` is raised."""
        raise refusal

    def shown(self) -> str | None:
        """All that the author had before them, with its masks. None if they are trusted to know the files."""
        return None


class AbsentAuthor(Author):
    """One who cannot be asked, so an edit that is in doubt is refused."""
