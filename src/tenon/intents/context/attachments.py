"""The message that brings the model up to date with the working set."""

import asyncio
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, Message
from tenon.intents.context.fitting import Attachment, fit
from tenon.intents.context.quoting import quote_file
from tenon.intents.context.shown import FILES, Sent, files_message
from tenon.llm.images import is_image, load_image
from tenon.prompt.cutting import cut_text
from tenon.prompt.tokens import count_message, count_text
from tenon.session.branch_context import is_attachment
from tenon.workspace.working_set import WorkingFile
from tenon.workspace.workspace import Snapshot

if TYPE_CHECKING:
    from tenon.intents.context.step import EditCodeStep

_LEAD = "The project's files, as they are now:"
_STATES = {
    "initial": "initial",
    "undecided": "undecided: your edit is in it, and awaits the user's review",
    "accepted": "accepted: the user kept your edit",
    "rejected": "rejected: the user took your edit back",
}
_WRITE_WHOLE = "To change a file above, write all of it again, in the same form."
_WRITE_PARTS = (
    "Do not write all of {names}: give only the functions or lines that change, with a few unchanged lines "
    "around them, and a comment `... existing code ...` for each part left out."
)
SHORT_CHARACTERS = 4_000  # about a hundred lines
_DIFF_SHARE = 2  # a diff is sent if the file is at least this many times as long
_PARTLY = "; the user rejected part of it"
_DROPPED = "dropped"
_AS_LEFT = "as you left it"


