"""Building an assistant message from fragments, whichever protocol they came by."""

import os
import re
from collections.abc import Callable

from tenon.core.messages import (
    AssistantMessage,
    Delta,
    StopReason,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolCall,
    ToolCallDelta,
)
from tenon.core.text import without_surrogates
from tenon.llm.codec import decode_leniently, decode_object

_STRING_OR_LAST_COMMA = r'(?s)("(?:[^"\\]++|\\.)*+"?)|,(?=\s*[]}])'


class Draft:
    """A part of the reply that may still grow."""

    __slots__ = ("arguments", "final_arguments", "fragments", "half_pair", "part")

    def __init__(self, part: Text | Thinking | ToolCall) -> None:
        self.part = part
        self.arguments: list[str] = []
        self.fragments: list[str] = []  # the arguments again, as they were cut up on the way
        self.final_arguments: str | None = None  # if the provider states them whole
        self.half_pair = ""  # the first half of a character whose second is yet to come


class ReplyBuilder:
    """Adding a fragment is one list append; `take_deltas` does the rest, once for each batch."""

    def __init__(self, message: AssistantMessage) -> None:
        self.message = message
        self.stop: StopReason | None = None  # set once the provider has said why it stopped
        self.on_finish: Callable[[AssistantMessage], None] | None = None  # a last repair to the whole
        self._drafts: list[Draft] = []
        self._runs: list[tuple[Draft, list[str]]] = []
        self._growing: Draft | None = None
        self._fragments: list[str] = []

    def open(self, part: Text | Thinking | ToolCall) -> Draft:
        if isinstance(part, ToolCall):
            part.malformed = ""  # until the reply has ended cleanly
        self.message.content.append(part)
        draft = Draft(part)
        self._drafts.append(draft)
        return draft

    def latest(self, kind: type[Text | Thinking]) -> Draft:
        """The last part if it is of this kind, or else a new one."""
        if self._drafts and type(self._drafts[-1].part) is kind:
            return self._drafts[-1]
        return self.open(kind(""))

    def add(self, draft: Draft, fragment: str) -> None:
        if draft is not self._growing:
            self._growing = draft
            self._fragments = []
            self._runs.append((draft, self._fragments))
        self._fragments.append(fragment)

    def add_text(self, fragment: str) -> None:
        """`add` to the latest text, in one step: this runs for nearly every token."""
        growing = self._growing
        if growing and growing is self._drafts[-1] and type(growing.part) is Text:
            self._fragments.append(fragment)
        else:
            self.add(self.latest(Text), fragment)

    def take_deltas(self) -> list[Delta]:
        deltas = [_grow(draft, fragments) for draft, fragments in self._runs]
        self._runs = []
        self._growing = None
        return [delta for delta in deltas if delta.text]

    def finish(self) -> None:
        """Settle a reply whose stream ended cleanly."""
        calls = [(draft.part, draft) for draft in self._drafts if isinstance(draft.part, ToolCall)]
        ids = {""}
        for call, draft in calls:
            _parse_arguments(call, draft, cut_off=self.stop in ("length", "refusal"))
            if call.id in ids:
                call.id = os.urandom(5).hex()[:9]
            ids.add(call.id)
        message = self.message
        if self.on_finish:
            self.on_finish(message)
        message.content[:] = [p for p in message.content if _says_something(p)]
        if self.stop in ("length", "refusal"):
            message.stop_reason = self.stop
        else:
            message.stop_reason = "tool_use" if calls else "stop"


def _says_something(part: Text | Thinking | ToolCall) -> bool:
    if isinstance(part, ToolCall) or part.replay:
        return True
    return bool(part.text.strip() if isinstance(part, Thinking) else part.text)


def _grow(draft: Draft, fragments: list[str]) -> Delta:
    text = draft.half_pair + "".join(fragments)
    draft.half_pair = text[-1] if "\ud800" <= text[-1:] <= "\udbff" else ""
    text = without_surrogates(text.removesuffix(draft.half_pair))
    part = draft.part
    if isinstance(part, ToolCall):
        draft.arguments.append(text)
        draft.fragments += fragments
        return ToolCallDelta(part.name, text)
    whole = part.text
    part.text = ""  # a string with one reference grows in place, so this is linear
    whole += text
    part.text = whole
    return TextDelta(text) if isinstance(part, Text) else ThinkingDelta(text)


def _parse_arguments(call: ToolCall, draft: Draft, cut_off: bool) -> None:
    raw = draft.final_arguments or "".join(draft.arguments)
    arguments = {} if raw.strip() in ("", "null") and not cut_off else decode_object(raw)
    if arguments is None and not cut_off and _last_restates(draft.fragments):
        arguments = decode_object(draft.fragments[-1])
    if arguments is None and isinstance(inner := decode_leniently(raw), str):  # they were encoded twice
        arguments = decode_object(inner)
    if arguments is None:
        arguments = decode_object(re.sub(_STRING_OR_LAST_COMMA, r"\1", raw))
    call.arguments = arguments or {}
    call.malformed = raw if arguments is None else None


def _last_restates(fragments: list[str]) -> bool:
    """Some servers send all the arguments so far in every chunk, or all of them once more at the end."""
    if len(fragments) < 2:
        return False
    *earlier, last = fragments
    return all(map(last.startswith, earlier)) or "".join(earlier) in (last, "{}")
