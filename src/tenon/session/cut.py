"""Where a compaction divides a branch, and what it carries across."""

from collections.abc import Sequence
from typing import Any

from tenon.core.entries import CompactionEntry, Entry
from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, Message, ToolResultMessage, UserMessage
from tenon.prompt.tokens import count_message, count_text
from tenon.session.branch_context import clip_output, comes_back, message_of, split_at_compaction
from tenon.session.touched_files import files_touched

_SHORTEST_CLIP = 200  # characters


class CompactionCut:
    """Keeps the recent messages that fit in `keep` tokens, and always the last round, clipped to `most`.

    With `force`, a conversation too short to divide is summarised whole.
    """

    def __init__(self, branch: Sequence[Entry], keep: int, most: int, force: bool) -> None:
        self._branch = branch
        self._most = most
        self._previous, kept, later = split_at_compaction(branch)
        live = [(entry.id, message) for entry in kept + later if (message := message_of(entry))]
        self._ids = [entry_id for entry_id, _ in live]
        self._live = [message for _, message in live]
        self._is_new = any(message_of(entry) for entry in later)
        # Requests that an earlier compaction carried over are not next to what follows them in the branch.
        self._earliest = (
            sum(each in self._previous.request_ids for each in self._ids) if self._previous else 0
        )
        self._divide(self._recent(keep))
        if force and self._is_new and not self.messages:
            self._divide(len(self._live))

    @property
    def previous_summary(self) -> str | None:
        return self._previous.summary if self._previous else None

    @property
    def first_kept_id(self) -> str | None:
        return self._ids[self._index] if self._index < len(self._ids) else None

    @property
    def clips_more(self) -> bool:
        """Whether the kept messages shrink, which is a gain even with nothing to summarise."""
        earlier = self._previous.clip if self._previous and not self._is_new else None
        return self._clip is not None and (earlier is None or self._clip < earlier)

    def move_to(self, entry_id: str) -> None:
        """Cut where an extension wants, or just before if that would part a result from its call."""
        order = {entry.id: place for place, entry in enumerate(self._branch)}
        if entry_id not in order:
            raise TenonError(f"first_kept_entry_id {entry_id!r} is not on the current branch.")
        index = max(self._earliest, sum(order[each] < order[entry_id] for each in self._ids))
        while self._earliest < index < len(self._live) and isinstance(self._live[index], ToolResultMessage):
            index -= 1
        self._divide(index)

    def entry(self, summary: str, tokens_before: int, details: Any, file_tokens: int) -> CompactionEntry:
        read, changed = files_touched(self._branch)
        changed = _latest(changed, file_tokens)
        return CompactionEntry(
            summary,
            self.first_kept_id,
            tokens_before,
            request_ids=[self._ids[index] for index in self._requests],
            clip=self._clip,
            read_files=_latest(read, file_tokens - count_text(", ".join(changed))),
            changed_files=changed,
            details=details,
        )

    def _recent(self, keep: int) -> int:
        index = len(self._live)
        tokens = 0
        for candidate in reversed(range(self._earliest, len(self._live))):
            message = self._live[candidate]
            tokens += count_message(message)
            if tokens > keep and index < len(self._live):
                break
            if isinstance(message, UserMessage | AssistantMessage):
                index = candidate
        if self._live and index == len(self._live) - 1 and isinstance(self._live[index], UserMessage):
            while index > self._earliest and comes_back(self._live[index - 1]):
                index -= 1  # a request that is still unanswered keeps what came with it
        return index

    def _divide(self, index: int) -> None:
        self._index = index
        self._requests = self._open_requests()
        # Requests stay and attachments come back, so they alone are no reason for a summary.
        older = self._live[:index]
        self.messages = older if index > len(self._requests) + sum(map(comes_back, older)) else []
        self._clip = _clip_to_fit(self._live[index:], self._most)

    def _open_requests(self) -> list[int]:
        """The user's messages in the turn that the cut falls in: the request, and what steered it."""
        found: list[int] = []
        speakers = (
            each for each in self._live[self._index :] if isinstance(each, UserMessage | AssistantMessage)
        )
        following = next(speakers, None)
        for index in reversed(range(self._index)):
            message = self._live[index]
            if isinstance(message, UserMessage):
                found.append(index)
            elif not isinstance(message, AssistantMessage):
                continue
            elif _is_final(message) and not isinstance(following, AssistantMessage):  # else it was sent back
                break
            following = message
        # The user's latest words stay whatever their size; then the turn's first, then the newest that fit.
        superseded = any(isinstance(message, UserMessage) for message in self._live[self._index :])
        chosen = [] if superseded else found[:1]
        left = self._most // 2
        for index in dict.fromkeys(found[-1:] + found):
            tokens = count_message(self._live[index])
            if index not in chosen and tokens <= left:
                chosen.append(index)
                left -= tokens
        return sorted(chosen)


def _is_final(reply: AssistantMessage) -> bool:
    return reply.stop_reason == "stop" and not reply.tool_calls


def _clip_to_fit(messages: Sequence[Message], tokens: int) -> int | None:
    """The length to which tool results are cut so that the messages fit, if that helps."""

    def size(limit: int | None) -> int:
        return sum(count_message(clip_output(message, limit)) for message in messages)

    whole = size(None)
    if whole <= tokens:
        return None
    limit = tokens * 4
    while limit > _SHORTEST_CLIP and size(limit) > tokens:
        limit = limit * 3 // 4
    return limit if size(limit) < whole else None


def _latest(paths: Sequence[str], tokens: int) -> list[str]:
    chosen = []
    for path in reversed(paths):
        tokens -= count_text(path) + 1
        if tokens < 0:
            break
        chosen.append(path)
    return sorted(chosen)