class Attachments:
    def __init__(self, step: "EditCodeStep") -> None:
        self._step = step
        self._conversation = step.conversation
        self._workspace = step.conversation.workspace

    async def message(
        self, entries: list[WorkingFile], listings: Sequence[str], *, complete: bool
    ) -> list[Message]:
        """If `complete`, `entries` is the whole set: any other file that was sent has left it."""
        examined = [await self._examine(entry) for entry in entries]
        files = [each for each in examined if each]
        window = (await self._conversation.current_model()).context_window
        taken = count_text(self._step.query) // 2 + sum(count_text(each.diff) for each in files)
        if not complete:  # they come back beside the attachments that were kept
            taken += sum(map(count_message, filter(is_attachment, self._step.shown.messages())))
        crowded_out = await fit(self._workspace, files, self._step.query, window, taken)
        news = [each for each in files if each.body or each.image or each.remarks or each.diff]
        dropped = self._dropped({entry.path for entry in entries}) if complete else []
        lists = [*listings, *await self._crowded_out(crowded_out)]
        unreviewed = [each for each in news if _only_awaits_review(each)]
        sections = [self._section(each) for each in news if not _only_awaits_review(each)]
        sections += [cut_text(each, window // 10) for each in lists]
        sections += [f"{self._name(path)} is no longer in the working set." for path in dropped]
        sections += self._form_of_reply([each for each in news if each.body])
        sent = [each.sent for each in news + crowded_out] + [Sent(path, state=_DROPPED) for path in dropped]
        sections = [_LEAD, *sections] if sections else []
        if unreviewed:
            names = ", ".join(self._name(each.entry.path) for each in unreviewed)
            sections.append(f"Your edits are in {names}; undecided, until the user reviews them.")
        message = files_message(FILES, "\n\n".join(sections), sent)
        message.images = [each.image for each in news if each.image]
        for each in files:
            holder = message if each.body or each.image else each.holder
            if holder:
                self._rely_on(holder, each)
        return [message] if sections else []

    async def _examine(self, entry: WorkingFile) -> Attachment | None:
        try:
            return await self._attachment(entry)
        except TenonError as error:
            self._step.working_set.drop(entry.path)
            await self._conversation.notify(f"{error} It has left the working set.", "warning")
            return None

    async def _attachment(self, entry: WorkingFile) -> Attachment:
        workspace = self._workspace
        step = self._step
        path = workspace.root / entry.path
        if workspace.resolve(str(path)) != path:
            raise TenonError(f"{self._name(entry.path)} is now a link.")
        version = await workspace.current_version(path)
        seen = workspace.seen.get(path)
        earlier = step.shown.of(entry.path)
        told = next((sent for sent, _ in reversed(earlier) if sent.state), Sent(entry.path))
        sent = Sent(entry.path, version, state=await self._state(entry, version != seen))
        held = [each for each in earlier if each[0].version == version]
        file = Attachment(entry, sent, entry.path in step.named, [n for each, _ in held for n in each.ranges])
        is_news = (told.version, told.state) != (version, sent.state)
        if version is None and not self._workspace.files.exists(path):
            workspace.seen.pop(path, None)
            if is_news:
                file.remarks.append("no longer exists")
            return file
        changed = seen not in (None, version)
        if changed and is_news:
            file.remarks.append("changed since you last saw it")
        if step.has_tools and entry.origin == "edit" and not (changed or file.named):
            if is_news:
                file.remarks.append(_AS_LEFT)
            return file
        whole = step.shown.whole(entry.path, version)
        file.holder = whole or next((message for each, message in held if each.ranges), None)
        # With no tools to read more, each request gets the lines of an excerpted file that it is about.
        follows = not step.has_tools and entry.origin in ("user", "edit")
        if not whole and (file.named or (follows if file.holder else is_news)):
            await self._read(file)
        if file.holder and is_news and not file.diff:
            file.remarks.append("its text is as given above")
        return file

    async def _state(self, entry: WorkingFile, changed: bool) -> str:
        if entry.awaits_review and (changed or entry.undone):
            await self._conversation.working_set.review([entry.path])
        is_partly_rejected = entry.state != "rejected" and "rejected" in entry.verdicts
        return _STATES[entry.state] + (_PARTLY if is_partly_rejected else "")

    async def _read(self, file: Attachment) -> None:
        entry = file.entry
        workspace = self._workspace
        path = workspace.root / entry.path
        await workspace.authorise_read(str(path), "user" if entry.origin == "user" else "search")
        if is_image(path):
            name = workspace.name(path)
            file.image = await asyncio.to_thread(
                lambda: load_image(self._workspace.files.read(path, name), name)
            )
            file.sent.whole = True
            return
        snapshot = await workspace.peek(path)
        file.sent.version = snapshot.version
        text = re.sub(r"\r\n?", "\n", snapshot.text)
        if entry.origin == "edit" and not self._step.model_is_small:
            file.holder = self._reply_with(text) or file.holder
            if isinstance(file.holder, AssistantMessage):
                return
        if not await self._give_as_diff(file, snapshot):
            file.text = text

    async def _give_as_diff(self, file: Attachment, now: Snapshot) -> bool:
        """Only against a text that the prompt has whole, and not to a model that must write it out."""
        step = self._step
        path = file.entry.path
        if step.model_is_small or (step.wants_whole_files and len(now.text) <= SHORT_CHARACTERS):
            return False
        base = next(
            (sent.version for sent, _ in reversed(step.shown.of(path)) if sent.whole or sent.base), None
        )
        holder = step.shown.whole(path, base)
        if base is None or holder is None or step.shown.is_cut(holder):
            return False
        file.diff = await step.changed_files.diff(base, now, len(now.text) // _DIFF_SHARE) or ""
        if file.diff:
            file.sent.base = base
            file.holder = holder
            file.remarks.append("this is the diff from the last text given for it")
        return bool(file.diff)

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
        """What is said of a file is a sentence apart, so that no model takes it for part of the name."""
        name = self._name(file.entry.path)
        facts = [file.sent.state] if file.sent.state != _STATES["initial"] else []
        facts += file.remarks
        if file.image:
            facts.append("an image, attached to this message")
        elif file.body and not file.sent.whole:
            facts.append("only in part")
        parts = [f"About {name}: {'; '.join(facts)}."] if facts else []
        if file.body:
            parts.append(quote_file(name, file.body, as_an_edit=self._step.edits_by_blocks))
        return "\n".join([*parts, file.diff]).strip()

    def _form_of_reply(self, files: list[Attachment]) -> list[str]:
        if not (files and self._step.wants_whole_files):
            return []
        long = [each for each in files if not each.sent.whole or len(each.body) > SHORT_CHARACTERS]
        sentences = [_WRITE_WHOLE] if len(long) < len(files) else []
        if long:
            sentences.append(
                _WRITE_PARTS.format(names=" or ".join(self._name(each.entry.path) for each in long))
            )
        return [" ".join(sentences)]

    def _dropped(self, present: set[str]) -> list[str]:
        shown = self._step.shown
        states = {path: [sent.state for sent, _ in shown.of(path) if sent.state] for path in shown.paths()}
        return [
            path for path, told in states.items() if path not in present and told and told[-1] != _DROPPED
        ]

    def _name(self, path: str) -> str:
        return self._workspace.name(self._workspace.root / path)


def _only_awaits_review(file: Attachment) -> bool:
    return file.remarks == [_AS_LEFT] and file.sent.state == _STATES["undecided"]


def _opens_a_block(text: str, index: int) -> bool:
    before = text[: max(index, 0)].rstrip().rpartition("\n")[2]
    return "filepath:" in before or before.startswith("```")
