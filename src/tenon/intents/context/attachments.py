"""The message that brings the model up to date with the working set."""

import asyncio
import os
import re
from typing import TYPE_CHECKING

from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, Message
from tenon.intents.context.fitting import Attachment, fit
from tenon.intents.context.quoting import fenced
from tenon.intents.context.shown import FILES, Sent, files_message
from tenon.llm.images import is_image, load_image
from tenon.prompt.cutting import cut_text
from tenon.prompt.tokens import count_message, count_text
from tenon.session.branch_context import is_attachment
from tenon.workspace.file_system import read_bytes
from tenon.workspace.working_set import Entry

if TYPE_CHECKING:
    from tenon.intents.context.step import EditCodeStep

_LEAD = "Files of the working set. The last version given for a file is the one on disk."
_STATES = {
    "initial": "initial",
    "undecided": "undecided: your edit is in it, and awaits the user's review",
    "accepted": "accepted: the user kept your edit",
    "rejected": "rejected: the user took your edit back",
}
_PARTLY = "; the user rejected part of it"
_DROPPED = "dropped"


class Attachments:
    def __init__(self, step: "EditCodeStep") -> None:
        self._step, self._conversation, self._workspace = step, step.conversation, step.conversation.workspace

    async def message(self, entries: list[Entry], listings: list[str], *, complete: bool) -> list[Message]:
        """If `complete`, `entries` is the whole set: any other file that was sent has left it."""
        files = [each for entry in entries if (each := await self._examine(entry))]
        window = (await self._conversation.current_model()).context_window
        taken = count_text(self._step.query) // 2
        if not complete:  # they come back beside the attachments that were kept
            taken += sum(map(count_message, filter(is_attachment, self._step.shown.messages())))
        crowded_out = await fit(self._workspace, files, self._step.query, window, taken)
        news = [each for each in files if each.body or each.image or each.remarks]
        dropped = self._dropped({entry.path for entry in entries}) if complete else []
        lists = [*listings, *await self._crowded_out(crowded_out)]
        sections = [*map(self._section, news), *(cut_text(each, window // 10) for each in lists)]
        sections += [f"{self._name(path)} is no longer in the working set." for path in dropped]
        sent = [each.sent for each in news + crowded_out] + [Sent(path, state=_DROPPED) for path in dropped]
        message = files_message(FILES, "\n\n".join([_LEAD, *sections]), sent)
        message.images = [each.image for each in news if each.image]
        for each in files:
            if holder := message if each.body or each.image else each.holder:
                self._rely_on(holder, each)
        return [message] if sections else []

    async def _examine(self, entry: Entry) -> Attachment | None:
        try:
            return await self._attachment(entry)
        except TenonError as error:
            self._step.working_set.drop(entry.path)
            await self._conversation.notify(f"{error} It has left the working set.", "warning")
            return None

    async def _attachment(self, entry: Entry) -> Attachment:
        workspace, step, path = self._workspace, self._step, self._workspace.root / entry.path
        if workspace.resolve(str(path)) != path:
            raise TenonError(f"{self._name(entry.path)} is now a link.")
        version, seen = await workspace.current_version(path), workspace.seen.get(path)
        earlier = step.shown.of(entry.path)
        told = next((sent for sent, _ in reversed(earlier) if sent.state), Sent(entry.path))
        sent = Sent(entry.path, version, state=await self._state(entry, version != seen))
        held = [each for each in earlier if each[0].version == version]
        file = Attachment(entry, sent, entry.path in step.named, [n for each, _ in held for n in each.ranges])
        is_news = (told.version, told.state) != (version, sent.state)
        if version is None and not os.path.exists(path):
            workspace.seen.pop(path, None)
            file.remarks += ["no longer exists"] * is_news
            return file
        changed = seen not in (None, version)
        file.remarks += ["changed since you last saw it"] * (changed and is_news)
        if step.has_tools and entry.origin == "edit" and not (changed or file.named):
            file.remarks += ["as you left it"] * is_news
            return file
        whole = next((message for each, message in held if each.whole), None)
        file.holder = whole or next((message for each, message in held if each.ranges), None)
        # With no tools to read more, each request gets the lines of an excerpted file that it is about.
        follows = not step.has_tools and entry.origin in ("user", "edit")
        if not whole and (file.named or (follows if file.holder else is_news)):
            await self._read(file)
        if file.holder and is_news:
            file.remarks.append("its text is as given above")
        return file

    async def _state(self, entry: Entry, changed: bool) -> str:
        if entry.awaits_review and (changed or entry.undone):
            await self._conversation.working_set.review([entry.path])
        return _STATES[entry.state] + _PARTLY * (entry.state != "rejected" and "rejected" in entry.verdicts)

    async def _read(self, file: Attachment) -> None:
        entry, workspace = file.entry, self._workspace
        path = workspace.root / entry.path
        await workspace.authorise_read(str(path), "user" if entry.origin == "user" else "search")
        if is_image(path):
            name = workspace.name(path)
            file.image = await asyncio.to_thread(lambda: load_image(read_bytes(path, name), name))
            file.sent.whole = True
            return
        snapshot = await workspace.peek(path)
        file.sent.version, text = snapshot.version, re.sub(r"\r\n?", "\n", snapshot.text)
        if entry.origin == "edit" and (reply := self._reply_with(text)):
            file.holder = reply
        else:
            file.text = text

    def _reply_with(self, text: str) -> Message | None:
        """The reply in which the model wrote all of the file as it is."""
        block = f"\n{text.strip()}\n```"
        replies = (each for each in self._step.shown.messages() if isinstance(each, AssistantMessage))
        return next((each for each in replies if _opens_a_block(each.text, each.text.find(block))), None)

    def _rely_on(self, holder: Message, file: Attachment) -> None:
        self._workspace.mark_seen(self._workspace.root / file.entry.path, file.sent.version or "")
        if not (self._step.has_tools and file.entry.origin == "edit"):
            self._step.relied[file.entry.path] = holder

    async def _crowded_out(self, files: list[Attachment]) -> list[str]:
        if not files:
            return []
        await self._conversation.notify(
            f"There is no room for {len(files)} of the attached files.", "warning"
        )
        return [f"Left out for lack of room: {', '.join(self._name(each.entry.path) for each in files)}"]

    def _section(self, file: Attachment) -> str:
        version = file.sent.version
        facts = [*([f"version {version[:6]}"] if version else []), file.sent.state, *file.remarks]
        if file.image:
            facts.append("an image, attached to this message")
        elif file.body and not file.sent.whole:
            facts.append("only in part")
        header = f"{self._name(file.entry.path)} ({'; '.join(facts)})"
        return f"{header}\n{fenced(file.body)}" if file.body else header

    def _dropped(self, present: set[str]) -> list[str]:
        shown = self._step.shown
        states = {path: [sent.state for sent, _ in shown.of(path) if sent.state] for path in shown.paths()}
        return [
            path for path, told in states.items() if path not in present and told and told[-1] != _DROPPED
        ]

    def _name(self, path: str) -> str:
        return self._workspace.name(self._workspace.root / path)


def _opens_a_block(text: str, index: int) -> bool:
    before = text[: max(index, 0)].rstrip().rpartition("\n")[2]
    return "filepath:" in before or before.startswith("```")
