"""Reasoning that a server leaves in the reply's text, between tags such as <think> and </think>."""

import re

from tenon.core.messages import AssistantMessage, Text, Thinking
from tenon.llm.reply import ReplyBuilder

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
}


class ThinkTags:
    """Only a tag that opens the reply counts. Later ones are the answer's own, as in code about them."""

    def __init__(self, reply: ReplyBuilder) -> None:
        self._reply = reply
        self._held = ""  # it may turn out to be part of a tag
        self._closing = ""  # the tag that is awaited, inside reasoning
        self._has_thought = False
        self._answering = False
        self.add = self._look_for_tags  # until the answer begins, which then goes straight to the reply

    def _look_for_tags(self, fragment: str) -> None:
        self._held += fragment
        while not self._answering and (self._read_reasoning() if self._closing else self._read_opening()):
            pass

    def flush(self) -> None:
        """No more text is coming for now, so what is held back is no tag."""
        if self._held:
            self._reply.add(self._reply.latest(Thinking if self._closing else Text), self._held)
        self._held = ""

    def finish(self) -> None:
        self.flush()
        self._reply.on_finish = None if self._has_thought else _split_unopened

    def _read_opening(self) -> bool:
        """Whether a tag was passed."""
        start = self._held.lstrip()
        if self._has_thought:
            self._held = start
        for opening, closing in _TAGS.items():
            if start.startswith(opening):
                self._held = start.removeprefix(opening)
                self._closing = closing
                return True
        if len(self._held) > 100 or not any(opening.startswith(start) for opening in _TAGS):
            self._answering = True
            self.add = self._reply.add_text
            self.flush()
        return False

    def _read_reasoning(self) -> bool:
        """Whether its end was passed."""
        thought, closed, rest = self._held.partition(self._closing)
        if not closed:
            rest = thought[-len(self._closing) :]
            thought = thought.removesuffix(rest)
        if thought:
            self._reply.add(self._reply.latest(Thinking), thought)
        self._held = rest
        if closed:
            self._closing = ""
            self._has_thought = True
        return bool(closed)


def _split_unopened(message: AssistantMessage) -> None:
    """Some templates put the opening tag in the prompt, so that only the closing one is seen."""
    first = next(iter(message.content), None)
    if not isinstance(first, Text) or "</think>" not in first.text:
        return
    found = re.search(r"(?m)^</think>[ \t]*\n\s*\n", first.text)
    thought = first.text[: found.start()] if found else ""
    if found and "<think>" not in thought and thought.count("```") % 2 == 0:
        message.content[:1] = [Thinking(thought), Text(first.text[found.end() :])]
