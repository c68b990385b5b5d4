"""Which files a request brings into the working set: those that it names, and those that a search finds."""

from typing import TYPE_CHECKING

from tenon.core.errors import TenonError
from tenon.workspace.instructions import is_instruction_file
from tenon.workspace.mentions import add_mentions, find_mentions

if TYPE_CHECKING:
    from tenon.intents.context.step import EditCodeStep


class Selection:
    def __init__(self, step: "EditCodeStep") -> None:
        self._step, self._conversation = step, step.conversation
        self._workspace, self._working_set = step.conversation.workspace, step.working_set

    async def add_mentioned(self, prompt: str) -> list[str]:
        """Add all of the prompt's files, or raise and add none. Returns listings of huge folders."""
        # A child agent's prompt is a model's: it may name only what that model could read unasked.
        by_user = self._conversation.parent is None
        mentions = list(find_mentions(self._workspace, prompt, strict=by_user))
        if not by_user:
            mentions = [each for each in mentions if await self._workspace.may_read(each.path)]
        added = await add_mentions(self._working_set, mentions, "user" if by_user else "folder")
        self._step.named.update(added.paths)
        for warning in added.warnings:
            await self._conversation.notify(warning, "warning")
        return added.listings

    async def add_found(self, query: str) -> None:
        from tenon.workspace.search import search_code

        try:
            matches = await search_code(self._workspace, query)
        except TenonError as error:
            await self._conversation.notify(f"The code search failed: {error}", "warning")
            return
        matches = [match for match in matches if not is_instruction_file(match.path)]
        paths = [self._workspace.project_path(match.path) for match in matches]
        for entry in self._working_set:
            if paths and entry.origin == "search" and entry.state == "initial" and entry.path not in paths:
                self._working_set.drop(entry.path)
        for path in paths:
            self._working_set.add(path, "search")
        self._step.named.update(paths)
        names = ", ".join(self._workspace.name(match.path) for match in matches)
        await self._conversation.notify(f"Found {names}" if names else "The code search found no file.")
