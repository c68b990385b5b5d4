"""Which versions of which files the prompt holds, read from the conversation itself."""

import re
from contextlib import suppress

import msgspec
from msgspec import Struct

from tenon.core.messages import CustomMessage, Message, ToolResultMessage
from tenon.prompt import RenderedPrompt
from tenon.session.session import Session
from tenon.workspace.working_set import Lines

# The types of the messages that carry files.
FILES = "files"
INSTRUCTIONS = "folder instructions"


class Sent(Struct, omit_defaults=True):
    """What one message says of one file. Such messages list these under "files" in their details."""

    path: str
    version: str | None = None  # None: there is no such file
    whole: bool = False
    ranges: list[Lines] = []
    state: str = ""
    base: str | None = None  # the version against which it is given as a diff


class Shown:
    """Each look-up costs only as much as the messages added since the last."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._context: list[Message] = []
        self._indexed = 0
        self._files: dict[str, list[tuple[Sent, Message]]] = {}
        self._left_out: dict[int, bool] = {}  # by id, whether the whole message was

    def note_prompt(self, prompt: RenderedPrompt) -> None:
        self._left_out = {id(each.message): each.whole for each in prompt.dropped}

    def of(self, path: str) -> list[tuple[Sent, Message]]:
        """Oldest first, without the messages that were dropped to make the prompt fit."""
        self._index()
        return [each for each in self._files.get(path, ()) if not self._left_out.get(id(each[1]))]

    def whole(self, path: str, version: str | None) -> Message | None:
        """The message with all of this version, or with the text from which diffs lead to it."""
        versions = {version}
        for sent, message in reversed(self.of(path)):
            if sent.version in versions and sent.whole:
                return message
            if sent.version in versions and sent.base:
                versions.add(sent.base)
        return None

    def text(self, path: str, name: str, version: str) -> str | None:
        """A version's text, if a message has all of it. `name` is the path as the model sees it."""
        for sent, message in self.of(path):
            if sent.version == version and sent.whole:
                is_read = isinstance(message, ToolResultMessage)
                return message.text if is_read else _quoted_file(message.text, name)
        return None

    def paths(self) -> list[str]:
        self._index()
        return list(self._files)

    def last_read(self) -> dict[str, str]:
        """The version of each file that the `read` tool, or a diff, last gave."""
        return {
            path: sent.version
            for path in self.paths()
            for sent, message in self._files[path]
            if sent.version and (sent.base or isinstance(message, ToolResultMessage))
        }

    def messages(self) -> list[Message]:
        return [each for each in self._session.context() if not self._left_out.get(id(each))]

    def is_cut(self, message: Message) -> bool:
        return id(message) in self._left_out

    def _index(self) -> None:
        context = self._session.context()
        if context is not self._context:
            self._context = context
            self._indexed = 0
            self._files = {}
        for message in context[self._indexed :]:
            for sent in _sent_in(message):
                self._files.setdefault(sent.path, []).append((sent, message))
        self._indexed = len(context)


def files_message(custom_type: str, text: str, files: list[Sent]) -> CustomMessage:
    details = msgspec.json.decode(msgspec.json.encode({"files": files}))  # as it will be when read back
    return CustomMessage(custom_type, text, details=details)


def _sent_in(message: Message) -> list[Sent]:
    with suppress(msgspec.ValidationError, TypeError, KeyError):  # extensions put what they like in details
        if isinstance(message, CustomMessage) and message.custom_type in (FILES, INSTRUCTIONS):
            return msgspec.convert(message.details["files"], list[Sent])
        if isinstance(message, ToolResultMessage) and message.tool_name == "read" and not message.is_error:
            sent = msgspec.convert(message.details, Sent)
            return [sent] if sent.version and not message.details.get("repeated") else []
    return []


def _quoted_file(message: str, name: str) -> str | None:
    """The text that `quote_file` was given."""
    name = re.escape(name)
    for opening in (rf"(`{{3,}})\S*\n\S+ filepath: {name}(?: \S+)?", rf"{name}\n(`{{3,}})\S*"):
        if found := re.search(rf"(?ms)^{opening}\n(.*?)^\1$", message):
            return found[2]
    return None
