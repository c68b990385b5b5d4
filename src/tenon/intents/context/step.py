"""`EditCodeStep`: one request's view of the working set. It only ever appends to the conversation."""

import re

from tenon.core.messages import Message, ToolCall, ToolResultMessage, UserMessage
from tenon.events.requests import ContextEvent
from tenon.intents.context.guidance import Guidance
from tenon.intents.context.shown import Shown
from tenon.intents.conversation import Conversation
from tenon.prompt import RenderedPrompt
from tenon.workspace.working_set import Entry

_CODEBASE = r"(?i)(?<![^\s(])#codebase\b(?![-/]) ?"
_REPEATED = "Unchanged: this text of {name} is already above, where it was {how}."


class EditCodeStep:
    """With `has_tools`, the model knows its own edits and can read what it needs, so less is sent."""

    def __init__(self, conversation: Conversation, *, has_tools: bool) -> None:
        self.conversation, self.working_set, self.has_tools = (
            conversation,
            conversation.working_set,
            has_tools,
        )
        self.shown = Shown(conversation.session)
        self.guidance = Guidance(conversation, self.shown)
        self.query = ""
        self.named: set[str] = set()  # paths that the latest message asked for
        self.relied: dict[str, Message] = {}  # the message in which the model is to find each file
        self._pointed_to: dict[str, Message] = {}  # likewise, for the last round's reads
        self._context = conversation.session.context()
        self._restored: set[str] = set()  # since the last compaction
        self._saved = False
        # After a resume, the model still goes by what it read. The working set remembers its own files.
        for path, version in self.shown.last_read().items():
            if not self.working_set.get(path):
                conversation.workspace.seen.setdefault(conversation.workspace.root / path, version)

    async def gather(self, message: Message, *, search: bool = False) -> list[Message]:
        """Take in what a message attaches. With `search`, a request that has no files looks for its own."""
        self.named, listings = set(), []
        if isinstance(message, UserMessage):
            typed, mark, piped = message.content.partition("\n<stdin>\n")
            plain, asked = re.subn(_CODEBASE, "", typed) if "#" in typed else (typed, 0)
            message.content = plain + mark + piped if plain.strip() else message.content
            self.query = message.content
            if "@" in typed or asked or search:
                from tenon.intents.context.selection import Selection

                selection = Selection(self)
                listings = await selection.add_mentioned(typed)
                if asked or (
                    search and not any(each.origin in ("user", "folder") for each in self.working_set)
                ):
                    await selection.add_found(self.query)
        return await self.update(listings)

    async def update(self, listings: list[str] | None = None) -> list[Message]:
        """What the model has not been told about the working set."""
        if self._saved:
            await self.working_set.save()
        entries = list(self.working_set)
        self.relied.clear()
        for entry in entries:
            self.guidance.touch((self.conversation.workspace.root / entry.path).parent)
        attached = bool(self.conversation.session.custom("tenon.working_set"))
        files = (
            await self._attach(entries, listings or [], complete=True)
            if entries or listings or attached
            else []
        )
        return await self.guidance.missing() + files

    async def refresh(self, prompt: RenderedPrompt) -> list[Message]:
        """What the model must have and the prompt lacks."""
        if not self._saved:
            self._saved = True
            self.guidance.save()
            await self.working_set.save()
        self.shown.note_prompt(prompt)
        context = self.conversation.session.context()
        compacted, self._context = context is not self._context, context
        pointed, self._pointed_to = self._pointed_to, {}
        if compacted:
            self._restored.clear()
        elif not prompt.dropped:
            return await self.guidance.missing()
        present = set(map(id, self.shown.messages()))
        lost = [
            self.working_set.get(path) or Entry(path, "search")
            for path, message in (self.relied | pointed).items()
            if path not in self._restored and id(message) not in present
        ]
        self._restored.update(entry.path for entry in lost)
        self.named = {entry.path for entry in lost}
        files = await self._attach(lost, [], complete=False) if lost else []
        return await self.guidance.missing(check_all=compacted) + files

    def note_result(self, call: ToolCall, result: ToolResultMessage) -> None:
        """Learn which folders a tool touched, and keep a read from repeating what the prompt holds."""
        workspace = self.conversation.workspace
        if result.is_error:
            return
        if isinstance(path := call.arguments.get("path"), str) and "\0" not in path:
            self.guidance.touch(found if (found := workspace.resolve(path)).is_dir() else found.parent)
        details = result.details if isinstance(result.details, dict) else {}
        if call.name == "read" and isinstance(details.get("path"), str):
            self.guidance.touch((workspace.root / details["path"]).parent)
            # A `context` handler may take any message out of the request.
            if not self.conversation.events.wants(ContextEvent):
                self._shorten_repeated(result, details["path"], details.get("version"))

    def has_seen_whole(self, path: str) -> bool:
        entry = self.working_set.get(path)
        return (entry is not None and entry.origin == "edit") or any(
            sent.whole for sent, _ in self.shown.of(path)
        )

    def _shorten_repeated(self, result: ToolResultMessage, path: str, version: object) -> None:
        for sent, message in self.shown.of(path):
            if sent.version != version or self.shown.is_cut(message):
                continue
            is_read = isinstance(message, ToolResultMessage)
            attached = sent.whole and result.details.get("whole") and result.content.rstrip() in message.text
            if message.text == result.content if is_read else attached:
                name = self.conversation.workspace.name(self.conversation.workspace.root / path)
                result.content = _REPEATED.format(name=name, how="read" if is_read else "attached")
                result.details = {**result.details, "repeated": True}
                self._pointed_to[path] = message
                return

    async def _attach(self, entries: list[Entry], listings: list[str], *, complete: bool) -> list[Message]:
        from tenon.intents.context.attachments import Attachments

        return await Attachments(self).message(entries, listings, complete=complete)
