"""`EditCodeStep`: one request's view of the working set. It only ever appends to the conversation."""

import re
from collections.abc import Sequence
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.messages import Message, ToolCall, ToolResultMessage, UserMessage
from tenon.events.requests import ContextEvent
from tenon.intents.context.changed_files import ChangedFiles
from tenon.intents.context.guidance import Guidance
from tenon.intents.context.shown import FILES, Shown, files_message
from tenon.intents.conversation import Conversation
from tenon.prompt import RenderedPrompt
from tenon.workspace.instructions import is_instruction_file
from tenon.workspace.working_set import WorkingFile

_CODEBASE = r"(?i)(?<![^\s(])#codebase\b(?![-/]) ?"
_MAY_NAME_A_FILE = r"\w[./]\w|[a-z]file\b"
_REPEATED = "Unchanged: this text of {name} is already above, where it was {how}."
_FILES_FOUND = 5
_FILES_FOUND_FOR_SMALL_MODELS = 2


class EditCodeStep:
    """With `has_tools`, the model knows its own edits and can read what it needs, so less is sent."""

    def __init__(self, conversation: Conversation, *, has_tools: bool, edits: bool = False) -> None:
        self.conversation = conversation
        self.working_set = conversation.working_set
        self.has_tools = has_tools
        self.edits = edits  # whether the reply may change files
        self.shown = Shown(conversation.session)
        self.guidance = Guidance(conversation, self.shown)
        self.changed_files = ChangedFiles(conversation.working_set, self.shown)
        self.query = ""
        self.named: set[str] = set()  # paths that the latest message asked for
        self.has_its_files = False  # the latest message named them or what they define, or fits only one
        self.relied: dict[str, Message] = {}  # the message in which the model is to find each file
        self._workspace = conversation.workspace
        self._pointed_to: dict[str, Message] = {}  # likewise, for the last round's reads
        self._context = conversation.session.context()
        self._restored: set[str] = set()  # since the last compaction
        self._saved = False
        # After a resume, the model still goes by what it read. The working set remembers its own files.
        for path, version in self.shown.last_read().items():
            if not self.working_set.get(path):
                self._workspace.seen.setdefault(self._workspace.root / path, version)

    @property
    def model_is_small(self) -> bool:
        model = self.conversation.model
        return model is not None and model.is_small

    @property
    def edits_by_blocks(self) -> bool:
        """Whether code blocks are how the model is asked to edit. A small one garbles code inside JSON."""
        return self.edits and (self.model_is_small or not self.has_tools)

    @property
    def wants_whole_files(self) -> bool:
        """Whether the model is asked to write a short file in full, which is the hardest to get wrong."""
        model = self.conversation.model
        return self.edits_by_blocks and not (model and model.is_strong)

    async def gather(self, message: Message, *, search: bool = False) -> list[Message]:
        """Take in what a message attaches. With `search`, a request that has no files looks for its own."""
        self.named = set()
        listings = await self._select(message, search) if isinstance(message, UserMessage) else []
        messages = await self.update(listings)
        if self.has_tools:  # which also read files that are not in the working set
            news, sent = await self.changed_files.news()
            if news:
                messages.append(files_message(FILES, news, sent))
        return messages

    async def update(self, listings: Sequence[str] = ()) -> list[Message]:
        """What the model has not been told about the working set."""
        if self._saved:
            await self.working_set.save()
        entries = list(self.working_set)
        self.relied.clear()
        for entry in entries:
            self.guidance.touch(self._workspace.root / entry.path)
        files = []
        if entries or listings or self.conversation.session.custom("tenon.working_set"):
            files = await self._attach(entries, listings, complete=True)
        return await self.guidance.missing() + files

    async def refresh(self, prompt: RenderedPrompt) -> list[Message]:
        """What the model must have and the prompt lacks."""
        if not self._saved:
            self._saved = True
            self.guidance.save()
            await self.working_set.save()
        self.shown.note_prompt(prompt)
        context = self.conversation.session.context()
        compacted = context is not self._context
        self._context = context
        needed = self.relied | self._pointed_to
        self._pointed_to = {}
        if compacted:
            self._restored.clear()
        elif not prompt.dropped:
            return await self.guidance.missing()
        present = set(map(id, self.shown.messages()))
        lost = [
            self.working_set.get(path) or WorkingFile(path, "search")
            for path, message in needed.items()
            if path not in self._restored and id(message) not in present
        ]
        self.named = {entry.path for entry in lost}
        self._restored |= self.named
        files = await self._attach(lost, [], complete=False) if lost else []
        return await self.guidance.missing(check_all=compacted) + files

    async def note_result(self, call: ToolCall, result: ToolResultMessage) -> None:
        """Learn which files a tool touched, and keep a read from repeating what the prompt holds."""
        if result.is_error:
            return
        path = call.arguments.get("path")
        if isinstance(path, str) and "\0" not in path:
            self.guidance.touch(self._workspace.resolve(path))
        details = result.details if isinstance(result.details, dict) else {}
        if call.name == "read" and isinstance(details.get("path"), str):
            self.guidance.touch(self._workspace.root / details["path"])
            if details.get("version") and not details.get("whole"):
                await self.changed_files.keep(self._workspace.root / details["path"])
            # A `context` handler may take any message out of the request.
            if not (self.conversation.events.wants(ContextEvent) or self.model_is_small):
                self._shorten_repeated(result, details["path"], details.get("version"))

    def has_seen_whole(self, path: str) -> bool:
        entry = self.working_set.get(path)
        has_edited = entry is not None and entry.origin == "edit"
        return has_edited or any(sent.whole for sent, _ in self.shown.of(path))

    def _shorten_repeated(self, result: ToolResultMessage, path: str, version: object) -> None:
        entry = self.working_set.get(path)
        was_a_guess = entry is not None and entry.origin == "search"
        for sent, message in self.shown.of(path):
            if sent.version != version or self.shown.is_cut(message):
                continue
            if isinstance(message, ToolResultMessage):
                how = "read"
                is_held = message.text == result.content
            else:
                how = "attached"
                is_whole = sent.whole and result.details.get("whole")
                is_held = is_whole and not was_a_guess and result.content.rstrip() in message.text
            if is_held:
                name = self._workspace.name(self._workspace.root / path)
                result.content = _REPEATED.format(name=name, how=how)
                result.details = {**result.details, "repeated": True}
                self._pointed_to[path] = message
                return

    async def _attach(
        self, entries: list[WorkingFile], listings: Sequence[str], *, complete: bool
    ) -> list[Message]:
        from tenon.intents.context.attachments import Attachments

        return await Attachments(self).message(entries, listings, complete=complete)

    # Which files a message brings into the working set

    async def _select(self, message: UserMessage, search: bool) -> list[str]:
        """Returns listings of the folders that are too large to attach."""
        typed, mark, piped = message.content.partition("\n<stdin>\n")
        plain, asked_to_search = re.subn(_CODEBASE, "", typed) if "#" in typed else (typed, 0)
        if plain.strip():
            message.content = plain + mark + piped
        self.query = message.content
        listings = await self._add_mentioned(typed) if "@" in typed else []
        likely = await self._named_plainly(plain)
        has_files = any(entry.origin in ("user", "folder") for entry in self.working_set)
        self.has_its_files = bool(self.named or likely)
        has_enough = has_files or (likely and self.model_is_small)
        if asked_to_search or (search and not has_enough):
            likely += await self._found()
        self._add_likely(likely)
        return listings

    async def _add_mentioned(self, prompt: str) -> list[str]:
        """Add all of the prompt's `@` files, or raise and add none."""
        from tenon.workspace.mentions import add_mentions, find_mentions

        # A child agent's prompt is a model's: it may name only what that model could read unasked.
        by_user = self.conversation.parent is None
        mentions = list(find_mentions(self._workspace, prompt, strict=by_user))
        if not by_user:
            mentions = [each for each in mentions if await self._workspace.may_read(each.path)]
        added = await add_mentions(self.working_set, mentions, "user" if by_user else "folder")
        self.named.update(added.paths)
        for warning in added.warnings:
            await self.conversation.notify(warning, "warning")
        return added.listings

    async def _named_plainly(self, prompt: str) -> list[Path]:
        if not re.search(_MAY_NAME_A_FILE, prompt):
            return []
        from tenon.intents.context.named_files import named_files

        return await named_files(self._workspace, prompt, short_only=self.has_tools)

    async def _found(self) -> list[Path]:
        from tenon.workspace.search import search_code

        limit = _FILES_FOUND_FOR_SMALL_MODELS if self.model_is_small else _FILES_FOUND
        try:
            matches = await search_code(self._workspace, self.query, limit)
        except TenonError as error:
            await self.conversation.notify(f"The code search failed: {error}", "warning")
            return []
        paths = [match.path for match in matches if not is_instruction_file(match.path)]
        words = set(re.findall(r"\w+", self.query))
        self.has_its_files |= len(paths) == 1 or any(words.intersection(match.symbols) for match in matches)
        names = ", ".join(map(self._workspace.name, paths))
        await self.conversation.notify(f"Found {names}" if names else "The code search found no file.")
        return paths

    def _add_likely(self, files: list[Path]) -> None:
        """They take the place of the files that were likely for an earlier message, and were not edited."""
        paths = [self._workspace.project_path(file) for file in files]
        for entry in self.working_set:
            if paths and entry.origin == "search" and entry.state == "initial" and entry.path not in paths:
                self.working_set.drop(entry.path)
        for path in paths:
            self.working_set.add(path, "search")
        self.named.update(paths)
